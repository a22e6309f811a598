//! A node's sums in each bin of each feature. Filling these is most of a tree's cost.

use std::array;
use std::cell::Cell;

use super::bins::{Bins, GROUP, MAX_BINS};
use super::sums::{Gradients, Pair, Units, minus, plus};

/// How many events' gradients are gathered at a time, and then used for every feature.
const BLOCK: usize = 1024;

/// For each plane of pairs, the bins of all features, as [`Bins::span`] lays them out.
pub struct Histogram {
    pub planes: Vec<Vec<Pair>>,
}

impl Histogram {
    /// The histogram of some events.
    pub fn of(events: &[u32], bins: &Bins, gradients: &Gradients, units: &Units) -> Self {
        // The padding lets any byte index any feature's bins, with no check in the inner loop.
        let mut planes = vec![vec![[0; 2]; bins.total() + MAX_BINS]; gradients.planes()];
        let mut pairs = Vec::with_capacity(BLOCK);
        for (plane, sums) in planes.iter_mut().enumerate() {
            let sums = Cell::from_mut(sums.as_mut_slice()).as_slice_of_cells();
            for block in events.chunks(BLOCK) {
                pairs.clear();
                gradients.gather(plane, block, units, &mut pairs);
                for first in (0..bins.features()).step_by(GROUP) {
                    let fill = match bins.features() - first {
                        1 => fill::<1>,
                        2 => fill::<2>,
                        3 => fill::<3>,
                        _ => fill::<GROUP>,
                    };
                    fill(sums, bins, first, block, &pairs);
                }
            }
        }
        Histogram { planes }
    }

    /// The histogram of both sets of events.
    pub fn with(self, other: Histogram) -> Self {
        self.combine(&other, plus)
    }

    /// The histogram of the events that are not in `part`.
    pub fn without(self, part: &Histogram) -> Self {
        self.combine(part, minus)
    }

    fn combine(mut self, other: &Histogram, operation: impl Fn(Pair, Pair) -> Pair) -> Self {
        for (ours, theirs) in self.planes.iter_mut().zip(&other.planes) {
            ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = operation(*a, b));
        }
        self
    }
}

fn fill<const FEATURES: usize>(
    sums: &[Cell<Pair>],
    bins: &Bins,
    first: usize,
    events: &[u32],
    pairs: &[Pair],
) {
    let features: [_; FEATURES] =
        array::from_fn(|lane| &sums[bins.span(first + lane).start..][..MAX_BINS]);
    let group = bins.group(first);
    for (&event, &pair) in events.iter().zip(pairs) {
        for (feature, bin) in features.iter().zip(group(event)) {
            feature[usize::from(bin)].update(|sum| plus(sum, pair));
        }
    }
}
