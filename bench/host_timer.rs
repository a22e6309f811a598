//! Times a generated crate from f32 rows, as a user's program would call it. `host.py` builds this.
//!
//! It prints the nanoseconds per event in batches and one event at a time, each the best of several
//! passes over the rows.

use std::hint::black_box;
use std::time::{Duration, Instant};

use model::{INPUTS, OUTPUTS, encode, predict, predict_batch};

const BATCH: usize = 1024;

fn main() {
    let bytes = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let values: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let rows: &[[f32; INPUTS]] = values.as_chunks().0;
    let mut codes = vec![[0; INPUTS]; BATCH];
    let (mut batched, mut single) = (vec![[0; OUTPUTS]; rows.len()], vec![[0; OUTPUTS]; rows.len()]);

    let in_batches = best_time(|| {
        for (rows, scores) in black_box(rows).chunks(BATCH).zip(batched.chunks_mut(BATCH)) {
            for (codes, row) in codes.iter_mut().zip(rows) {
                *codes = encode(row).unwrap();
            }
            predict_batch(&codes[..rows.len()], black_box(scores));
        }
    });
    let one_by_one = best_time(|| {
        for (row, scores) in rows.iter().zip(&mut single) {
            *scores = black_box(predict(&encode(black_box(row)).unwrap()));
        }
    });
    assert!(batched == single);
    println!("{} {}", in_batches / rows.len() as f64, one_by_one / rows.len() as f64);
}

fn best_time(mut pass: impl FnMut()) -> f64 {
    let (start, mut times) = (Instant::now(), vec![]);
    while times.len() < 3 || start.elapsed() < Duration::from_millis(150) {
        let start = Instant::now();
        pass();
        times.push(start.elapsed());
    }
    times.into_iter().min().unwrap().as_nanos() as f64
}
