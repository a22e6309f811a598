//! Installs the tools that the tests need, without root. Programs on PATH are used as they are.
//!
//! Each source unpacks into a folder of its own, and puts a small script for each program in `bin/`.

mod bare_metal;
mod conda;
mod debian;
pub mod python;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

pub use self::bare_metal::TARGETS;

/// Programs that come together, and the packages that hold them.
struct Tool {
    programs: &'static [&'static str],
    /// Preferred where micromamba is installed: it has the versions that our figures hold for.
    conda: Option<&'static str>,
    debian: &'static str,
}

const TOOLS: &[Tool] = &[
    Tool { programs: &["yosys"], conda: Some("yosys=0.69"), debian: "yosys" },
    Tool { programs: &["verilator"], conda: Some("verilator=5.052"), debian: "verilator" },
    Tool { programs: &["iverilog", "vvp"], conda: Some("iverilog"), debian: "iverilog" },
    Tool { programs: &["chromium"], conda: None, debian: "chromium" },
    Tool { programs: &["ghdl"], conda: None, debian: "ghdl" },
    Tool { programs: &["qemu-system-arm"], conda: None, debian: "qemu-system-arm" },
    Tool { programs: &["qemu-system-riscv32"], conda: None, debian: "qemu-system-misc" },
    Tool {
        programs: &["arm-none-eabi-gcc", "arm-none-eabi-nm", "arm-none-eabi-size"],
        conda: None,
        debian: "gcc-arm-none-eabi",
    },
];

/// Installs whatever is missing.
pub fn install() -> Result<()> {
    fs::create_dir_all(crate::tools().join("bin"))?;
    let folder = crate::tools().canonicalize()?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;

    let has_conda = which::which("micromamba").is_ok();
    let missing = TOOLS.iter().filter(|tool| !tool.programs.iter().all(|name| has(&folder, name)));
    let (from_conda, from_debian): (Vec<_>, Vec<_>) =
        missing.partition(|tool| has_conda && tool.conda.is_some());
    if !from_conda.is_empty() {
        conda::install_tools(&folder, &from_conda)?;
    }
    if !from_debian.is_empty() {
        let names: Vec<_> = from_debian.iter().map(|tool| tool.programs[0]).collect();
        debian::install_tools(&folder, &from_debian)
            .with_context(|| format!("put these on PATH yourself: {}", names.join(", ")))?;
    }
    python::install_nextpnr(&folder)?;
    python::install_hls_headers(&folder)?;
    bare_metal::install(&folder)
}

/// Whether a program is on PATH, or already set up.
fn has(folder: &Path, program: &str) -> bool {
    which::which(program).is_ok() || folder.join("bin").join(program).exists()
}

/// Writes `bin/PROGRAM`: a shell script in which `$tools` is the folder.
fn write_script(folder: &Path, program: &str, body: &str) -> Result<()> {
    let path = folder.join("bin").join(program);
    fs::write(&path, format!("#!/bin/sh\ntools=$(cd -P \"${{0%/*}}/..\" && pwd)\n{body}\n"))?;
    Ok(fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?)
}

fn announce(what: &str) {
    eprintln!("setup: installing {what}");
}
