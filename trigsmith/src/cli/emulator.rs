//! `trigsmith emulator`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::{Result, emulator};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiled folder that has HLS C++
    dir: PathBuf,
    /// The shared library to write, such as tagger_v1.so
    #[arg(short, long, value_name = "FILE.so")]
    output: PathBuf,
}

pub(super) fn run(Arguments { dir, output }: Arguments, terminal: &Terminal) -> Result<Status> {
    let outcome = emulator::build(&dir, &output, terminal)?;
    let (output, events) = (output.display(), outcome.events);
    terminal.print(match &outcome.failure {
        None => format!("Wrote {output}. It gives the interpreter's bits on {events} edge cases."),
        Some(failure) => format!("FAILED, so {output} is not written: {failure}"),
    })?;
    Ok(Status::of_check(outcome.failure.is_none()))
}
