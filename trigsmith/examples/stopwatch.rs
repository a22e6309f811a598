//! Times the library's fitting and float prediction on events in memory, for `bench/training.py`.
//!
//! It takes the options of `trigsmith train`, and prints JSON.

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use trigsmith::train::{Options, train_events};
use trigsmith::{Columns, Result, Silent};
use trigsmith_data::{Features, stats};

#[derive(Parser)]
struct Arguments {
    /// The events to predict
    #[arg(long)]
    test: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

fn main() -> Result<()> {
    let Arguments { test, options, columns } = Arguments::parse();
    let read = |data| Columns { data, ..columns.clone() }.read_all(&Features::All.into(), &Silent);
    let (training, test) = (read(columns.data.clone())?, read(vec![test])?);

    let start = Instant::now();
    let model = train_events(&options, &columns, training, &Silent)?.model;
    let fit = start.elapsed().as_secs_f64();
    let predictions = model.predict(&test.features);
    let predict = start.elapsed().as_secs_f64() - fit;

    let classes = test.labels.expect("training needed --label").classes();
    let is_signal: Vec<bool> = classes.indices.iter().map(|&class| class == 1).collect();
    let auc = stats::auc(&predictions, &is_signal, None);
    println!("{}", serde_json::json!({ "fit": fit, "predict": predict, "auc": auc }));
    Ok(())
}
