//! The ports file: what the user declares, and what every compiled folder records.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use trigsmith_model::{Format, Link, Model, Op, Overflow, Rounding, repeating};

use crate::fixed::Port;
use crate::{Error, Result};

/// What is declared of each of a model's inputs and outputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Declared {
    /// One entry per input.
    pub inputs: Vec<DeclaredPort>,
    /// One entry per raw score.
    pub outputs: Vec<DeclaredPort>,
    /// For each output, the format of the link's result, if that is declared.
    pub linked: Vec<Option<Format>>,
    /// If every input is listed, their ports in order.
    pub order: Vec<Listed>,
}

/// An input port that a file lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Listed {
    /// That of one of the model's inputs.
    Input(usize),
    /// One that the model does not have, with the range that a later model may need.
    Unused(Port, Option<[f64; 2]>),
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
    /// Whether an output is the link's result, such as a probability, and not the raw score.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub link: bool,
}

/// The content of a ports file. Parse it from TOML, or deserialise it from any other format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ports {
    inputs: toml::Table,
    outputs: toml::Table,
}

impl std::str::FromStr for Ports {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(Error::invalid)
    }
}

impl Declared {
    /// No port is declared.
    pub fn nothing(model: &Model) -> Self {
        let ports = |count| vec![DeclaredPort::default(); count];
        let (inputs, outputs) = (ports(model.inputs.len()), ports(model.outputs()));
        Declared { inputs, linked: vec![None; outputs.len()], outputs, order: vec![] }
    }

    /// Matches a ports file to a model, which is compiled `with_link` or not. Ports that the file
    /// leaves out are derived.
    pub fn new(file: Ports, model: &Model, with_link: bool) -> Result<Self> {
        if file.inputs.is_empty() && file.outputs.is_empty() {
            return Err(Error::invalid("it declares no ports; give a table such as [inputs.NAME]"));
        }
        let mut declared = Declared::nothing(model);
        let (names, mut unknown) = (model.port_names(), None);
        for (name, place, port) in ports("inputs", file.inputs, &names, model.labels().is_some())? {
            match (place, port.format) {
                (Some(input), _) => {
                    declared.inputs[input] = port;
                    declared.order.push(Listed::Input(input));
                }
                (None, Some(format)) => {
                    unknown.get_or_insert(name.clone());
                    declared.order.push(Listed::Unused(Port { name, format }, port.range));
                }
                (None, None) => return Err(not_among("inputs", &name, &names)),
            }
        }
        if declared.inputs.contains(&DeclaredPort::default()) {
            declared.order.clear();
            unknown.map_or(Ok(()), |name| Err(not_among("inputs", &name, &names)))?;
        }

        let names = model.output_port_names();
        for (name, place, port) in ports("outputs", file.outputs, &names, true)? {
            let output = place.ok_or_else(|| not_among("outputs", &name, &names))?;
            // No raw score of a sigmoid or a softmax fits such a format.
            let is_share =
                |f: Format| f.limits()[0] == 0.0 && f.limits()[1] < 2.0 && !port.saturate;
            let gives_shares = [Link::SIGMOID, Link::Softmax].contains(&model.link);
            match (
                port.link || with_link && gives_shares && port.format.is_some_and(is_share),
                with_link,
            ) {
                (false, _) => declared.outputs[output] = port,
                (true, true) => declared.linked[output] = port.format,
                (true, false) => {
                    return Err(Error::invalid(format!(
                        "outputs.{name:?} is the link's result: give [[link]]"
                    )));
                }
            }
        }
        Ok(declared)
    }

    /// The input ports in their declared order, given those of the model's inputs.
    pub fn interface(&self, own: &[Port]) -> Vec<Port> {
        let port = |listed: &Listed| match listed {
            Listed::Input(input) => own[*input].clone(),
            Listed::Unused(port, _) => port.clone(),
        };
        if self.order.is_empty() { own.into() } else { self.order.iter().map(port).collect() }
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
        let mut saturate = saturate.map_err(|_| "`saturate` must be true or false")?;
        let link = table.remove("link").map(toml::Value::try_into).transpose();
        let link = link.map_err(|_| "`link` must be true or false")?.unwrap_or(false);
        if let Some(name) = table.remove("type") {
            let (format, overflow) =
                Format::of_ap_type(name.as_str().ok_or("`type` must be text")?)?;
            match overflow {
                Overflow::Symmetric => {
                    return Err("a port uses every code, so not AP_SAT_SYM".into());
                }
                Overflow::Saturate if !is_input => saturate = saturate.or(Some(true)),
                _ => {}
            }
            // An output is rounded to nearest, whatever its type.
            let rounding = if is_input { format.rounding } else { Rounding::default() };
            let parts =
                toml::Table::try_from(Format { rounding, ..format }).expect("it is a table");
            if let Some(key) = table.keys().find(|key| !["missing", "offset"].contains(&&***key)) {
                return Err(format!("`type` stands in place of `{key}`"));
            }
            table = parts.into_iter().chain(table).collect();
        }
        let has_format = !table.is_empty() || range.is_none();
        let format: Option<Format> =
            has_format.then(|| table.try_into()).transpose().map_err(text)?;
        format.iter().try_for_each(Format::check)?;
        let cause = match format {
            _ if is_input && saturate.is_some() => "`saturate` is for outputs; inputs always do",
            _ if is_input && link => "`link` is for outputs",
            _ if !is_input && range.is_some() => "`range` is for inputs",
            Some(format) if !is_input && format.missing.is_some() => "an output is never missing",
            Some(format) if !is_input && format.rounding != Rounding::default() => {
                "it declares a rounding, but outputs round to nearest"
            }
            _ => {
                return Ok(DeclaredPort {
                    format,
                    range,
                    saturate: saturate.unwrap_or(false),
                    link,
                });
            }
        };
        Err(cause.into())
    }
}

/// One side's tables, each with its name and its place among `names`. If they `may_number`, the
/// ports can go by `x0` or `out0` in place of their names.
fn ports(
    side: &str,
    table: toml::Table,
    names: &[String],
    may_number: bool,
) -> Result<Vec<(String, Option<usize>, DeclaredPort)>> {
    let prefix = if side == "inputs" { "x" } else { "out" };
    let numbered: Vec<String> = (0..names.len()).map(|at| format!("{prefix}{at}")).collect();
    let is_numbered = may_number && !names.iter().any(|name| table.contains_key(name));
    let places: HashMap<String, usize> =
        if is_numbered { numbered } else { names.into() }.into_iter().zip(0..).collect();
    let port =
        |(name, entry): (String, toml::Value)| match DeclaredPort::parse(entry, side == "inputs") {
            Ok(port) => Ok((name.clone(), places.get(&name).copied(), port)),
            Err(cause) => Err(Error::invalid(format!("{side}.{name:?}: {}", cause.trim_end()))),
        };
    table.into_iter().map(port).collect()
}

fn not_among(side: &str, name: &str, names: &[String]) -> Error {
    let known = &names[..names.len().min(40)];
    Error::invalid(format!("{side}.{name:?} is not one of the model's {side}: {known:?}"))
}

/// The text of a ports file that declares these named ports.
pub fn ports_file([inputs, outputs]: [Vec<(String, DeclaredPort)>; 2]) -> String {
    let table = |ports: Vec<(String, DeclaredPort)>| {
        let entry = |port| toml::Value::try_from(port).expect("a port is a plain table");
        ports.into_iter().map(|(name, port)| (name, entry(port))).collect()
    };
    let file = Ports { inputs: table(inputs), outputs: table(outputs) };
    let text = toml::to_string(&file).expect("ports are plain tables");
    format!(
        "# value = offset + step * code. Give this file to --ports to keep the interface.\n\n{text}"
    )
}
