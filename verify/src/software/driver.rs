//! The driver of a generated crate. `mod.rs` says what it answers.

use std::io::Write;

use model::{INPUTS, Input, OUTPUTS};

fn main() -> std::io::Result<()> {
    let bytes = std::fs::read("numbers")?;
    let numbers: Vec<i64> = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect();
    let answer = match std::env::args().nth(1).as_deref() {
        Some("encode") => encode(&numbers),
        Some("predict") => predict(&numbers),
        _ => vec![INPUTS as i64, OUTPUTS as i64],
    };
    std::io::stdout().write_all(&Vec::from_iter(answer.into_iter().flat_map(i64::to_ne_bytes)))
}

fn encode(bits: &[i64]) -> Vec<i64> {
    let values: Vec<f32> = bits.iter().map(|&bits| f32::from_bits(bits as u32)).collect();
    let codes = |event| match model::encode(event) {
        Ok(codes) => codes.iter().map(|&code| code as i64).collect(),
        Err(_) => vec![i64::MIN; INPUTS],
    };
    values.as_chunks().0.iter().flat_map(codes).collect()
}

/// The outputs of all events one by one, and then again from a batch.
fn predict(codes: &[i64]) -> Vec<i64> {
    let codes: Vec<Input> = codes.iter().map(|&code| code as Input).collect();
    let events = codes.as_chunks().0;
    let mut batch = vec![[0; OUTPUTS]; events.len()];
    model::predict_batch(events, &mut batch);
    let single: Vec<_> = events.iter().map(model::predict).collect();
    single.iter().chain(&batch).flatten().map(|&code| code as i64).collect()
}
