//! The default design against the float model.

mod forests;
mod links;
mod networks;
mod pinned;

use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::quantise::{Declared, Quantised};
use trigsmith_model::{Format, Model, Op, Task};
use trigsmith_optimise::judge::{Margin, Measurement, Promise};
use trigsmith_optimise::{Result, round};

use crate::toys::{events, model, request, rng};

fn format(bits: u32, signed: bool, step: f64, offset: f64) -> Format {
    Format { bits, signed, ..Format::covering(0, 0, step, offset) }
}

/// Quantises at the default tolerance. `ports` is empty, or declares every input.
fn compile(model: &Model, rows: &[f64], ports: &[Format]) -> Result<Quantised> {
    let mut declared = Declared::nothing(model);
    declared.inputs.iter_mut().zip(ports).for_each(|(input, port)| input.format = Some(*port));
    Ok(round(request(model, &events(rows), &declared))?.quantised)
}

/// The values on the program's outputs for rows of features.
fn scores(program: &Program, rows: &[f64]) -> Vec<f64> {
    let score = |row: &[f64]| {
        let encode = |(port, &x): (&trigsmith_codegen::fixed::Port, &f64)| {
            port.format.encode(port.format.receive(x)).unwrap()
        };
        let codes: Vec<i64> = program.inputs.iter().zip(row).map(encode).collect();
        program
            .interpret(&codes)
            .into_iter()
            .zip(&program.outputs)
            .map(|(code, port)| port.format.value(code))
    };
    rows.chunks(program.inputs.len()).flat_map(score).collect()
}

/// The value of every combination of the ports' codes.
fn every_event(ports: &[Format]) -> Vec<f64> {
    let mut events = vec![vec![]];
    for port in ports {
        let [low, high] = port.codes();
        let extend = |event: &Vec<f64>| {
            (low..=high)
                .map(|code| [event.as_slice(), &[port.decode(code)]].concat())
                .collect::<Vec<_>>()
        };
        events = events.iter().flat_map(extend).collect();
    }
    events.concat()
}

/// Tries every input code, and gives the largest error as a share of the proven bound.
#[track_caller]
fn share_of_bound(model: &Model, quantised: &Quantised, ports: &[Format]) -> f64 {
    let (rows, bounds) = (every_event(ports), quantised.bounds.as_ref().unwrap());
    let pairs = scores(&quantised.program, &rows).into_iter().zip(model.scores(&rows));
    let share = |((fixed, float), bound): ((f64, f64), &f64)| {
        if fixed == float { 0.0 } else { (fixed - float).abs() / bound }
    };
    pairs.zip(bounds.iter().cycle()).map(share).fold(0.0, f64::max)
}

/// The tolerance that the program needs on some rows.
fn tolerance_needed(model: &Model, program: &Program, rows: &[f64]) -> f64 {
    let promise = Promise::new(model, vec![None; model.outputs()]);
    let mut measurement = Measurement::new(&promise);
    measurement.add([&model.scores(rows), &scores(program, rows)], None, None);
    measurement.finish(None).tolerance_needed(Margin::NONE)
}
