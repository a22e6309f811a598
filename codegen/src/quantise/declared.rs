//! The ports file: formats that the user declares, and that every compiled folder records.

use serde::{Deserialize, Serialize};
use trigsmith_model::{Format, Model, ScoreError};

use super::Request;
use crate::fixed::{Port, Program};
use crate::{Error, Result};

/// For each of a model's inputs and outputs, its format if that is declared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Declared {
    /// One entry per input.
    pub inputs: Vec<Option<Format>>,
    /// One entry per output.
    pub outputs: Vec<Option<Format>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PortsFile {
    inputs: toml::Table,
    outputs: toml::Table,
}

impl Declared {
    /// No port is declared.
    pub fn nothing(model: &Model) -> Self {
        Declared { inputs: vec![None; model.inputs.len()], outputs: vec![None; model.outputs()] }
    }

    /// Reads a ports file for a model. Ports that the file leaves out are derived.
    pub fn parse(text: &str, model: &Model) -> Result<Self> {
        let file: PortsFile = toml::from_str(text).map_err(|error| Error(error.to_string()))?;
        if file.inputs.is_empty() && file.outputs.is_empty() {
            return Err(Error("it declares no ports; give a table such as [inputs.NAME]".into()));
        }
        let outputs: Vec<String> = (0..model.outputs()).map(|i| format!("out{i}")).collect();
        let declared = Declared {
            inputs: formats("inputs", file.inputs, &model.port_names())?,
            outputs: formats("outputs", file.outputs, &outputs)?,
        };
        match declared.outputs.iter().position(|format| format.is_some_and(|f| f.missing.is_some()))
        {
            Some(index) => Err(Error(format!("outputs.out{index}: an output is never missing"))),
            None => Ok(declared),
        }
    }
}

fn formats(side: &str, mut table: toml::Table, names: &[String]) -> Result<Vec<Option<Format>>> {
    let format = |name: &String| {
        let Some(entry) = table.remove(name) else { return Ok(None) };
        let in_place = |cause: String| Error(format!("{side}.{name:?}: {}", cause.trim_end()));
        let format: Format = entry.try_into().map_err(|error| in_place(error.to_string()))?;
        format.check().map_err(in_place)?;
        Ok(Some(format))
    };
    let formats = names.iter().map(format).collect::<Result<_>>()?;
    match table.keys().next() {
        Some(unknown) => {
            let known = &names[..names.len().min(40)];
            Err(Error(format!("{side}.{unknown:?} is not one of the model's {side}: {known:?}")))
        }
        None => Ok(formats),
    }
}

/// The text of a ports file that declares these ports.
pub fn ports_file(inputs: &[Port], outputs: &[Port]) -> String {
    let table = |ports: &[Port]| {
        let entry = |format| toml::Value::try_from(format).expect("a format is a plain table");
        ports.iter().map(|port| (port.name.clone(), entry(port.format))).collect()
    };
    let file = PortsFile { inputs: table(inputs), outputs: table(outputs) };
    let text = toml::to_string(&file).expect("ports are plain tables");
    format!(
        "# value = offset + step * code. Give this file to --ports to keep the interface.\n\n{text}"
    )
}

/// The declared port that does most to spoil the scores, in words, if one does.
pub(super) fn blame(request: &Request, rows: &[f64], program: &Program) -> Option<String> {
    const ROWS: usize = 2000;
    const SUSPECTS: usize = 100;
    let (model, declared) = (request.model, request.declared);
    let rows = &rows[..rows.len().min(ROWS * model.inputs.len())];
    let scores = model.scores(rows);
    let damage = |spoilt: &[f64]| {
        let error = ScoreError::between(&scores, spoilt, program.outputs.len());
        error.map_or(0.0, |error| error.tolerance_needed(0.0))
    };
    let mut suspects = vec![];
    for (index, format) in present(&declared.inputs).take(SUSPECTS) {
        let (spoilt, fault) = pass_through(format, rows, index, model.inputs.len());
        suspects.push((damage(&model.scores(&spoilt)), &program.inputs[index].name, fault));
    }
    for (index, format) in present(&declared.outputs).take(SUSPECTS) {
        let (spoilt, fault) = pass_through(format, &scores, index, program.outputs.len());
        suspects.push((damage(&spoilt), &program.outputs[index].name, fault));
    }
    let (error, name, fault) = suspects.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    (error > 0.0).then(|| format!("the declared port {name:?} alone costs {error:.3}, as {fault}"))
}

fn present(formats: &[Option<Format>]) -> impl Iterator<Item = (usize, &Format)> {
    formats.iter().enumerate().filter_map(|(index, format)| Some((index, format.as_ref()?)))
}

/// Rows with one column rounded and saturated, and what that does to it, in words.
fn pass_through(format: &Format, rows: &[f64], column: usize, width: usize) -> (Vec<f64>, String) {
    let (mut rows, mut saturated) = (rows.to_vec(), 0);
    for x in rows[column..].iter_mut().step_by(width) {
        saturated += usize::from(format.saturates(*x));
        *x = format.encode(*x).map_or(*x, |code| format.decode(code));
    }
    let ([low, high], step) = (format.ordinary().map(|code| format.value(code)), format.step);
    let total = rows.len() / width;
    let fault = format!(
        "it rounds to steps of {step}, and {saturated} of {total} rows are outside its range of {low} to {high}"
    );
    (rows, fault)
}
