//! How closely one model's raw scores follow another's.

use serde::{Deserialize, Serialize};

/// The share of an output's scores, at each end, that counts as a tail.
const TAIL: f64 = 0.01;
/// The most groups of rows that a tally keeps over all outputs. Up to this, each row is its own.
const GROUPS: usize = 1 << 20;

/// RMS differences, in units of the RMS spread of the reference scores about each output's mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScoreError {
    /// Over all rows and outputs.
    pub overall: Estimate,
    /// The worst over the outputs, among the highest or the lowest 1% of the reference scores.
    pub tail: Estimate,
    /// The unit: the spread of the reference scores.
    pub spread: f64,
    /// The number of rows.
    pub rows: u64,
}

/// An RMS that was measured on a sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// Its standard error as a share of it: at most 0.5, where one row holds all of the error.
    pub relative_uncertainty: f64,
}

impl ScoreError {
    /// The error that `compile` keeps to unless it is given another.
    pub const DEFAULT_TOLERANCE: f64 = 0.01;
    /// How many times the tolerance the tails may have.
    pub const TAIL_FACTOR: f64 = 3.0;

    /// Compares rows of `outputs` scores. Gives `None` if the reference scores do not vary.
    pub fn between(reference: &[f64], other: &[f64], outputs: usize) -> Option<Self> {
        let mut tally = ErrorTally::new(outputs);
        tally.add(reference, other);
        tally.finish()
    }

    /// The lowest tolerance that is met, tails included, with both figures moved up by `sigmas`
    /// standard errors. A negative number gives them the benefit of the doubt.
    pub fn tolerance_needed(&self, sigmas: f64) -> f64 {
        let moved = |estimate: Estimate| {
            let factor = 1.0 + sigmas.abs() * estimate.relative_uncertainty;
            if sigmas < 0.0 { estimate.value / factor } else { estimate.value * factor }
        };
        moved(self.overall).max(moved(self.tail) / Self::TAIL_FACTOR)
    }
}

/// Measures a [`ScoreError`] block by block, in bounded memory.
pub struct ErrorTally {
    outputs: Vec<OutputTally>,
}

#[derive(Clone, Default)]
struct OutputTally {
    rows: f64,
    mean: f64,
    squared_deviations: f64,
    groups: Vec<Group>,
}

/// Rows with neighbouring reference scores, and the sums of powers of their errors.
#[derive(Clone, Copy, Default)]
struct Group {
    score: f64,
    rows: f64,
    squares: f64,
    fourths: f64,
}

impl Group {
    fn absorb(&mut self, other: &Group, share: f64) {
        self.rows += share * other.rows;
        self.squares += share * other.squares;
        self.fourths += share * other.fourths;
    }

    /// The first `rows` rows of some groups.
    fn of<'a>(groups: impl Iterator<Item = &'a Group>, rows: f64) -> Group {
        let mut total = Group::default();
        for group in groups {
            if total.rows >= rows {
                break;
            }
            total.absorb(group, ((rows - total.rows) / group.rows).min(1.0));
        }
        total
    }

    fn estimate(&self, spread: f64) -> Estimate {
        let concentration = self.fourths / self.squares.powi(2);
        Estimate {
            value: (self.squares / self.rows).sqrt() / spread,
            relative_uncertainty: if self.squares > 0.0 {
                concentration.min(1.0).sqrt() / 2.0
            } else {
                0.0
            },
        }
    }
}

impl OutputTally {
    fn add(&mut self, score: f64, error: f64) {
        self.rows += 1.0;
        let deviation = score - self.mean;
        self.mean += deviation / self.rows;
        self.squared_deviations += deviation * (score - self.mean);
        self.groups.push(Group {
            score,
            rows: 1.0,
            squares: error.powi(2),
            fourths: error.powi(4),
        });
    }

    fn sort(&mut self) {
        self.groups.sort_by(|a, b| a.score.total_cmp(&b.score));
    }

    /// Merges neighbours until about `count` groups are left.
    fn compact(&mut self, count: usize) {
        self.sort();
        let rows_each = self.rows / count as f64;
        self.groups.dedup_by(|next, kept| {
            let merge = kept.rows < rows_each;
            if merge {
                kept.absorb(next, 1.0);
            }
            merge
        });
    }
}

impl ErrorTally {
    /// An empty tally for rows of `outputs` scores.
    pub fn new(outputs: usize) -> Self {
        ErrorTally { outputs: vec![OutputTally::default(); outputs] }
    }

    /// Adds a block of rows.
    pub fn add(&mut self, reference: &[f64], other: &[f64]) {
        let width = self.outputs.len();
        let limit = (GROUPS / width).max(4096);
        for (references, others) in reference.chunks_exact(width).zip(other.chunks_exact(width)) {
            for ((tally, score), other) in self.outputs.iter_mut().zip(references).zip(others) {
                tally.add(*score, other - score);
                if tally.groups.len() > limit {
                    tally.compact(limit / 8);
                }
            }
        }
    }

    /// The figures, or `None` if the reference scores do not vary.
    pub fn finish(mut self) -> Option<ScoreError> {
        self.outputs.iter_mut().for_each(OutputTally::sort);
        let all = Group::of(self.outputs.iter().flat_map(|tally| &tally.groups), f64::INFINITY);
        let deviations: f64 = self.outputs.iter().map(|tally| tally.squared_deviations).sum();
        let spread = Some((deviations / all.rows).sqrt()).filter(|&spread| spread > 0.0)?;
        let tails = self.outputs.iter().flat_map(|tally| {
            let rows = (tally.rows * TAIL).ceil();
            [Group::of(tally.groups.iter(), rows), Group::of(tally.groups.iter().rev(), rows)]
        });
        let tail =
            tails.map(|tail| tail.estimate(spread)).max_by(|a, b| a.value.total_cmp(&b.value))?;
        let rows = self.outputs[0].rows as u64;
        Some(ScoreError { overall: all.estimate(spread), tail, spread, rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_shift_counts_as_error() {
        let error = ScoreError::between(&[-2.0, 2.0], &[-1.0, 3.0], 1).unwrap();
        assert_eq!((error.overall.value, error.tail.value, error.spread), (0.5, 0.5, 2.0));
    }

    #[test]
    fn scores_that_do_not_vary_give_no_figure() {
        assert_eq!(ScoreError::between(&[1.0, 1.0], &[1.0, 2.0], 1), None);
        assert_eq!(ScoreError::between(&[], &[], 1), None);
    }

    #[test]
    fn an_error_in_one_tail_is_seen_at_any_number_of_rows() {
        for rows in [1000, 3 * GROUPS / 2] {
            let scores: Vec<f64> =
                (0..rows).map(|i| (i * 7919 % rows) as f64 / rows as f64).collect();
            let damaged: Vec<f64> =
                scores.iter().map(|&s| if s >= 0.99 { s - 0.1 } else { s }).collect();
            let error = ScoreError::between(&scores, &damaged, 1).unwrap();
            assert!((error.tail.value * error.spread - 0.1).abs() < 1e-3, "{error:?}");
            assert!((error.overall.value * error.spread - 0.01).abs() < 1e-4, "{error:?}");
        }
    }
}
