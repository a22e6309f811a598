//! A report's figures, as `--json` prints them.

use serde::Serialize;
use trigsmith_data::stats::{Estimate, Findings, Fraction};
use trigsmith_model::Format;

use super::scoring::{Question, fixed};
use super::{Options, Study};
use crate::folder::{Manifest, Saturation};
use crate::{Error, Predictor, Result};

/// The passing events that measure a rate, to a third of itself.
pub(super) const ENOUGH_PASSING: f64 = 10.0;

/// What `report` found. Intervals are statistical, and cover 68%.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The answer in one sentence.
    pub verdict: String,
    /// The fixed model's figures, or the float model's where there is no other.
    #[serde(flatten)]
    pub figures: Figures,
    /// The float model's figures, where those above are the fixed model's.
    pub float: Option<Figures>,
    /// The events that one of the two passes and the other does not, each at its own cut.
    pub decisions_changed: Option<u64>,
    /// The rows in which the two give different classes the highest score.
    pub winners_changed: Option<u64>,
    /// The rate that was asked for.
    pub target_rate_hz: Option<f64>,
    /// The rate of background before the cut.
    pub input_rate_hz: f64,
    /// The rows that were read.
    pub rows: u64,
    /// The events that are background, where there is a signal class.
    pub background_events: Option<u64>,
    /// The crossings that they stand for, with those that have no row.
    pub background_crossings: Option<u64>,
    /// The events that are signal.
    pub signal_events: Option<u64>,
    /// If the sample is too small to measure the rate, the background events that it takes.
    pub events_needed: Option<u64>,
    /// How often the rows were past the ports' ranges.
    pub saturation: Option<Saturation>,
    /// What to know before relying on the figures.
    pub notes: Vec<String>,
    /// What the page is drawn from.
    #[serde(skip)]
    pub(super) basis: Box<Basis>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Basis {
    pub options: Options,
    pub question: Question,
    pub is_raw: bool,
    pub origin: String,
    pub manifest: Option<Manifest>,
    pub findings: Findings,
}

/// One model's figures. Those that do not apply are absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// The area under the ROC curve.
    pub auc: Option<f64>,
    /// The most by which binning can have changed it. Zero if the scores were not binned.
    pub auc_bound: Option<f64>,
    /// The cut for the rate. It is absent if no background passes, since no rate was then measured.
    pub working_point: Option<WorkingPoint>,
    /// The share of rows whose class has the highest score.
    pub accuracy: Option<Estimate>,
    /// The mean of a regression's prediction less the truth.
    pub bias: Option<Estimate>,
    /// Its standard deviation.
    pub resolution: Option<Estimate>,
}

/// The loosest cut whose rate does not exceed the target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WorkingPoint {
    /// An event passes when its score is at or above this.
    pub cut: f64,
    /// The same as a code of the output port.
    pub cut_code: Option<i64>,
    /// The rate of background that passes.
    pub rate_hz: f64,
    /// Its interval.
    pub rate_hz_interval: [f64; 2],
    /// The share of the signal that passes.
    pub signal_efficiency: Option<f64>,
    /// Its interval.
    pub signal_efficiency_interval: Option<[f64; 2]>,
    /// The number of background events that pass.
    pub background_passing: u64,
    /// The number of signal events that pass.
    pub signal_passing: u64,
    /// A cut with few digits that passes the same events.
    #[serde(skip)]
    pub(super) short_cut: f64,
}

impl Report {
    pub(super) fn new(predictor: &Predictor, study: &Study, findings: Findings) -> Result<Self> {
        let Study { options, question, counts, .. } = study;
        let (fixed, detail) = (fixed(predictor), &findings.detail);
        let has_signal_class =
            matches!(question, Question::Classes(_)) && question.output().is_some();
        let [background, signal] = [false, true].map(|side| detail.passing(0, side).all().count);
        if let (Some(class), 0, false) = (&options.class, signal, options.has_samples()) {
            return Err(Error::invalid(format!(
                "[[class]] is {class:?}, but no event has that label"
            )));
        }
        let format = fixed.zip(question.output()).map(|(fixed, k)| fixed.program.outputs[k].format);
        let float = Figures::new(study, &findings, 0, None);
        let (figures, float) = match fixed {
            Some(_) => (Figures::new(study, &findings, 1, format), Some(float)),
            None => (float, None),
        };
        let own_background = findings.crossings(usize::from(fixed.is_some()));
        let has_cuts = fixed.is_some() && figures.working_point.is_some();
        let mut report = Self {
            verdict: String::new(),
            decisions_changed: has_cuts.then(|| detail.changed(false) + detail.changed(true)),
            winners_changed: fixed.and(figures.accuracy).map(|_| counts.winners_changed),
            target_rate_hz: options.rate.map(|rate| rate.hertz()),
            input_rate_hz: options.input_rate().hertz(),
            rows: counts.rows,
            background_events: has_signal_class.then_some(background),
            background_crossings: has_signal_class.then_some(own_background.all().count),
            signal_events: has_signal_class.then_some(signal),
            events_needed: options
                .budget()
                .and_then(|budget| events_needed(&own_background, budget)),
            saturation: fixed.map(|_| counts.saturation.clone()),
            notes: Vec::new(),
            figures,
            float,
            basis: Box::new(Basis {
                options: options.clone(),
                question: question.clone(),
                is_raw: question.is_raw(fixed),
                origin: predictor.model().origin.clone(),
                manifest: fixed.map(|fixed| fixed.manifest.clone()),
                findings,
            }),
        };
        report.verdict = report.write_verdict();
        report.notes = report.write_notes();
        report.notes.extend(fixed.and_then(|fixed| fixed.saturation_note(&counts.saturation)));
        Ok(report)
    }

    /// Whether the rate that was asked for, if any, has been measured.
    pub fn is_conclusive(&self) -> bool {
        let is_measured = self.figures.working_point.is_some() && self.events_needed.is_none();
        is_measured || self.target_rate_hz.is_none()
    }

    /// The index of the model whose figures lead: 1 if there is a fixed one.
    pub(super) fn leading(&self) -> usize {
        usize::from(self.float.is_some())
    }
}

impl Figures {
    fn new(study: &Study, findings: &Findings, model: usize, format: Option<Format>) -> Self {
        let curves = &findings.curves[model];
        let moments = findings.detail.residuals(model).mean_and_spread();
        Self {
            auc: curves.auc,
            auc_bound: curves.auc.map(|_| curves.auc_bound),
            working_point: WorkingPoint::new(&study.options, findings, model, format),
            accuracy: study.counts.right[model].estimate(),
            bias: moments.map(|[mean, _]| mean),
            resolution: moments.map(|[_, spread]| spread),
        }
    }
}

impl WorkingPoint {
    fn new(
        options: &Options,
        findings: &Findings,
        model: usize,
        format: Option<Format>,
    ) -> Option<Self> {
        let (lowest_passing, highest_failing) = findings.cuts[model];
        let (lowest_passing, target) = (lowest_passing?, options.rate?.hertz());
        let (background, signal) =
            (findings.crossings(model), findings.detail.passing(model, true));
        let share = background.estimate().filter(|share| share.value > 0.0)?;
        // The loosest code is the one just above the highest that fails.
        let code = |format: Format| {
            let code = |score: f64| ((score - format.offset) / format.step).round() as i64;
            highest_failing.map_or(code(lowest_passing), |score| code(score) + 1)
        };
        let (input, efficiency) = (options.input_rate().hertz(), signal.estimate());
        let cut = format.map_or(lowest_passing, |format| format.value(code(format)));
        let mut rounded = (4..17).filter_map(|digits| format!("{cut:.digits$e}").parse().ok());
        let short_cut = rounded.find(|&short| short <= cut && Some(short) > highest_failing);
        Some(Self {
            cut,
            short_cut: short_cut.unwrap_or(cut),
            cut_code: format.map(code),
            // A rate that equals the target must not be rounded past it.
            rate_hz: (background.passed.sum() * input / background.all().sum()).min(target),
            rate_hz_interval: [share.low * input, share.high * input],
            signal_efficiency: efficiency.map(|efficiency| efficiency.value),
            signal_efficiency_interval: efficiency
                .map(|efficiency| [efficiency.low, efficiency.high]),
            background_passing: background.passed.count,
            signal_passing: signal.passed.count,
        })
    }
}

/// The background events that it takes to measure the rate, if there are too few.
fn events_needed(background: &Fraction, budget: f64) -> Option<u64> {
    let (all, passed) = (background.all(), &background.passed);
    // A sample may be weighted so that its tail is measured far better than its size suggests.
    let expected = match passed.effective_count() {
        0.0 => budget * all.effective_count(),
        count => budget * all.sum() / passed.sum() * count,
    };
    let needed = (all.count as f64 * ENOUGH_PASSING / expected - 1e-6).ceil() as u64;
    (needed > all.count).then_some(needed)
}
