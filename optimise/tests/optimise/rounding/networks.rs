use rand::RngExt;
use trigsmith_model::{Function, Lookup, Pooling, Value, Window};

use super::*;

const FUNCTIONS: [Function; 11] = [
    Function::Relu,
    Function::Tanh,
    Function::LeakyRelu { slope: 0.3 },
    Function::Sigmoid,
    Function::Clip { min: -0.7, max: 1.3 },
    Function::Elu { alpha: 1.67 },
    Function::Softplus,
    Function::Softsign,
    Function::Silu,
    Function::Gelu,
    Function::GeluTanh,
];
const BLOCKS: u64 = 8;

struct Network {
    model: Model,
    rng: ChaCha8Rng,
}

impl Network {
    fn numbers(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.rng.random_range(-1.0..1.0)).collect()
    }

    fn weights(&mut self, outputs: usize, inputs: usize) -> Vec<f32> {
        let size = 2.0 / (inputs as f64).sqrt();
        self.numbers(outputs * inputs).into_iter().map(|weight| (weight * size) as f32).collect()
    }

    fn dense(&mut self, input: Value, outputs: usize) -> Value {
        let weights = self.weights(outputs, self.model.widths()[input.0]);
        let bias = self.numbers(outputs);
        self.model.push(Op::Dense { input, weights, bias })
    }

    fn apply(&mut self, input: Value, function: Function) -> Value {
        self.model.push(Op::Apply { input, function })
    }

    /// One kind of block, from eight values to any number.
    fn block(&mut self, kind: u64, input: Value, function: Function) -> Value {
        let active = self.apply(input, function);
        let op = match kind {
            0 => return active,
            1 => Op::Add { left: self.dense(active, 8), right: active },
            2 => Op::Concat { inputs: vec![self.dense(active, 3), active, input] },
            3 => {
                let (scale, shift) = (self.numbers(8), self.numbers(8));
                let normalised = self.model.push(Op::Affine { input: active, scale, shift });
                return self.apply(normalised, Function::Relu);
            }
            4 => {
                let negated =
                    self.model.push(Op::Affine { input, scale: vec![-1.0], shift: vec![0.0] });
                let left = self.dense(active, 8);
                let difference = self.model.push(Op::Add { left, right: negated });
                Op::Multiply { left: difference, right: difference }
            }
            5 => {
                let values = (0..200).map(|i| (f64::from(i) / 200.0).powi(2) / 30.0).collect();
                let left = self.model.push(Op::Table {
                    input,
                    tables: vec![Lookup { first: -2.0, step: 0.02, values }],
                });
                Op::Add { left, right: active }
            }
            _ => {
                let shifted = self.model.push(Op::Affine {
                    input: active,
                    scale: vec![1.0, -0.5],
                    shift: vec![0.3],
                });
                let window = Window {
                    pad_before: [1, 1],
                    pad_after: [1, 0],
                    ..Window::new([2, 2], 2, [2, 2])
                };
                let (weights, bias) = (self.weights(3, 8), self.numbers(3));
                let image =
                    self.model.push(Op::Convolution { input: shifted, window, weights, bias });
                let kind = if kind == 6 { Pooling::Max } else { Pooling::Sum };
                Op::Pool {
                    input: self.apply(image, function),
                    window: Window::new([3, 2], 3, [2, 1]),
                    kind,
                }
            }
        };
        self.model.push(op)
    }
}

/// A scaler for raw features near 5 ± 3 and -300 ± 1000, and then every kind of block in turn.
fn random_network(seed: u64) -> Model {
    let scaler =
        Op::Affine { input: Value::INPUTS, scale: vec![0.5, 0.002], shift: vec![-2.5, 0.6] };
    let mut network = Network { model: model(Task::Regression, 2, [scaler]), rng: rng(seed) };
    let hidden = network.dense(Value(1), 8);
    let block = network.block(seed % BLOCKS, hidden, FUNCTIONS[seed as usize % FUNCTIONS.len()]);
    network.dense(block, 1 + seed as usize % 3);
    network.model.check().unwrap();
    network.model
}

fn raw_rows(rng: &mut ChaCha8Rng, count: usize, reach: f64) -> Vec<f64> {
    let mut row = || {
        [
            5.0 + 3.0 * reach * rng.random_range(-1.0..1.0),
            -300.0 + 1e3 * reach * rng.random_range(-1.0..1.0),
        ]
    };
    (0..count).flat_map(|_| row()).collect()
}

#[test]
fn random_networks_keep_the_tolerance_on_new_rows_and_follow_twice_as_far_out() {
    for seed in 0..BLOCKS * FUNCTIONS.len() as u64 {
        let (model, rng) = (random_network(seed), &mut rng(seed));
        let program = compile(&model, &raw_rows(rng, 600, 1.0), &[])
            .unwrap_or_else(|e| panic!("seed {seed}: {e}"))
            .program;
        let needed = tolerance_needed(&model, &program, &raw_rows(rng, 1500, 1.0));
        assert!(needed <= 0.0105, "seed {seed}: {needed}");
        let further = tolerance_needed(&model, &program, &raw_rows(rng, 500, 2.0));
        assert!(further <= 0.03, "seed {seed}: {further}");
    }
}

#[test]
fn trying_every_input_confirms_the_proven_bound() {
    let ports = [format(5, false, 0.2, 2.0), format(5, true, 60.0, -300.0)];
    for seed in 0..BLOCKS * FUNCTIONS.len() as u64 {
        let model = random_network(seed);
        // Rows from a corner of the ports make the activations saturate elsewhere.
        let corner = every_event(&[Format { bits: 3, ..ports[0] }, Format { bits: 2, ..ports[1] }]);
        let rows = if seed % 3 == 0 { &corner[..] } else { &[] };
        let quantised =
            compile(&model, rows, &ports).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        let share = share_of_bound(&model, &quantised, &ports);
        assert!(share <= 1.0, "seed {seed}: {share}");
    }
}

#[test]
fn tables_rise_wherever_their_functions_do() {
    let port = format(12, true, 1.0 / 128.0, 0.0);
    for function in [
        Function::Tanh,
        Function::Sigmoid,
        Function::Elu { alpha: 1.0 },
        Function::Softplus,
        Function::Softsign,
    ] {
        let model = model(Task::Regression, 1, [Op::Apply { input: Value::INPUTS, function }]);
        let program = compile(&model, &[], &[port]).unwrap().program;
        let rows = every_event(&[port]);
        assert!(scores(&program, &rows).is_sorted(), "{function:?}");
        assert!(tolerance_needed(&model, &program, &rows) <= 0.01, "{function:?}");
    }
}

#[test]
fn a_neuron_that_the_rows_never_wake_still_works_and_a_decayed_one_does_no_harm() {
    let weights = vec![0.9, 0.7, 1e-33];
    let hidden = Op::Dense { input: Value::INPUTS, weights, bias: vec![2.1, -0.84, 0.37] };
    let last = Op::Dense { input: Value(2), weights: vec![1.1, 6.3, 0.8], bias: vec![0.0] };
    let model = model(
        Task::Regression,
        1,
        [hidden, Op::Apply { input: Value(1), function: Function::Relu }, last],
    );
    let rows: Vec<f64> = (0..400).map(|i| f64::from(i) / 200.0 - 1.0).collect();
    let program = compile(&model, &rows, &[]).unwrap().program;
    assert!((scores(&program, &[2.0])[0] - model.scores(&[2.0])[0]).abs() < 0.1);
}

#[test]
fn saturation_inside_is_seen_and_never_wraps() {
    let hidden = Op::Dense { input: Value::INPUTS, weights: vec![0.9], bias: vec![0.1] };
    let last = Op::Dense { input: Value(2), weights: vec![1.1], bias: vec![0.0] };
    let model = model(
        Task::Regression,
        1,
        [hidden, Op::Apply { input: Value(1), function: Function::Relu }, last],
    );
    let rows: Vec<f64> = (0..400).map(|i| f64::from(i) - 100.0).collect();
    let program = compile(&model, &rows, &[format(16, true, 1.0, 0.0)]).unwrap().program;
    let saturates = |code| program.saturates(&program.trace(&[code]));
    assert_eq!([-30_000, 299, 900, 30_000].map(saturates), [false, false, false, true]);
    assert!(scores(&program, &[299.0, 900.0, 30_000.0]).is_sorted());
}

#[test]
fn missing_values_are_filled_in() {
    let fill = Op::Fill { input: Value::INPUTS, values: vec![3.4, 0.0] };
    let sum = Op::Dense { input: Value(1), weights: vec![0.7, -0.3], bias: vec![0.1] };
    let model = Model { accepts_missing: true, ..model(Task::Regression, 2, [fill, sum]) };
    let ports =
        [Format { missing: Some(15), ..format(4, false, 1.0, 0.0) }, format(3, true, 1.0, 0.0)];
    let rows = every_event(&ports);
    for declared in [&ports[..], &[]] {
        let program = compile(&model, &rows, declared).unwrap().program;
        assert!(tolerance_needed(&model, &program, &rows) <= 0.01);
    }
}

#[test]
fn a_network_needs_data_or_ports() {
    let message = compile(&random_network(0), &[], &[]).err().unwrap().to_string();
    assert!(message.contains("`data`") && message.contains("`ports`"), "{message}");
}
