//! C simulation of the HLS C++: with plain integers, and with AMD's if their header is at hand.

use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use trigsmith_codegen::emit::names;
use trigsmith_codegen::fixed::Range;

use super::{run_test_bench, sources, tool};
use crate::{Failure, Job, Runner, tools};

const DRIVER: &str = include_str!("driver.cpp");

/// Past this many bytes of source, optimising takes longer than it saves.
const MAX_OPTIMISED_BYTES: u64 = 100_000;

struct Simulation {
    /// The first has plain integers.
    programs: Vec<PathBuf>,
    events: PathBuf,
}

pub(crate) fn build(job: &Job, scratch: &Path) -> Result<Box<dyn Runner>, Failure> {
    std::fs::write(scratch.join("driver.cpp"), DRIVER)?;
    let [model, bench, _] = sources(job, "hls", [".cpp", "_tb.cpp", ".h"], scratch)?;
    let amd_headers = tools::folder().map(|folder| folder.join("include"));
    let amd_headers = amd_headers.filter(|folder| folder.join("ap_int.h").is_file());
    let variants: Vec<_> = [None].into_iter().chain(amd_headers.as_deref().map(Some)).collect();
    let programs =
        variants.into_par_iter().map(|headers| compile(job, [&model, &bench], scratch, headers));
    let programs = programs.collect::<Result<_, _>>()?;
    Ok(Box::new(Simulation { programs, events: scratch.join("events") }))
}

/// Builds the model, its test bench and our driver as one unit, since AMD's header is slow to read.
fn compile(
    job: &Job,
    [model, bench]: [&Path; 2],
    scratch: &Path,
    amd_headers: Option<&Path>,
) -> Result<PathBuf, Failure> {
    let mut compiler = tool(&["c++", "g++", "clang++"], "install a C++ compiler", scratch)?;
    let program = scratch.join(if amd_headers.is_some() { "with-ap-int" } else { "plain" });
    match amd_headers {
        Some(folder) => compiler.arg("-isystem").arg(folder).arg("-DTRIGSMITH_TOP"),
        None => compiler.arg("-DTRIGSMITH_NO_AP_INT"),
    };
    let is_small = std::fs::metadata(scratch.join(model))?.len() <= MAX_OPTIMISED_BYTES;
    compiler.args(["-std=c++14", if is_small { "-Og" } else { "-O0" }]);
    compiler.args([
        "-Dmain=trigsmith__test_bench",
        &format!("-DTRIGSMITH__MODEL=::{}", names::namespace(job.name)),
    ]);
    compiler.arg("-include").arg(model).arg("-include").arg(bench);
    tools::run(compiler.args(["driver.cpp", "-o"]).arg(&program))?;
    run_test_bench(&mut Command::new(&program))?;
    Ok(program)
}

impl Runner for Simulation {
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure> {
        let bytes: Vec<u8> = inputs.iter().flat_map(|code| code.to_ne_bytes()).collect();
        std::fs::write(&self.events, bytes)?;
        let run = |program| tools::run(Command::new(program).arg(&self.events));
        let answers: Vec<_> = self.programs.par_iter().map(run).collect::<Result<_, _>>()?;
        if answers.iter().any(|answer| *answer != answers[0]) {
            return Err(Failure::Broken("it gives other bits with ap_int.h than without".into()));
        }
        Ok(answers[0].as_chunks().0.iter().map(|&bytes| i64::from_ne_bytes(bytes)).collect())
    }

    fn carrier(&self) -> Option<Range> {
        Some(Range::new(i64::MIN, i64::MAX))
    }
}
