//! A sample's features as bin numbers, one byte each.

use std::array;
use std::ops::Range;

use rayon::prelude::*;

use super::thresholds::{MAX_THRESHOLDS, thresholds};
use crate::{Sample, random};

/// How many features' histograms are filled together. They fit in the first-level cache.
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
    /// Each event's bins in whole groups, from which histograms are filled.
    rows: Vec<[u8; GROUP]>,
    /// The same by feature, from which one feature is read without the others.
    columns: Vec<Vec<u8>>,
    /// Where each feature's bins start in a histogram, and where the last ends.
    starts: Vec<usize>,
}

impl Bins {
    /// Chooses thresholds, and bins the sample on all cores.
    pub fn new(sample: &Sample) -> Self {
        let features: Vec<usize> = (0..sample.width()).collect();
        let thresholds: Vec<_> =
            features.par_chunks(GROUP).flat_map_iter(|group| choose(sample, group)).collect();
        let rows = bin_rows(sample, &thresholds);
        let stride = sample.width().next_multiple_of(GROUP);
        let column =
            |feature| rows.as_flattened().chunks_exact(stride).map(|row| row[feature]).collect();
        let columns = features.into_par_iter().map(column).collect();
        let mut starts = vec![0];
        for list in &thresholds {
            starts.push(starts[starts.len() - 1] + list.len() + 2);
        }
        Bins { thresholds, rows, columns, starts }
    }

    /// The number of events.
    pub fn events(&self) -> usize {
        self.columns[0].len()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.thresholds.len()
    }

    /// Every event's bin in one feature.
    pub fn column(&self, feature: usize) -> &[u8] {
        &self.columns[feature]
    }

    /// Gives an event's bins in the group of features that starts at `first`.
    pub fn group(&self, first: usize) -> impl Fn(u32) -> [u8; GROUP] {
        let (rows, groups) = (&self.rows[first / GROUP..], self.features().div_ceil(GROUP));
        move |event| rows[event as usize * groups]
    }

    /// Where a feature's bins are in a histogram.
    pub fn span(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
    }

    /// The number of bins of all features together.
    pub fn total(&self) -> usize {
        self.starts[self.features()]
    }

    /// The largest value of a bin of numbers. A threshold itself starts the next bin, since
    /// `x >= threshold` is the comparison that ignores the low bits of `x`.
    pub fn upper_edge(&self, feature: usize, bin: u8) -> f64 {
        let threshold = self.thresholds[feature].get(usize::from(bin) - 1);
        threshold.map_or(f64::MAX, |&threshold| f64::from(threshold).next_down())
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

fn bin_rows(sample: &Sample, thresholds: &[Vec<f32>]) -> Vec<[u8; GROUP]> {
    // Entry `bin` is the value that a bin starts at. No feature reaches infinity, and NaN reaches
    // nothing, so it stays in the bin of missing values.
    let groups = thresholds.len().div_ceil(GROUP);
    let mut floors = vec![[[f32::INFINITY; MAX_BINS]; GROUP]; groups];
    for (floors, list) in floors.as_flattened_mut().iter_mut().zip(thresholds) {
        floors[1] = f32::NEG_INFINITY;
        floors[2..][..list.len()].copy_from_slice(list);
    }
    let mut rows = vec![[0; GROUP]; sample.len() * groups];
    rows.par_chunks_mut(groups).with_min_len(1024).enumerate().for_each(|(event, row)| {
        for ((bins, values), floors) in
            row.iter_mut().zip(sample.row(event).chunks(GROUP)).zip(&floors)
        {
            *bins = search(array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0)), floors);
        }
    });
    rows
}

/// Binary searches that run side by side.
fn search(values: [f32; GROUP], floors: &[[f32; MAX_BINS]; GROUP]) -> [u8; GROUP] {
    let mut bins = [0u8; GROUP];
    for bit in (0..u8::BITS).rev() {
        for lane in 0..GROUP {
            let floor = floors[lane][usize::from(bins[lane] | 1 << bit)];
            bins[lane] |= u8::from(values[lane] >= floor) << bit;
        }
    }
    bins
}
