//! A stored sample, whose nearest events give the answer.

use serde::{Deserialize, Serialize};

/// The weighted mean of the targets of an event's nearest stored events. Of two that are equally
/// near, the earlier counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Neighbours {
    /// How many neighbours count.
    pub count: usize,
    /// What near means.
    pub distance: Distance,
    /// Whether a neighbour's weight is divided by its distance.
    pub by_distance: bool,
    /// Distances are taken between `(x - centre) * scale`.
    pub centre: Vec<f64>,
    /// See `centre`.
    pub scale: Vec<f64>,
    /// The number of targets that an event has.
    pub outputs: usize,
    /// The stored events' features, row after row.
    pub points: Vec<f32>,
    /// Their targets, row after row.
    pub targets: Vec<f32>,
    /// Their weights, none of which is zero; or empty, if all are the same.
    pub weights: Vec<f32>,
}

/// A distance between events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Distance {
    /// The `p`th root of the sum of `|x - y|` to this power `p`.
    Minkowski(f32),
    /// The sum of `|x - y| / (|x| + |y|)`.
    Canberra,
    /// One less the cosine of the angle.
    Cosine,
}

impl Distance {
    /// Minkowski's powers: below them it is no distance, and above them sums of floats overflow.
    pub const POWERS: std::ops::RangeInclusive<f32> = 1.0..=8.0;
}

impl Neighbours {
    /// The number of stored events.
    pub fn events(&self) -> usize {
        self.points.len() / self.centre.len()
    }

    /// Says what is wrong, unless the lists suit events with `width` features.
    pub(crate) fn check(&self, width: usize) -> Result<(), String> {
        let events = self.points.len() / width;
        let whole = [self.centre.len(), self.scale.len()] == [width; 2]
            && self.points.len() == events * width
            && Some(self.targets.len()) == events.checked_mul(self.outputs)
            && [0, events].contains(&self.weights.len());
        let finite = self.centre.iter().chain(&self.scale).all(|x| x.is_finite())
            && self.points.iter().chain(&self.targets).all(|x| x.is_finite())
            && self.weights.iter().all(|&weight| weight.is_finite() && weight != 0.0);
        let complaint = match self.distance {
            _ if !whole => "its lists of stored events do not match",
            _ if !finite => "a stored number is infinite or NaN, or a weight is zero",
            _ if !(1..=events).contains(&self.count) => "it stores fewer events than neighbours",
            Distance::Minkowski(p) if !Distance::POWERS.contains(&p) => "its power is out of range",
            _ => return Ok(()),
        };
        Err(complaint.into())
    }
}
