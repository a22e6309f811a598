//! What is kept of a model's scores: enough to draw them.

use serde::{Deserialize, Serialize};

use super::{Roc, WorkingPoint};

/// Equal bins over a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// Where the first bin starts.
    pub low: f64,
    /// The width of a bin.
    pub step: f64,
    /// The number of bins.
    pub bins: usize,
}

/// One model's scores in brief. For a regression they are its residuals, and all background.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    /// The area under the ROC curve, if there is both signal and background.
    pub auc: Option<f64>,
    /// The most by which binning can have changed it, if no weight is negative. Zero if exact.
    pub auc_bound: f64,
    /// Some hundreds of cuts from the tightest down, close together wherever anything changes.
    pub points: Vec<WorkingPoint>,
    /// The bins of `shares`.
    pub axis: Axis,
    /// The share of the background and of the signal in each bin.
    pub shares: Vec<[f64; 2]>,
}

impl Axis {
    /// About `bins` bins of a round width that cover a range.
    pub fn covering([low, high]: [f64; 2], bins: usize) -> Self {
        let rough = (high / bins as f64 - low / bins as f64).max(1e-9 * low.abs().max(high.abs()));
        let rough = if high > low && rough.is_normal() { rough } else { low.abs().max(1.0) / 10.0 };
        let power = libm::pow(10.0, libm::floor(libm::log10(rough)));
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|n| n * power >= rough).unwrap_or(10.0);
        let first = (low / step).floor();
        Self { low: first * step, step, bins: ((high / step).floor() - first) as usize + 1 }
    }

    /// The bin of a value, unless it is outside them all.
    pub fn bin(&self, value: f64) -> Option<usize> {
        let place = (value - self.low) / self.step;
        (place >= 0.0 && place < self.bins as f64).then_some(place as usize)
    }

    /// The bin of a value, or the nearest one.
    pub fn nearest_bin(&self, value: f64) -> usize {
        (((value - self.low) / self.step) as usize).min(self.bins - 1)
    }

    /// The value at a place, counted in bins.
    pub fn at(&self, place: f64) -> f64 {
        self.low + self.step * place
    }
}

impl Curves {
    /// `tail` is the share of the background at each end that the distribution may leave out.
    pub(super) fn new(roc: &Roc, is_exact: bool, tail: f64) -> Self {
        let axis = Axis::covering(central_range(roc, tail), 80);
        let (mut shares, mut tied) = (vec![[0.0; 2]; axis.bins], 0.0);
        for (above, point) in roc.steps() {
            let own = [point.background - above.background, point.signal - above.signal];
            tied += (own[0] * own[1]).abs();
            let share = &mut shares[axis.nearest_bin(point.cut)];
            *share = [share[0] + own[0], share[1] + own[1]];
        }
        let auc_bound = if is_exact { 0.0 } else { tied / 2.0 };
        Self { auc: roc.auc(), auc_bound, points: thinned(roc, axis.step / 4.0), axis, shares }
    }
}

/// The lowest and highest score, without a share `tail` of the background at each end.
pub(super) fn central_range(roc: &Roc, tail: f64) -> [f64; 2] {
    let is_kept = |(above, point): &(WorkingPoint, WorkingPoint)| {
        tail == 0.0 || (point.background >= tail && above.background <= 1.0 - tail)
    };
    let mut cuts = roc.steps().filter(is_kept).map(|(_, point)| point.cut);
    let high = cuts.next().unwrap_or(0.0);
    [cuts.last().unwrap_or(high), high]
}

fn thinned(roc: &Roc, cut_step: f64) -> Vec<WorkingPoint> {
    // Negative weights make the fractions wander, so only a new record counts as a change.
    let mut kept: Vec<WorkingPoint> = Vec::new();
    let (mut background, mut signal) = (0.0, 0.0);
    for point in roc.points() {
        let has_moved = kept.last().is_none_or(|last| last.cut - point.cut > cut_step);
        let has_risen = point.background > (background * 1.06f64).min(background + 0.01)
            || point.signal > signal + 0.005;
        if (has_moved || has_risen) && kept.len() < 4000 {
            (background, signal) = (point.background.max(background), point.signal.max(signal));
            kept.push(point);
        }
    }
    kept.extend(roc.points().next_back().filter(|last| kept.last() != Some(last)));
    kept
}
