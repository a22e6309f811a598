//! Builds what is only ever built for a microcontroller.

use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::setup::TARGETS;
use crate::{cargo, path_with_tools, root, tools};

/// Builds `examples/firmware`, and runs it in QEMU.
pub fn run_example() -> Result<()> {
    let mut cargo = cross_cargo("run");
    cargo.arg("--release").current_dir(root().join("examples/firmware"));
    cargo.env("PATH", path_with_tools()?).run()
}

/// Shows that the runtime needs nothing that a bare core lacks.
pub fn build_runtime() -> Result<()> {
    let targets = TARGETS.map(|target| format!("--target={target}"));
    cross_cargo("build").args(["--package", "trigsmith-runtime-nostd"]).args(targets).run()
}

fn cross_cargo(verb: &str) -> Command {
    let (mut cargo, rustc) = (cargo(), tools().join("rust/bin/rustc"));
    cargo.args([verb, "--quiet"]).env("CARGO_TARGET_DIR", root().join("target/firmware"));
    if rustc.exists() {
        // The set-up's compiler may be older than the one that we ask of users.
        cargo.env("RUSTC", rustc).arg("--ignore-rust-version");
    }
    cargo
}
