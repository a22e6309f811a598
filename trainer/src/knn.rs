//! Nearest neighbours. Fitting only scales the features and stores the events.

use trigsmith_data::Progress;
pub use trigsmith_model::Distance;
use trigsmith_model::{Link, Model, Neighbours, Op, Value};

use crate::{Result, Sample};
use trigsmith_common::require;

/// The settings of nearest neighbours.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many neighbours count.
    pub neighbours: usize,
    /// What near means.
    pub distance: Distance,
    /// Whether a neighbour's weight is divided by its distance.
    pub by_distance: bool,
    /// Whether each feature is given a mean of 0 and a standard deviation of 1.
    pub scaled: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            neighbours: 5,
            distance: Distance::Minkowski(2.0),
            by_distance: false,
            scaled: true,
        }
    }
}

/// Stores the events that have a weight. None may have a missing value.
pub fn fit(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Model> {
    progress.start("Storing events", None);
    sample.require_complete("knn")?;
    let events: Vec<usize> = (0..sample.len()).filter(|&e| sample.weights()[e] != 0.0).collect();
    require((1..=events.len()).contains(&options.neighbours), || {
        let (neighbours, rows) = (options.neighbours, events.len());
        format!(
            "[[neighbours]] is {neighbours}, but must be from 1 to the {rows} rows with a weight"
        )
    })?;
    require(
        !matches!(options.distance, Distance::Minkowski(p) if !Distance::POWERS.contains(&p)),
        || {
            format!(
                "[[power]] must be from {} to {}",
                Distance::POWERS.start(),
                Distance::POWERS.end()
            )
        },
    )?;
    let (centre, scale) = scaling(sample, options.scaled);
    let outputs = sample.outputs();
    let targets = |&event| (0..outputs).map(move |output| sample.target(event, output));
    let mut weights: Vec<f32> = events.iter().map(|&event| sample.weights()[event]).collect();
    if weights.iter().all(|&weight| weight == weights[0]) {
        weights = vec![];
    }
    let mut points = Vec::with_capacity(events.len() * sample.width());
    events.iter().for_each(|&event| points.extend(sample.row(event)));
    let neighbours = Neighbours {
        count: options.neighbours,
        distance: options.distance,
        by_distance: options.by_distance,
        centre,
        scale,
        outputs,
        points,
        targets: events.iter().flat_map(targets).collect(),
        weights,
    };
    let mut model = Model { link: Link::Identity, ..sample.model("trigsmith knn") };
    model.push(Op::Neighbours { input: Value::INPUTS, neighbours });
    Ok(model)
}

/// Each feature's centre and scale. A constant feature has no say.
fn scaling(sample: &Sample, scaled: bool) -> (Vec<f64>, Vec<f64>) {
    let (means, deviations) = sample.spread();
    if scaled {
        return (
            means,
            deviations.iter().map(|&by| if by > 0.0 { 1.0 / by } else { 0.0 }).collect(),
        );
    }
    // One power of two for all changes no neighbour, and keeps powers of distances in range.
    let widest = deviations.iter().copied().fold(f64::from(f32::MIN_POSITIVE), f64::max);
    (vec![0.0; means.len()], vec![libm::scalbn(1.0, -libm::ilogb(widest)); means.len()])
}
