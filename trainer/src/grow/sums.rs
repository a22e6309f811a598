//! The sums that decide a split, kept as integers.
//!
//! Integers add to the same total in any order, so trees do not depend on the number of threads,
//! and a node's histogram is exactly its parent's less its sibling's.

use rayon::prelude::*;

/// Two sums, which one vector instruction adds. The first pair of a node or bin holds its weight
/// and count, packed together, and the first output's gradient. Further pairs hold the other gradients.
pub type Pair = [i64; 2];

/// Adds two pairs.
#[inline(always)]
pub fn plus(a: Pair, b: Pair) -> Pair {
    [a[0] + b[0], a[1] + b[1]]
}

/// Subtracts two pairs.
#[inline(always)]
pub fn minus(a: Pair, b: Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

/// What a tree is fitted to: each event's Hessian, here called its weight, and its negative gradient
/// for each output. A leaf's value is the Newton step, its events' gradients over their weights.
/// Outside boosting the loss is the squared error at 0, so a gradient is the weight times the target.
pub struct Gradients {
    outputs: usize,
    /// For each of an event's pairs, every event's.
    planes: Vec<Vec<[f32; 2]>>,
}

impl Gradients {
    /// Zeros for this many events and outputs.
    pub fn new(events: usize, outputs: usize) -> Self {
        Gradients { outputs, planes: vec![vec![[0.0; 2]; events]; (outputs + 1).div_ceil(2)] }
    }

    /// Sets an event's weight, and its gradient for each output.
    #[inline]
    pub fn set(&mut self, event: usize, weight: f32, gradient: impl Fn(usize) -> f32) {
        self.planes[0][event] = [weight, gradient(0)];
        for output in 1..self.outputs {
            self.planes[output.div_ceil(2)][event][(output + 1) % 2] = gradient(output);
        }
    }

    /// Each event's weight and its gradient for the first output.
    pub fn first_mut(&mut self) -> &mut [[f32; 2]] {
        &mut self.planes[0]
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of pairs that an event has.
    pub fn planes(&self) -> usize {
        self.planes.len()
    }

    /// Appends one pair for each of `events`, as integers.
    pub fn gather(&self, plane: usize, events: &[u32], units: &Units, into: &mut Vec<Pair>) {
        // Adding this leaves a number below 2^51, rounded, in the low bits of the float.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let round = |x: f32, scale: f64| {
            (f64::from(x) * scale + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64
        };
        let (per_gradient, pairs) = (1.0 / units.gradient, &self.planes[plane]);
        let (per_first, shift, count) = if plane == 0 {
            (1.0 / units.weight, units.count_bits, 1)
        } else {
            (per_gradient, 0, 0)
        };
        into.extend(events.iter().map(|&event| {
            let [first, second] = pairs[event as usize];
            [(round(first, per_first) << shift) + count, round(second, per_gradient)]
        }));
    }
}

/// What the integers of a [`Pair`] stand for.
#[derive(Clone, Copy)]
pub struct Units {
    weight: f64,
    gradient: f64,
    count_bits: u32,
}

impl Units {
    /// The finest units in which no sum over these events can overflow.
    pub fn of(gradients: &Gradients) -> Self {
        const SUM_BITS: u32 = 50;
        let sizes: Vec<f64> = gradients.planes.iter().flat_map(|plane| magnitudes(plane)).collect();
        let unit = |size: f64, bits: u32| {
            libm::scalbn(2.0, libm::ilogb(size.max(f32::MIN_POSITIVE.into())) - bits as i32)
        };
        let count_bits = gradients.planes[0].len().ilog2() + 1;
        Units {
            weight: unit(sizes[0], SUM_BITS.min(62 - count_bits)),
            gradient: unit(sizes[1..].iter().sum(), SUM_BITS),
            count_bits,
        }
    }

    /// The number of events in a first pair.
    #[inline(always)]
    pub fn count(&self, first: Pair) -> usize {
        (first[0] & ((1 << self.count_bits) - 1)) as usize
    }

    /// The weight in a first pair.
    #[inline(always)]
    pub fn weight(&self, first: Pair) -> f64 {
        (first[0] >> self.count_bits) as f64 * self.weight
    }

    /// The gradient that a sum stands for.
    #[inline(always)]
    pub fn gradient(&self, sum: i64) -> f64 {
        sum as f64 * self.gradient
    }
}

/// The sums of magnitudes, added in an order that does not depend on the threads.
fn magnitudes(pairs: &[[f32; 2]]) -> [f64; 2] {
    const LANES: usize = 16;
    let of_chunk = |chunk: &[[f32; 2]]| {
        let mut lanes = [0.0; LANES];
        let (whole, rest) = chunk.as_flattened().as_chunks::<LANES>();
        let mut add = |values: &[f32]| {
            lanes.iter_mut().zip(values).for_each(|(lane, x)| *lane += f64::from(x.abs()));
        };
        whole.iter().for_each(|values| add(values));
        add(rest);
        lanes
    };
    let chunks: Vec<_> = pairs.par_chunks(1 << 16).map(of_chunk).collect();
    [0, 1].map(|side| chunks.as_flattened().iter().skip(side).step_by(2).sum())
}
