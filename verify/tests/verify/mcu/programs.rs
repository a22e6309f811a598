//! Seeded programs that are large enough for loops, subroutines, far branches and far offsets.

use std::convert::Infallible;

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::fixed::{
    Builder, Forest, Format, Growth, Op, Pooling, Port, Program, Range, Rescale, Test, Tree, Value,
    Window,
};

struct Maker {
    rng: ChaCha8Rng,
    builder: Builder,
    last: Value,
}

impl Maker {
    fn new(seed: u64, inputs: usize, bits: &[u32]) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (bits, signed) = (bits[seed as usize % bits.len()], rng.random_bool(0.7));
        let has_missing = rng.random_bool(0.25);
        let port = |index| {
            let mut format = Format { bits, signed, ..Format::covering(0, 0, 1.0, 0.0) };
            format.missing = has_missing.then(|| format.codes()[index % 2]);
            Port { name: format!("x{index}"), format }
        };
        Maker { rng, builder: Builder::new((0..inputs).map(port).collect()), last: Value::INPUTS }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn numbers(&mut self, count: usize, bits: u32) -> Vec<i64> {
        (0..count).map(|_| self.rng.random_range(-1 << (bits - 1)..1 << (bits - 1))).collect()
    }

    fn weights(&mut self, count: usize) -> Vec<i32> {
        let (bits, density) = (self.pick(&[4, 8, 8, 10]), self.pick(&[1.0, 1.0, 0.2]));
        let numbers = self.numbers(count, bits);
        numbers.into_iter().map(|w| w as i32 * i32::from(self.rng.random_bool(density))).collect()
    }

    fn ranges(&self) -> &[Range] {
        self.builder.ranges(self.last)
    }

    fn push(&mut self, op: Op) {
        self.last = self.builder.push(op).unwrap();
    }

    /// Rescales so that random events seldom saturate, but extreme ones do.
    fn activate(&mut self, channels: usize) {
        let (bits, is_relu) = (self.pick(&[7, 12, 15, 17]), self.rng.random_bool(0.7));
        let spare = Range::hull(self.ranges().iter().copied()).bits().saturating_sub(bits + 4);
        let limits = Rescale::clamp(if is_relu { 0 } else { -1 << bits }, (1 << bits) - 1);
        let rescale = |_| Rescale { shift: spare + self.rng.random_range(0..3), ..limits };
        let rescales = (0..channels).map(rescale).collect();
        self.push(Op::Requantise { input: self.last, rescales });
    }

    fn dense(&mut self, outputs: usize) {
        let (weights, bias) =
            (self.weights(outputs * self.ranges().len()), self.numbers(outputs, 14));
        self.push(Op::Matrix { input: self.last, weights, bias });
    }

    fn finish(self) -> Program {
        self.builder.finish_whole(self.last).unwrap()
    }
}

pub fn network(seed: u64) -> Program {
    let mut maker = Maker::new(seed, [10, 7, 13, 141][seed as usize % 4], &[16, 12, 8, 16, 20]);
    for _ in 0..2 {
        let outputs = maker.pick(&[3, 12, 33, 70]);
        maker.dense(outputs);
        maker.activate(outputs);
    }
    maker.dense(5);
    maker.finish()
}

pub fn convolutions(seed: u64) -> Program {
    let (mut image, mut channels) = [([10, 12], 1), ([1, 40], 3), ([8, 8], 2)][seed as usize % 3];
    let mut maker = Maker::new(seed, image[0] * image[1] * channels, &[16, 8, 11, 12]);
    for layer in 0..2 {
        let (pad, filters) = (maker.pick(&[0, 1]), maker.pick(&[3, 8, 17]));
        let padding = [pad * usize::from(image[0] > 1), pad];
        let kernel = image.map(|size| size.min(3));
        let window = Window {
            pad_before: padding,
            pad_after: padding,
            ..Window::new(image, channels, kernel)
        };
        (image, channels) = (window.output(), filters);
        let biases = filters * maker.pick(&[1, 1, window.positions()]);
        let (weights, bias) =
            (maker.weights(filters * window.filter_len()), maker.numbers(biases, 14));
        maker.push(Op::Convolution { input: maker.last, window, weights, bias });
        maker.activate(filters);
        let kernel = if layer == 0 { image.map(|size| size.min(2)) } else { image };
        let window = Window { stride: kernel, ..Window::new(image, channels, kernel) };
        image = window.output();
        let kind = maker.pick(&[Pooling::Max, Pooling::Sum]);
        maker.push(Op::Pool { input: maker.last, window, kind });
    }
    maker.finish()
}

pub fn forest(seed: u64) -> Program {
    let (features, trees, depth) =
        [(2, 4, 9), (20, 40, 4), (300, 12, 6), (3, 30, 4)][seed as usize % 4];
    let mut maker = Maker::new(seed, features, &[16, 19, 32, 7, 13]);
    let (outputs, bits) = (maker.pick(&[1, 1, 19]), maker.pick(&[8, 11, 14, 22]));
    let width = maker.pick(&[1, outputs]);
    let tree = |index| {
        let Ok(tree) = Tree::grow(index % (outputs - width + 1), width, depth, |below: u32| {
            if below == 0 || (below < depth && maker.rng.random_bool(0.1)) {
                return Ok::<_, Infallible>(Growth::Leaf(maker.numbers(width, bits)));
            }
            let feature = maker.rng.random_range(0..if below == depth { 2 } else { features });
            let Range { low, high } = maker.ranges()[feature];
            // Roots have few thresholds, so that trees share them.
            let step = if below == depth { (high - low) / 3 } else { 1 };
            let test = Test::AtMost(maker.rng.random_range(low..high) / step * step);
            let missing_left = maker.rng.random();
            Ok(Growth::Split { feature, test, missing_left, left: below - 1, right: below - 1 })
        });
        tree
    };
    let forest =
        Forest { trees: (0..trees).map(tree).collect(), base: maker.numbers(outputs, bits) };
    let missing = maker.builder.inputs().iter().map(|port| port.format.missing).collect();
    maker.push(Op::Forest { input: Value::INPUTS, missing, forest });
    maker.finish()
}

/// A layer whose first neuron has this bias, and is shifted so far that it is always 1.
pub fn dead_neuron(bias: i64) -> Program {
    let mut maker = Maker::new(0, 8, &[12]);
    let weights = maker.weights(8 * 4);
    maker.push(Op::Matrix { input: Value::INPUTS, weights, bias: vec![bias, 5, -7, 9] });
    let rescale = |shift| Rescale { shift, ..Rescale::clamp(0, 8191) };
    let rescales = [bias.ilog2(), 3, 4, 5].map(rescale).into();
    maker.push(Op::Requantise { input: maker.last, rescales });
    maker.finish()
}
