//! The last round of a study: what can be counted only once the cuts and the ranges are known.

use serde::{Deserialize, Serialize};

use super::sums::{ExactSum, merge_each};
use super::{Axis, Fraction, PowerSums, Scored, Weights};

/// Events by the decision of each model: bit 0 of the index is the float's, and bit 1 the fixed's.
type Decisions = [Weights; 4];

/// What the earlier rounds have settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Plan {
    pub is_regression: bool,
    /// Each model's cut. Without one, nothing passes.
    pub cuts: Vec<Option<f64>>,
    pub versus: Option<Axis>,
    /// The float score, and the fixed score's difference from it.
    pub grid: Option<[Axis; 2]>,
}

/// Counts at the working point. Model 0 is the float one, and model 1 the fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    pub(super) plan: Plan,
    /// For the background and the signal.
    sides: [Decisions; 2],
    /// For the signal in each bin of the `versus` axis.
    turn_on: Vec<Decisions>,
    /// Each model's residuals over all events, and in each bin of that axis.
    residuals: [PowerSums; 2],
    profile: Vec<[PowerSums; 2]>,
    grid: Vec<u64>,
    squared_differences: ExactSum,
}

impl Detail {
    pub(super) fn new(plan: Plan) -> Self {
        let bins = plan.versus.map_or(0, |axis| axis.bins);
        Self {
            sides: Default::default(),
            turn_on: vec![Decisions::default(); bins],
            residuals: Default::default(),
            profile: vec![Default::default(); bins],
            grid: vec![0; plan.grid.map_or(0, |[across, up]| across.bins * up.bins)],
            squared_differences: ExactSum::default(),
            plan,
        }
    }

    pub(super) fn add(&mut self, events: &Scored) {
        if let Some([across, up]) = self.plan.grid {
            for (float, fixed) in events.float.iter().zip(&events.fixed) {
                self.grid[across.nearest_bin(*float) * up.bins + up.nearest_bin(fixed - float)] +=
                    1;
                self.squared_differences.add((fixed - float).powi(2));
            }
        }
        let cuts = [0, 1]
            .map(|model| self.plan.cuts.get(model).copied().flatten().unwrap_or(f64::INFINITY));
        for (row, (&truth, weight)) in events.truth.iter().zip(events.each_weight()).enumerate() {
            let bin = self.plan.versus.and_then(|axis| axis.bin(*events.versus.get(row)?));
            let scores = [events.float.get(row), events.fixed.get(row)];
            if self.plan.is_regression {
                for (model, score) in scores.into_iter().flatten().enumerate() {
                    self.residuals[model].add(score - truth, weight);
                    bin.inspect(|&bin| self.profile[bin][model].add(score - truth, weight));
                }
                continue;
            }
            let passes =
                |model: usize| usize::from(scores[model].is_some_and(|&s| s >= cuts[model]));
            let (decisions, is_signal) = (passes(0) | passes(1) << 1, truth == 1.0);
            self.sides[usize::from(is_signal)][decisions].add(weight);
            bin.filter(|_| is_signal).inspect(|&bin| self.turn_on[bin][decisions].add(weight));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        merge_each(self.sides.as_flattened_mut(), other.sides.as_flattened());
        merge_each(self.turn_on.as_flattened_mut(), other.turn_on.as_flattened());
        merge_each(&mut self.residuals, &other.residuals);
        merge_each(self.profile.as_flattened_mut(), other.profile.as_flattened());
        merge_each(&mut self.grid, &other.grid);
        self.squared_differences += &other.squared_differences;
    }

    /// The background or the signal, by whether a model passes it.
    pub fn passing(&self, model: usize, is_signal: bool) -> Fraction {
        fraction(&self.sides[usize::from(is_signal)], model)
    }

    /// The number of background or signal events that only one of the two models passes.
    pub fn changed(&self, is_signal: bool) -> u64 {
        let [_, float_only, fixed_only, _] = &self.sides[usize::from(is_signal)];
        float_only.count + fixed_only.count
    }

    /// The bins of the turn-on curve or the profile, which leave out the far tails.
    pub fn versus(&self) -> Option<Axis> {
        self.plan.versus
    }

    /// The signal in each of those bins, by whether a model passes it.
    pub fn turn_on(&self, model: usize) -> impl Iterator<Item = Fraction> {
        self.turn_on.iter().map(move |decisions| fraction(decisions, model))
    }

    /// A regression's predictions less the truth.
    pub fn residuals(&self, model: usize) -> &PowerSums {
        &self.residuals[model]
    }

    /// The same in each bin.
    pub fn profile(&self, model: usize) -> impl Iterator<Item = &PowerSums> {
        self.profile.iter().map(move |models| &models[model])
    }

    /// Axes of the float score and of fixed less float, and the events in each cell, column by column.
    pub fn differences(&self) -> Option<([Axis; 2], &[u64])> {
        Some((self.plan.grid?, &self.grid))
    }

    /// The RMS of fixed less float, without weights.
    pub fn rms_difference(&self) -> Option<f64> {
        let events = self.grid.iter().sum::<u64>() as f64;
        self.plan.grid.map(|_| (self.squared_differences.value() / events).sqrt())
    }
}

fn fraction(decisions: &Decisions, model: usize) -> Fraction {
    let mut fraction = Fraction::default();
    for (index, weights) in decisions.iter().enumerate() {
        *if index >> model & 1 == 1 { &mut fraction.passed } else { &mut fraction.failed } +=
            weights;
    }
    fraction
}
