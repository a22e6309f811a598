//! Seeded programs that are large enough to fill vectors, which those of `fixed::random` are not.

use std::convert::Infallible;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::fixed::{
    Builder, Forest, Format, Growth, Op, Pooling, Port, Program, Range, Rescale, Test, Tree, Value,
    Window,
};

pub fn ports(count: usize, bits: u32) -> Vec<Port> {
    let format = Format::covering(-1 << (bits - 1), 0, 0.25, 0.0);
    (0..count).map(|index| Port { name: format!("x{index}"), format }).collect()
}

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

fn number(rng: &mut ChaCha8Rng, bits: u32) -> i64 {
    rng.random_range(-1 << (bits - 1)..1 << (bits - 1))
}

/// Many trees, with up to hundreds of leaves and of thresholds on one feature.
pub fn forest(seed: u64) -> Program {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (features, bits) = (pick(rng, &[2, 9, 40]), pick(rng, &[4, 11, 32, 35]));
    let (outputs, leaf_bits) = (pick(rng, &[1, 3]), pick(rng, &[8, 12, 20, 36]));
    let (count, depths) = pick(rng, &[(200, [2, 4]), (70, [3, 6]), (20, [8, 10])]);
    let mut inputs = ports(features, bits);
    inputs[0].format.missing = Some(pick(rng, &[-1 << (bits - 1), 1]));
    let tree = |_| {
        let (output, depth) = (rng.random_range(0..outputs), pick(rng, &depths));
        let width = pick(rng, &[1, 1, outputs - output]);
        let Ok(tree) = Tree::grow(output, width, depth, |depth: u32| {
            if depth == 0 || rng.random_bool(0.03) {
                return Ok::<_, Infallible>(Growth::Leaf(
                    (0..width).map(|_| number(rng, leaf_bits)).collect(),
                ));
            }
            let at = number(rng, bits);
            let test = if rng.random_bool(0.9) {
                Test::AtMost(at)
            } else {
                Test::Within(vec![[at / 2 - 3, at / 2], [at.abs() + 2, at.abs() + 5]])
            };
            let (feature, missing_left) = (rng.random_range(0..features), rng.random());
            Ok(Growth::Split { feature, test, missing_left, left: depth - 1, right: depth - 1 })
        });
        tree
    };
    let forest = Forest { trees: (0..count).map(tree).collect(), base: vec![7; outputs] };
    let missing = inputs.iter().map(|port| port.format.missing).collect();
    let mut builder = Builder::new(inputs);
    let sums = builder.push(Op::Forest { input: Value::INPUTS, missing, forest }).unwrap();
    builder.finish_whole(sums).unwrap()
}

/// A convolution, a pool and dense layers, some with sums that outgrow 32 bits.
pub fn network(seed: u64) -> Program {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (bits, weight_bits) = pick(rng, &[(10, 8), (12, 10), (16, 14), (16, 16), (18, 9)]);
    let weights =
        |rng: &mut ChaCha8Rng, count| (0..count).map(|_| number(rng, weight_bits) as i32).collect();
    let (channels, filters) = (pick(rng, &[1, 2, 3]), pick(rng, &[3, 8, 20]));
    let pad = pick(rng, &[[0, 0], [1, 1], [0, 40]]);
    let stride = [1, 1 + pad[1] / 2];
    let window =
        Window { pad_before: pad, pad_after: pad, stride, ..Window::new([5, 6], channels, [3, 3]) };
    let pool = Window { stride: [2, 2], ..Window::new(window.output(), filters, [2, 2]) };

    let mut builder = Builder::new(ports(30 * channels, bits));
    let (filter_weights, bias) = (weights(rng, filters * window.filter_len()), vec![-900; filters]);
    let sums = Op::Convolution { input: Value::INPUTS, window, weights: filter_weights, bias };
    let input = activate(&mut builder, sums, bits);
    let mut input = builder.push(Op::Pool { input, window: pool, kind: Pooling::Max }).unwrap();
    for width in [pick(rng, &[17, 50, 115]), 5] {
        let weights = weights(rng, width * builder.ranges(input).len());
        let bias = (0..width).map(|_| number(rng, 20)).collect();
        input = activate(&mut builder, Op::Matrix { input, weights, bias }, bits);
    }
    builder.finish_whole(input).unwrap()
}

/// Adds a layer, and narrows its sums to `bits`, every other one with a ReLU.
fn activate(builder: &mut Builder, sums: Op, bits: u32) -> Value {
    let filters = match &sums {
        Op::Matrix { bias, .. } | Op::Convolution { bias, .. } => bias.len(),
        _ => unreachable!(),
    };
    let input = builder.push(sums).unwrap();
    let max = (1 << (bits - 1)) - 1;
    let rescale = |(index, range): (usize, &Range)| Rescale {
        shift: range.bits().saturating_sub(bits + 2),
        ..Rescale::clamp(if index % 2 == 0 { -max - 1 } else { 0 }, max)
    };
    let rescales = builder.ranges(input)[..filters].iter().enumerate().map(rescale).collect();
    builder.push(Op::Requantise { input, rescales }).unwrap()
}

/// Up to `count` of a program's edge cases, spread evenly, and then random events to make `count`
/// more. All are end to end.
pub fn events(program: &Program, count: usize) -> Vec<i64> {
    let edges: Vec<_> = program.edge_cases().take(20 * count).collect();
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let random = program.inputs.iter().cycle().take(count * program.inputs.len()).map(|port| {
        let [low, high] = port.format.codes();
        rng.random_range(low..=high)
    });
    edges.iter().step_by(edges.len().div_ceil(count)).flatten().copied().chain(random).collect()
}

/// The interpreter's answers, end to end.
pub fn answers(program: &Program, events: &[i64]) -> Vec<i64> {
    events.chunks(program.inputs.len()).flat_map(|event| program.interpret(event)).collect()
}
