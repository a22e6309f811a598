//! The back ends that can be checked.

use std::path::Path;

use serde::{Deserialize, Serialize};
use trigsmith_codegen::mcu::Core;

use crate::{Failure, Job, Runner};

/// A back end that can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// The Rust crate, on this machine.
    Rust,
    /// The HLS C++, by C simulation.
    Hls,
    /// The Verilog, in a simulator.
    Verilog,
    /// The VHDL, in a simulator.
    Vhdl,
    /// The Rust crate, on an emulated Cortex-M0.
    CortexM0,
    /// The Rust crate, on an emulated Cortex-M4F.
    CortexM4,
    /// The Rust crate, on an emulated RV32IMAC.
    Riscv32,
}

impl Target {
    /// Every back end.
    pub const ALL: [Target; 7] = {
        use Target::*;
        [Rust, Hls, Verilog, Vhdl, CortexM0, CortexM4, Riscv32]
    };

    /// Its name on the command line and in reports.
    pub fn name(self) -> &'static str {
        match self {
            Target::Rust => "rust",
            Target::Hls => "hls",
            Target::Verilog => "verilog",
            Target::Vhdl => "vhdl",
            Target::CortexM0 => "cortex-m0",
            Target::CortexM4 => "cortex-m4",
            Target::Riscv32 => "riscv32",
        }
    }

    /// The part of a compiled folder that it builds.
    pub fn language(self) -> &'static str {
        if self.is_microcontroller() { "rust" } else { self.name() }
    }

    /// Whether it is one of the emulated processors.
    pub fn is_microcontroller(self) -> bool {
        matches!(self, Target::CortexM0 | Target::CortexM4 | Target::Riscv32)
    }

    /// Whether it runs in a simulator or emulator, and so far more slowly than real code.
    pub fn is_simulated(self) -> bool {
        !matches!(self, Target::Rust | Target::Hls)
    }

    /// Builds the files on disk. `scratch` is an empty folder that outlives the runner.
    pub(crate) fn build<'a>(
        self,
        job: &Job<'a>,
        scratch: &Path,
    ) -> Result<Box<dyn Runner + 'a>, Failure> {
        match self {
            Target::Rust => crate::software::rust::build(job, scratch),

            Target::Hls => crate::hardware::hls::build(job, scratch),
            Target::Verilog => crate::hardware::rtl::verilog(job, scratch),
            Target::Vhdl => crate::hardware::rtl::vhdl(job, scratch),

            Target::CortexM0 => crate::mcu::build(Core::CortexM0, job, scratch),
            Target::CortexM4 => crate::mcu::build(Core::CortexM4, job, scratch),
            Target::Riscv32 => crate::mcu::build(Core::Riscv32, job, scratch),
        }
    }
}
