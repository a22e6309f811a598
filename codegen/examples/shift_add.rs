//! Reads a matrix of integers from standard input, one output a line, and prints the adders and
//! seconds that multiplying signed bytes by it takes. `bench/matrices.py` runs this.

use std::time::Instant;

use trigsmith_codegen::netlist::shift_add::{Input, summed};

const EXTRA_DEPTH: u32 = 2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let weights: Vec<i32> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let width = weights.len() / text.lines().count().max(1);
    let start = Instant::now();
    let graph = summed(&weights, &vec![Input { range: [-128, 127], depth: 0 }; width], EXTRA_DEPTH);
    println!("{} {}", graph.adders.len(), start.elapsed().as_secs_f64());
    Ok(())
}
