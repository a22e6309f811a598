//! `trigsmith verify`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::verify::{Options, verify};
use crate::{Columns, Progress, Result, Source};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiled folder
    dir: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Arguments { dir, json, options, columns } = arguments;
    let report = verify(&dir, Source::Files(&columns), &options, terminal)?;
    if json {
        report.failures.iter().for_each(|failure| terminal.note(&format!("FAILED: {failure}")));
        terminal.print_json(&report)?;
    } else {
        terminal.print(&report)?;
    }
    Ok(Status::of_check(report.passed))
}
