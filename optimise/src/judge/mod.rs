//! The one judge of promise 2: how closely a fixed model follows the float one.
//!
//! [`Measurement`] takes rows block by block, and then probes. `verify` gives it the user's events,
//! and `compile` the rows that it holds out.

mod probes;
mod rows;
mod sums;
mod verdict;

use rayon::prelude::*;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::plan::Engine;
use trigsmith_model::{Function, Link, Model, Op, Task};

pub(crate) use self::probes::fill_spreads;
use self::rows::RowErrors;
pub(crate) use self::rows::Scale;
pub use self::verdict::{Figure, Margin, Rule, Rules, Verdict};
use crate::sample::Probes;

/// Which rules hold for a model, and how.
#[derive(Clone, Debug)]
pub struct Promise {
    /// For each output, the limits that its float score is clipped to, if it is declared to saturate.
    clips: Vec<Option<[f64; 2]>>,
    classes_compete: bool,
    /// Whether the scores are probabilities or the like, which crowd at their ends by design.
    is_bounded: bool,
    first_release: bool,
}

impl Promise {
    /// The rules for a model whose outputs saturate at `clips`.
    pub fn new(model: &Model, clips: Vec<Option<[f64; 2]>>) -> Self {
        let last =
            model.ops.iter().rfind(|op| !matches!(op, Op::Affine { .. } | Op::Gather { .. }));
        let is_bounded = match last {
            Some(Op::Apply { function, .. }) => {
                matches!(function, Function::Sigmoid | Function::Tanh | Function::Softsign)
            }
            Some(Op::Forest { .. }) => {
                model.task != Task::Regression && model.link == Link::Identity
            }
            _ => false,
        };
        Promise {
            clips,
            classes_compete: model.task == Task::Multiclass,
            is_bounded,
            first_release: false,
        }
    }

    /// Only the rules that folders of version 1 were made under: overall and tails, unweighted.
    pub fn of_first_release(self) -> Self {
        Promise { first_release: true, ..self }
    }

    fn clipped(&self, scores: &[f64]) -> Vec<f64> {
        let clip = |(&score, clip): (&f64, &Option<[f64; 2]>)| {
            clip.map_or(score, |[low, high]| score.clamp(low, high))
        };
        scores.iter().zip(self.clips.iter().cycle()).map(clip).collect()
    }
}

/// The errors of one design so far.
pub struct Measurement<'a> {
    promise: &'a Promise,
    /// Without the events' weights, and with them.
    errors: [RowErrors; 2],
    rows: u64,
}

impl<'a> Measurement<'a> {
    /// One with no rows yet.
    pub fn new(promise: &'a Promise) -> Self {
        let errors = [(); 2].map(|()| RowErrors::new(promise.clips.len()));
        Measurement { promise, errors, rows: 0 }
    }

    /// Adds the raw scores of some rows. `counts` says how many equal events each stands for.
    pub fn add(
        &mut self,
        [float, fixed]: [&[f64]; 2],
        counts: Option<&[f64]>,
        weights: Option<&[f64]>,
    ) {
        let float = self.promise.clipped(float);
        self.rows += (float.len() / self.promise.clips.len()) as u64;
        self.errors[0].add(&float, fixed, |row| counts.map_or(1.0, |counts| counts[row]));
        if let Some(weights) = weights.filter(|_| !self.promise.first_release) {
            self.errors[1].add(&float, fixed, |row| weights[row].abs());
        }
    }

    /// The verdict on the rows, and on some probes with their fixed scores.
    pub fn finish(self, probes: Option<(&Probes, &[f64])>) -> Verdict {
        let promise = self.promise;
        let (mut verdict, [mut scales, _]) = self.of_rows();
        if let Some((probes, fixed)) =
            probes.filter(|_| !promise.first_release && !scales.is_empty())
        {
            let [scores, unclamped_scores] =
                [&probes.scores, &probes.unclamped_scores].map(|s| promise.clipped(s));
            fill_spreads(&mut scales, &scores);
            let clipped = Probes { scores, unclamped_scores, ..probes.without_rows() };
            verdict.figures.extend(probes::figures(&clipped, fixed, &scales));
        }
        verdict
    }

    /// The verdict on the rows, and the outputs' scales without the weights and with them.
    pub(crate) fn of_rows(self) -> (Verdict, [Vec<Scale>; 2]) {
        let [plain, weighted] = self.errors;
        let (mut figures, scales) = plain.finish(self.promise, false);
        let (more, weighted_scales) = weighted.finish(self.promise, true);
        figures.extend(more);
        (Verdict { figures, rows: self.rows }, [scales, weighted_scales])
    }
}

/// The RMS distance of rows of scores from each output's mean.
pub fn pooled_spread(scores: &[f64], outputs: usize) -> f64 {
    let mut all = vec![sums::Sums::default(); outputs];
    for (at, &score) in scores.iter().enumerate() {
        all[at % outputs].absorb(&sums::Sums::of_row(score, 0.0, 1.0), 1.0);
    }
    sums::Sums::pooled(all.into_iter()).spread()
}

/// A fixed model that is ready to score features, on the kernels of its generated code.
pub struct Scorer<'a> {
    program: &'a Program,
    engine: Engine,
}

impl<'a> Scorer<'a> {
    /// For a program whose outputs are its raw scores. Inputs past the features are given 0.
    pub fn new(program: &'a Program) -> Self {
        Scorer { program, engine: Engine::new(program) }
    }

    /// The raw scores of rows of `width` features. A missing value must have a code.
    pub fn scores(&self, rows: &[f64], width: usize) -> Vec<f64> {
        let (inputs, outputs) = (&self.program.inputs, &self.program.outputs);
        let score = |block: &[f64]| {
            let received = |row: &[f64]| {
                let value = |(at, port): (usize, &trigsmith_codegen::fixed::Port)| {
                    row.get(at).map_or(0.0, |&x| port.format.receive(x))
                };
                inputs.iter().enumerate().map(value).collect::<Vec<f64>>()
            };
            let values: Vec<f64> = block.chunks_exact(width).flat_map(received).collect();
            let (mut codes, mut results) =
                (vec![0; values.len()], vec![0; block.len() / width * outputs.len()]);
            self.engine.encode(&values, &mut codes).expect("missing values have codes");
            self.engine.predict(&codes, &mut results);
            results
                .into_iter()
                .zip(outputs.iter().cycle())
                .map(|(code, port)| port.format.value(code))
        };
        rows.par_chunks(width * 256).flat_map_iter(score).collect()
    }
}
