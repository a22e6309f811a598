//! The quantiser against the float model.

mod forests;
mod links;
mod networks;
mod pinned;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::Result;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::quantise::{Declared, Quantised, Request, quantise};
use trigsmith_model::{Format, Input, Model, Op, ScoreError, Task};

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn model(task: Task, inputs: usize, ops: impl IntoIterator<Item = Op>) -> Model {
    let mut model = Model::new("a test", task, vec![Input::default(); inputs]);
    model.ops.extend(ops);
    model.check().unwrap();
    model
}

fn format(bits: u32, signed: bool, step: f64, offset: f64) -> Format {
    Format { bits, signed, ..Format::covering(0, 0, step, offset) }
}

/// Quantises at the default tolerance. `ports` is empty, or declares every input.
fn compile(model: &Model, rows: &[f64], ports: &[Format]) -> Result<Quantised> {
    let (width, mut declared) = (model.inputs.len(), Declared::nothing(model));
    declared.inputs.iter_mut().zip(ports).for_each(|(input, port)| *input = Some(*port));
    let is_missing = |input| rows.iter().skip(input).step_by(width).any(|x| x.is_nan());
    let missing: Vec<bool> = (0..width).map(is_missing).collect();
    let tolerance = ScoreError::DEFAULT_TOLERANCE;
    quantise(Request {
        model,
        rows,
        extremes: &[],
        missing: &missing,
        declared: &declared,
        tolerance,
    })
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

/// The tolerance that the program needs on some rows, tails included.
fn tolerance_needed(model: &Model, program: &Program, rows: &[f64]) -> f64 {
    let error = ScoreError::between(&model.scores(rows), &scores(program, rows), model.outputs());
    error.map_or(0.0, |error| error.tolerance_needed(0.0))
}
