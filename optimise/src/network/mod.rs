//! The optimisers of networks.
//!
//! Rounding keeps the graph, so it suits any network and any tolerance. A student is a new and much
//! smaller network that learns the scores (knowledge distillation; Hinton and others, 2015), and can
//! follow a small enough teacher when the tolerance is loose.

mod narrow;
mod round;
pub(crate) mod tables;

use trigsmith_cost::Prices;
use trigsmith_model::{Model, Op, repeating};
use trigsmith_trainer::{Sample, Targets};

use self::narrow::NarrowStudent;
use self::round::NetworkRounder;
use self::tables::TableStudent;
use crate::controller::Entrant;
use crate::input::InputQuantiser;
use crate::job::Job;
use crate::sample::{DistillationSet, augmented_len};
use crate::{Change, Result};

/// How much more the events in the tails of the scores weigh, as they have a limit of their own.
const TAIL_WEIGHT: f64 = 3.0;
/// The weight of each input's probes for a student, and the most for all, where the rows weigh 1.
const PROBE_WEIGHT: [f64; 2] = [0.02, 1.0];
/// No student follows a teacher more closely than this.
const TIGHTEST_FOR_STUDENTS: f64 = 0.02;

/// The optimisers, if the job's model is a network.
pub(crate) fn entrants<'a>(job: &'a Job<'a>) -> Vec<Entrant<'a>> {
    let ops = &job.request.model.ops;
    let has_weights = ops.iter().any(|op| matches!(op, Op::Dense { .. } | Op::Convolution { .. }));
    if !has_weights || ops.iter().any(|op| matches!(op, Op::Forest { .. })) {
        return vec![];
    }
    let optimiser = Box::new(NetworkRounder::new(job));
    let mut entrants =
        vec![Entrant { name: "pruning and rounding", change: Change::Pruned, optimiser }];
    // A student has weights of its own for each particle.
    let is_shared = |op: &Op| matches!(op, Op::Convolution { window, .. } if window.kernel == [1, 1] && window.positions() > 1);
    if job.request.tolerance >= TIGHTEST_FOR_STUDENTS
        && job.symmetry.is_none()
        && !ops.iter().any(is_shared)
    {
        let change = Change::Replaced;
        entrants.push(match job.request.prices {
            Prices::Fpga(_) => Entrant {
                name: "a network of tables",
                change,
                optimiser: Box::new(TableStudent::new(job)),
            },
            Prices::Mcu => Entrant {
                name: "a narrower network",
                change,
                optimiser: Box::new(NarrowStudent::new(job)),
            },
        });
    }
    entrants
}

/// A model with the inputs and meaning of the job's, and no operations yet.
fn header(job: &Job) -> Model {
    Model { ops: vec![Op::Inputs], ..job.request.model.clone() }
}

/// The terms of each input. A missing value counts as it does in the teacher, or else as the mean.
fn input_quantisers(job: &Job) -> Vec<InputQuantiser> {
    let mean = |input: usize| {
        let column = job.calibration_set.typical.rows.iter().skip(input).step_by(job.given.len());
        let present = column.filter(|x| !x.is_nan());
        present.clone().sum::<f64>() / present.count().max(1) as f64
    };
    let fill = job.request.model.ops.iter().find_map(|op| match op {
        Op::Fill { input, values } if *input == job.request.model.port_value() => Some(values),
        _ => None,
    });
    let quantiser = |input: usize| InputQuantiser {
        declared: job.given[input],
        may_be_missing: job.missing[input],
        fill: fill.map_or_else(|| mean(input), |values| *repeating(values, input)),
    };
    (0..job.given.len()).map(quantiser).collect()
}

/// What a student learns from: the set, and the same as a sample with the teacher's scores.
fn distillation_sample(job: &Job) -> Result<(DistillationSet, Sample)> {
    let (model, width) = (job.request.model, job.given.len());
    let count = augmented_len(job.fitted_len(), width, model.work());
    let set = job.distillation_set(count, (PROBE_WEIGHT[0] * width as f64).min(PROBE_WEIGHT[1]));
    let (outputs, mut weights) = (set.units.len(), set.weights.clone());
    let mut events: Vec<usize> = (0..set.typical).collect();
    for output in 0..outputs {
        let score = |event: &usize| set.scores[event * outputs + output];
        events.sort_by(|a, b| score(a).total_cmp(&score(b)));
        let tail = events.len() / 100;
        for &event in events[..tail].iter().chain(&events[events.len() - tail..]) {
            weights[event] += set.weights[event] * (TAIL_WEIGHT - 1.0) / outputs as f64;
        }
    }
    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
    let targets = Targets::Quantities { outputs, values: narrow(&set.scores) };
    let sample = Sample::new(model.port_names(), narrow(&set.rows), targets, Some(&weights))?;
    Ok((set, sample))
}
