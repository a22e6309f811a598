//! The signal and background that pass each cut.

use rayon::slice::ParallelSliceMut;

use super::each_weight;

/// The signal and background at each distinct score. An event passes at or above the cut.
#[derive(Clone, Debug)]
pub struct Roc {
    /// From the highest score down, with the background and signal weight at each.
    levels: Vec<(f64, [f64; 2])>,
    totals: [f64; 2],
    squares: [f64; 2],
}

/// The loosest cut that keeps the background within a budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorkingPoint {
    /// The lowest score that passes. It is infinite if even the highest is over the budget.
    pub cut: f64,
    /// The weighted fraction of background that passes. Times the input rate, it is the rate.
    pub background: f64,
    /// The weighted fraction of signal that passes.
    pub signal: f64,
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
        let mut roc = Self { levels: Vec::new(), totals: [0.0; 2], squares: [0.0; 2] };
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let mut level = [0.0; 2];
            for &(_, is_signal, weight) in tied {
                level[usize::from(is_signal)] += weight;
                roc.squares[usize::from(is_signal)] += weight * weight;
            }
            roc.totals = [0, 1].map(|side| roc.totals[side] + level[side]);
            roc.levels.push((tied[0].0, level));
        }
        roc
    }

    /// Every cut from the tightest down, or `None` unless both kinds have weight above zero.
    fn points(&self) -> Option<impl Iterator<Item = WorkingPoint>> {
        let points = self.levels.iter().scan([0.0; 2], |passed, (cut, level)| {
            *passed = [0, 1].map(|side| passed[side] + level[side]);
            let [background, signal] = [0, 1].map(|side| passed[side] / self.totals[side]);
            Some(WorkingPoint { cut: *cut, background, signal })
        });
        let none_pass = WorkingPoint { cut: f64::INFINITY, background: 0.0, signal: 0.0 };
        self.totals.iter().all(|total| *total > 0.0).then(|| [none_pass].into_iter().chain(points))
    }

    /// The area under the curve.
    pub fn auc(&self) -> Option<f64> {
        let strips = self.points()?.zip(self.points()?.skip(1));
        Some(strips.map(|(a, b)| (b.background - a.background) * (a.signal + b.signal) / 2.0).sum())
    }

    /// The loosest cut that passes at most the fraction `budget` of the background.
    pub fn working_point(&self, budget: f64) -> Option<WorkingPoint> {
        self.points()?.filter(|point| point.background <= budget).last()
    }

    /// The largest gap between the two distributions, and the effective number of events behind it.
    pub(super) fn separation(&self) -> Option<(f64, f64)> {
        let gap = self.points()?.map(|p| (p.signal - p.background).abs()).fold(0.0, f64::max);
        let [a, b] = [0, 1].map(|side| self.totals[side].powi(2) / self.squares[side]);
        Some((gap, a * b / (a + b)))
    }
}
