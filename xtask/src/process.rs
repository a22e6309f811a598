//! Runs other programs, and turns their failures into errors.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Ways to run a command that must succeed.
pub trait Run {
    /// Runs it on our terminal.
    fn run(&mut self) -> Result<()>;
    /// Runs it quietly, and gives what it printed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "{} failed ({status})", self.get_program().display());
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| cannot_start(self))?;
        let [printed, complaint] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "{self:?} failed:\n{printed}{complaint}");
        Ok(printed.trim().to_owned())
    }
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}: is it installed?", command.get_program().display())
}
