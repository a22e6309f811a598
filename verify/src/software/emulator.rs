//! Builds the emulator as a shared library, and loads it as CMS does.

use std::fs;
use std::path::Path;
use std::process::Command;

use trigsmith_codegen::fixed::Range;

use super::Driver;
use crate::{Check, Failure, Job, tools};

/// A design is one function, and optimising a longer one than this takes g++ minutes.
const MAX_OPTIMISED_BYTES: u64 = 200_000;

/// Builds the emulator, and gives the library and a check that runs it.
pub fn emulator<'a>(job: &Job<'a>) -> Result<(Vec<u8>, Check<'a>), Failure> {
    let mut bytes = vec![];
    let check = Check::with(job, |scratch| {
        let library = scratch.join("model.so");
        let source = job.dir.join(format!("hls/{}_emulator.cpp", job.name));
        let design = fs::metadata(job.dir.join(format!("hls/{}.cpp", job.name)))?;
        let level = if design.len() <= MAX_OPTIMISED_BYTES { "-O2" } else { "-O0" };
        let flags = [level, "-shared", "-fPIC", "-fvisibility=hidden", "-o"];
        tools::run(compiler()?.args(flags).arg(&library).arg(std::path::absolute(source)?))?;
        bytes = fs::read(library)?;
        build_driver(job, scratch)?;
        Driver::start(job.program, scratch, Range::new(i64::MIN, i64::MAX))
    })?;
    Ok((bytes, check))
}

fn build_driver(job: &Job, scratch: &Path) -> Result<(), Failure> {
    fs::write(scratch.join("driver.cpp"), include_str!("driver.cpp"))?;
    fs::copy(job.dir.join(format!("hls/{}.h", job.name)), scratch.join("design.h"))?;
    let flags = [&format!("-DTRIGSMITH__MODEL={}", job.name), "driver.cpp", "-ldl", "-o", "driver"];
    tools::run(compiler()?.args(flags).current_dir(scratch)).map(drop)
}

fn compiler() -> Result<Command, Failure> {
    let mut compiler = tools::command(&["c++", "g++", "clang++"], "install a C++ compiler")?;
    compiler.arg("-std=c++17");
    Ok(compiler)
}
