//! Evaluation of nearest neighbours for a block of events.

mod ball_tree;
mod metric;

use std::sync::OnceLock;

use self::ball_tree::{BallTree, Found};
use self::metric::Metric;
use crate::{Distance, Neighbours};

/// The ball tree of a stored sample, built when it is first needed.
#[derive(Default)]
pub(super) struct Prepared(OnceLock<BallTree>);

impl Prepared {
    pub fn means(&self, neighbours: &Neighbours, rows: &[f64]) -> Vec<f64> {
        let width = neighbours.centre.len();
        let tree = self.0.get_or_init(|| {
            let mut points = neighbours.points.clone();
            points.chunks_exact_mut(width).for_each(|point| place(neighbours, point));
            BallTree::new(&points, width, Metric::of(neighbours.distance))
        });
        let mut means = Vec::with_capacity(rows.len() / width * neighbours.outputs);
        for row in rows.chunks_exact(width) {
            // Rounded as the stored events were, so that one of those is at no distance.
            let mut query: Vec<f32> = row.iter().map(|&x| x as f32).collect();
            place(neighbours, &mut query);
            means.extend(vote(neighbours, &tree.nearest(&query, neighbours.count)));
        }
        means
    }
}

/// Scales an event. On the unit sphere, the nearest in angle is the nearest in Euclid's sense.
fn place(neighbours: &Neighbours, point: &mut [f32]) {
    const FAR: f64 = 1e15;
    for ((x, centre), scale) in point.iter_mut().zip(&neighbours.centre).zip(&neighbours.scale) {
        *x = ((f64::from(*x) - centre) * scale).clamp(-FAR, FAR) as f32;
    }
    if neighbours.distance == Distance::Cosine {
        let length = point.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        point.iter_mut().for_each(|x| *x /= length);
    }
}

fn vote(neighbours: &Neighbours, found: &[Found]) -> impl Iterator<Item = f64> {
    let coincides = found.iter().any(|near| near.distance == 0.0);
    let weigh = |near: &Found| {
        let distance = f64::from(near.distance.min(f32::MAX));
        let closeness = match neighbours.distance {
            _ if !neighbours.by_distance => 1.0,
            _ if coincides => f64::from(distance == 0.0),
            Distance::Cosine => 1.0 / (distance * distance),
            Distance::Minkowski(_) | Distance::Canberra => 1.0 / distance,
        };
        closeness * neighbours.weights.get(near.index).map_or(1.0, |&weight| weight.into())
    };
    let mut weights: Vec<f64> = found.iter().map(weigh).collect();
    // Neighbours whose weights cancel say nothing by their signs.
    if weights.iter().sum::<f64>() <= 0.0 {
        weights.iter_mut().for_each(|weight| *weight = weight.abs());
    }
    (0..neighbours.outputs).map(move |output| {
        let target = |near: &Found| neighbours.targets[near.index * neighbours.outputs + output];
        let targets = found.iter().map(|near| f64::from(target(near)));
        let sum: f64 = targets.clone().zip(&weights).map(|(target, weight)| target * weight).sum();
        let (low, high) =
            (targets.clone().fold(f64::NAN, f64::min), targets.fold(f64::NAN, f64::max));
        (sum / weights.iter().sum::<f64>()).max(low).min(high)
    })
}
