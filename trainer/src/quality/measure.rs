//! The figure of merit of scored events, and the Kolmogorov-Smirnov test for overfitting.

use serde::Serialize;
use trigsmith_data::stats;
use trigsmith_model::{Link, Task};

use crate::{Sample, Targets};

/// A figure of merit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The area under the ROC curve, for two classes.
    Auc,
    /// The weighted share of events in the right class, for more.
    Accuracy,
    /// The root mean square error, of quantities or of a teacher's probabilities.
    Rms,
}

impl Metric {
    pub(super) fn of(sample: &Sample) -> Self {
        match (sample.targets(), sample.task()) {
            (Targets::Labels { .. }, Task::Binary) => Metric::Auc,
            (Targets::Labels { .. }, _) => Metric::Accuracy,
            _ => Metric::Rms,
        }
    }
}

/// A Kolmogorov-Smirnov test between fitted and unseen events.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overfitting {
    /// What is compared: the scores of the signal, of the background or of the true class, or the
    /// residuals.
    pub of: &'static str,
    /// The largest distance between the cumulative distributions.
    pub distance: f64,
    /// The chance of one as large without overfitting.
    pub p_value: f64,
}

/// Events with a model's raw scores.
pub struct Scored {
    pub sample: Sample,
    pub scores: Vec<f64>,
    pub link: Link,
}

impl Scored {
    /// The figure of merit, unless a class that it needs has no net weight.
    pub fn figure(&self) -> Option<f64> {
        let (sample, outputs) = (&self.sample, self.sample.outputs());
        let weights: Vec<f64> = sample.weights().iter().map(|&weight| weight.into()).collect();
        let classes = (0..sample.len()).map(|event| sample.class(event));
        match Metric::of(sample) {
            Metric::Auc => {
                let is_signal: Vec<bool> = classes.map(|class| class == 1).collect();
                stats::auc(&self.scores, &is_signal, Some(&weights))
            }
            Metric::Accuracy => {
                let winners: Vec<_> = self.scores.chunks(outputs).map(crate::highest).collect();
                stats::accuracy(&winners, &classes.collect::<Vec<_>>(), Some(&weights))
            }
            Metric::Rms => {
                let residuals = self.residuals();
                let weights: Vec<f64> =
                    (0..residuals.len()).map(|i| weights[i / outputs]).collect();
                stats::rms(&residuals, &vec![0.0; residuals.len()], Some(&weights))
            }
        }
    }

    /// Tests whether these events' scores and the others' are distributed alike.
    pub fn compare(&self, others: &Scored) -> Vec<Overfitting> {
        let groups = match Metric::of(&self.sample) {
            Metric::Auc => &[("signal", Some(1)), ("background", Some(0))][..],
            Metric::Accuracy => &[("true class", None)],
            Metric::Rms => &[("residuals", None)],
        };
        let test = |&(of, class)| {
            let [ours, theirs] = [self, others].map(|scored| scored.distribution(class));
            let (distance, p_value) =
                stats::kolmogorov_smirnov((&ours.0, Some(&ours.1)), (&theirs.0, Some(&theirs.1)))?;
            Some(Overfitting { of, distance, p_value })
        };
        groups.iter().filter_map(test).collect()
    }

    /// One number for each event, or each of a class, with its weight.
    fn distribution(&self, class: Option<usize>) -> (Vec<f64>, Vec<f64>) {
        let (sample, outputs) = (&self.sample, self.sample.outputs());
        let metric = Metric::of(sample);
        let values = if metric == Metric::Auc { &self.scores } else { &self.residuals() };
        let events = (0..sample.len()).filter(|&e| class.is_none_or(|c| sample.class(e) == c));
        let value = |event| values[event * outputs + sample.class(event).min(outputs - 1)];
        events.map(|event| (value(event), f64::from(sample.weights()[event]))).unzip()
    }

    /// Each prediction less its target.
    fn residuals(&self) -> Vec<f64> {
        let mut residuals = self.scores.clone();
        for (event, row) in residuals.chunks_mut(self.sample.outputs()).enumerate() {
            self.link.apply(row);
            let targets = (0..).map(|output| f64::from(self.sample.target(event, output)));
            row.iter_mut().zip(targets).for_each(|(value, target)| *value -= target);
        }
        residuals
    }
}
