//! `trigsmith synth`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::synth::{Options, synth};
use crate::{Error, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiled folder
    dir: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let report = synth(&arguments.dir, &arguments.options, terminal)?;
    match arguments.json {
        true => terminal.print(serde_json::to_string_pretty(&report).map_err(Error::invalid)?)?,
        false => terminal.print(&report)?,
    }
    Ok(Status::Done)
}
