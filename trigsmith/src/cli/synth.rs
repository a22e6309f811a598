//! `trigsmith synth`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::Result;
use crate::synth::{Options, synth};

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
        true => terminal.print_json(&report)?,
        false => terminal.print(&report)?,
    }
    Ok(Status::Done)
}
