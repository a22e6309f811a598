//! The signal and background that pass each cut.

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

use super::each_weight;

/// The signal and background that pass each distinct score. An event passes at or above the cut.
#[derive(Clone, Debug)]
pub struct Roc {
    /// From the highest score down, the background and signal weight at or above each.
    pub(super) levels: Vec<(f64, [f64; 2])>,
}

/// A cut, and what it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkingPoint {
    /// The lowest score that passes. It is infinite if none does.
    pub cut: f64,
    /// The weighted fraction of background that passes. Times the input rate, it is the rate.
    pub background: f64,
    /// The weighted fraction of signal that passes.
    pub signal: f64,
}

impl WorkingPoint {
    const NONE_PASS: Self = Self { cut: f64::INFINITY, background: 0.0, signal: 0.0 };
}

impl Roc {
    /// From rows in memory.
    pub fn new(scores: &[f64], is_signal: &[bool], weights: Option<&[f64]>) -> Self {
        let rows = scores.iter().zip(is_signal).zip(each_weight(weights));
        Self::from_rows(rows.map(|((&score, &is_signal), weight)| (score, is_signal, weight)))
    }

    pub(super) fn from_rows(rows: impl Iterator<Item = (f64, bool, f64)>) -> Self {
        let mut rows: Vec<_> = rows.collect();
        rows.par_sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut passed = [0.0; 2];
        let level = |tied: &[(f64, bool, f64)]| {
            tied.iter()
                .for_each(|&(_, is_signal, weight)| passed[usize::from(is_signal)] += weight);
            (tied[0].0, passed)
        };
        Self { levels: rows.chunk_by(|a, b| a.0 == b.0).map(level).collect() }
    }

    /// The whole weight of the background and of the signal.
    pub(super) fn totals(&self) -> [f64; 2] {
        self.levels.last().map_or([0.0; 2], |level| level.1)
    }

    pub(super) fn has_both(&self) -> bool {
        self.totals().iter().all(|total| *total > 0.0)
    }

    /// Every cut from the tightest down. A side without weight has fractions of zero.
    pub(super) fn points(&self) -> impl DoubleEndedIterator<Item = WorkingPoint> + Clone {
        let totals = self.totals().map(|total| if total > 0.0 { total } else { f64::INFINITY });
        self.levels.iter().map(move |&(cut, passed)| WorkingPoint {
            cut,
            background: passed[0] / totals[0],
            signal: passed[1] / totals[1],
        })
    }

    /// Each cut with the one before it.
    pub(super) fn steps(&self) -> impl Iterator<Item = (WorkingPoint, WorkingPoint)> {
        [WorkingPoint::NONE_PASS].into_iter().chain(self.points()).zip(self.points())
    }

    /// The area under the curve, if signal and background both have weight above zero.
    pub fn auc(&self) -> Option<f64> {
        let strips =
            self.steps().map(|(a, b)| (b.background - a.background) * (a.signal + b.signal));
        self.has_both().then(|| strips.sum::<f64>() / 2.0)
    }

    /// The loosest cut that passes at most the fraction `budget` of the background, if signal and
    /// background both have weight above zero.
    pub fn working_point(&self, budget: f64) -> Option<WorkingPoint> {
        let loosest = self.loosest(budget).and_then(|level| self.points().nth(level));
        self.has_both().then(|| loosest.unwrap_or(WorkingPoint::NONE_PASS))
    }

    /// The level of that cut. With negative weights a tighter one may be over the budget.
    pub(super) fn loosest(&self, budget: f64) -> Option<usize> {
        let total = self.totals()[0];
        self.levels.iter().rposition(|(_, passed)| passed[0] / total <= budget)
    }
}
