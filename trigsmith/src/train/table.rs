//! Gathers the events to train on, from files or from memory, with features as 32-bit floats.

use trigsmith_data::{Features, Labels, Wanted};

use super::Options;
use crate::{Columns, Error, Events, Progress, Result};

/// All the events, as they were read.
#[derive(Default)]
pub(super) struct Table {
    pub names: Vec<String>,
    pub features: Vec<f32>,
    pub labels: Option<Labels>,
    pub weights: Option<Vec<f64>>,
    /// Where the first missing value is, for a method that takes none.
    pub first_missing: Option<String>,
}

impl Table {
    /// Reads `--data`, or `--background` and `--signal`, whose labels are then 0 and 1.
    pub fn read(
        options: &Options,
        columns: &Columns,
        features: Features,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut table = Table::default();
        let mut wanted = Wanted::from(features);
        let mut signal_files = None;
        let mut columns = columns.clone();
        if !options.signal.is_empty() || !options.background.is_empty() {
            if options.signal.is_empty() || options.background.is_empty() {
                return Err(Error::invalid("give both [[signal]] and [[background]]"));
            }
            if !columns.data.is_empty() || columns.label.is_some() {
                return Err(Error::invalid(
                    "[[signal]] and [[background]] stand in place of [[data]] and [[label]]; \
                     name a label column in [[exclude]]",
                ));
            }
            (columns.data, signal_files) = (options.background.clone(), Some(&options.signal));
        }
        table.read_files(&columns, &wanted, progress)?;
        if let Some(files) = signal_files {
            let mut labels = vec![0.0; table.rows()];
            wanted.features = Features::Named(table.names.clone());
            let (data, weight) = (files.clone(), columns.weight);
            let columns = Columns { data, weight, missing: columns.missing, ..Columns::default() };
            table.read_files(&columns, &wanted, progress)?;
            labels.resize(table.rows(), 1.0);
            table.labels = Some(Labels::Numbers(labels));
        }
        Ok(table)
    }

    /// Takes the `wanted` features of events in memory.
    pub fn of(mut events: Events, columns: &Columns, wanted: Features) -> Result<Self> {
        columns
            .missing
            .and_then(crate::Missing::number)
            .inspect(|&marker| events.mark_missing(marker));
        let names = match wanted {
            Features::Named(names) => names,
            _ if !columns.features.is_empty() => columns.features.clone(),
            _ => events.names.iter().filter(|n| !columns.exclude.contains(n)).cloned().collect(),
        };
        if names != events.names {
            let find = |name: &String| {
                let found = events.names.iter().position(|other| other == name);
                found.ok_or_else(|| Error::invalid(format!("the events have no feature {name:?}")))
            };
            let picks = names.iter().map(find).collect::<Result<Vec<_>>>()?;
            let rows = events.features.chunks(events.width());
            events.features = rows.flat_map(|row| picks.iter().map(|&pick| row[pick])).collect();
            events.names = names;
        }
        let mut table = Table::default();
        table.add(events).map(|()| table)
    }

    pub fn rows(&self) -> usize {
        self.features.len() / self.names.len().max(1)
    }

    fn read_files(
        &mut self,
        columns: &Columns,
        wanted: &Wanted,
        progress: &dyn Progress,
    ) -> Result<()> {
        columns.stream(wanted, progress)?.try_for_each(|block| self.add(block?))
    }

    fn add(&mut self, events: Events) -> Result<()> {
        let start = self.features.len();
        self.features.extend(events.features.iter().map(|&value| value as f32));
        let added = &self.features[start..];
        let place = |at: usize| {
            let (row, name) = (at / events.width(), &events.names[at % events.width()]);
            format!("{}: {name:?}", events.place(row))
        };
        if !added.iter().fold(true, |all, value| all & value.is_finite()) {
            if let Some(at) = added.iter().position(|value| value.is_infinite()) {
                let cause = "is infinite, or too large for a 32-bit float";
                return Err(Error::invalid(format!("{} {cause}", place(at))));
            }
            let first = || added.iter().position(|value| value.is_nan()).map(place);
            self.first_missing = self.first_missing.take().or_else(first);
        }
        match (&mut self.labels, events.labels) {
            (Some(labels), Some(more)) => labels.append(more),
            (labels, more) => *labels = more,
        }
        if let Some(weights) = events.weights {
            self.weights.get_or_insert_default().extend(weights);
        }
        self.names = events.names;
        Ok(())
    }
}
