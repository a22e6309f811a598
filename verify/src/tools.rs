//! Finds and runs outside programs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::Failure;

/// The most lines of a tool's complaint that are passed on.
const COMPLAINT_LINES: usize = 30;

/// The folder that `$TRIGSMITH_TOOLS` names.
pub fn folder() -> Option<PathBuf> {
    std::path::absolute(std::env::var_os("TRIGSMITH_TOOLS")?).ok()
}

/// A program on PATH, or else in the tools folder or its `bin`.
pub fn find(program: &str) -> Option<PathBuf> {
    which::which(program).ok().or_else(|| {
        let folder = folder()?;
        [folder.join("bin"), folder].iter().find_map(|dir| which::which(dir.join(program)).ok())
    })
}

/// A command for the first of `programs` that is found. `install` says how to get one.
pub fn command(programs: &[&str], install: &str) -> Result<Command, Failure> {
    let found = programs.iter().find_map(|program| find(program));
    let absent = || format!("{} was not found: {install}", programs.join(" or "));
    found.map(Command::new).ok_or_else(|| Failure::Unavailable(absent()))
}

/// Runs a command to its end and gives its standard output. Any exit status but 0 is a failure.
pub fn run(command: &mut Command) -> Result<Vec<u8>, Failure> {
    let program = PathBuf::from(command.get_program());
    let name = program.file_name().unwrap_or_default().display();
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| Failure::Broken(format!("{name} did not start: {error}")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let said = String::from_utf8_lossy(said);
    let complaint: Vec<&str> = said.lines().take(COMPLAINT_LINES).collect();
    Err(Failure::Broken(format!("{name} failed ({}):\n{}", output.status, complaint.join("\n"))))
}
