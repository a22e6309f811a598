//! A sample's features as bin numbers, one byte each.

use std::array;
use std::ops::Range;

use rayon::prelude::*;

use super::thresholds::{MAX_THRESHOLDS, thresholds};
use crate::{Sample, random};

/// How many features are stored side by side. Their histograms fit in the first-level cache.
pub const GROUP: usize = 4;
/// The bin of missing values. The bins of numbers follow it, in ascending order.
pub const MISSING: usize = 0;
/// The most bins that a feature has.
pub const MAX_BINS: usize = MAX_THRESHOLDS + 2;

/// The most events from which quantiles are taken.
const QUANTILE_EVENTS: usize = 1 << 16;

/// Every event's bin in every feature.
pub struct Bins {
    thresholds: Vec<Vec<f32>>,
    /// For each group of features, each event's bins.
    groups: Vec<Vec<[u8; GROUP]>>,
    /// Where each feature's bins start in a histogram, and where the last ends.
    starts: Vec<usize>,
}

impl Bins {
    /// Chooses thresholds, and bins the sample on all cores.
    pub fn new(sample: &Sample) -> Self {
        let features: Vec<usize> = (0..sample.width()).collect();
        let thresholds: Vec<_> =
            features.par_chunks(GROUP).flat_map_iter(|group| choose(sample, group)).collect();
        Self::with_thresholds(sample, thresholds)
    }

    /// Bins the sample by ascending thresholds, of which a feature has `MAX_THRESHOLDS` at most.
    pub fn with_thresholds(sample: &Sample, thresholds: Vec<Vec<f32>>) -> Self {
        let groups = thresholds.chunks(GROUP).enumerate();
        let groups = groups.map(|(group, lists)| bin_group(sample, group * GROUP, lists)).collect();
        let mut starts = vec![0];
        for list in &thresholds {
            starts.push(starts[starts.len() - 1] + list.len() + 2);
        }
        Bins { thresholds, groups, starts }
    }

    /// The number of events.
    pub fn events(&self) -> usize {
        self.groups[0].len()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.thresholds.len()
    }

    /// The bins of the group that holds a feature, which is at `feature % GROUP` in each.
    pub fn group_of(&self, feature: usize) -> &[[u8; GROUP]] {
        &self.groups[feature / GROUP]
    }

    /// Where a feature's bins are in a histogram.
    pub fn span(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
    }

    /// The number of bins of all features together.
    pub fn total(&self) -> usize {
        self.starts[self.features()]
    }

    /// The largest value of a bin of numbers.
    pub fn upper_edge(&self, feature: usize, bin: u8) -> f64 {
        self.thresholds[feature].get(usize::from(bin) - 1).map_or(f64::MAX, |&edge| edge.into())
    }
}

fn choose(sample: &Sample, features: &[usize]) -> Vec<Vec<f32>> {
    let mut columns = vec![vec![]; features.len()];
    for event in random::spread(sample.len(), QUANTILE_EVENTS) {
        let row = sample.row(event);
        for (column, &feature) in columns.iter_mut().zip(features) {
            column.extend(Some(row[feature]).filter(|value| !value.is_nan()));
        }
    }
    columns.into_iter().map(thresholds).collect()
}

fn bin_group(sample: &Sample, first: usize, thresholds: &[Vec<f32>]) -> Vec<[u8; GROUP]> {
    // Entry `bin` is the value that a bin starts above. Nothing is above infinity, and NaN is
    // above nothing, so it stays in the bin of missing values.
    let mut floors = [[f32::INFINITY; MAX_BINS]; GROUP];
    for (floors, list) in floors.iter_mut().zip(thresholds) {
        floors[1] = f32::NEG_INFINITY;
        floors[2..][..list.len()].copy_from_slice(list);
    }
    let bin_event = |event| {
        let row = &sample.row(event)[first..];
        let values: [f32; GROUP] = array::from_fn(|lane| row.get(lane).copied().unwrap_or(0.0));
        let mut bins = [0u8; GROUP];
        for bit in (0..u8::BITS).rev() {
            for lane in 0..GROUP {
                let floor = floors[lane][usize::from(bins[lane] | 1 << bit)];
                bins[lane] |= u8::from(values[lane] > floor) << bit;
            }
        }
        bins
    };
    (0..sample.len()).into_par_iter().with_min_len(4096).map(bin_event).collect()
}
