//! The events that designs are fitted to and judged on.

mod distillation;
mod probes;
mod ranges;
mod seeded;
mod sentinels;
mod symmetry;
mod synthetic;
mod tails;

use std::collections::HashMap;

use rand::seq::SliceRandom;
use trigsmith_trainer::random;

pub(crate) use self::distillation::{DistillationSet, Weigher, draw_by_weight};
pub(crate) use self::probes::ProbeKind;
pub use self::probes::Probes;
pub(crate) use self::ranges::ranges;
pub(crate) use self::seeded::seeded_rows;
pub use self::sentinels::check_sentinels;
pub(crate) use self::symmetry::Symmetry;
pub(crate) use self::synthetic::{augment, augmented_len};
pub(crate) use self::tails::{Column, unseen_rows};

/// A fair sample of a user's events.
#[derive(Clone, Debug, Default)]
pub struct Events {
    /// The features, row after row. NaN is a missing value.
    pub rows: Vec<f64>,
    /// One for each row, if the events have weights.
    pub weights: Option<Vec<f64>>,
    /// For each input, its lowest and highest finite values in all the events that the sample was
    /// drawn from. It may be empty.
    pub extremes: Vec<[f64; 2]>,
    /// For each input, whether any of those events lacks it. It may be empty.
    pub missing: Vec<bool>,
}

/// Events in a random order, in which equal rows are one. So no split of them parts equal rows, and
/// an oversampled row is not taken for fresh evidence.
#[derive(Clone, Default)]
pub(crate) struct Distinct {
    pub rows: Vec<f64>,
    /// For each row, how many events it stands for, and the sum of their weights' magnitudes.
    pub counts: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl Distinct {
    /// At most `most` of some events. Rows that hold much of the sample come first, to be fitted.
    pub fn new(events: &Events, width: usize, most: usize) -> Self {
        let mut groups = equal_rows(&events.rows, width);
        let heavy = (events.rows.len() / width / 50).max(1);
        groups.sort_by_key(|group| group.len() <= heavy);
        groups.truncate(most);
        let total =
            |weights: &[f64], group: &[usize]| group.iter().map(|&r| weights[r].abs()).sum();
        Distinct {
            rows: groups
                .iter()
                .flat_map(|g| &events.rows[g[0] * width..][..width])
                .copied()
                .collect(),
            counts: groups.iter().map(|group| group.len() as f64).collect(),
            weights: events
                .weights
                .as_ref()
                .map(|all| groups.iter().map(|g| total(all, g)).collect()),
        }
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    pub fn part(&self, rows: std::ops::Range<usize>) -> Self {
        let width = self.rows.len() / self.len();
        Distinct {
            rows: self.rows[rows.start * width..rows.end * width].to_vec(),
            counts: self.counts[rows.clone()].to_vec(),
            weights: self.weights.as_ref().map(|weights| weights[rows].to_vec()),
        }
    }
}

/// The numbers of the rows that are equal to each other, for each distinct row in a seeded order.
pub(crate) fn equal_rows(rows: &[f64], width: usize) -> Vec<Vec<usize>> {
    let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    let canonical = |&x: &f64| if x.is_nan() { f64::NAN } else { x + 0.0 }.to_bits();
    let bits: Vec<u64> = rows.iter().map(canonical).collect();
    for (number, row) in bits.chunks_exact(width).enumerate() {
        let place = *places.entry(row).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), vec![]);
        groups[place].push(number);
    }
    groups.shuffle(&mut random::stream(0, 0));
    groups
}

/// One input's finite values, in ascending order.
fn sorted_column(rows: &[f64], input: usize, width: usize) -> Vec<f64> {
    let column = rows.iter().skip(input).step_by(width).copied();
    let mut values: Vec<f64> = column.filter(|x| x.is_finite()).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The smallest range that holds all of some others.
pub(crate) fn hull(ranges: impl IntoIterator<Item = [f64; 2]>) -> [f64; 2] {
    let join = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a.min(c), b.max(d)];
    ranges.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], join)
}
