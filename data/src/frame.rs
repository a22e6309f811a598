//! Tables that the caller holds in memory, such as data frames. Their columns are matched by the
//! same rules as a file's.

use crate::matching::{Header, Pick};
use crate::{Column, Columns, Result, Wanted};

/// Which of a table's columns play which part, by their index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chosen {
    /// The model's inputs, in order.
    pub features: Vec<usize>,
    /// The label, if the options name one.
    pub label: Option<usize>,
    /// The weight, if the options name one.
    pub weight: Option<usize>,
    /// One for each of [`Wanted::extras`].
    pub extras: Vec<usize>,
}

impl Columns {
    /// Chooses among `columns`, each of which has one value per event.
    pub fn choose(&self, columns: &[Column], wanted: &Wanted) -> Result<Chosen> {
        let selection = Header::new(columns).select(self, wanted)?;
        let index = |pick: Pick| pick.column;
        Ok(Chosen {
            features: selection.features.into_iter().map(index).collect(),
            label: selection.label.map(index),
            weight: selection.weight.map(index),
            extras: selection.extras.into_iter().map(index).collect(),
        })
    }
}
