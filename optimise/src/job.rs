//! What every search works from: rows to fit, rows to steer by, and rows that certify the result.

use std::sync::OnceLock;

use trigsmith_codegen::quantise::{self, Calibration, CalibrationSet, InputRange, Quantised};
use trigsmith_model::{Format, Model, Task};

use crate::judge::{Measurement, Promise, Rule, Scale, Scorer, Verdict, fill_spreads};
use crate::sample::{self, Column, DistillationSet, Distinct, Events, Probes, Symmetry, Weigher};
use crate::{Error, Request, Result};

/// The rows that are drawn where there are no events.
const SEEDED_ROWS: usize = 1 << 14;
/// The most work that one pass over the rows should take, and the fewest rows for that.
const WORK: usize = 6_000_000_000;
const FEWEST_AFFORDED: usize = 256;
/// One row in this many certifies, and as many steer, if there are this many rows.
const HELD_OUT_ONE_IN: usize = 5;
pub(crate) const FEWEST_TO_HOLD_OUT: usize = 80;
/// The weight of each input's probes in a calibration, and the most for all, where rows weigh 1.
const PROBE_WEIGHT: [f64; 2] = [0.03, 1.0];

/// A request, made ready.
pub(crate) struct Job<'a> {
    pub request: Request<'a>,
    /// For each input, the format that is declared or pinned.
    pub given: Vec<Option<Format>>,
    /// For each input, whether its port has a code for missing values.
    pub missing: Vec<bool>,
    pub ranges: Vec<InputRange>,
    pub symmetry: Option<Symmetry>,
    pub is_seeded: bool,
    /// The rows to fit, then those to steer by, then those that certify.
    pub all: Distinct,
    scores: Vec<f64>,
    /// Where the second and third start.
    starts: [usize; 2],
    /// Events that a larger sample would add to the tails, and their scores.
    unseen: (Distinct, Vec<f64>),
    promise: Promise,
    scales: [Vec<Scale>; 2],
    probes: [OnceLock<Probes>; 2],
    /// The rows to fit, and probes made from them.
    pub calibration_set: CalibrationSet,
}

/// The rows that a design is judged on.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// No optimiser fits these, but their figures steer it.
    Steering,
    /// No search sees these. A design only passes or fails on them.
    Certifying,
}

impl<'a> Job<'a> {
    pub fn new(request: Request<'a>) -> Result<Self> {
        let Request { model, events, declared, .. } = request;
        quantise::check_compilable(model)?;
        let (width, given, is_seeded) =
            (model.inputs.len(), declared.input_formats(model), events.rows.is_empty());
        let mut missing = reserved_codes(&request, &given)?;
        let affordable = (WORK / model.work()).max(FEWEST_AFFORDED);
        let all = if is_seeded {
            let rows = sample::seeded_rows(model, declared, SEEDED_ROWS.min(affordable))?;
            Distinct::new(&Events { rows, ..Events::default() }, width, affordable)
        } else {
            Distinct::new(events, width, affordable)
        };
        let scores = model.scores(&all.rows);
        if let Some(bad) = scores.iter().position(|score| !score.is_finite()) {
            let row = &all.rows[bad / model.outputs() * width..][..width.min(30)];
            return Err(Error::invalid(format!(
                "the float model has no finite score for the event {row:?}"
            )));
        }

        let symmetry = Symmetry::of(model, declared, &all.rows);
        let shared =
            symmetry.as_ref().map_or_else(|| quantise::shared_inputs(model), |s| s.groups.clone());
        for group in symmetry.iter().flat_map(|symmetry| &symmetry.groups) {
            let any = group.iter().any(|&input| missing[input]);
            group.iter().for_each(|&input| missing[input] = any);
        }
        let columns = Column::all(&all.rows, width, &events.extremes);
        let ranges = sample::ranges(&request, &given, [&all.rows, &scores], &columns, &shared)?;
        let promise =
            Promise::new(model, declared.outputs.iter().map(|port| port.clip()).collect());
        let mut measurement = Measurement::new(&promise);
        measurement.add([&scores, &scores], Some(&all.counts), all.weights.as_deref());
        let (_, mut scales) = measurement.of_rows();

        let held_out =
            if all.len() >= FEWEST_TO_HOLD_OUT { all.len() / HELD_OUT_ONE_IN } else { 0 };
        let starts = [all.len() - 2 * held_out, all.len() - held_out];
        let fitted = all.part(0..starts[0]);
        let probes = Probes::draw(model, &fitted.rows, &ranges, &given, &missing, [1, 0]);
        fill_spreads(&mut scales[0], &probes.scores);
        let rows = [fitted.rows.clone(), scores[..starts[0] * model.outputs()].to_vec()];
        let probe_weight = (PROBE_WEIGHT[0] * width as f64).min(PROBE_WEIGHT[1]);
        let set = Weigher { scales: &scales, ranges: &ranges }.weigh(
            &fitted,
            rows,
            &probes,
            probe_weight,
        );
        let (calibration_set, probes) = (set.for_calibration(is_seeded), Default::default());
        let unseen = match held_out > 0 && !is_seeded {
            true => {
                sample::unseen_rows(model, &all.part(0..starts[1]), &columns, (&ranges, &given))
            }
            false => Distinct::default(),
        };
        let unseen_scores = model.scores(&unseen.rows);
        Ok(Job {
            unseen: (unseen, unseen_scores),
            request,
            given,
            missing,
            ranges,
            symmetry,
            is_seeded,
            all,
            scores,
            starts,
            promise,
            scales,
            probes,
            calibration_set,
        })
    }

    /// The number of rows that may be fitted.
    pub fn fitted_len(&self) -> usize {
        self.starts[0]
    }

    /// `count` real and synthetic rows, and probes of `probe_weight` in all, to fit the model's
    /// scores on.
    pub fn distillation_set(&self, count: usize, probe_weight: f64) -> DistillationSet {
        /// About one event in this many is a probe.
        const PROBE_ONE_IN: usize = 6;
        let (model, fitted) = (self.request.model, self.all.part(0..self.starts[0]));
        let rows = sample::augment(&fitted.rows, &model.inputs, count, 0);
        let times = count / PROBE_ONE_IN / self.calibration_set.probes.weights.len().max(1);
        let probes =
            Probes::draw(model, &rows, &self.ranges, &self.given, &self.missing, [times.max(1), 1]);
        let scores = model.scores(&rows);
        Weigher { scales: &self.scales, ranges: &self.ranges }.weigh(
            &fitted,
            [rows, scores],
            &probes,
            probe_weight,
        )
    }

    /// What the quantiser is asked, for the user's model or one that follows it.
    pub fn to_quantise<'b>(
        &'b self,
        model: &'b Model,
        calibration: &'b Calibration,
        error: f64,
    ) -> quantise::Request<'b> {
        let Request { model: source, declared, shared_outputs, .. } = self.request;
        quantise::Request {
            model,
            source,
            calibration,
            declared,
            ranges: &self.ranges,
            missing: &self.missing,
            error,
            declared_cells: false,
            shared_outputs: shared_outputs || source.task == Task::Multiclass,
        }
    }

    /// Whether a design ignores the order of particles, if the model does.
    pub fn keeps_symmetry(&self, design: &Quantised) -> bool {
        let (width, rows) = (self.given.len(), &self.calibration_set.probes.rows);
        self.symmetry.as_ref().is_none_or(|symmetry| {
            let scorer = Scorer::new(&design.program);
            symmetry
                .is_kept(&rows[..rows.len().min(512 * width)], |rows| scorer.scores(rows, width))
        })
    }

    /// The verdict on some held-out rows and their probes; that on all rows but any that are held
    /// out further, among which are most of a sample's rarest; and that on the tails of a larger sample.
    pub fn judge(&self, part: Part, score: impl Fn(&[f64]) -> Vec<f64>) -> [Verdict; 3] {
        let (width, outputs) = (self.given.len(), self.scales[0].len());
        let (start, end) = match part {
            _ if self.starts[0] == self.all.len() => (0, self.all.len()),
            Part::Steering => (self.starts[0], self.starts[1]),
            Part::Certifying => (self.starts[1], self.all.len()),
        };
        let probes = self.probes[part as usize].get_or_init(|| {
            let rows = &self.all.rows[start * width..end * width];
            Probes::draw(
                self.request.model,
                rows,
                &self.ranges,
                &self.given,
                &self.missing,
                [1, 2 + part as usize],
            )
        });
        let (fixed, fixed_probes) = (score(&self.all.rows[..end * width]), score(&probes.rows));
        let on_rows = |start: usize| {
            let mut measurement = Measurement::new(&self.promise);
            let scores = [&self.scores, &fixed].map(|all| &all[start * outputs..end * outputs]);
            let weights = self.all.weights.as_ref().map(|all| &all[start..end]);
            measurement.add(scores, Some(&self.all.counts[start..end]), weights);
            measurement
        };
        let ((unseen, unseen_scores), mut larger) = (&self.unseen, Verdict::default());
        if unseen.len() > 0 && unseen_scores.iter().all(|score| score.is_finite()) {
            let mut measurement = on_rows(0);
            measurement.add(
                [unseen_scores, &score(&unseen.rows)],
                Some(&unseen.counts),
                unseen.weights.as_deref(),
            );
            larger = measurement.finish(None);
            larger.figures.retain(|figure| figure.rule == Rule::Tails);
            larger
                .figures
                .iter_mut()
                .for_each(|figure| figure.place += ", as a larger sample would have it");
        }
        [on_rows(start).finish(Some((probes, &fixed_probes))), on_rows(0).finish(None), larger]
    }

    /// The same for a design.
    pub fn judge_design(&self, part: Part, design: &Quantised) -> [Verdict; 3] {
        let scorer = Scorer::new(&design.program);
        self.judge(part, |rows| scorer.scores(rows, self.given.len()))
    }
}

/// For each input, whether its port has a code for missing values. Refuses a `given` format that
/// has one in vain, or lacks one that the events need.
fn reserved_codes(request: &Request, given: &[Option<Format>]) -> Result<Vec<bool>> {
    let Request { model, events, declared, reserve_missing, .. } = *request;
    let reserves = |(input, given): (usize, &Option<Format>)| {
        let mut column = events.rows.iter().skip(input).step_by(model.inputs.len());
        let is_needed = events.missing.get(input) == Some(&true) || column.any(|x| x.is_nan());
        let (has_code, is_declared) =
            (given.map(|f| f.missing.is_some()), declared.inputs[input].format.is_some());
        let cause = match has_code {
            Some(true) if is_declared && !model.accepts_missing => {
                "has a port with a code for missing values, but the model does not say what they do"
            }
            _ if is_needed && !model.accepts_missing => {
                "has missing values, but the model does not say what they do"
            }
            Some(false) if is_needed && is_declared => {
                "has missing values, but its declared port has no `missing` code"
            }
            Some(false) if is_needed => {
                "has missing values, but the model pins its format with no code for them: train on such events too"
            }
            _ => {
                return Ok(
                    model.accepts_missing && has_code.unwrap_or(is_needed || reserve_missing)
                );
            }
        };
        Err(Error::invalid(format!("{:?} {cause}", model.port_names()[input])))
    };
    given.iter().enumerate().map(reserves).collect()
}
