//! Seeded random programs, for testing back ends against the interpreter.

use std::convert::Infallible;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Builder, Forest, Format, Growth, Op, Pooling, Port, Program, Range, Replacement, Rescale,
    Table, Test, Tree, Value, Width, Window,
};

/// A small forest on the inputs, with set splits, missing codes and vector leaves.
pub fn forest(seed: u64) -> Program {
    let mut maker = Maker::new(seed);
    let op = maker.forest(Value::INPUTS);
    let sums = maker.push(op);
    maker.finish(sums)
}

/// A small graph that may hold any operation.
pub fn graph(seed: u64) -> Program {
    let mut maker = Maker::new(seed);
    let (mut value, mut earlier) = (Value::INPUTS, Value::INPUTS);
    let mut results = vec![];
    for step in 0..maker.rng.random_range(2..=6) {
        // Going round the kinds makes a short run of seeds cover them all.
        let kind = if step == 0 { seed % KINDS } else { maker.rng.random_range(0..KINDS) };
        let op = maker.op(kind, value, earlier);
        earlier = value;
        value = maker.push(op);
        results.push(value);
        if maker.hull(value).bits() > 24 || maker.rng.random_bool(0.4) {
            let bits = maker.rng.random_range(3..=15);
            value = maker.narrow(value, bits);
        }
    }
    // The first result is an output too, so that a later step cannot hide a mistake in it.
    let first = maker.narrow(results[0], 40);
    let outputs = maker.push(Op::Concat { inputs: vec![value, first] });
    maker.finish(outputs)
}

const KINDS: u64 = 13;

struct Maker {
    rng: ChaCha8Rng,
    builder: Builder,
}

impl Maker {
    fn new(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let widest = [4, 8, 12, 15, 20, 34][rng.random_range(0..6)];
        let count = rng.random_range(1..=6);
        let port = |index| {
            let bits = if rng.random_bool(0.3) { rng.random_range(0..=widest) } else { widest };
            let step = [0.25, 1.0, 0.1][rng.random_range(0..3)];
            let mut format = Format {
                bits,
                signed: bits > 0 && rng.random(),
                ..Format::covering(0, 0, step, 0.0)
            };
            format.offset = step * f64::from(rng.random_range(-4..=4));
            format.single_precision = step == 0.1 && index % 2 == 1;
            let [low, high] = format.codes();
            let reserved = [low, high, rng.random_range(low..=high)][rng.random_range(0..3)];
            format.missing = (bits > 0 && rng.random_bool(0.3)).then_some(reserved);
            Port { name: format!("x{index}"), format }
        };
        let inputs = (0..count).map(port).collect();
        Maker { rng, builder: Builder::new(inputs) }
    }

    fn push(&mut self, op: Op) -> Value {
        self.builder.push(op).expect("values are narrowed before they can overflow")
    }

    fn finish(self, value: Value) -> Program {
        self.builder.finish_whole(value).expect("the outputs cover their ranges")
    }

    fn width(&self, value: Value) -> usize {
        self.builder.ranges(value).len()
    }

    fn hull(&self, value: Value) -> Range {
        Range::hull(self.builder.ranges(value).iter().copied())
    }

    fn numbers(&mut self, count: usize, bits: u32) -> Vec<i64> {
        let limit = 1i64 << (bits - 1);
        let mut number =
            || self.rng.random_range(-limit..limit) * i64::from(self.rng.random_bool(0.85));
        (0..count).map(|_| number()).collect()
    }

    fn weights(&mut self, count: usize) -> Vec<i32> {
        let bits = [2, 8, 8, 11, 18][self.rng.random_range(0..5)];
        self.numbers(count, bits).into_iter().map(|weight| weight as i32).collect()
    }

    fn op(&mut self, kind: u64, input: Value, earlier: Value) -> Op {
        let width = self.width(input);
        match kind {
            0 => self.forest(input),
            1 | 2 => {
                let outputs = self.rng.random_range(1..=6);
                Op::Matrix {
                    input,
                    weights: self.weights(outputs * width),
                    bias: self.numbers(outputs, 12),
                }
            }
            3 => {
                let (input, window) = self.image(input);
                let filters = self.rng.random_range(1..=2);
                let biases = filters * if self.rng.random() { window.positions() } else { 1 };
                let weights = self.weights(filters * window.filter_len());
                Op::Convolution { input, window, weights, bias: self.numbers(biases, 12) }
            }
            4 => {
                let (input, window) = self.image(input);
                Op::Pool {
                    input,
                    window,
                    kind: if self.rng.random() { Pooling::Max } else { Pooling::Sum },
                }
            }
            5 => Op::Add { left: input, right: self.gather(earlier, width) },
            6 => {
                let (left, other) = (self.narrow(input, 20), self.narrow(earlier, 20));
                Op::Multiply {
                    left,
                    right: if self.rng.random() { left } else { self.gather(other, width) },
                }
            }
            7 => self.table(input),
            8 => Op::Compare { left: input, right: self.gather(earlier, width) },
            9 => Op::Argmax { input },
            10 => Op::Concat { inputs: vec![self.gather(earlier, 2), self.gather(input, 3)] },
            11 => {
                let replace = |range: &Range| {
                    let replacement = Replacement { code: range.high, with: range.low / 2 };
                    self.rng.random_bool(0.7).then_some(replacement)
                };
                Op::Replace {
                    input,
                    replacements: self.builder.ranges(input).iter().map(replace).collect(),
                }
            }
            _ if self.rng.random_bool(0.3) => {
                let most = self.hull(input).bits().clamp(1, 61) + 1;
                let count = if self.rng.random() { width } else { 1 };
                let width =
                    |_| Width { bits: self.rng.random_range(1..=most), signed: self.rng.random() };
                Op::Wrap { input, widths: (0..count).map(width).collect() }
            }
            _ => self.requantise(input, 12),
        }
    }

    fn gather(&mut self, input: Value, count: usize) -> Value {
        let width = self.width(input);
        let indices = (0..count).map(|_| self.rng.random_range(0..width)).collect();
        self.push(Op::Gather { input, indices })
    }

    fn narrow(&mut self, input: Value, bits: u32) -> Value {
        let op = self.requantise(input, bits);
        self.push(op)
    }

    fn requantise(&mut self, input: Value, bits: u32) -> Op {
        let count = if self.rng.random() { self.width(input) } else { 1 };
        let (hull, plain) = (self.hull(input), self.rng.random_bool(0.6));
        let rescale = |_| {
            let multiplier = if plain { 1 } else { self.rng.random_range(-40..=40) };
            let shift =
                hull.scaled(multiplier).bits().saturating_sub(bits + self.rng.random_range(0..3));
            let max = (1i64 << (bits - 1)) - 1;
            let min = if self.rng.random() { 0 } else { -max - 1 };
            let addend = if plain { 0 } else { (1 << shift) / 2 };
            let max = if plain { max } else { self.rng.random_range(max / 2..=max) };
            Rescale {
                multiplier,
                addend,
                shift,
                to_even: !plain && shift > 0 && self.rng.random(),
                min,
                max,
            }
        };
        Op::Requantise { input, rescales: (0..count).map(rescale).collect() }
    }

    fn table(&mut self, input: Value) -> Op {
        let bits = self.rng.random_range(1..=8);
        let input = self.narrow(input, bits);
        let Range { low, high } = self.hull(input);
        let count = if self.rng.random() { self.width(input) } else { 1 };
        let table = |_| Table { first: low, values: self.numbers((high - low + 1) as usize, 10) };
        Op::Table { input, tables: (0..count).map(table).collect() }
    }

    fn image(&mut self, input: Value) -> (Value, Window) {
        loop {
            let mut pair = |low, high| [(); 2].map(|()| self.rng.random_range(low..=high));
            let window = Window {
                image: pair(1, 4),
                kernel: pair(1, 3),
                stride: pair(1, 2),
                dilation: pair(1, 2),
                pad_before: pair(0, 1),
                pad_after: pair(0, 1),
                channels: pair(1, 3)[0],
            };
            let width = window.image[0] * window.image[1] * window.channels;
            if window.check(width).is_ok()
                && !window.has_empty_position()
                && window.positions() <= 9
            {
                return (self.gather(input, width), window);
            }
        }
    }

    fn forest(&mut self, input: Value) -> Op {
        let ports = self.builder.inputs();
        let reserved =
            |i: usize| if input == Value::INPUTS { ports[i].format.missing } else { None };
        let missing = (0..self.width(input)).map(reserved).collect();
        let outputs = self.rng.random_range(1..=3);
        let bits = [3, 9, 12, 20, 36][self.rng.random_range(0..5)];
        let trees =
            (0..self.rng.random_range(1..=9)).map(|_| self.tree(input, outputs, bits)).collect();
        Op::Forest { input, missing, forest: Forest { base: self.numbers(outputs, bits), trees } }
    }

    fn tree(&mut self, input: Value, outputs: usize, bits: u32) -> Tree<i64> {
        let output = self.rng.random_range(0..outputs);
        let width = if self.rng.random_bool(0.2) { outputs - output } else { 1 };
        let depth = [0, 1, 2, 3, 4, 4, 7][self.rng.random_range(0..7)];
        let Ok(tree) = Tree::grow(output, width, depth, |depth: u32| {
            if depth == 0 || self.rng.random_bool(0.15) {
                return Ok::<_, Infallible>(Growth::Leaf(self.numbers(width, bits)));
            }
            let feature = self.rng.random_range(0..self.width(input));
            let test = self.test(self.builder.ranges(input)[feature]);
            let missing_left = self.rng.random();
            Ok(Growth::Split { feature, test, missing_left, left: depth - 1, right: depth - 1 })
        });
        tree
    }

    fn test(&mut self, range: Range) -> Test<i64> {
        if self.rng.random_bool(0.85) {
            return Test::AtMost(self.rng.random_range(range.low - 1..=range.high));
        }
        let mut ends: Vec<i64> = (0..self.rng.random_range(0..=6))
            .map(|_| self.rng.random_range(range.low..=range.high + 1))
            .collect();
        ends.sort();
        ends.dedup();
        Test::Within(ends.as_chunks().0.iter().map(|&[low, end]| [low, end - 1]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_in_their_proven_ranges_and_the_text_form_is_lossless() {
        for program in (0..300).flat_map(|seed| [forest(seed), graph(seed)]) {
            assert_eq!(Program::from_text(&program.to_text()).unwrap(), program);
            for event in program.edge_cases().step_by(7) {
                for (index, values) in program.trace(&event).iter().enumerate() {
                    let ranges = program.ranges(Value(index));
                    assert_eq!(ranges.len(), values.len());
                    assert!(ranges.iter().zip(values).all(|(range, &x)| range.contains(x)));
                }
            }
        }
    }
}
