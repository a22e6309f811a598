//! The HLS C++ in a C++ compiler, and the RTL in simulators.
//!
//! Each first runs the folder's own test bench, so that a damaged one is found too. The events
//! then go through a driver of ours, which only prints what the design gives.

mod cells;
pub(crate) mod hls;
pub(crate) mod rtl;
pub mod synth;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Failure, Job, tools};

/// Copies files of the compiled folder to `scratch`, and gives their paths from there. The tools
/// paste paths into source text, where a user's might not stay text.
fn sources<const N: usize>(
    job: &Job,
    language: &str,
    suffixes: [&str; N],
    scratch: &Path,
) -> Result<[PathBuf; N], Failure> {
    std::fs::create_dir_all(scratch.join(language))?;
    let paths = suffixes.map(|suffix| Path::new(language).join(format!("{}{suffix}", job.name)));
    for path in &paths {
        let stored = job.dir.join(path);
        let unread = |error| Failure::Broken(format!("{}: {error}", stored.display()));
        std::fs::copy(&stored, scratch.join(path)).map_err(unread)?;
    }
    Ok(paths)
}

/// A tool that leaves its files in `scratch`.
fn tool(programs: &[&str], install: &str, scratch: &Path) -> Result<Command, Failure> {
    let mut command = tools::command(programs, install)?;
    command.current_dir(scratch);
    // Yosys and Icarus put the temporary folder's path in shell commands, without quotes.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if !std::env::temp_dir().to_string_lossy().chars().all(is_plain) {
        command.env_remove("TMPDIR");
    }
    Ok(command)
}

/// Runs a stored test bench, which must say that it passed.
fn run_test_bench(command: &mut Command) -> Result<(), Failure> {
    let blame = |cause| Failure::Broken(format!("the stored test bench did not pass: {cause}"));
    let said = tools::run(command).map_err(|failure| blame(failure.to_string()))?;
    let said = String::from_utf8_lossy(&said);
    if said.contains("PASS: ") { Ok(()) } else { Err(blame(said.into_owned())) }
}
