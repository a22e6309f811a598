//! One module for each file format.

mod csv;

use std::path::Path;
use std::sync::Arc;

use crate::events::Run;
use crate::matching::Selection;
use crate::{Events, Labels, Result};

/// An open file whose columns are known.
pub(crate) trait Table {
    fn names(&self) -> Vec<String>;
    fn read(self: Box<Self>, selection: Selection) -> Result<Box<dyn Blocks>>;
}

/// The rows of a file, a block at a time.
pub(crate) trait Blocks: Send {
    fn next(&mut self) -> Result<Option<Block>>;
}

/// The selected columns of some rows.
#[derive(Default)]
pub(crate) struct Block {
    pub features: Vec<f64>,
    pub labels: Option<Labels>,
    pub weights: Option<Vec<f64>>,
    pub extras: Vec<Vec<f64>>,
    /// Pairs of a row and its number in the file, wherever the numbering starts afresh.
    pub numbering: Vec<(usize, u64)>,
    /// What the format calls a row.
    pub unit: &'static str,
}

impl Block {
    pub fn into_events(self, path: &Path, names: &[String]) -> Result<Events> {
        let mut events = Events::new(names.to_vec(), self.features)?;
        let prefix: Arc<str> = format!("{}: {}", path.display(), self.unit).into();
        let run = |(row, number)| Run { row, prefix: prefix.clone(), number };
        events.runs = self.numbering.into_iter().map(run).collect();
        events.extras = self.extras;
        if let Some(labels) = self.labels {
            events = events.with_labels(labels)?;
        }
        match self.weights {
            Some(weights) => events.with_weights(weights),
            None => Ok(events),
        }
    }
}

pub(crate) fn open(path: &Path) -> Result<Box<dyn Table>> {
    csv::open(path)
}
