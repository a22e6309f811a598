//! Permutation importance: what the figure of merit loses when one feature is shuffled.

use rand::seq::SliceRandom;
use serde::Serialize;
use trigsmith_model::{Evaluator, Model};

use super::measure::{Metric, Scored};
use crate::{Sample, random};

/// The work grows with the square of the number of features, so wider samples get no importances.
const MAX_FEATURES: usize = 1024;
/// The fewest and the most events that are shuffled.
const EVENTS: [usize; 2] = [100, 10_000];

/// How much a model relies on a feature.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// The feature's name.
    pub feature: String,
    /// How much worse the figure of merit is with the feature shuffled.
    pub loss: f64,
}

/// Every feature's importance, the largest first, from about `effort` predictions in all.
pub fn of(model: &Model, sample: &Sample, effort: usize, seed: u64) -> Vec<Importance> {
    let width = sample.width();
    let most = (effort / width).clamp(EVENTS[0], EVENTS[1]);
    let sample =
        sample.subset(&random::spread(sample.len(), most).map(|e| e as u32).collect::<Vec<_>>());
    let sign = if Metric::of(&sample) == Metric::Rms { -1.0 } else { 1.0 };
    let evaluator = Evaluator::new(model);
    let merit = |rows: &[f64]| {
        let scored = Scored {
            sample: sample.clone(),
            scores: evaluator.scores(rows),
            link: model.link.clone(),
        };
        scored.figure().map(|figure| sign * figure)
    };
    let mut rows: Vec<f64> = sample.rows().flatten().map(|&x| x.into()).collect();
    let Some(intact) = merit(&rows).filter(|_| width <= MAX_FEATURES) else { return vec![] };

    let mut shuffled: Vec<usize> = (0..sample.len()).collect();
    shuffled.shuffle(&mut random::stream(seed, 0));
    let mut importances = vec![];
    for (index, feature) in sample.names().iter().cloned().enumerate() {
        let fill = |rows: &mut [f64], donor: &dyn Fn(usize) -> usize| {
            for (event, row) in rows.chunks_mut(width).enumerate() {
                row[index] = sample.row(donor(event))[index].into();
            }
        };
        fill(&mut rows, &|event| shuffled[event]);
        importances.push(Importance { feature, loss: intact - merit(&rows).unwrap_or(intact) });
        fill(&mut rows, &|event| event);
    }
    importances.sort_by(|a, b| b.loss.total_cmp(&a.loss));
    importances
}
