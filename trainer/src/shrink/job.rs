//! What every optimiser works from: rows to fit, and a check on rows that it never sees.

use std::sync::OnceLock;

use rand::seq::SliceRandom;
use trigsmith_data::Progress;
use trigsmith_model::{Format, Model, ScoreError};

use super::synthetic::Neighbours;
use super::{MIN_ROWS, Request, Target};
use crate::error::require;
use crate::{Result, random};

/// One row in this many is held out.
const HELD_OUT_ONE_IN: usize = 4;
/// More rows or values than these would add time and nothing else.
const MAX_ROWS: usize = 1 << 18;
const MAX_VALUES: usize = 1 << 24;

/// How many standard errors the held-out error must be under the tolerance: 95% confidence.
const MARGIN: f64 = 1.645;
/// The same for the tails. Their figure is the worst of several, which is a margin in itself.
const TAIL_MARGIN: f64 = 1.0;

/// A [`Request`] whose rows are split into those to fit and those to check on.
#[expect(missing_docs, reason = "the fields are those of `Request`")]
pub struct Job<'a> {
    pub model: &'a Model,
    /// The rows that may be fitted.
    pub rows: Vec<f64>,
    pub ports: &'a [Format],
    pub declared: &'a [bool],
    pub tolerance: f64,
    pub target: Target,
    pub progress: &'a dyn Progress,
    outputs: &'a [Option<Format>],
    held_rows: Vec<f64>,
    held_scores: Vec<f64>,
    neighbours: OnceLock<Neighbours>,
}

impl<'a> Job<'a> {
    /// Splits a request's rows.
    pub fn new(request: Request<'a>) -> Result<Self> {
        let Request { model, rows, ports, declared, outputs, tolerance, target, progress } =
            request;
        let width = model.inputs.len();
        let mut events: Vec<&[f64]> = rows.chunks_exact(width).collect();
        require(events.len() >= MIN_ROWS, || {
            format!("shrinking a model takes at least {MIN_ROWS} rows, not {}", events.len())
        })?;
        events.shuffle(&mut random::stream(0, 0));
        events.truncate((MAX_VALUES / width).clamp(MIN_ROWS, MAX_ROWS));
        let (held, fitted) = events.split_at(events.len() / HELD_OUT_ONE_IN);
        let held_rows = held.concat();
        Ok(Job {
            model,
            rows: fitted.concat(),
            ports,
            declared,
            tolerance,
            target,
            progress,
            outputs,
            held_scores: model.scores(&held_rows),
            held_rows,
            neighbours: OnceLock::new(),
        })
    }

    /// A candidate's error on the held-out rows, tails and a margin for sampling included, as a
    /// share of what is allowed. It passes if this is at most 1.
    pub fn excess(&self, candidate: &Model) -> f64 {
        let leaving = |rows: &[f64]| {
            let scores = candidate.scores(rows).into_iter().zip(self.outputs.iter().cycle());
            let round = |port: &Format, score| Some(port.value(port.encode(score)?));
            scores
                .map(|(score, port)| port.and_then(|p| round(&p, score)).unwrap_or(score))
                .collect()
        };
        self.measure(leaving).map_or(f64::INFINITY, |error| self.share(&error))
    }

    /// The error on the held-out rows of whatever gives these `scores`, unless the model's own do
    /// not vary there.
    pub fn measure(&self, scores: impl FnOnce(&[f64]) -> Vec<f64>) -> Option<ScoreError> {
        ScoreError::between(&self.held_scores, &scores(&self.held_rows), self.outputs.len())
    }

    /// An error with its margin, as a share of what is allowed.
    pub fn share(&self, error: &ScoreError) -> f64 {
        let overall = error.overall.value * (1.0 + MARGIN * error.overall.relative_uncertainty);
        let tail = error.tail.value * (1.0 + TAIL_MARGIN * error.tail.relative_uncertainty);
        let needed = overall.max(tail / ScoreError::TAIL_FACTOR);
        if needed.is_nan() { f64::INFINITY } else { needed / self.tolerance }
    }

    /// `count` new rows like those that may be fitted.
    pub fn synthetic(&self, count: usize, seed: u64) -> Vec<f64> {
        let find = || Neighbours::among(&self.rows, &self.model.inputs);
        self.neighbours.get_or_init(find).cross(count, seed)
    }
}
