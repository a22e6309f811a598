//! How good a method is on events that it has not seen. This knows nothing of any one method.

mod importance;
mod measure;
mod text;

use serde::Serialize;
use trigsmith_model::Model;

pub use self::importance::Importance;
pub use self::measure::{Metric, Overfitting};
use self::measure::Scored;
use crate::error::require;
use crate::{Result, Sample};

/// Which events are kept from the fit, to judge it by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// This share of each class.
    HeldOut(f64),
    /// Each of this many parts in turn.
    Folds(usize),
    /// For each tree, those that its bootstrap sample left out.
    OutOfBag,
}

/// What the checks at the end of training found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// What the figures measure.
    pub metric: Metric,
    /// Which events were unseen.
    pub unseen: Unseen,
    /// The figure on fitted events.
    pub training: f64,
    /// The figure on unseen events.
    pub held_out: f64,
    /// Each fold's figure on unseen events, if there were folds.
    pub folds: Vec<f64>,
    /// Whether the scores of fitted and unseen events are distributed alike.
    pub overfitting: Vec<Overfitting>,
    /// The features, the most important first.
    pub importances: Vec<Importance>,
}

/// What a fit is judged against.
pub struct Exam<'a> {
    /// The events, with their true targets.
    pub truth: &'a Sample,
    /// About how many events one check may score. A larger sample is thinned evenly.
    pub effort: usize,
    /// The seed of the splits.
    pub seed: u64,
}

impl Exam<'_> {
    /// Judges a model that `fit` makes from the events that it is given, on a share of the others.
    pub fn hold_out(&self, share: f64, fit: impl Fn(&[u32]) -> Result<Model>) -> Result<Quality> {
        self.trial(0.0..share, Unseen::HeldOut(share), true, &fit)
    }

    /// Holds out each of `folds` parts in turn. The first gives the checks and importances.
    pub fn cross_validate(
        &self,
        folds: usize,
        fit: impl Fn(&[u32]) -> Result<Model>,
    ) -> Result<Quality> {
        let edge = |fold: usize| fold as f64 / folds as f64;
        let trial = |fold| self.trial(edge(fold)..edge(fold + 1), Unseen::Folds(folds), fold == 0, &fit);
        let mut trials = (0..folds).map(trial).collect::<Result<Vec<_>>>()?;
        let mean = |of: fn(&Quality) -> f64| trials.iter().map(of).sum::<f64>() / folds as f64;
        let (training, held_out) = (mean(|trial| trial.training), mean(|trial| trial.held_out));
        let folds = trials.iter().map(|trial| trial.held_out).collect();
        Ok(Quality { training, held_out, folds, ..trials.swap_remove(0) })
    }

    /// Judges bagged trees by their out-of-bag `scores`, which are NaN where there are none.
    pub fn out_of_bag(&self, model: &Model, scores: &[f64]) -> Result<Quality> {
        let outputs = model.outputs();
        let of = |event: u32| &scores[event as usize * outputs..][..outputs];
        let mut events: Vec<u32> = (0..self.truth.len() as u32).collect();
        let fitted = self.score(model, &events);
        events.retain(|&event| !of(event)[0].is_nan());
        let events = thin(&events, self.effort);
        let scores = events.iter().flat_map(|&event| of(event)).copied().collect();
        let unseen = Scored { sample: self.truth.subset(&events), scores, link: model.link };
        let importances = importance::of(model, &fitted.sample, self.effort, self.seed);
        judge(&fitted, &unseen, Unseen::OutOfBag, importances)
    }

    fn trial(
        &self,
        span: std::ops::Range<f64>,
        kind: Unseen,
        with_importances: bool,
        fit: &impl Fn(&[u32]) -> Result<Model>,
    ) -> Result<Quality> {
        let (kept, held) = self.truth.fold(span, self.seed);
        require(!kept.is_empty() && !held.is_empty(), too_few)?;
        let model = fit(&kept)?;
        let (fitted, unseen) = (self.score(&model, &kept), self.score(&model, &held));
        let importances = with_importances
            .then(|| importance::of(&model, &unseen.sample, self.effort, self.seed))
            .unwrap_or_default();
        judge(&fitted, &unseen, kind, importances)
    }

    fn score(&self, model: &Model, events: &[u32]) -> Scored {
        let sample = self.truth.subset(&thin(events, self.effort));
        Scored { scores: sample.scores(model), sample, link: model.link }
    }
}

fn judge(
    fitted: &Scored,
    unseen: &Scored,
    kind: Unseen,
    importances: Vec<Importance>,
) -> Result<Quality> {
    let figures = fitted.figure().zip(unseen.figure());
    let (training, held_out) = figures.ok_or_else(|| crate::Error::Invalid(too_few()))?;
    Ok(Quality {
        metric: Metric::of(&fitted.sample),
        unseen: kind,
        training,
        held_out,
        folds: vec![],
        overfitting: fitted.compare(unseen),
        importances,
    })
}

fn too_few() -> String {
    "there are too few events to hold some of each class out".into()
}

/// At most `most` of the events, evenly spread.
fn thin(events: &[u32], most: usize) -> Vec<u32> {
    crate::random::spread(events.len(), most).map(|index| events[index]).collect()
}
