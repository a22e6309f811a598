//! The early rounds of a study: where the scores lie.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::spectrum::{EVERYTHING, MAX_TOTAL, MIN_MEAN_WEIGHT, Spectrum};
use super::sums::merge_each;
use super::{Scored, Weights};
use crate::Result;
use trigsmith_common::ensure;

/// The distinct values that are kept of a quantity that is only to be drawn.
pub(super) const RANGE_VALUES: usize = 1 << 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Distribution {
    /// One for each model whose cut is still sought.
    pub spectra: Vec<Option<Spectrum>>,
    pub versus: Spectrum,
    pub float_range: [f64; 2],
    pub largest_difference: f64,
    /// The weights without their signs, for the background and the signal.
    magnitudes: [Weights; 2],
}

impl Distribution {
    pub fn new(spectra: Vec<Option<Spectrum>>) -> Self {
        Self {
            spectra,
            versus: Spectrum::new(RANGE_VALUES, EVERYTHING),
            float_range: [f64::MAX, f64::MIN],
            largest_difference: 0.0,
            magnitudes: Default::default(),
        }
    }

    pub fn add_scores(&mut self, events: &Scored, is_regression: bool) {
        self.spectra.par_iter_mut().zip([&events.float, &events.fixed]).for_each(
            |(spectrum, scores)| {
                let rows = scores.iter().zip(&events.truth).zip(events.each_weight());
                let event = |((&score, &truth), weight): ((&f64, &f64), f64)| match is_regression {
                    true => (score - truth, false, weight),
                    false => (score, truth == 1.0, weight),
                };
                if let Some(spectrum) = spectrum {
                    spectrum.extend(rows.map(event));
                }
            },
        );
    }

    /// What only the first round needs.
    pub fn add_ranges(&mut self, events: &Scored, is_regression: bool) {
        for (&truth, weight) in events.truth.iter().zip(events.each_weight()) {
            self.magnitudes[usize::from(truth == 1.0 && !is_regression)].add(weight.abs());
        }
        for (&float, fixed) in events.float.iter().zip(&events.fixed) {
            self.widen([float; 2], (fixed - float).abs());
        }
        let drawn = events.versus.iter().zip(&events.truth);
        let drawn = drawn.filter(|&(x, &truth)| x.is_finite() && (is_regression || truth == 1.0));
        self.versus.extend(drawn.map(|(&x, _)| (x, false, 1.0)));
    }

    fn widen(&mut self, [low, high]: [f64; 2], difference: f64) {
        // Adding zero turns -0 into 0, between which `min` and `max` may choose either way.
        self.float_range =
            [self.float_range[0].min(low + 0.0), self.float_range[1].max(high + 0.0)];
        self.largest_difference = self.largest_difference.max(difference);
    }

    pub fn merge(&mut self, other: Self) {
        for (own, other) in
            self.spectra.iter_mut().flatten().zip(other.spectra.into_iter().flatten())
        {
            own.merge(other);
        }
        self.versus.merge(other.versus);
        self.widen(other.float_range, other.largest_difference);
        merge_each(&mut self.magnitudes, &other.magnitudes);
    }

    pub fn background_events(&self) -> u64 {
        self.magnitudes[0].count
    }

    /// Refuses weights that a spectrum cannot sum well.
    pub fn check_weights(&self) -> Result<()> {
        ensure!(self.magnitudes.iter().any(|side| side.count > 0), "there are no events");
        for side in self.magnitudes.iter().filter(|side| side.sum() > 0.0) {
            let (total, mean) = (side.sum(), side.sum() / side.count as f64);
            ensure!(
                total <= MAX_TOTAL && mean >= MIN_MEAN_WEIGHT,
                "weights must average at least {MIN_MEAN_WEIGHT:e} and sum to at most {MAX_TOTAL:e}, \
                 but these average {mean:.1e} and sum to {total:.1e}; only their ratios matter, so \
                 scale them"
            );
        }
        Ok(())
    }
}
