//! A Rust compiler for the microcontrollers: the machine's own with targets from rustup, or else
//! conda-forge's in `rust/`, with `core` built from its source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{announce, conda};
use crate::process::Run;

/// conda-forge's newest. `core` builds only with the compiler of its own version.
const CONDA_PACKAGES: [&str; 2] = ["rust=1.96.0", "rust-src=1.96.0"];

/// The three cores, and the Cortex-M4 once more for firmware that passes floats as integers.
pub const TARGETS: [&str; 4] = [
    "thumbv6m-none-eabi",
    "thumbv7em-none-eabi",
    "thumbv7em-none-eabihf",
    "riscv32imac-unknown-none-elf",
];

/// Installs the targets that the compiler lacks.
pub(super) fn install(folder: &Path) -> Result<()> {
    let own = PathBuf::from(Command::new("rustc").args(["--print", "sysroot"]).read()?);
    let prefix = folder.join("rust");
    let lacks = |target: &&str| [&own, &prefix].iter().all(|at| !libraries(at, target).exists());
    let missing: Vec<_> = TARGETS.into_iter().filter(lacks).collect();
    if missing.is_empty() {
        return Ok(());
    }
    announce(&missing.join(", "));
    if Command::new("rustup").args(["target", "add"]).args(&missing).read().is_ok() {
        return Ok(());
    }
    announce("them from source, since rustup could not: that takes a minute or two");
    build_core(&prefix).with_context(|| format!("run `rustup target add {}`", missing.join(" ")))
}

fn libraries(sysroot: &Path, target: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(target).join("lib")
}

/// Builds an empty crate, and `core` with it, and puts that beside the compiler.
fn build_core(prefix: &Path) -> Result<()> {
    conda::micromamba(prefix).args(CONDA_PACKAGES).read()?;
    let scratch = tempfile::tempdir_in(prefix)?;
    let manifest =
        "package = { name = 'empty', edition = '2024' }\nlib.path = 'lib.rs'\n[workspace]";
    fs::write(scratch.path().join("Cargo.toml"), manifest)?;
    fs::write(scratch.path().join("lib.rs"), "#![no_std]\n")?;
    Command::new(prefix.join("bin/cargo"))
        .args(["build", "--release", "--target-dir", "target", "-Zbuild-std=core"])
        .arg("-Zbuild-std-features=compiler-builtins-mem")
        .args(TARGETS.map(|target| format!("--target={target}")))
        .env("RUSTC", prefix.join("bin/rustc"))
        .env("RUSTC_BOOTSTRAP", "1")
        // Firmware is linked with LTO.
        .env("RUSTFLAGS", "-Cembed-bitcode=yes")
        .current_dir(&scratch)
        .read()?;
    for target in TARGETS {
        // Moved whole, so that a target which is there is complete.
        let (built, staged) =
            (scratch.path().join("target").join(target), scratch.path().join(target));
        fs::create_dir_all(staged.join("lib"))?;
        for entry in fs::read_dir(built.join("release/deps"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("libcore-") || name.starts_with("libcompiler_builtins-") {
                fs::rename(entry.path(), staged.join("lib").join(name))?;
            }
        }
        if !libraries(prefix, target).exists() {
            fs::rename(staged, prefix.join("lib/rustlib").join(target))?;
        }
    }
    Ok(())
}
