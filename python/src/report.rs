//! Reports, in one call or in steps. Between steps a study and its statistics are JSON, which Python
//! can send anywhere.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use trigsmith::report::{Options, Report, Statistics, Study};
use trigsmith::{Error, Source};

use crate::data::{Data, Table};
use crate::job::{self, raise};
use crate::model::Handle;
use crate::options::{self, Words};

/// A report as JSON, in words and as a page.
type Forms = (String, String, String);

fn forms(report: &Report, folder: Option<&Path>) -> Forms {
    (options::json(report), options::worded(&report.to_string()), report.page(folder))
}

#[pyfunction]
pub fn report(
    py: Python,
    handle: &Handle,
    words: Words,
    table: Option<Table>,
    folder: Option<PathBuf>,
) -> PyResult<Forms> {
    let (options, mut columns) = options::parse::<Options>(words)?;
    if table.is_some()
        && (columns.label.is_none() || !options.background.is_empty() || !options.signal.is_empty())
    {
        return Err(raise(Error::invalid("events in memory need a label, and no other samples")));
    }
    if table.is_some() && handle.0.model().feature_names().is_none() {
        columns.exclude.extend(options.event.clone());
    }
    let extras = options.versus.iter().chain(&options.event).cloned().collect();
    let data = Data::new(table, columns, Some(handle.0.model()), extras)?;
    job::run(py, |progress| {
        let report = trigsmith::report::report(&handle.0, data.source(), &options, progress)?;
        Ok(forms(&report, folder.as_deref()))
    })
}

/// A study before its first round.
#[pyfunction]
pub fn begin_study(handle: &Handle, words: Words) -> PyResult<String> {
    let (options, _) = options::parse(words)?;
    let study = Study::new(&handle.0, &options).map_err(raise)?;
    serde_json::to_string(&study).map_err(|error| raise(Error::invalid(error)))
}

/// This round's statistics of the files in `words`.
#[pyfunction]
pub fn accumulate(py: Python, handle: &Handle, study: &str, words: Words) -> PyResult<String> {
    let (_, columns) = options::parse::<Options>(words)?;
    job::run(py, |progress| {
        let study: Study = serde_json::from_str(study).map_err(Error::invalid)?;
        let statistics = study.accumulate(&handle.0, Source::Files(&columns), progress)?;
        serde_json::to_string(&statistics).map_err(Error::invalid)
    })
}

/// Ends a round with the statistics of its parts, which may still be arriving. Gives the study, and the report
/// unless another round is needed.
#[pyfunction]
pub fn end_round(
    py: Python,
    handle: &Handle,
    study: &str,
    parts: &Bound<PyAny>,
    folder: Option<PathBuf>,
) -> PyResult<(String, Option<Forms>)> {
    let mut sum: Option<Statistics> = None;
    for text in parts.try_iter()? {
        let text: String = text?.extract()?;
        job::run(py, |_| {
            let statistics = serde_json::from_str(&text).map_err(Error::invalid)?;
            match &mut sum {
                Some(sum) => sum.merge(statistics)?,
                None => sum = Some(statistics),
            }
            Ok(())
        })?;
    }
    job::run(py, |_| {
        let mut study: Study = serde_json::from_str(study).map_err(Error::invalid)?;
        let report = study.absorb(&handle.0, sum.ok_or(Error::invalid("there are no files"))?)?;
        Ok((
            serde_json::to_string(&study).map_err(Error::invalid)?,
            report.map(|report| forms(&report, folder.as_deref())),
        ))
    })
}
