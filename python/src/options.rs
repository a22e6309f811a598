//! Keyword options arrive as command-line words, so that the command line's own structs read them.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Command};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use trigsmith::Columns;

use crate::job::Error;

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

fn explain(error: clap::Error) -> PyErr {
    if error.kind() == ErrorKind::UnknownArgument {
        let keyword =
            |kind| Some(error.get(kind)?.to_string().trim_start_matches('-').replace('-', "_"));
        let hint =
            keyword(ContextKind::SuggestedArg).map(|near| format!("; did you mean {near:?}?"));
        let given = keyword(ContextKind::InvalidArg).unwrap_or_default();
        return PyTypeError::new_err(format!(
            "there is no option {given:?}{}",
            hint.unwrap_or_default()
        ));
    }
    let text = error.to_string();
    let cause = text.split("\n\nUsage").next().unwrap_or(&text);
    Error::new_err(cause.trim_start_matches("error: ").trim_end().to_string())
}
