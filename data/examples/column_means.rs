//! Streams every column of some files, and prints each one's mean.
//!
//! `cargo run --release -p trigsmith-data --example column_means -- FILE...`

use trigsmith_data::{Columns, Features, Result, Silent};

fn main() -> Result<()> {
    // As the command line does, so that this thread takes part in the reading.
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().expect("the first pool");
    let data = std::env::args_os().skip(1).map(Into::into).collect();
    let reader = Columns { data, ..Columns::default() }.stream(&Features::All.into(), &Silent)?;
    let names = reader.names().to_vec();
    let (mut sums, mut rows) = (vec![0.0; names.len()], 0);
    for block in reader {
        let block = block?;
        for row in block.features.chunks_exact(block.width()) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        rows += block.rows();
    }
    for (name, sum) in names.iter().zip(sums) {
        println!("{name} {}", sum / rows as f64);
    }
    Ok(())
}
