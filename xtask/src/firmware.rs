//! Builds what is only ever built for a microcontroller.

use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::setup::TARGETS;
use crate::{cargo, path_with_tools, root, tools};

/// Builds `examples/firmware`, and runs it in QEMU.
pub fn run_example() -> Result<()> {
    let mut cargo = cross_cargo();
    cargo.args(["run", "--release", "--quiet"]).current_dir(root().join("examples/firmware"));
    cargo.env("PATH", path_with_tools()?).run()
}

/// Shows that the runtime needs nothing that a bare core lacks.
pub fn build_runtime() -> Result<()> {
    let targets = TARGETS.map(|target| format!("--target={target}"));
    cross_cargo()
        .args(["build", "--quiet", "--package", "trigsmith-runtime-nostd"])
        .args(targets)
        .run()
}

fn cross_cargo() -> Command {
    let (mut cargo, sysroot) = (cargo(), tools().join("sysroot"));
    cargo.env("CARGO_TARGET_DIR", root().join("target/firmware"));
    if sysroot.exists() {
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
    }
    cargo
}
