//! The events that a method learns from.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;
use trigsmith_model::{Evaluator, Input, Link, Model, Task};

use crate::{Error, Result, random};
use trigsmith_common::{Moments, require};

/// The largest target. Weighted sums of larger ones could overflow an `f32`.
const MAX_TARGET: f32 = 1e24;

/// Events with their targets and weights. Subsets share the features, so they cost little memory.
#[derive(Clone, Debug)]
pub struct Sample {
    names: Vec<String>,
    /// The features of the sample that this one was drawn from, row after row.
    table: Arc<Vec<f32>>,
    /// Where in the table each event is.
    places: Vec<u32>,
    targets: Targets,
    weights: Vec<f32>,
}

/// What a model is to learn about each event. With two classes, the second is the signal.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Targets {
    /// Each event's class, as an index into `classes`.
    Labels { classes: Vec<String>, labels: Vec<u32> },
    /// A teacher's probabilities: the signal's with two classes, and otherwise one per class.
    Probabilities { classes: Vec<String>, values: Vec<f32> },
    /// `outputs` quantities per event.
    Quantities { outputs: usize, values: Vec<f32> },
}

impl Targets {
    fn classes(&self) -> &[String] {
        match self {
            Targets::Labels { classes, .. } | Targets::Probabilities { classes, .. } => classes,
            Targets::Quantities { .. } => &[],
        }
    }

    fn outputs(&self) -> usize {
        match self {
            Targets::Quantities { outputs, .. } => *outputs,
            _ if self.classes().len() == 2 => 1,
            _ => self.classes().len(),
        }
    }

    fn check(&self, events: usize) -> Result<()> {
        let classes = self.classes();
        require(matches!(self, Targets::Quantities { .. }) || classes.len() >= 2, || {
            format!("a classifier needs two classes or more, but the events have only {classes:?}")
        })?;
        let sound = match self {
            Targets::Labels { labels, .. } => {
                labels.len() == events && labels.iter().all(|&l| (l as usize) < classes.len())
            }
            Targets::Probabilities { values, .. } | Targets::Quantities { values, .. } => {
                let whole = !values.is_empty() && values.len() == events * self.outputs();
                whole && values.iter().all(|value| value.abs() <= MAX_TARGET)
            }
        };
        require(sound, || format!("every event needs a class, or a target within ±{MAX_TARGET:e}"))
    }

    fn subset(&self, events: &[u32]) -> Targets {
        let (classes, outputs) = (self.classes().to_vec(), self.outputs());
        match self {
            Targets::Labels { labels, .. } => {
                Targets::Labels { classes, labels: pick(labels, 1, events) }
            }
            Targets::Probabilities { values, .. } => {
                Targets::Probabilities { classes, values: pick(values, outputs, events) }
            }
            Targets::Quantities { values, .. } => {
                Targets::Quantities { outputs, values: pick(values, outputs, events) }
            }
        }
    }
}

fn pick<T: Copy>(values: &[T], width: usize, events: &[u32]) -> Vec<T> {
    events.iter().flat_map(|&event| &values[event as usize * width..][..width]).copied().collect()
}

impl Sample {
    /// Checks and takes the events. `features` is row after row, with NaN for a missing value.
    /// Weights may be negative. They are scaled to a mean magnitude of 1, so that a method's
    /// settings mean the same whatever the sample is normalised to.
    pub fn new(
        names: Vec<String>,
        features: Vec<f32>,
        targets: Targets,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        require(!names.is_empty(), || "there are no feature columns to learn from".into())?;
        let events = features.len() / names.len();
        require(events > 0, || "there are no events to learn from".into())?;
        require(events * names.len() == features.len(), || "the last event is not whole".into())?;
        require(events < i32::MAX as usize, || format!("the limit is {} events", i32::MAX))?;
        // A test without an early exit vectorises; the search is left for bad input.
        let any = features.iter().fold(false, |any, value| any | value.is_infinite());
        if let Some(at) = any.then(|| features.iter().position(|x| x.is_infinite())).flatten() {
            let (name, event) = (&names[at % names.len()], at / names.len() + 1);
            let cause = "is infinite or too large for a 32-bit float";
            return Err(Error::invalid(format!("{name:?} of event {event} {cause}")));
        }
        targets.check(events)?;
        let weights = weights.map_or(Ok(vec![1.0; events]), |given| scaled(given, events))?;
        let places = (0..events as u32).collect();
        Ok(Sample { names, table: Arc::new(features), places, targets, weights })
    }

    /// The number of events.
    #[expect(clippy::len_without_is_empty, reason = "`new` refuses an empty sample")]
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The features' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// An event's features, with NaN for those that are missing.
    #[inline]
    pub fn row(&self, event: usize) -> &[f32] {
        &self.table[self.places[event] as usize * self.width()..][..self.width()]
    }

    /// Every event's features.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        (0..self.len()).map(|event| self.row(event))
    }

    /// The events' weights.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The targets as they were given.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The classes' names; none for a regression.
    pub fn classes(&self) -> &[String] {
        self.targets.classes()
    }

    /// What a model of this sample is for.
    pub fn task(&self) -> Task {
        match self.classes().len() {
            0 => Task::Regression,
            2 => Task::Binary,
            _ => Task::Multiclass,
        }
    }

    /// How many scores a model gives: one for two classes, else one per class or quantity.
    pub fn outputs(&self) -> usize {
        self.targets.outputs()
    }

    /// What an output should be after the link: a probability (0 or 1 for a label) or a quantity.
    #[inline]
    pub fn target(&self, event: usize, output: usize) -> f32 {
        match &self.targets {
            Targets::Labels { classes, labels } => {
                f32::from(labels[event] as usize == output + usize::from(classes.len() == 2))
            }
            Targets::Probabilities { values, .. } | Targets::Quantities { values, .. } => {
                values[event * self.outputs() + output]
            }
        }
    }

    /// One output's targets for a run of events.
    pub fn targets_of(&self, events: Range<usize>, output: usize) -> Vec<f32> {
        match &self.targets {
            // Labels are by far the most common, and this loop vectorises.
            Targets::Labels { classes, labels } => {
                let class = (output + usize::from(classes.len() == 2)) as u32;
                labels[events].iter().map(|&label| f32::from(label == class)).collect()
            }
            _ => events.map(|event| self.target(event, output)).collect(),
        }
    }

    /// How much of an event belongs to a class: 0 or 1 for a label, or a teacher's probability.
    #[inline]
    pub fn membership(&self, event: usize, class: usize) -> f32 {
        match (self.task(), class) {
            (Task::Binary, 0) => 1.0 - self.target(event, 0),
            (Task::Binary, _) => self.target(event, 0),
            _ => self.target(event, class),
        }
    }

    /// The weighted mean of each output's targets, kept in their range against negative weights.
    pub fn mean_targets(&self) -> Vec<f64> {
        let total: f64 = self.weights.iter().map(|&weight| f64::from(weight)).sum();
        let [low, high] = self.target_range();
        let mean = |output| {
            let weighted = self.weights.iter().enumerate();
            let sum = weighted.map(|(e, &w)| f64::from(w) * f64::from(self.target(e, output)));
            if total > 0.0 { (sum.sum::<f64>() / total).max(low).min(high) } else { 0.0 }
        };
        (0..self.outputs()).map(mean).collect()
    }

    /// The lowest and highest that a target is, or for a class can be.
    pub fn target_range(&self) -> [f64; 2] {
        let Targets::Quantities { values, .. } = &self.targets else { return [0.0, 1.0] };
        let widen = |[low, high]: [f32; 2], &x: &f32| [low.min(x), high.max(x)];
        values.iter().fold([f32::MAX, f32::MIN], widen).map(f64::from)
    }

    /// Refuses a regression, for a method that only classifies.
    pub fn require_classes(&self, method: &str) -> Result<()> {
        require(self.task() != Task::Regression, || {
            format!("{method} only classifies; for a regression try bdt, forest or mlp")
        })
    }

    /// Whether any event lacks a feature.
    pub fn has_missing(&self, feature: usize) -> bool {
        self.rows().any(|row| row[feature].is_nan())
    }

    /// Refuses missing values, for a method that has no way to treat them.
    pub fn require_complete(&self, method: &str) -> Result<()> {
        let any = self.table.iter().fold(false, |any, x| any | x.is_nan());
        let find = || self.rows().find_map(|row| row.iter().position(|x| x.is_nan()));
        let missing = any.then(find).flatten();
        missing.map_or(Ok(()), |feature| {
            let name = &self.names[feature];
            Err(Error::invalid(format!(
                "{name:?} has missing values, which {method} does not take"
            )))
        })
    }

    /// Each feature's mean and standard deviation, by the magnitudes of the weights.
    pub fn spread(&self) -> (Vec<f64>, Vec<f64>) {
        let mut all = vec![Moments::default(); self.width()];
        for (row, weight) in self.rows().zip(&self.weights) {
            all.iter_mut().zip(row).for_each(|(all, &x)| all.add(x.into(), weight.abs().into()));
        }
        all.iter().map(|all| (all.mean, all.deviation())).unzip()
    }

    /// The same events, with what a model makes of their features in place of those.
    pub(crate) fn through(&self, model: &Model) -> Sample {
        let table = Arc::new(self.scores(model).into_iter().map(|x| x as f32).collect());
        let names = (0..model.outputs()).map(|at| format!("x{at}")).collect();
        Sample { names, table, places: (0..self.len() as u32).collect(), ..self.clone() }
    }

    /// The same events with other weights.
    pub fn with_weights(&self, weights: &[f64]) -> Result<Sample> {
        Ok(Sample { weights: scaled(weights, self.len())?, ..self.clone() })
    }

    /// The same events with other targets.
    pub fn with_targets(&self, targets: Targets) -> Result<Sample> {
        targets.check(self.len()).map(|()| Sample { targets, ..self.clone() })
    }

    /// An event's label, or the class that its teacher favours. It is 0 in a regression.
    #[inline]
    pub fn class(&self, event: usize) -> usize {
        let target = |output: &usize| self.target(event, *output);
        match (&self.targets, self.task()) {
            (Targets::Labels { labels, .. }, _) => labels[event] as usize,
            (_, Task::Regression) => 0,
            (_, Task::Binary) => usize::from(target(&0) > 0.5),
            (_, Task::Multiclass) => {
                (0..self.outputs()).max_by(|a, b| target(a).total_cmp(&target(b))).unwrap_or(0)
            }
        }
    }

    /// A model to build on, with this sample's inputs, task and classes, and the task's usual link.
    pub fn model(&self, origin: &str) -> Model {
        let input = |name: &String| Input { name: Some(name.clone()), ..Input::default() };
        let mut model = Model::new(origin, self.task(), self.names.iter().map(input).collect());
        model.classes = self.classes().to_vec();
        model.link = match self.task() {
            Task::Binary => Link::SIGMOID,
            Task::Multiclass => Link::Softmax,
            Task::Regression => Link::Identity,
        };
        model
    }

    /// A model's raw scores for every event, on all cores.
    pub fn scores(&self, model: &Model) -> Vec<f64> {
        const EVENTS_AT_A_TIME: usize = 1 << 14;
        let evaluator = Evaluator::new(model);
        let mut scores = Vec::with_capacity(self.len() * model.outputs());
        for first in (0..self.len()).step_by(EVENTS_AT_A_TIME) {
            let events = first..self.len().min(first + EVENTS_AT_A_TIME);
            let rows: Vec<f64> = events.flat_map(|e| self.row(e)).map(|&x| f64::from(x)).collect();
            scores.extend(evaluator.scores(&rows));
        }
        scores
    }

    /// Some of the events, in the order given.
    pub fn subset(&self, events: &[u32]) -> Sample {
        Sample {
            names: self.names.clone(),
            table: Arc::clone(&self.table),
            places: pick(&self.places, 1, events),
            targets: self.targets.subset(events),
            weights: pick(&self.weights, 1, events),
        }
    }

    /// Splits the events at random into those to fit and the `fraction` of each class that is held
    /// out. A tiny sample may have none held out.
    pub fn hold_out(&self, fraction: f64, seed: u64) -> (Sample, Sample) {
        let (kept, held) = self.fold(0.0..fraction, seed);
        (self.subset(&kept), self.subset(&held))
    }

    /// Lays each class in a random order along the interval from 0 to 1, and gives the events
    /// outside `span` and those inside it. One seed's disjoint spans hold disjoint events.
    pub fn fold(&self, span: Range<f64>, seed: u64) -> (Vec<u32>, Vec<u32>) {
        let mut members = vec![vec![]; self.classes().len().max(1)];
        (0..self.len()).for_each(|event| members[self.class(event)].push(event as u32));
        let mut random = random::stream(seed, u64::MAX);
        let mut inside = vec![false; self.len()];
        for mut events in members {
            events.shuffle(&mut random);
            for (rank, &event) in events.iter().enumerate() {
                inside[event as usize] =
                    span.contains(&((rank as f64 + 0.5) / events.len() as f64));
            }
        }
        (0..self.len() as u32).partition(|&event| !inside[event as usize])
    }
}

fn scaled(weights: &[f64], events: usize) -> Result<Vec<f32>> {
    let mean = weights.iter().map(|weight| weight.abs() / events as f64).sum::<f64>();
    require(weights.len() == events && mean.is_finite(), || {
        "every event needs a weight that is a finite number".into()
    })?;
    require(mean > 0.0, || "all the weights are zero, so there is nothing to learn from".into())?;
    Ok(weights.iter().map(|weight| (weight / mean) as f32).collect())
}
