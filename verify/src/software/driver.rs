//! The driver of a generated crate. `mod.rs` says what it answers.

use std::io::Write;

use model::{INPUTS, Input, OUTPUTS};

fn main() -> std::io::Result<()> {
    let bytes = std::fs::read("numbers")?;
    let numbers: Vec<i64> = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect();
    let answer = match std::env::args().nth(1).as_deref() {
        Some("encode") => encode(&numbers),
        Some("predict") => predict(&numbers),
        _ => vec![INPUTS as i64, OUTPUTS as i64, value_bytes(model::encode)],
    };
    std::io::stdout().write_all(&Vec::from_iter(answer.into_iter().flat_map(i64::to_ne_bytes)))
}

fn value_bytes<Value, Codes>(_: fn(&[Value; INPUTS]) -> Codes) -> i64 {
    size_of::<Value>() as i64
}

fn encode(bits: &[i64]) -> Vec<i64> {
    let codes = |event: &[i64; INPUTS]| match model::encode(&event.map(|bits| f64::from_bits(bits as u64) as _)) {
        Ok(codes) => codes.iter().map(|&code| code as i64).collect(),
        Err(_) => vec![i64::MIN; INPUTS],
    };
    bits.as_chunks().0.iter().flat_map(codes).collect()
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
