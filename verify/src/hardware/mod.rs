//! The HLS C++ in a C++ compiler, and the RTL in simulators.
//!
//! Each first runs the folder's own test bench, so that a damaged one is found too. The events
//! then go through a driver of ours, which only prints what the design gives.

pub(crate) mod hls;
pub(crate) mod rtl;
pub mod synth;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Failure, Job, tools};

/// A file of the compiled folder, by a path that holds in any working directory.
fn source(job: &Job, language: &str, suffix: &str) -> Result<PathBuf, Failure> {
    let path = job.dir.join(language).join(format!("{}{suffix}", job.name));
    std::fs::canonicalize(&path).map_err(|e| Failure::Broken(format!("{}: {e}", path.display())))
}

/// A tool that leaves its files in `scratch`.
fn tool(programs: &[&str], install: &str, scratch: &Path) -> Result<Command, Failure> {
    let mut command = tools::command(programs, install)?;
    command.current_dir(scratch);
    Ok(command)
}

/// Runs a stored test bench, which must say that it passed.
fn run_test_bench(command: &mut Command) -> Result<(), Failure> {
    let blame = |cause| Failure::Broken(format!("the stored test bench did not pass: {cause}"));
    let said = tools::run(command).map_err(|failure| blame(failure.to_string()))?;
    let said = String::from_utf8_lossy(&said);
    if said.contains("PASS: ") { Ok(()) } else { Err(blame(said.into_owned())) }
}
