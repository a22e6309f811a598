//! Float and fixed models, and the calls that make and use them.

use std::fmt::Display;
use std::path::PathBuf;

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use serde::Serialize;
use trigsmith::train::Trained;
use trigsmith::{
    CheckedModel, Columns, Compiled, Error, Given, Predictor, Progress, Silent, compile, files,
};
use trigsmith_import as import;

use crate::data::{Data, Table};
use crate::job::{self, raise};
use crate::options::{self, Nothing, Words, worded};

/// Fewer values than this are predicted sooner than another thread could wake.
const SMALL_VALUES: usize = 1 << 12;
/// About how many values are predicted between two looks for Ctrl-C.
const BLOCK_VALUES: usize = 1 << 20;

/// A float model or a fixed one.
#[pyclass(frozen, module = "trigsmith._native")]
pub struct Handle(pub Predictor);

#[derive(FromPyObject)]
enum Rows<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

#[pyfunction]
pub fn load(py: Python, path: PathBuf) -> PyResult<Handle> {
    job::run(py, |progress| trigsmith::load(&path, progress)).map(Handle)
}

/// Reads a model file's content. `names` and `missing` are what a live model knows beyond that.
#[pyfunction]
pub fn import_bytes(
    py: Python,
    content: &[u8],
    names: Vec<String>,
    missing: Option<f64>,
) -> PyResult<Handle> {
    job::run(py, |progress| {
        let import::Imported { model, notes } = import::from_bytes(content)?;
        let mut model = model.into_model();
        notes.iter().for_each(|note| progress.note(note));
        model.inputs.iter_mut().zip(names).for_each(|(input, name)| input.name = Some(name));
        model.missing_marker = missing.or(model.missing_marker);
        Ok(Handle(CheckedModel::new(model)?.into()))
    })
}

/// The inverse of `Handle.store`.
#[pyfunction]
pub fn restore(py: Python, parts: Vec<Vec<u8>>) -> PyResult<Handle> {
    job::run(py, |_| Predictor::from_parts(&parts)).map(Handle)
}

/// Figures as JSON and in words.
type Figures = (String, String);
/// A model, its quality and its size.
type Fitted = (Handle, Option<Figures>, Option<Figures>);

/// Gives one model, or a sweep's from the largest down.
#[pyfunction]
pub fn train(
    py: Python,
    words: Words,
    table: Option<Table>,
    teacher: Option<&Handle>,
    ports: Option<&str>,
) -> PyResult<Vec<Fitted>> {
    let (mut options, columns) = options::parse::<trigsmith::train::Options>(words)?;
    options.teacher = options.teacher.or(teacher.map(|live| Given::Value(live.0.model().clone())));
    options.budget.ports = options.budget.ports.or(options::ports(ports)?);
    let Data { columns, events } = Data::new(table, columns, None, vec![])?;
    let mut trained = job::run(py, |progress| match events {
        None => trigsmith::train::train(&options, &columns, progress),
        Some(events) => {
            let features = if columns.features.is_empty() { vec![] } else { events.names.clone() };
            trigsmith::train::train_events(
                &options,
                &Columns { features, ..columns },
                events,
                progress,
            )
        }
    })?;
    let smaller = std::mem::take(&mut trained.smaller);
    let parts = |Trained { model, quality, size, .. }| {
        (Handle(model.into()), quality.map(figures), size.map(figures))
    };
    Ok([trained].into_iter().chain(smaller).map(parts).collect())
}

/// Checks the folder of a fixed model, and gives the result as JSON and in words.
#[pyfunction]
pub fn verify(
    py: Python,
    handle: &Handle,
    folder: PathBuf,
    words: Words,
    table: Option<Table>,
) -> PyResult<Figures> {
    let (options, columns) = options::parse(words)?;
    let data = Data::new(table, columns, Some(handle.0.model()), vec![])?;
    let report = job::run(py, |progress| {
        trigsmith::verify::verify(&folder, data.source(), &options, progress)
    })?;
    Ok(figures(report))
}

fn figures(found: impl Serialize + Display) -> Figures {
    (options::json(&found), worded(&found.to_string()))
}

#[pymethods]
impl Handle {
    #[getter]
    fn features(&self) -> Option<Vec<String>> {
        self.0.model().feature_names()
    }

    /// The numbers of inputs and of outputs.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.model().inputs.len(), self.0.model().outputs())
    }

    /// A fixed model's manifest as JSON.
    #[getter]
    fn manifest(&self) -> Option<String> {
        self.fixed().ok().map(|compiled| serde_json::json!(compiled.manifest).to_string())
    }

    fn describe(&self) -> String {
        worded(&self.0.to_string())
    }

    fn store(&self, py: Python) -> PyResult<Vec<Vec<u8>>> {
        job::run(py, |_| Ok(self.0.to_parts()))
    }

    /// This model's outputs as the inputs of `trees`.
    fn chain(&self, py: Python, trees: &Handle) -> PyResult<Handle> {
        let [front, trees] = [self, trees].map(|handle| handle.0.model().clone().into_model());
        let model = job::run(py, |_| CheckedModel::new(import::chain(front, trees)?))?;
        Ok(Handle(model.into()))
    }

    /// `file` is where the model came from, which gives the default name.
    fn compile(
        &self,
        py: Python,
        words: Words,
        table: Option<Table>,
        file: Option<PathBuf>,
        ports: Option<&str>,
    ) -> PyResult<Handle> {
        let (mut options, columns) = options::parse::<compile::Options>(words)?;
        options.ports = options.ports.or(options::ports(ports)?);
        options.name = options.name.or(file.as_deref().map(compile::default_name));
        let data = Data::new(table, columns, Some(self.0.model()), vec![])?;
        let compiled = job::run(py, |progress| {
            compile(self.0.model().clone(), data.source(), &options, progress)
        })?;
        Ok(Handle(compiled.into()))
    }

    /// Writes a float model's file, or a fixed model's folder. For that it gives the manifest.
    fn write(&self, py: Python, path: PathBuf) -> PyResult<Option<String>> {
        job::run(py, |progress| match &self.0 {
            Predictor::Float(float) => files::write_model(&path, float.model()).map(|()| None),
            Predictor::Fixed(compiled) => {
                Ok(Some(serde_json::json!(compiled.write(&path, progress)?).to_string()))
            }
        })
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        words: Words,
        table: Option<Table>,
        raw: bool,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (Nothing {}, columns) = options::parse(words)?;
        let data = Data::new(table, columns, Some(self.0.model()), vec![])?;
        let scores = job::run(py, |progress| {
            let mut scores = vec![];
            for block in data.source().blocks(self.0.model(), vec![], progress)? {
                scores.extend(self.0.predict(&block?, raw)?);
                progress.advance(0)?;
            }
            Ok(scores)
        })?;
        Ok(scores.into_pyarray(py))
    }

    /// The same for a C-ordered array of inputs, in place. `None` leaves the array to `predict`,
    /// which deals with missing values.
    fn predict_rows<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        raw: bool,
    ) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
        let (Predictor::Fixed(compiled), None) = (&self.0, self.0.model().missing_marker) else {
            return Ok(None);
        };
        match rows {
            Rows::Single(rows) => in_place(py, compiled, &rows, raw),
            Rows::Double(rows) => in_place(py, compiled, &rows, raw),
        }
    }
}

impl Handle {
    fn fixed(&self) -> PyResult<&Compiled> {
        match &self.0 {
            Predictor::Fixed(compiled) => Ok(compiled),
            Predictor::Float(_) => {
                Err(raise(Error::invalid("this is a float model: compile it first")))
            }
        }
    }
}

fn in_place<'py, F: Element + Copy + Into<f64> + Sync>(
    py: Python<'py>,
    compiled: &Compiled,
    rows: &PyReadonlyArray2<F>,
    raw: bool,
) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
    let (rows, width) = (rows.as_slice()?, compiled.model.inputs.len());
    let (outputs, block) = (compiled.program.score_formats.len(), BLOCK_VALUES.div_ceil(width));
    // NumPy asks for huge pages, which are much quicker to fill for the first time.
    let array = PyArray1::zeros(py, rows.len() / width * outputs, false);
    let mut borrowed = array.readwrite();
    let scores = borrowed.as_slice_mut()?;
    let mut predict = |progress: &dyn Progress| {
        for (rows, scores) in rows.chunks(block * width).zip(scores.chunks_mut(block * outputs)) {
            if compiled.predict_into(rows, raw, scores).is_err() {
                return Ok(false);
            }
            progress.advance(0)?;
        }
        Ok(true)
    };
    let is_whole = if rows.len() < SMALL_VALUES {
        predict(&Silent).map_err(raise)
    } else {
        job::run(py, predict)
    };
    Ok(is_whole?.then_some(array))
}
