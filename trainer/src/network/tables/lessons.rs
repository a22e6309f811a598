//! The events that a table network learns from, laid out so that a batch is one stretch of memory.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use trigsmith_model::Model;

use super::bundle::SEGMENTS;
use crate::network::inlet::Inlet;
use crate::network::loss::Objective;
use crate::network::scaling::Scaling;
use crate::{Sample, random};

/// The events in one step.
pub(super) const BATCH: usize = 256;
/// A smaller sample is repeated in new orders, so that its batches vary.
const MIN_EVENTS: usize = 1 << 15;
/// More events or values than these would add time and nothing else.
const MAX_EVENTS: usize = 1 << 20;
const MAX_VALUES: usize = 1 << 25;

/// Events in a random order.
pub(crate) struct Lessons {
    /// The model that students are appended to: its inputs, and what its scores mean.
    pub(super) header: Model,
    pub(super) features: Vec<Feature>,
    /// Event after event, standardised if they are quantities.
    pub(super) targets: Vec<f32>,
    pub(super) outputs: usize,
    pub(super) weights: Vec<f32>,
    pub(super) objective: Objective,
    pub(super) scaling: Scaling,
}

/// One feature of every event.
pub(super) struct Feature {
    /// With the inlet's fill in place of those that are missing.
    pub values: Vec<f32>,
    /// Where each value lies among the knots, from 0 to [`SEGMENTS`].
    pub places: Vec<f32>,
    /// Evenly spaced ranks of the values, from the lowest to the highest.
    pub quantiles: Vec<f32>,
    pub inlet: Inlet,
}

impl Lessons {
    pub fn new(
        header: Model,
        inlets: &[Inlet],
        sample: &Sample,
        objective: Objective,
        scaling: Scaling,
    ) -> Self {
        let mut random = random::stream(0, 2);
        let mut pass: Vec<usize> =
            (0..sample.len()).filter(|&e| sample.weights()[e] != 0.0).collect();
        let mut order = vec![];
        while order.len() < MIN_EVENTS {
            pass.shuffle(&mut random);
            order.extend(&pass);
        }
        order.truncate((MAX_VALUES / sample.width()).clamp(MIN_EVENTS, MAX_EVENTS));
        let feature = |index: usize| {
            let values = order.iter().map(|&event| sample.row(event)[index]).collect();
            Feature::new(values, inlets[index])
        };
        let features = (0..sample.width()).into_par_iter().map(feature).collect();
        let outputs = sample.outputs();
        let targets = |&event: &usize| {
            scaling.standardise((0..outputs).map(move |o| sample.target(event, o)))
        };
        let targets = order.iter().flat_map(targets).collect();
        let weights = order.iter().map(|&event| sample.weights()[event]).collect();
        Lessons { header, features, targets, outputs, weights, objective, scaling }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }
}

impl Feature {
    const QUANTILES: usize = 4096;

    fn new(mut values: Vec<f32>, inlet: Inlet) -> Self {
        values.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = inlet.fill as f32);
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        let at_rank = |rank| sorted[rank * (sorted.len() - 1) / Self::QUANTILES];
        let quantiles: Vec<f32> = (0..=Self::QUANTILES).map(at_rank).collect();
        let knots = knots(&quantiles);
        let places = values.iter().map(|&x| place(&knots, x)).collect();
        Feature { values, places, quantiles, inlet }
    }
}

/// The values at which a feature's tables may bend. Their density goes as the cube root of the events',
/// so that they crowd where the events do and still reach into the tails.
fn knots(quantiles: &[f32]) -> Vec<f32> {
    let mut lengths = vec![0.0];
    for pair in quantiles.windows(2) {
        let gap = f64::from(pair[1]) - f64::from(pair[0]);
        lengths.push(lengths[lengths.len() - 1] + libm::pow(gap, 2.0 / 3.0));
    }
    let total = lengths[lengths.len() - 1];
    let knot = |index: usize| {
        let length = total * index as f64 / SEGMENTS as f64;
        let above = lengths.partition_point(|&l| l < length).clamp(1, lengths.len() - 1);
        let share =
            (length - lengths[above - 1]) / (lengths[above] - lengths[above - 1]).max(1e-300);
        quantiles[above - 1] * (1.0 - share as f32) + quantiles[above] * share as f32
    };
    (0..=SEGMENTS).map(knot).collect()
}

fn place(knots: &[f32], x: f32) -> f32 {
    let segment = knots[1..SEGMENTS].partition_point(|&knot| knot <= x);
    let share = (x - knots[segment]) / (knots[segment + 1] - knots[segment]);
    segment as f32 + if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
}
