//! The ports file: what the user declares, and what every compiled folder records.

use serde::{Deserialize, Serialize};
use trigsmith_model::{Format, Model, Op, Rounding, repeating};

use crate::{Error, Result};

/// What is declared of each of a model's inputs and outputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Declared {
    /// One entry per input.
    pub inputs: Vec<DeclaredPort>,
    /// One entry per output.
    pub outputs: Vec<DeclaredPort>,
}

/// One table of a ports file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct DeclaredPort {
    /// Its codes, unless those are to be derived.
    #[serde(flatten)]
    pub format: Option<Format>,
    /// The physical limits of an input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// Whether an output is meant to clip the score.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saturate: bool,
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
        let ports = |count| vec![DeclaredPort::default(); count];
        Declared { inputs: ports(model.inputs.len()), outputs: ports(model.outputs()) }
    }

    /// Reads a ports file for a model. Ports that the file leaves out are derived.
    pub fn parse(text: &str, model: &Model) -> Result<Self> {
        let file: PortsFile = toml::from_str(text).map_err(|error| Error(error.to_string()))?;
        if file.inputs.is_empty() && file.outputs.is_empty() {
            return Err(Error("it declares no ports; give a table such as [inputs.NAME]".into()));
        }
        let outputs: Vec<String> = (0..model.outputs()).map(|i| format!("out{i}")).collect();
        Ok(Declared {
            inputs: ports("inputs", file.inputs, &model.port_names())?,
            outputs: ports("outputs", file.outputs, &outputs)?,
        })
    }

    /// For each input, the format that the user declares, or else the one that the model pins.
    pub fn input_formats(&self, model: &Model) -> Vec<Option<Format>> {
        let pinned = |index| match &model.ops[model.port_value().0] {
            Op::Quantise { formats, .. } => Some(*repeating(formats, index)),
            _ => None,
        };
        self.inputs.iter().enumerate().map(|(index, port)| port.format.or(pinned(index))).collect()
    }
}

impl DeclaredPort {
    /// The limits that an output's float score is clipped to before it is compared.
    pub fn clip(&self) -> Option<[f64; 2]> {
        self.format.filter(|_| self.saturate).map(|format| format.limits())
    }

    fn parse(entry: toml::Value, is_input: bool) -> std::result::Result<Self, String> {
        let text = |error: toml::de::Error| error.to_string();
        let mut table: toml::Table = entry.try_into().map_err(text)?;
        let range = table.remove("range").map(toml::Value::try_into::<Vec<f64>>).transpose();
        let range = match range.as_ref().map(Option::as_deref) {
            Ok(None) => None,
            Ok(Some(&[low, high])) if low <= high && (high - low).is_finite() => Some([low, high]),
            _ => return Err("`range` must be two finite numbers, the lower first".into()),
        };
        let saturate = table.remove("saturate").map(toml::Value::try_into).transpose();
        let saturate = saturate.map_err(|_| "`saturate` must be true or false")?;
        let has_format = !table.is_empty() || range.is_none();
        let format: Option<Format> =
            has_format.then(|| table.try_into()).transpose().map_err(text)?;
        format.iter().try_for_each(Format::check)?;
        let cause = match format {
            _ if is_input && saturate.is_some() => "`saturate` is for outputs; inputs always do",
            _ if !is_input && range.is_some() => "`range` is for inputs",
            Some(format) if !is_input && format.missing.is_some() => "an output is never missing",
            Some(format) if !is_input && format.rounding != Rounding::default() => {
                "it declares a rounding, but outputs round to nearest"
            }
            _ => return Ok(DeclaredPort { format, range, saturate: saturate.unwrap_or(false) }),
        };
        Err(cause.into())
    }
}

fn ports(side: &str, mut table: toml::Table, names: &[String]) -> Result<Vec<DeclaredPort>> {
    let port = |name: &String| {
        let Some(entry) = table.remove(name) else { return Ok(DeclaredPort::default()) };
        DeclaredPort::parse(entry, side == "inputs")
            .map_err(|cause| Error(format!("{side}.{name:?}: {}", cause.trim_end())))
    };
    let ports = names.iter().map(port).collect::<Result<_>>()?;
    match table.keys().next() {
        Some(unknown) => {
            let known = &names[..names.len().min(40)];
            Err(Error(format!("{side}.{unknown:?} is not one of the model's {side}: {known:?}")))
        }
        None => Ok(ports),
    }
}

/// The text of a ports file that declares these named ports.
pub fn ports_file([inputs, outputs]: [Vec<(String, DeclaredPort)>; 2]) -> String {
    let table = |ports: Vec<(String, DeclaredPort)>| {
        let entry = |port| toml::Value::try_from(port).expect("a port is a plain table");
        ports.into_iter().map(|(name, port)| (name, entry(port))).collect()
    };
    let file = PortsFile { inputs: table(inputs), outputs: table(outputs) };
    let text = toml::to_string(&file).expect("ports are plain tables");
    format!(
        "# value = offset + step * code. Give this file to --ports to keep the interface.\n\n{text}"
    )
}
