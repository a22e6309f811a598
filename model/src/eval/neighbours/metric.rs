//! Distances that keep the triangle inequality, from one event to a block of others.

use crate::Distance;

/// How many events a block holds.
pub const LANES: usize = 16;

/// One feature of a block of events.
pub type Lanes = [f32; LANES];

/// A distance, as the root of a sum with a term for each feature.
#[derive(Clone, Copy)]
pub enum Metric {
    Euclid,
    Manhattan,
    Power(f32),
    Canberra,
}

impl Metric {
    pub fn of(distance: Distance) -> Self {
        match distance {
            Distance::Minkowski(2.0) | Distance::Cosine => Metric::Euclid,
            Distance::Minkowski(1.0) => Metric::Manhattan,
            Distance::Minkowski(power) => Metric::Power(power),
            Distance::Canberra => Metric::Canberra,
        }
    }

    /// The sums from `query` to each event of a block, which holds one [`Lanes`] per feature.
    #[inline(always)]
    pub fn sums(self, query: &[f32], block: &[Lanes]) -> Lanes {
        match self {
            Metric::Euclid => add_terms(query, block, |x, y| (x - y) * (x - y)),
            Metric::Manhattan => add_terms(query, block, |x, y| (x - y).abs()),
            Metric::Power(3.0) => add_terms(query, block, |x, y| (x - y) * (x - y) * (x - y).abs()),
            Metric::Power(power) => {
                add_terms(query, block, |x, y| libm::powf((x - y).abs(), power))
            }
            Metric::Canberra => add_terms(query, block, |x, y| {
                (x - y).abs() / (x.abs() + y.abs() + f32::MIN_POSITIVE)
            }),
        }
    }

    /// The distance that a sum stands for.
    #[inline(always)]
    pub fn root(self, sum: f32) -> f32 {
        match self {
            Metric::Euclid => sum.sqrt(),
            Metric::Manhattan | Metric::Canberra => sum,
            Metric::Power(power) => libm::powf(sum, 1.0 / power),
        }
    }
}

#[inline(always)]
fn add_terms(query: &[f32], block: &[Lanes], term: impl Fn(f32, f32) -> f32) -> Lanes {
    let mut sums = [0.0; LANES];
    for (&x, others) in query.iter().zip(block) {
        for lane in 0..LANES {
            sums[lane] += term(x, others[lane]);
        }
    }
    sums
}
