use rand::RngExt;
use trigsmith_model::{Function, Lookup, Rounding, Value};

use super::*;

const ROUNDINGS: [Rounding; 8] = {
    use Rounding::*;
    [HalfEven, HalfUp, HalfAwayFromZero, HalfTowardZero, Floor, Ceil, TowardZero, AwayFromZero]
};

fn ports() -> Vec<Format> {
    vec![format(5, true, 0.25, 0.0), format(4, false, 0.5, -1.0)]
}

/// Integer weights, then any scale, an optional ReLU, a pinned format, a table and more weights.
fn pinned_network(seed: u64, scale: f64, relu: bool, pinned: Format) -> Model {
    let rng = &mut rng(seed);
    let mut integers =
        |count| (0..count).map(|_| f64::from(rng.random_range(-7..8))).collect::<Vec<f64>>();
    let weights = |numbers: Vec<f64>| numbers.into_iter().map(|x| x as f32 / 4.0).collect();
    let table = Lookup {
        first: pinned.value(pinned.codes()[0]),
        step: pinned.step,
        values: integers(1 << pinned.bits),
    };
    let function = if relu { Function::Relu } else { Function::Clip { min: -1e9, max: 1e9 } };
    let ops = [
        Op::Quantise { input: Value::INPUTS, formats: ports() },
        Op::Dense { input: Value(1), weights: weights(integers(6)), bias: integers(3) },
        Op::Affine { input: Value(2), scale: vec![scale, -scale, 2.0 * scale], shift: vec![0.125] },
        Op::Apply { input: Value(3), function },
        Op::Quantise { input: Value(4), formats: vec![pinned] },
        Op::Table { input: Value(5), tables: vec![table] },
        Op::Concat { inputs: vec![Value(5), Value(6)] },
        Op::Dense { input: Value(7), weights: weights(integers(12)), bias: vec![0.03125, -3.0] },
    ];
    model(Task::Multiclass, 2, ops)
}

#[test]
fn pinned_models_are_reproduced_bit_for_bit_in_every_rounding() {
    let rows = every_event(&ports());
    for (seed, rounding) in (0..32).zip(ROUNDINGS.into_iter().cycle()) {
        let (scale, relu) = ([0.5, 0.173_205_08][seed as usize / 8 % 2], seed >= 16);
        let model =
            pinned_network(seed, scale, relu, Format { rounding, ..format(4, !relu, 0.5, 0.0) });
        let quantised = compile(&model, &[], &[]).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        let program = &quantised.program;
        assert_eq!(program.inputs.iter().map(|port| port.format).collect::<Vec<_>>(), ports());
        assert!(scores(program, &rows) == model.scores(&rows), "seed {seed}, {rounding:?}");
        assert!(quantised.bounds.unwrap().iter().all(|&bound| bound < 1e-9));
    }
}

#[test]
fn a_format_that_cannot_be_reproduced_is_refused_by_name() {
    let wide = Format { rounding: Rounding::TowardZero, ..format(24, true, 0.3, 0.0) };
    let ops = [
        Op::Quantise { input: Value::INPUTS, formats: vec![format(24, true, 0.25, 0.0)] },
        Op::Quantise { input: Value(1), formats: vec![wide] },
    ];
    let message = compile(&model(Task::Regression, 1, ops), &[], &[]).err().unwrap().to_string();
    assert!(message.contains("operation 2") && message.contains("TowardZero"), "{message}");
}

#[test]
fn every_rounding_is_kept_behind_derived_ports_too() {
    let rows: Vec<f64> = (-40..40).map(|i| f64::from(i) / 16.0).collect();
    for rounding in ROUNDINGS {
        let halve = Op::Affine { input: Value::INPUTS, scale: vec![0.5], shift: vec![0.0] };
        let formats = vec![Format { rounding, ..format(4, true, 0.25, 0.0) }];
        let model = model(Task::Regression, 1, [halve, Op::Quantise { input: Value(1), formats }]);
        let program = compile(&model, &rows, &[]).unwrap().program;
        assert_eq!(scores(&program, &rows), model.scores(&rows), "{rounding:?}");
    }
}
