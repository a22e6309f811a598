//! Events from files, or from columns that Python holds.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use trigsmith::{Columns, Error, Events, Model, Source};
use trigsmith_data::{Column, Features, Labels, Shape, Wanted};

use crate::job::raise;

/// A `trigsmith._data.Table`.
#[derive(FromPyObject)]
pub struct Table<'py> {
    names: Vec<String>,
    /// Each has one axis, and is of `float64`, of `float32` or else of text.
    arrays: Vec<Bound<'py, PyAny>>,
    rows: usize,
    /// False for a plain array, whose columns are a model's inputs in order.
    is_named: bool,
}

/// The events of one call.
pub struct Data {
    pub columns: Columns,
    /// `None` if they are in the files that `columns` names.
    pub events: Option<Events>,
}

impl Data {
    /// The inputs of `model`, or without one every column that has no other part.
    pub fn new(
        table: Option<Table>,
        columns: Columns,
        model: Option<&Model>,
        extras: Vec<String>,
    ) -> PyResult<Self> {
        let read = |table: Table| {
            let features = match model {
                None => Features::All,
                Some(model) if table.is_named => trigsmith::features_of(model),
                Some(model) => Features::Count(model.inputs.len()),
            };
            table.events(&columns, &Wanted { features, extras })
        };
        Ok(Data { events: table.map(read).transpose()?, columns })
    }

    pub fn source(&self) -> Source<'_> {
        match &self.events {
            Some(events) => Source::Memory(events, self.columns.missing),
            None => Source::Files(&self.columns),
        }
    }
}

enum Cells<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
    Text(Bound<'py, PyAny>),
}

impl Table<'_> {
    fn events(&self, options: &Columns, wanted: &Wanted) -> PyResult<Events> {
        let cells: Vec<_> = self.arrays.iter().map(Cells::new).collect();
        let describe = |(name, cells): (&String, &Cells)| {
            let shape = if matches!(cells, Cells::Text(_)) { Shape::Text } else { Shape::Number };
            Column::new(name, "", shape)
        };
        let header: Vec<_> = self.names.iter().zip(&cells).map(describe).collect();
        let chosen = options.choose(&header, wanted).map_err(raise)?;
        let numbers = |picks: &[usize]| {
            let mut rows = vec![0.0; self.rows * picks.len()];
            for (place, &pick) in picks.iter().enumerate() {
                cells[pick].copy_to(rows.iter_mut().skip(place).step_by(picks.len()));
            }
            rows
        };
        let names = chosen.features.iter().map(|&pick| self.names[pick].clone()).collect();
        let mut events = Events::new(names, numbers(&chosen.features)).map_err(raise)?;
        events.extras = chosen.extras.iter().map(|&pick| numbers(&[pick])).collect();
        if let Some(pick) = chosen.label {
            let labels = match &cells[pick] {
                Cells::Text(array) => Labels::Text(texts(array)?),
                _ => Labels::Numbers(numbers(&[pick])),
            };
            events = events.with_labels(labels).map_err(raise)?;
        }
        if let Some(pick) = chosen.weight {
            events = events.with_weights(numbers(&[pick])).map_err(raise)?;
        }
        Ok(events)
    }
}

impl<'py> Cells<'py> {
    fn new(array: &Bound<'py, PyAny>) -> Self {
        let numbers =
            array.extract().map(Cells::Double).or_else(|_| array.extract().map(Cells::Single));
        numbers.unwrap_or_else(|_| Cells::Text(array.clone()))
    }

    fn copy_to<'a>(&self, places: impl Iterator<Item = &'a mut f64>) {
        match self {
            Cells::Double(array) => places.zip(array.as_array()).for_each(|(to, &x)| *to = x),
            Cells::Single(array) => {
                places.zip(array.as_array()).for_each(|(to, &x)| *to = x.into())
            }
            Cells::Text(_) => unreachable!("a column of text is only ever chosen as the label"),
        }
    }
}

fn texts(array: &Bound<PyAny>) -> PyResult<Vec<Arc<str>>> {
    let text = |(row, item): (usize, PyResult<Bound<PyAny>>)| match item?.extract::<&str>() {
        Ok(text) => Ok(text.into()),
        Err(_) => Err(raise(Error::invalid(format!(
            "row {row}: the label is missing, or is not text like the others"
        )))),
    };
    array.call_method0("tolist")?.try_iter()?.enumerate().map(text).collect()
}
