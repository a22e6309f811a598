//! Keyword options arrive as command-line words, so that the command line's own structs read them.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Command};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use trigsmith::compile::Ports;
use trigsmith::hint::{self, Hint};
use trigsmith::{Columns, Given};

use crate::job::raise;

pub type Words = Vec<OsString>;

/// For a call that has only the options of events.
#[derive(Args)]
pub struct Nothing {}

pub fn parse<T: Args>(words: Words) -> PyResult<(T, Columns)> {
    let command = Command::new("trigsmith").no_binary_name(true).disable_help_flag(true);
    let matches = Columns::augment_args(T::augment_args(command)).try_get_matches_from(words);
    let read = |matches| {
        Ok((T::from_arg_matches(&matches)?, clap::FromArgMatches::from_arg_matches(&matches)?))
    };
    matches.and_then(read).map_err(explain)
}

/// A text of the library's, with the options that it names as keywords.
pub fn worded(text: &str) -> String {
    hint::word(text, |Hint { option, value }| match (keyword(option), value) {
        (name, None) => format!("`{name}`"),
        (name, Some(value)) if value.parse::<f64>().is_ok_and(f64::is_finite) => {
            format!("{name}={value}")
        }
        (name, Some(value)) => format!("{name}={:?}", value.trim_matches('\'')),
    })
}

/// Figures as JSON. Their texts name options as Rust does, which needs no quotes.
pub fn json(figures: &impl serde::Serialize) -> String {
    hint::word(&serde_json::json!(figures).to_string(), Hint::as_field)
}

/// The keyword for an option, or for a flag such as `--max-latency <TIME>`.
fn keyword(option: &str) -> String {
    let name = option.trim_start_matches('-').split(' ').next().unwrap_or(option).replace('-', "_");
    if ["for", "class"].contains(&&*name) { name + "_" } else { name }
}

fn explain(error: clap::Error) -> PyErr {
    let flag = |kind| error.get(kind).map(ToString::to_string);
    let given = flag(ContextKind::InvalidArg).unwrap_or_default();
    if error.kind() == ErrorKind::UnknownArgument {
        let hint = flag(ContextKind::SuggestedArg)
            .map(|near| format!("; did you mean {:?}?", keyword(&near)));
        let (given, hint) = (keyword(&given), hint.unwrap_or_default());
        return PyTypeError::new_err(format!("there is no option {given:?}{hint}"));
    }
    let text = error.to_string();
    let cause = text.split("\n\nUsage").next().unwrap_or(&text).trim_start_matches("error: ");
    let cause = if given.starts_with("--") {
        cause.replace(&given, &keyword(&given))
    } else {
        cause.into()
    };
    raise(trigsmith::Error::invalid(cause.trim_end()))
}

/// Ports that were given as a mapping, in JSON.
pub fn ports(json: Option<&str>) -> PyResult<Option<Given<Ports>>> {
    let refuse = |cause| raise(trigsmith::Error::invalid(cause).at("[[ports]]"));
    json.map(|json| serde_json::from_str(json).map(Given::Value).map_err(refuse)).transpose()
}
