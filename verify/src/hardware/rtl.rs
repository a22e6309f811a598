//! The Verilog in Icarus and the VHDL in GHDL, clock by clock.

use std::path::{Path, PathBuf};
use std::process::Command;

use trigsmith_codegen::emit::rtl::{packed, packed_width, unpacked};
use trigsmith_codegen::fixed::Program;

use super::synth::yosys;
use super::{run_test_bench, sources, tool};
use crate::{Failure, Job, Runner, tools};

const ICARUS: &str = "install Icarus Verilog (the package iverilog)";
const GHDL: &str = "install GHDL (the package ghdl)";

/// In the second half of a block, a gap of one to three clocks follows every so many events.
const EVENTS_BETWEEN_GAPS: usize = 7;

/// No design is this slow, so a manifest that says more is wrong, and is not waited for.
const MAX_LATENCY: usize = 1 << 16;

struct Simulation<'a> {
    program: &'a Program,
    latency: usize,
    /// Reads `clocks`, and prints a line for each of its lines.
    simulator: Command,
    clocks: PathBuf,
}

pub(crate) fn verilog<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    let [design, bench] = sources(job, "verilog", [".v", "_tb.v"], scratch)?;
    if job.primitives {
        write_cell_models(scratch)?;
    }
    run_test_bench(&mut icarus(job, scratch, [&design, &bench], "bench.vvp")?)?;
    driven(job, scratch, &design)
}

/// Has Yosys copy out its models of AMD's cells.
fn write_cell_models(scratch: &Path) -> Result<(), Failure> {
    yosys("write_file cells.v +/xilinx/cells_sim.v", scratch)
}

/// Compiles some Verilog, and gives the command that runs it.
fn icarus(job: &Job, scratch: &Path, files: [&Path; 2], output: &str) -> Result<Command, Failure> {
    let mut compiler = tool(&["iverilog"], ICARUS, scratch)?;
    compiler.args(widths(job, "-D")).arg(format!("-DMODEL={}", job.name));
    compiler.args(["-l", "cells.v"].iter().filter(|_| job.primitives));
    tools::run(compiler.args(["-o", output]).args(files))?;
    let mut simulator = tool(&["vvp"], ICARUS, scratch)?;
    simulator.args(["-n", output]);
    Ok(simulator)
}

fn driven<'a>(
    job: &Job<'a>,
    scratch: &Path,
    design: &Path,
) -> Result<Box<dyn Runner + 'a>, Failure> {
    std::fs::write(scratch.join("driver.v"), include_str!("driver.v"))?;
    simulation(job, scratch, icarus(job, scratch, [design, Path::new("driver.v")], "driver.vvp")?)
}

/// No VHDL models of the cells can be had without Vivado. So GHDL translates the design to Verilog
/// with the cells left open, and that runs on Yosys's models. The test bench is only analysed.
fn mapped_vhdl<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    let ghdl = || tool(&["ghdl"], GHDL, scratch);
    std::fs::write(scratch.join("unisim.vhd"), include_str!("unisim.vhd"))?;
    tools::run(ghdl()?.args(["-a", "--work=unisim", "unisim.vhd"]))?;
    tools::run(ghdl()?.arg("-a").args(sources(job, "vhdl", [".vhd", "_tb.vhd"], scratch)?))?;
    let verilog = tools::run(ghdl()?.args(["--synth", "-Wno-binding", "--out=verilog", job.name]))?;
    // Empty modules for the cells come first, and the design last.
    let verilog = String::from_utf8_lossy(&verilog);
    let design = verilog.trim_end().split_inclusive("endmodule").last().unwrap_or_default();
    std::fs::write(scratch.join("translated.v"), design.lines().map(mended).collect::<String>())?;
    write_cell_models(scratch)?;
    driven(job, scratch, Path::new("translated.v"))
}

/// GHDL 2.0 prints a constant of over 32 bits as a string, and extends the sign of a constant factor
/// only that far. No factor of ours is so wide.
fn mended(line: &str) -> String {
    let piece = |(index, text): (usize, &str)| match text.split_once("'b") {
        _ if index % 2 == 1 => format!("{}'b{text}", text.len()),
        Some((before, rest)) if line.ends_with("// smul") => {
            let excess =
                rest.bytes().take_while(|digit| b"01".contains(digit)).count().saturating_sub(32);
            format!("{before}'b{}{}", rest[excess..=excess].repeat(excess), &rest[excess..])
        }
        _ => text.into(),
    };
    line.split('"').enumerate().map(piece).collect::<String>() + "\n"
}

pub(crate) fn vhdl<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    if job.primitives {
        return mapped_vhdl(job, scratch);
    }
    let ghdl = || tool(&["ghdl"], GHDL, scratch);
    let driver = include_str!("driver.vhd").replace("MODEL", job.name);
    std::fs::write(scratch.join("driver.vhd"), driver)?;
    let sources = sources(job, "vhdl", [".vhd", "_tb.vhd"], scratch)?;
    tools::run(ghdl()?.arg("-a").args(sources).arg("driver.vhd"))?;
    run_test_bench(ghdl()?.arg("--elab-run").arg(format!("{}_tb", job.name)))?;
    let mut simulator = ghdl()?;
    simulator.arg("--elab-run").arg(format!("{}_driver", job.name)).args(widths(job, "-g"));
    simulation(job, scratch, simulator)
}

/// The arguments that tell a driver how wide the ports are.
fn widths(job: &Job, flag: &str) -> [String; 2] {
    let ports = [("X", &job.program.inputs), ("Y", &job.program.outputs)];
    ports.map(|(name, ports)| format!("{flag}{name}_BITS={}", packed_width(ports)))
}

fn simulation<'a>(
    job: &Job<'a>,
    scratch: &Path,
    simulator: Command,
) -> Result<Box<dyn Runner + 'a>, Failure> {
    let unknown = || Failure::Broken("the manifest has no latency_cycles".into());
    let latency = job.latency_cycles.ok_or_else(unknown)? as usize;
    let clocks = scratch.join("clocks.txt");
    Ok(Box::new(Simulation { program: job.program, latency, simulator, clocks }))
}

impl Simulation<'_> {
    /// For each clock, `in_valid` and then `x`. The gaps carry zeros, which no result may show.
    fn stimulus(&self, inputs: &[i64]) -> Vec<String> {
        let ports = &self.program.inputs;
        let idle = "0".repeat(1 + packed_width(ports) as usize);
        let (events, mut clocks) = (inputs.len() / ports.len(), vec![]);
        for (index, event) in inputs.chunks(ports.len()).enumerate() {
            if index > events / 2 && index % EVENTS_BETWEEN_GAPS == 0 {
                clocks.resize(clocks.len() + 1 + index % 3, idle.clone());
            }
            clocks.push(format!("1{}", packed(ports, event)));
        }
        clocks.resize(clocks.len() + self.latency.min(MAX_LATENCY) + 1, idle);
        clocks
    }
}

impl Runner for Simulation<'_> {
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure> {
        let clocks = self.stimulus(inputs);
        std::fs::write(&self.clocks, clocks.join("\n") + "\n")?;
        let printed = tools::run(&mut self.simulator)?;
        let (latency, mut outputs) = (self.latency, vec![]);
        for (clock, line) in String::from_utf8_lossy(&printed).lines().enumerate() {
            let entered = clock.checked_sub(latency).and_then(|then| clocks.get(then));
            let due = entered.map_or("0", |entered| &entered[..1]);
            let Some(y) = line.strip_prefix(due) else {
                return Err(Failure::Broken(format!(
                    "with a latency of {latency}, out_valid must be {due} on clock {clock}, but out_valid and y are {line}"
                )));
            };
            if due == "1" {
                let unknown = || Failure::Broken(format!("y is {y} on clock {clock}"));
                outputs.extend(unpacked(&self.program.outputs, y).ok_or_else(unknown)?);
            }
        }
        Ok(outputs)
    }
}
