//! Shrinks a network in up to two ways, for the caller to choose between.
//!
//! Rounding keeps the graph, so it suits any network and any tolerance. A student is a new and
//! much smaller network, which can follow a small enough teacher when the tolerance is loose.

mod narrow;
mod round;
mod tables;

use trigsmith_model::{Model, Op, ScoreError, Value, repeating};

use super::{Job, Target};
use crate::network::imitation::{more_rows, multiplies};
use crate::network::inlet::Inlet;
use crate::network::scaling::Scaling;
use crate::{Result, Sample, Targets};

/// How much more the events in the tails of the scores weigh, as they have a limit of their own.
const TAIL_WEIGHT: f64 = 3.0;
/// No student follows a teacher more closely than this.
const TIGHTEST_FOR_STUDENTS: f64 = 0.02;

pub(super) fn shrink(job: &Job) -> Result<Vec<Model>> {
    let has_steps = |op: &Op| matches!(op, Op::Forest { .. } | Op::Neighbours { .. });
    if multiplies(job.model) == 0 || job.model.ops.iter().any(has_steps) {
        return Ok(vec![]);
    }
    let rounded = round::shrink(job)?;
    let student = match job.target {
        _ if job.tolerance < TIGHTEST_FOR_STUDENTS => None,
        Target::Fpga => tables::shrink(job)?,
        Target::Mcu => narrow::shrink(job)?,
    };
    Ok(rounded.into_iter().chain(student).collect())
}

/// The share of the tolerance that a model may use. One for a processor is yet to be rounded, which
/// may add the default error.
fn room(job: &Job) -> f64 {
    match job.target {
        Target::Fpga => 1.0,
        Target::Mcu => {
            (1.0 - (ScoreError::DEFAULT_TOLERANCE / job.tolerance).powi(2)).max(0.0).sqrt()
        }
    }
}

/// A model with the inputs and meaning of the job's, and no operations yet.
fn header(job: &Job) -> Model {
    Model { ops: vec![Op::Inputs], ..job.model.clone() }
}

/// The terms of each input. A missing value counts as it does in the teacher, or else as the mean.
fn inlets(job: &Job) -> Vec<Inlet> {
    let width = job.ports.len();
    let mean = |input: usize| {
        let present = job.rows.iter().skip(input).step_by(width).filter(|x| !x.is_nan());
        present.clone().sum::<f64>() / present.count().max(1) as f64
    };
    let inlet = |input: usize| Inlet {
        declared: job.declared[input].then_some(job.ports[input]),
        may_be_missing: job.ports[input].missing.is_some(),
        fill: match job.model.ops.get(1) {
            Some(Op::Fill { input: Value::INPUTS, values }) => *repeating(values, input),
            _ => mean(input),
        },
    };
    (0..width).map(inlet).collect()
}

/// Real and made events with the teacher's scores, and the scaling that gives the score error.
fn lessons(job: &Job) -> Result<(Sample, Scaling)> {
    let (width, outputs) = (job.ports.len(), job.model.outputs());
    let rows = more_rows(&job.rows, width, multiplies(job.model), 0);
    let scores = job.model.scores(&rows);
    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
    let targets = Targets::Quantities { outputs, values: narrow(&scores) };
    let sample = Sample::new(job.model.port_names(), narrow(&rows), targets, None)?;
    let scaling = Scaling::of_targets(&sample, outputs).with_one_spread();

    let mut weights = vec![1.0; sample.len()];
    let mut events: Vec<usize> = (0..sample.len()).collect();
    for output in 0..outputs {
        events
            .sort_by(|a, b| scores[a * outputs + output].total_cmp(&scores[b * outputs + output]));
        let tail = events.len() / 100;
        for &event in events[..tail].iter().chain(&events[events.len() - tail..]) {
            weights[event] += (TAIL_WEIGHT - 1.0) / outputs as f64;
        }
    }
    Ok((sample.with_weights(&weights)?, scaling))
}
