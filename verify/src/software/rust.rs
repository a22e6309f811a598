//! Builds the generated crate for this machine, with rustc alone.

use std::fs;
use std::path::Path;
use std::process::Command;

use trigsmith_codegen::emit::rust::Primitive;

use super::Driver;
use crate::{Failure, Job, Runner, tools};

pub fn build<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    let library = ["--crate-type=rlib", "--crate-name=model", "-Copt-level=3", "--out-dir"];
    tools::run(rustc()?.arg(job.dir.join("rust/src/lib.rs")).args(library).arg(scratch))?;
    let source = scratch.join("driver.rs");
    fs::write(&source, include_str!("driver.rs"))?;
    let flags = ["--extern=model", "-Copt-level=1", "-L"];
    tools::run(rustc()?.arg(source).args(flags).arg(scratch).arg("--out-dir").arg(scratch))?;
    Driver::start(job.program, scratch, Primitive::holding(&job.program.inputs).range())
}

pub(crate) fn rustc() -> Result<Command, Failure> {
    let mut rustc = tools::command(&["rustc"], "install Rust from https://rustup.rs")?;
    rustc.args(["--edition=2024", "--cap-lints=allow"]);
    Ok(rustc)
}
