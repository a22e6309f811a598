//! Events in memory.

use std::sync::Arc;

use crate::{Labels, Result};
use trigsmith_common::{ensure, invalid};

/// Rows of events: a block of a file, or a whole data set.
#[derive(Clone, Debug, Default)]
pub struct Events {
    /// The name of each feature.
    pub names: Vec<String>,
    /// The features, row after row. NaN is a missing value.
    pub features: Vec<f64>,
    /// A label for each row, never missing.
    pub labels: Option<Labels>,
    /// A finite weight for each row. Some may be negative.
    pub weights: Option<Vec<f64>>,
    /// One column for each of [`crate::Wanted::extras`], as it is in the file.
    pub extras: Vec<Vec<f64>>,
    /// Whether the first row is the first of a file.
    pub starts_file: bool,
    pub(crate) runs: Vec<Run>,
}

/// Rows that follow each other in one file.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    /// The first row, in the events.
    pub row: usize,
    /// Such as `events.csv: line`.
    pub prefix: Arc<str>,
    /// The number that the file gives to the first row.
    pub number: u64,
}

impl Events {
    /// Events from features in memory, row after row.
    pub fn new(names: Vec<String>, features: Vec<f64>) -> Result<Self> {
        let (width, values) = (names.len(), features.len());
        ensure!(width > 0, "events need at least one feature");
        ensure!(values % width == 0, "{values} values do not make rows of {width} features");
        Ok(Self { names, features, ..Self::default() })
    }

    /// Gives each row a label.
    pub fn with_labels(mut self, labels: Labels) -> Result<Self> {
        ensure!(labels.len() == self.rows(), "{} labels for {} rows", labels.len(), self.rows());
        if let Some(row) = labels.first_missing() {
            return Err(invalid!("{}: the label is missing or infinite", self.place(row)));
        }
        self.labels = Some(labels);
        Ok(self)
    }

    /// Gives each row a weight.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self> {
        ensure!(weights.len() == self.rows(), "{} weights for {} rows", weights.len(), self.rows());
        if let Some(row) = weights.iter().position(|weight| !weight.is_finite()) {
            return Err(invalid!("{}: the weight is missing or infinite", self.place(row)));
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// Turns every feature that equals `marker` into a missing value.
    pub fn mark_missing(&mut self, marker: f64) {
        // A file of 32-bit floats holds the marker rounded.
        let rounded = f64::from(marker as f32);
        let rounded = if rounded.is_normal() { rounded } else { marker };
        for value in &mut self.features {
            *value = if *value == marker || *value == rounded { f64::NAN } else { *value };
        }
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.len().checked_div(self.width()).unwrap_or(0)
    }

    /// The features of one row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.features[row * self.width()..][..self.width()]
    }

    /// Where a row came from, for a message: `events.csv: line 12`, or `row 11` in memory.
    pub fn place(&self, row: usize) -> String {
        match self.runs[..self.runs.partition_point(|run| run.row <= row)].last() {
            Some(run) => format!("{} {}", run.prefix, run.number + (row - run.row) as u64),
            None => format!("row {row}"),
        }
    }

    /// Adds the rows of `other`, which has the same columns.
    pub fn append(&mut self, other: Self) {
        let start = self.rows();
        if start == 0 {
            *self = other;
            return;
        }
        self.runs.extend(other.runs.into_iter().map(|run| Run { row: run.row + start, ..run }));
        self.features.extend(other.features);
        if let (Some(labels), Some(more)) = (&mut self.labels, other.labels) {
            labels.append(more);
        }
        if let (Some(weights), Some(more)) = (&mut self.weights, other.weights) {
            weights.extend(more);
        }
        for (extra, more) in self.extras.iter_mut().zip(other.extras) {
            extra.extend(more);
        }
    }
}
