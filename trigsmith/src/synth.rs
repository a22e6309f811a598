//! `synth`: a compiled folder's Verilog through Yosys and nextpnr.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use trigsmith_codegen::emit::rtl::packed_width;
use trigsmith_codegen::netlist::Estimate;
pub use trigsmith_verify::synth::Area;
use trigsmith_verify::{Failure, synth};

use crate::{Compiled, Error, Progress, Result, files, folder};

/// An ECP5-85k has 84,000 LUTs of four inputs, and takes about two for each of six.
const ECP5_LUTS: u64 = 70_000;

/// The settings of `synth`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "synthesis"))]
pub struct Options {
    /// Count the area, and do not place and route
    #[cfg_attr(feature = "cli", arg(long))]
    pub area_only: bool,
}

/// What the tools made of a design.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The fabric that the design is for.
    pub fabric: &'static str,
    /// The area on it, from Yosys.
    #[serde(flatten)]
    pub area: Area,
    /// The registers between the inputs and the outputs.
    pub latency_cycles: u32,
    /// What `compile` expected.
    pub estimate: Option<Estimate>,
    /// The speed after nextpnr, if that ran.
    pub ecp5: Option<Routed>,
}

/// The speed on an ECP5-85k of speed grade 8.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Routed {
    /// The fastest clock.
    pub clock_mhz: f64,
    /// The time at that clock from a register before the core to one after it.
    pub latency_ns: f64,
}

/// Synthesises the Verilog in a compiled folder, as it is on disk.
pub fn synth(dir: &Path, options: &Options, progress: &dyn Progress) -> Result<Report> {
    let lock = folder::lock(dir, false);
    let Compiled { manifest, program, .. } = Compiled::open(dir)?;
    let (name, verilog) = (&manifest.name, dir.join("verilog"));
    let absent = || Error::in_file(dir)("it has no Verilog: compile with [[emit=verilog]]");
    let latency_cycles = manifest.latency_cycles.filter(|_| verilog.exists()).ok_or_else(absent)?;
    let path = verilog.join(format!("{name}.v"));
    let text = files::read(&path)?;
    drop(lock);

    progress.start("Running Yosys", None);
    let hardware = &manifest.options.hardware;
    let area = synth::area(&text, name, hardware).map_err(Error::in_file(&path))?;
    let mut report = Report {
        fabric: hardware.fabric().name,
        area,
        latency_cycles,
        estimate: manifest.estimate,
        ecp5: None,
    };
    if options.area_only {
        return Ok(report);
    }
    if hardware.primitives {
        progress.note("The clock is not measured: nextpnr cannot place AMD's primitives.");
        return Ok(report);
    }
    if area.luts * hardware.fabric().lut_inputs.div_ceil(4) as u64 > ECP5_LUTS {
        progress.note("The clock is not measured: the design is too large for an ECP5.");
        return Ok(report);
    }
    progress.start("Running nextpnr", None);
    let widths = [packed_width(&program.inputs), packed_width(&program.outputs)];
    match synth::ecp5_clock(&text, name, widths) {
        Ok(clock_mhz) => {
            let latency_ns = f64::from(latency_cycles + 1) * 1000.0 / clock_mhz;
            report.ecp5 = Some(Routed { clock_mhz, latency_ns });
        }
        Err(Failure::Unavailable(cause) | Failure::Broken(cause)) => {
            progress.note(&format!("The clock is not measured: {cause}"));
        }
    }
    Ok(report)
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Area { sites, luts, flip_flops, dsps, levels, .. } = self.area;
        write!(
            f,
            "{} fabric, by Yosys: {luts} LUTs in {sites} sites, {flip_flops} flip-flops, {dsps} DSP blocks.",
            self.fabric
        )?;
        if let Some(estimate) = self.estimate.filter(|estimate| estimate.sites > 0) {
            write!(f, " The estimate was {} sites.", estimate.sites)?;
        }
        let clocks = self.latency_cycles + 1;
        write!(
            f,
            "\nDepth: {clocks} clocks from register to register, of at most {levels} LUTs each."
        )?;
        if let Some(Routed { clock_mhz, latency_ns }) = self.ecp5 {
            write!(
                f,
                "\nECP5-85k, speed 8, by nextpnr: {clock_mhz:.0} MHz, so {latency_ns:.1} ns."
            )?;
        }
        Ok(())
    }
}
