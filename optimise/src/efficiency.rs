//! The loosest tolerance whose design keeps a trigger's working point.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_data::stats::Roc;

use crate::judge::Scorer;
use crate::sample::{Events, equal_rows};
use crate::{Attempt, DEFAULT_TOLERANCE, Design, Error, Request, Result};

/// The tolerances that are tried, in order. From the default down, values are only rounded.
const TOLERANCES: [f64; 11] = [0.3, 0.2, 0.14, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.003, 0.001];
/// The most distinct events that are fitted.
const MOST_FITTED: usize = 1 << 16;
/// The fewest background events past the cut that can place it.
const FEWEST_PASSING: f64 = 10.0;
/// The multiples of the rate over which the loss is averaged, as it is noisy at any one.
const NEARBY: [f64; 5] = [0.5, 0.7, 1.0, 1.4, 2.0];
/// How many resamplings give that average's standard error, and how many of those it must clear
/// the limit by: 95% confidence.
const RESAMPLINGS: usize = 20;
const MARGIN: f64 = 1.645;

/// What a design may lose.
pub struct Limit<'a> {
    /// For each event, whether it is signal.
    pub is_signal: &'a [bool],
    /// The output that is cut on.
    pub output: usize,
    /// The most loss of signal efficiency.
    pub loss: f64,
    /// The share of the background that may pass.
    pub budget: f64,
    /// The first tolerance to try, if not the usual one.
    pub loosest: Option<f64>,
}

/// The events that no design is made from. Equal rows share a number in `groups`.
struct Check {
    is_signal: Vec<bool>,
    weights: Vec<f64>,
    groups: Vec<usize>,
    budget: f64,
}

/// The smallest design within a limit, and the tolerance that it keeps.
pub fn smallest_within(request: Request, limit: Limit) -> Result<(Design, f64)> {
    let (model, all, width) = (request.model, request.events, request.model.inputs.len());
    let groups = equal_rows(&all.rows, width);
    let (fitted, held) = groups.split_at(MOST_FITTED.min(groups.len() / 2));
    let [events, checked] = [fitted, held].map(|groups| {
        let rows = groups.iter().flatten().flat_map(|&row| &all.rows[row * width..][..width]);
        let weights =
            all.weights.as_ref().map(|all| groups.iter().flatten().map(|&row| all[row]).collect());
        Events {
            rows: rows.copied().collect(),
            weights,
            extremes: all.extremes.clone(),
            missing: all.missing.clone(),
        }
    });
    let check = Check {
        is_signal: held.iter().flatten().map(|&row| limit.is_signal[row]).collect(),
        weights: checked.weights.unwrap_or_else(|| vec![1.0; checked.rows.len() / width]),
        groups: held.iter().enumerate().flat_map(|(at, group)| vec![at; group.len()]).collect(),
        budget: limit.budget,
    };
    check.has_enough_events()?;
    let cut_on = |all: Vec<f64>| {
        all.into_iter().skip(limit.output).step_by(model.outputs()).collect::<Vec<_>>()
    };
    let float = cut_on(model.scores(&checked.rows));

    let loosest = limit.loosest.unwrap_or(TOLERANCES[0]);
    let (mut least, mut log) = (f64::INFINITY, vec![]);
    for tolerance in [loosest].into_iter().chain(TOLERANCES.into_iter().filter(|&t| t < loosest)) {
        let request = Request { events: &events, tolerance, ..request };
        let make = if tolerance > DEFAULT_TOLERANCE { crate::shrink } else { crate::round };
        let mut design = match make(request) {
            Err(error) if !error.is_cancelled() && least.is_finite() => break,
            design => design?,
        };
        let fixed = cut_on(Scorer::new(&design.quantised.program).scores(&checked.rows, width));
        let loss = check.loss(&float, &fixed);
        if loss <= limit.loss {
            let [before, after] = [&float, &fixed].map(|s| check.kept(s, &check.weights, &[1.0]));
            design.notes.push(format!(
                "At that rate the design keeps {:.2}% of the signal and the float model {:.2}%, on \
                 {} events that were not fitted. That allowed a tolerance of {tolerance}.",
                100.0 * after,
                100.0 * before,
                float.len()
            ));
            design.log.splice(..0, log);
            return Ok((design, tolerance));
        }
        let outcome = format!("with its margin, the loss of signal is {:.3}%", 100.0 * loss);
        log.push(Attempt { optimiser: format!("the best at a tolerance of {tolerance}"), outcome });
        least = least.min(loss);
    }
    Err(Error::failed(format!(
        "no design can be shown to lose at most {:.3}% of the signal; with its margin for sampling, \
         the least loss is {:.3}%. Allow more, or give more events or finer ports",
        100.0 * limit.loss,
        100.0 * least
    )))
}

impl Check {
    fn has_enough_events(&self) -> Result<()> {
        // The number of unweighted events that would tell as much.
        let [background, signal] = [false, true].map(|side| {
            let events = self.weights.iter().zip(&self.is_signal).filter(|(_, is)| **is == side);
            let weights = events.map(|(weight, _)| *weight);
            let squares: f64 = weights.clone().map(|weight| weight * weight).sum();
            weights.sum::<f64>().max(0.0).powi(2) / squares.max(f64::MIN_POSITIVE)
        });
        if signal < 1.0 {
            return Err(Error::invalid(
                "[[max_efficiency_loss]] needs signal events, and found none",
            ));
        }
        if background * self.budget < FEWEST_PASSING {
            return Err(Error::invalid(format!(
                "the sample is too small to check that rate: it takes {:.0} background events \
                 besides those that are fitted, which are up to half, and there are {background:.0}",
                FEWEST_PASSING / self.budget
            )));
        }
        Ok(())
    }

    /// The signal efficiency, averaged over some multiples of the rate.
    fn kept(&self, scores: &[f64], weights: &[f64], multiples: &[f64]) -> f64 {
        let roc = Roc::new(scores, &self.is_signal, Some(weights));
        let points = multiples.iter().filter_map(|times| roc.working_point(times * self.budget));
        points.map(|point| point.signal).sum::<f64>() / multiples.len() as f64
    }

    /// The greater of the loss at the rate itself, and that at nearby rates with its margin.
    fn loss(&self, float: &[f64], fixed: &[f64]) -> f64 {
        let loss = |weights: &[f64], multiples: &[f64]| {
            self.kept(float, weights, multiples) - self.kept(fixed, weights, multiples)
        };
        let nearby = loss(&self.weights, &NEARBY);
        // A random half differs from the whole as much as the whole does from the truth.
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let deviations = (0..RESAMPLINGS).map(|_| {
            let picks: Vec<bool> = self.groups.iter().map(|_| random.random()).collect();
            let half =
                self.weights.iter().zip(&self.groups).map(|(w, &at)| w * f64::from(picks[at]));
            (loss(&half.collect::<Vec<_>>(), &NEARBY) - nearby).powi(2)
        });
        let uncertainty = (deviations.sum::<f64>() / RESAMPLINGS as f64).sqrt();
        loss(&self.weights, &[1.0]).max(nearby + MARGIN * uncertainty)
    }
}
