//! `compile --max-efficiency-loss`: the loosest tolerance whose design keeps the working point.

use std::str::FromStr;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use trigsmith_codegen::quantise::{Quantised, Request, fixed_scores, quantise};
use trigsmith_data::stats::{Rate, Roc};
use trigsmith_model::ScoreError;

use super::smallest;
use crate::compile::Options;
use crate::report::Labelling;
use crate::{Error, Model, Progress, Result, Source};

/// The tolerances that are tried, in order. From the default down, values are only rounded.
const TOLERANCES: [f64; 11] = [0.3, 0.2, 0.14, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.003, 0.001];
/// The most values that are kept of the events, and the most events that are fitted.
const MOST_VALUES: usize = 1 << 24;
const MOST_FITTED: usize = 1 << 16;
/// The fewest background events past the cut that can place it.
const FEWEST_PASSING: f64 = 10.0;
/// The multiples of the rate over which the loss is averaged, as it is noisy at any one.
const NEARBY: [f64; 5] = [0.5, 0.7, 1.0, 1.4, 2.0];
/// How many resamplings give that average's standard error, and how many of those it must clear
/// the limit by: 95% confidence.
const RESAMPLINGS: usize = 20;
const MARGIN: f64 = 1.645;

/// A share of all signal events, written as `0.5%` or `0.005`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
        let share = number.trim().parse().map(|number: f64| Share(number / whole));
        share.map_err(|_| "give a share of the signal, such as 0.5% or 0.005")
    }
}

/// A limit on what the design may lose at a trigger's working point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default)]
pub struct EfficiencyLimit {
    /// Find the smallest design that loses at most this share of the signal at --rate, such as 0.5%
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", allow_hyphen_values = true))]
    pub max_efficiency_loss: Option<Share>,
    /// The background rate of that working point, such as 100kHz
    #[cfg_attr(feature = "cli", arg(long))]
    pub rate: Option<Rate>,
    /// The rate of background events before the cut [default: 40MHz]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub input_rate: Option<Rate>,
}

impl EfficiencyLimit {
    /// The most loss, and the share of the background that may pass, if there is a limit.
    pub(crate) fn terms(&self) -> Result<Option<(f64, f64)>> {
        let input = self.input_rate.unwrap_or(Rate::LHC);
        let cause = match (self.max_efficiency_loss, self.rate) {
            (None, None) if self.input_rate.is_none() => return Ok(None),
            (None, _) => "--rate and --input-rate are for --max-efficiency-loss".into(),
            (Some(_), None) => "--max-efficiency-loss needs --rate, such as 100kHz".into(),
            (Some(Share(loss)), _) if !(loss > 0.0 && loss < 1.0) => {
                "--max-efficiency-loss must be above 0 and below 100%".into()
            }
            (Some(Share(loss)), Some(rate)) if rate < input => {
                return Ok(Some((loss, rate.hertz() / input.hertz())));
            }
            (_, Some(rate)) => format!("--rate {rate} must be below the input rate of {input}"),
        };
        Err(Error::Invalid(cause))
    }
}

struct Event {
    row: Vec<f64>,
    is_signal: bool,
    weight: f64,
    /// A random number, which orders the events.
    lot: u64,
}

/// The events that are not fitted.
struct Check {
    rows: Vec<f64>,
    is_signal: Vec<bool>,
    weights: Vec<f64>,
    /// The share of the background that may pass.
    budget: f64,
}

/// The smallest design that loses at most `most` of the signal where `budget` of the background
/// passes, and the tolerance that it keeps.
pub(super) fn smallest_for_efficiency(
    request: Request,
    source: Source,
    options: &Options,
    (most, budget): (f64, f64),
    progress: &dyn Progress,
) -> Result<(Quantised, f64)> {
    let (model, outputs) = (request.model, request.model.outputs());
    let output = cut_output(model, options.class)?;
    let mut events = sample(model, source, if outputs == 1 { 1 } else { output }, progress)?;
    let check = Check::new(events.split_off(MOST_FITTED.min(events.len() / 2)), budget)?;
    let rows: Vec<f64> = events.into_iter().flat_map(|event| event.row).collect();
    let cut_on = |all: Vec<f64>| all.into_iter().skip(output).step_by(outputs).collect::<Vec<_>>();
    let float = cut_on(model.scores(&check.rows));

    let loosest = options.tolerance.unwrap_or(TOLERANCES[0]);
    let mut least = f64::INFINITY;
    for tolerance in [loosest].into_iter().chain(TOLERANCES.into_iter().filter(|&t| t < loosest)) {
        let request = Request { rows: &rows, tolerance, ..request };
        let design = match tolerance > ScoreError::DEFAULT_TOLERANCE {
            true => smallest(request, options.target, progress),
            false => quantise(request).map_err(Error::from),
        };
        let mut design = match design {
            Err(Error::Invalid(_)) if least.is_finite() => break,
            design => design?,
        };
        let fixed = cut_on(fixed_scores(&design.program, &check.rows));
        let loss = check.loss(&float, &fixed);
        if loss <= most {
            let [before, after] = [&float, &fixed].map(|s| check.kept(s, &check.weights, &[1.0]));
            design.notes.push(format!(
                "At that rate the design keeps {:.2}% of the signal and the float model {:.2}%, on \
                 {} events that were not fitted. That allowed a tolerance of {tolerance}.",
                100.0 * after,
                100.0 * before,
                float.len()
            ));
            return Ok((design, tolerance));
        }
        least = least.min(loss);
    }
    Err(Error::invalid(format!(
        "no design can be shown to lose at most {:.3}% of the signal; with its margin for sampling, \
         the least loss is {:.3}%. Allow more, or give more events or finer ports",
        100.0 * most,
        100.0 * least
    )))
}

fn cut_output(model: &Model, class: Option<usize>) -> Result<usize> {
    match (model.outputs(), class) {
        (1, _) => Ok(0),
        (outputs, Some(class)) if class < outputs => Ok(class),
        (outputs, _) => Err(Error::invalid(format!(
            "--max-efficiency-loss needs --class, the output that is cut on: 0 to {}",
            outputs - 1
        ))),
    }
}

/// A bounded, fair sample of the events, in a seeded order.
fn sample(
    model: &Model,
    source: Source,
    signal: usize,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    let unlabelled =
        || Error::invalid("--max-efficiency-loss needs events with --data and --label");
    if !source.is_given() {
        return Err(unlabelled());
    }
    let (labelling, capacity) = (Labelling::new(model, None)?, MOST_VALUES / model.inputs.len());
    let (mut events, mut random) = (vec![], ChaCha8Rng::seed_from_u64(0));
    let thin = |events: &mut Vec<Event>| {
        events.sort_by_key(|event| event.lot);
        events.truncate(capacity);
    };
    for block in source.blocks(model, vec![], progress)? {
        let block = block?;
        block.labels.as_ref().ok_or_else(unlabelled)?;
        for (index, class) in labelling.classes(&block)?.into_iter().enumerate() {
            let weight = block.weights.as_ref().map_or(1.0, |weights| weights[index]);
            let (row, is_signal) = (block.row(index).to_vec(), class == signal);
            events.push(Event { row, is_signal, weight, lot: random.random() });
        }
        if events.len() > capacity + capacity / 4 {
            thin(&mut events);
        }
    }
    thin(&mut events);
    Ok(events)
}

impl Check {
    fn new(events: Vec<Event>, budget: f64) -> Result<Self> {
        // The number of unweighted events that would tell as much.
        let [background, signal] = [false, true].map(|side| {
            let weights = events.iter().filter(|event| event.is_signal == side).map(|e| e.weight);
            let squares: f64 = weights.clone().map(|weight| weight * weight).sum();
            weights.sum::<f64>().max(0.0).powi(2) / squares.max(f64::MIN_POSITIVE)
        });
        if signal < 1.0 {
            return Err(Error::invalid(
                "--max-efficiency-loss needs signal events, and found none",
            ));
        }
        if background * budget < FEWEST_PASSING {
            return Err(Error::invalid(format!(
                "the sample is too small to check that rate: it takes {:.0} background events \
                 besides those that are fitted, which are up to half, and there are {background:.0}",
                FEWEST_PASSING / budget
            )));
        }
        Ok(Check {
            is_signal: events.iter().map(|event| event.is_signal).collect(),
            weights: events.iter().map(|event| event.weight).collect(),
            rows: events.into_iter().flat_map(|event| event.row).collect(),
            budget,
        })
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
            let half =
                self.weights.iter().map(|weight| weight * f64::from(random.random::<bool>()));
            (loss(&half.collect::<Vec<_>>(), &NEARBY) - nearby).powi(2)
        });
        let uncertainty = (deviations.sum::<f64>() / RESAMPLINGS as f64).sqrt();
        loss(&self.weights, &[1.0]).max(nearby + MARGIN * uncertainty)
    }
}
