//! The search for a node's best split.
//!
//! One criterion serves every method: the fall in weighted squared error. On class indicators that
//! is the fall in Gini impurity, and on a loss's derivatives it is the second-order gain.

use std::iter;

use super::Rules;
use super::bins::{Bins, MAX_BINS, MISSING};
use super::histogram::Histogram;
use super::sums::{Pair, Units, minus, plus};

/// A gain below this share of the node's own score is rounding noise.
const NOISE: f64 = 1e-10;

/// A split in terms of bins.
#[derive(Clone, Copy)]
pub struct Cut {
    pub feature: usize,
    /// The last bin that goes left.
    pub bin: u8,
    /// Where missing values go, if the node has any.
    pub missing_left: Option<bool>,
}

/// Judges sums by the rules, for one node.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub rules: &'a Rules<'a>,
    pub units: Units,
    /// The values that the leaves below the node must stay between.
    pub bounds: [f64; 2],
}

impl Judge<'_> {
    /// The best value for one output of a leaf, and the squared error that it removes.
    #[inline(always)]
    pub fn fit(&self, first: Pair, gradient: i64) -> (f64, f64) {
        let (weight, gradient) =
            (self.units.weight(first) + self.rules.l2, self.units.gradient(gradient));
        let [low, high] = self.bounds;
        let value = if weight > 0.0 { gradient / weight } else { 0.0 };
        let value = if value > low { value } else { low };
        let value = if value < high { value } else { high };
        (value, value * (2.0 * gradient - weight * value))
    }

    #[inline(always)]
    fn may_be_leaf(&self, first: Pair) -> bool {
        self.units.count(first) >= self.rules.min_events
            && self.units.weight(first) > self.rules.min_weight
    }

    /// The error that two leaves remove, if the rules allow them.
    #[inline(always)]
    fn score(&self, left: &[Pair], total: &[Pair], direction: f64) -> Option<f64> {
        let right = minus(total[0], left[0]);
        let (left_fit, right_fit) = (self.fit(left[0], left[0][1]), self.fit(right, right[1]));
        let mut score = left_fit.1 + right_fit.1;
        for (part, whole) in left[1..].as_flattened().iter().zip(total[1..].as_flattened()) {
            score += self.fit(left[0], *part).1 + self.fit(right, whole - part).1;
        }
        let ordered = direction * (right_fit.0 - left_fit.0) >= 0.0;
        (self.may_be_leaf(left[0]) && self.may_be_leaf(right) && ordered).then_some(score)
    }
}

/// The best split of a node among the features tried so far.
pub struct Search<'a> {
    judge: Judge<'a>,
    total: &'a [Pair],
    score: f64,
    pub cut: Option<Cut>,
    /// The sums that the cut sends left.
    pub left: Vec<Pair>,
}

impl<'a> Search<'a> {
    /// Starts the search at a node with these sums.
    pub fn new(judge: Judge<'a>, total: &'a [Pair]) -> Self {
        let gradients = &total.as_flattened()[1..];
        let score: f64 = gradients.iter().map(|&gradient| judge.fit(total[0], gradient).1).sum();
        Search { judge, total, score: score + NOISE * score.abs(), cut: None, left: total.to_vec() }
    }

    /// Tries a feature, from the node's histogram.
    pub fn try_histogram(&mut self, feature: usize, bins: &Bins, histogram: &Histogram) {
        let span = bins.span(feature);
        let first = &histogram.planes[0][span.clone()];
        let occupied = (1..first.len()).filter(|&bin| first[bin][0] != 0);
        self.try_bins(feature, occupied, |plane, bin| match plane {
            0 => first[bin],
            _ => histogram.planes[plane][span.start + bin],
        });
    }

    /// Tries a feature from the node's events and their `pairs`, plane after plane, in a time that
    /// does not grow with the number of bins. `scratch` is zero before and after.
    pub fn try_events(
        &mut self,
        feature: usize,
        bins: &Bins,
        (events, pairs): (&[u32], &[Pair]),
        scratch: &mut [[Pair; MAX_BINS]],
    ) {
        let column = bins.column(feature);
        let mut seen = [0u64; MAX_BINS / 64];
        for (sums, pairs) in scratch.iter_mut().zip(pairs.chunks_exact(events.len())) {
            for (&event, &pair) in events.iter().zip(pairs) {
                let bin = usize::from(column[event as usize]);
                sums[bin] = plus(sums[bin], pair);
                seen[bin / 64] |= 1 << (bin % 64);
            }
        }
        let mut occupied = [0u8; MAX_BINS];
        let mut count = 0;
        for (word, &bits) in seen.iter().enumerate() {
            let rests = iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
            for rest in rests.take(bits.count_ones() as usize) {
                occupied[count] = (word * 64) as u8 + rest.trailing_zeros() as u8;
                count += 1;
            }
        }
        let occupied = occupied[..count].iter().map(|&bin| usize::from(bin));
        let numbers = occupied.clone().filter(|&bin| bin != MISSING);
        self.try_bins(feature, numbers, |plane, bin| scratch[plane][bin]);
        scratch.iter_mut().for_each(|sums| occupied.clone().for_each(|bin| sums[bin] = [0; 2]));
    }

    fn try_bins(
        &mut self,
        feature: usize,
        occupied: impl Iterator<Item = usize> + Clone,
        sums: impl Fn(usize, usize) -> Pair,
    ) {
        let sides = if sums(0, MISSING)[0] == 0 { &[None][..] } else { &[Some(false), Some(true)] };
        for &missing_left in sides {
            let cut = Cut { feature, bin: 0, missing_left };
            // A fixed length keeps the usual case in registers.
            match self.total.len() {
                1 => self.sweep(cut, occupied.clone(), &sums, &mut [[0; 2]]),
                planes => self.sweep(cut, occupied.clone(), &sums, &mut vec![[0; 2]; planes]),
            }
        }
    }

    /// Moves the occupied bins to the left one by one, and keeps the best cut on the way.
    #[inline(always)]
    fn sweep(
        &mut self,
        cut: Cut,
        occupied: impl Iterator<Item = usize>,
        sums: &impl Fn(usize, usize) -> Pair,
        left: &mut [Pair],
    ) {
        let (judge, total) = (self.judge, &self.total[..left.len()]);
        let direction = judge.rules.direction(cut.feature);
        let take = |left: &mut [Pair], bin| {
            left.iter_mut()
                .enumerate()
                .for_each(|(plane, sum)| *sum = plus(*sum, sums(plane, bin)));
        };
        let mut consider = |left: &[Pair], bin: usize| {
            if let Some(score) = judge.score(left, total, direction).filter(|&s| s > self.score) {
                self.score = score;
                self.cut = Some(Cut { bin: bin as u8, ..cut });
                self.left[..left.len()].copy_from_slice(left);
            }
        };
        if cut.missing_left == Some(true) {
            take(left, MISSING);
        }
        let mut previous = MISSING;
        for bin in occupied {
            if previous != MISSING {
                consider(left, (previous + bin - 1) / 2);
            }
            take(left, bin);
            previous = bin;
        }
        if cut.missing_left == Some(false) {
            consider(left, MAX_BINS - 1);
        }
    }
}
