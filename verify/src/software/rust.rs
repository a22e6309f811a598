//! Builds the generated crate for this machine, with rustc alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use trigsmith_codegen::fixed::Primitive;

use super::Driver;
use crate::{Failure, Job, Runner, tools};

pub fn build<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    let compiler = compiler()?;
    let library = ["--crate-type=rlib", "--crate-name=model", "-Copt-level=3", "--out-dir"];
    tools::run(rustc(&compiler).arg(job.dir.join("rust/src/lib.rs")).args(library).arg(scratch))?;
    let source = scratch.join("driver.rs");
    fs::write(&source, include_str!("driver.rs"))?;
    let flags = ["--extern=model", "-Copt-level=1", "-L"];
    tools::run(
        rustc(&compiler).arg(source).args(flags).arg(scratch).arg("--out-dir").arg(scratch),
    )?;
    Driver::start(job.program, scratch, Primitive::holding(&job.program.inputs).range())
}

pub(crate) fn compiler() -> Result<PathBuf, Failure> {
    Ok(tools::command(&["rustc"], "install Rust from https://rustup.rs")?.get_program().into())
}

pub(crate) fn rustc(compiler: &Path) -> Command {
    let mut rustc = Command::new(compiler);
    rustc.args(["--edition=2024", "--cap-lints=allow"]);
    rustc
}
