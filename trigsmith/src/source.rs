//! Where a model's events come from.

use trigsmith_common::ensure;
use trigsmith_data::{Features, Missing, Wanted};

use crate::{Columns, Error, Events, Model, Progress, Result};

/// Events for a model: in files, or already in memory.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The files and columns that the options name. There may be no files.
    Files(&'a Columns),
    /// Events whose features are the model's inputs, in order, and what the user says of their
    /// missing values.
    Memory(&'a Events, Option<Missing>),
}

/// Blocks of events, in order. The first error is the last item.
pub type Blocks<'a> = Box<dyn Iterator<Item = Result<Events>> + Send + 'a>;

impl<'a> Source<'a> {
    /// Whether there are events to read.
    pub fn is_given(self) -> bool {
        !matches!(self, Source::Files(columns) if columns.data.is_empty())
    }

    /// What the user says of missing values, if anything.
    pub fn missing(self) -> Option<Missing> {
        match self {
            Source::Files(columns) => columns.missing,
            Source::Memory(_, missing) => missing,
        }
    }

    /// The number that stands for a missing value: as the user says, or else the model's own.
    pub fn missing_marker(self, model: &Model) -> Option<f64> {
        self.missing().map_or(model.missing_marker, Missing::number)
    }

    /// The model's inputs block by block, with the `extras` columns of a file. A missing value is
    /// an error unless the model says what it does.
    pub fn blocks(
        self,
        model: &'a Model,
        extras: Vec<String>,
        progress: &'a dyn Progress,
    ) -> Result<Blocks<'a>> {
        let missing = self.missing_marker(model);
        let blocks: Blocks = match self {
            Source::Files(columns) => {
                let features = features_of(model);
                let reader = Columns { missing: missing.map(Missing::Number), ..columns.clone() }
                    .stream(&Wanted { features, extras }, progress)?;
                Box::new(reader)
            }
            Source::Memory(events, _) => {
                let mut events = events.clone();
                missing.into_iter().for_each(|marker| events.mark_missing(marker));
                Box::new(std::iter::once(Ok(events)))
            }
        };
        Ok(Box::new(
            blocks.map(|block| {
                block.and_then(|events| check_events(model, &events).map(|()| events))
            }),
        ))
    }
}

/// The columns that a model reads.
pub fn features_of(model: &Model) -> Features {
    let unnamed = || model.labels().map_or(Features::Count(model.inputs.len()), Features::Labelled);
    model.feature_names().map_or_else(unnamed, Features::Named)
}

/// Refuses events of another width, and missing values that the model gives no meaning to.
pub(crate) fn check_events(model: &Model, events: &Events) -> Result<()> {
    let (found, count) = (events.width(), model.inputs.len());
    ensure!(found == count, "the events have {found} features, but the model has {count}");
    let any =
        !model.accepts_missing && events.features.iter().fold(false, |any, x| any | x.is_nan());
    let Some(index) = any.then(|| events.features.iter().position(|x| x.is_nan())).flatten() else {
        return Ok(());
    };
    let (place, name) =
        (events.place(index / events.width()), &events.names[index % events.width()]);
    Err(Error::invalid(format!(
        "{place}: {name:?} is missing, and this model does not say what a missing value does; \
         fill it in, or leave the row out"
    )))
}
