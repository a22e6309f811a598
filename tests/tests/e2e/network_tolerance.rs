//! `compile --tolerance` on networks.

use trigsmith_model::{Function, Input, Model, Op, Pooling, Task, Value, Window};
use trigsmith_tests::Desk;

use crate::networks::table;
use crate::tolerance::{default_luts, desk, luts, shrink, train};

#[test]
fn a_dense_network_shrinks_to_tables_behind_a_declared_port() {
    let desk = desk();
    train(&desk, "mlp --label signal --hidden 16,8 --hold-out 0");
    desk.write("p.toml", "[inputs.a]\nbits = 8\nsigned = false\nstep = 0.1\n");
    let manifest = shrink(&desk, "out", 0.15, "--data train.csv --ports p.toml --emit verilog");
    assert_eq!(manifest["inputs"][0]["step"], 0.1);
    assert!(5 * luts(&manifest) < default_luts(&desk), "{}", luts(&manifest));
    desk.ok("verify out --data fresh.csv --on verilog");
}

#[test]
fn for_a_processor_a_network_loses_neurons() {
    let desk = desk();
    train(&desk, "mlp --label class --hidden 12,8 --hold-out 0");
    shrink(&desk, "out", 0.2, "--data train.csv --for mcu --emit rust");
    desk.ok("compile model.json --data train.csv --for mcu --emit rust -o default");
    assert!(weights(&desk, "out") < weights(&desk, "default"));
}

fn weights(desk: &Desk, folder: &str) -> usize {
    use trigsmith_codegen::fixed::{Op, Program};
    let program = Program::from_text(desk.read(&format!("{folder}/fixed.ir")).as_bytes()).unwrap();
    let count = |op: &Op| match op {
        Op::Matrix { weights, .. } => weights.iter().filter(|&&weight| weight != 0).count(),
        _ => 0,
    };
    program.ops.iter().map(count).sum()
}

/// The tolerance is too tight for a student, so this is the work of rounding.
#[test]
fn a_residual_convolution_is_rounded_to_fewer_luts() {
    let weights = |count: usize| (1..=count).map(|i| ((i * i) as f32).sin() / 2.0).collect();
    let mut model = Model::new("test", Task::Regression, vec![Input::default(); 8]);
    let (scale, shift) = (vec![0.3, 2.0], vec![0.1, -0.2]);
    let scaled = model.push(Op::Affine { input: Value::INPUTS, scale, shift });
    let window = Window { pad_before: [0, 1], pad_after: [0, 1], ..Window::new([1, 4], 2, [1, 3]) };
    let input = model.push(Op::Convolution {
        input: scaled,
        window,
        weights: weights(12),
        bias: vec![0.1; 2],
    });
    let left = model.push(Op::Apply { input, function: Function::Relu });
    let input = model.push(Op::Add { left, right: scaled });
    let window = Window { stride: [1, 2], ..Window::new([1, 4], 2, [1, 2]) };
    let input = model.push(Op::Pool { input, window, kind: Pooling::Max });
    model.push(Op::Dense { input, weights: weights(8), bias: vec![0.0; 2] });

    let desk = Desk::default();
    desk.write("model.json", model.to_json());
    for (name, rows) in [("train.csv", 3000), ("fresh.csv", 2000)] {
        desk.write(name, table("a,b,c,d,e,f,g,h", rows, |draw| (0..8).map(|_| draw()).collect()));
    }
    let manifest = shrink(&desk, "out", 0.019, "--data train.csv --emit verilog");
    assert!(10 * luts(&manifest) < 8 * default_luts(&desk), "{}", luts(&manifest));
}
