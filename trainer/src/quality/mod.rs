//! How good a method is on events that it has not seen. This knows nothing of any one method.

mod importance;
mod measure;
mod text;

use serde::Serialize;
use trigsmith_model::Model;

pub use self::importance::Importance;
use self::measure::Scored;
pub use self::measure::{Metric, Overfitting};
use crate::{Error, Result, Sample, random};
use trigsmith_common::require;

/// Which events are kept from the fit, to judge it by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// This share of each class.
    HeldOut(f64),
    /// Each of this many parts in turn.
    Folds(usize),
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
    /// For bagged trees, the figure when each event is scored by the trees that did not draw it.
    pub out_of_bag: Option<f64>,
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
        let trial =
            |fold| self.trial(edge(fold)..edge(fold + 1), Unseen::Folds(folds), fold == 0, &fit);
        let mut trials = (0..folds).map(trial).collect::<Result<Vec<_>>>()?;
        let mean = |of: fn(&Quality) -> f64| trials.iter().map(of).sum::<f64>() / folds as f64;
        let (training, held_out) = (mean(|trial| trial.training), mean(|trial| trial.held_out));
        let folds = trials.iter().map(|trial| trial.held_out).collect();
        Ok(Quality { training, held_out, folds, ..trials.swap_remove(0) })
    }

    /// The figure of a model's out-of-bag `scores`, which are NaN for an event that has none.
    pub fn out_of_bag(&self, model: &Model, scores: &[f64]) -> Option<f64> {
        let outputs = model.outputs();
        let of = |event: u32| &scores[event as usize * outputs..][..outputs];
        let events: Vec<u32> =
            (0..self.truth.len() as u32).filter(|&e| !of(e)[0].is_nan()).collect();
        let scores = events.iter().flat_map(|&event| of(event)).copied().collect();
        Scored { sample: self.truth.subset(&events), scores, link: model.link.clone() }.figure()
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
        let importances = match with_importances {
            true => importance::of(&model, &unseen.sample, self.effort, self.seed),
            false => vec![],
        };
        let figures = fitted.figure().zip(unseen.figure());
        let (training, held_out) = figures.ok_or_else(|| Error::invalid(too_few()))?;
        Ok(Quality {
            metric: Metric::of(self.truth),
            unseen: kind,
            training,
            held_out,
            folds: vec![],
            out_of_bag: None,
            overfitting: fitted.compare(&unseen),
            importances,
        })
    }

    fn score(&self, model: &Model, events: &[u32]) -> Scored {
        let some: Vec<u32> = random::spread(events.len(), self.effort).map(|i| events[i]).collect();
        let sample = self.truth.subset(&some);
        Scored { scores: sample.scores(model), sample, link: model.link.clone() }
    }
}

fn too_few() -> String {
    "there are too few events to hold some of each class out".into()
}
