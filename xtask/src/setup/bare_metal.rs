//! Rust's `core` for the microcontrollers: from rustup, or else built into `sysroot/`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{announce, conda};
use crate::process::Run;

/// The three cores, and the Cortex-M4 once more for firmware that passes floats as integers.
pub const TARGETS: [&str; 4] = [
    "thumbv6m-none-eabi",
    "thumbv7em-none-eabi",
    "thumbv7em-none-eabihf",
    "riscv32imac-unknown-none-elf",
];

/// Installs the targets that the compiler lacks.
pub(super) fn install(folder: &Path) -> Result<()> {
    let own = PathBuf::from(rustc(&["--print", "sysroot"])?);
    let missing: Vec<_> =
        TARGETS.into_iter().filter(|target| !libraries(&own, target).exists()).collect();
    let (version, stamp) = (rustc(&["--version"])?, folder.join("sysroot/version"));
    if missing.is_empty() || fs::read_to_string(&stamp).is_ok_and(|built| built == version) {
        return Ok(());
    }
    announce(&missing.join(", "));
    let mut rustup = Command::new("rustup");
    if rustup.args(["target", "add"]).args(&missing).read().is_ok() {
        return Ok(());
    }
    announce("them from source, since rustup could not: that takes a minute or two");
    build_sysroot(folder, &own, &version)
        .with_context(|| format!("run `rustup target add {}`", missing.join(" ")))?;
    Ok(fs::write(stamp, version)?)
}

fn rustc(arguments: &[&str]) -> Result<String> {
    Command::new("rustc").args(arguments).read()
}

fn libraries(sysroot: &Path, target: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(target).join("lib")
}

fn build_sysroot(folder: &Path, own: &Path, version: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let built = build_core(scratch.path(), own, version)?;
    let sysroot = folder.join("sysroot");
    if sysroot.exists() {
        fs::remove_dir_all(&sysroot)?;
    }
    for target in TARGETS {
        let libraries = libraries(&sysroot, target);
        fs::create_dir_all(&libraries)?;
        for entry in fs::read_dir(built.join(target).join("release/deps"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("libcore-") || name.starts_with("libcompiler_builtins-") {
                fs::copy(entry.path(), libraries.join(name))?;
            }
        }
    }
    // The linker, and what build scripts need, are in the host's folder.
    let host = Path::new("lib/rustlib").join(rustc(&["--print", "host-tuple"])?);
    Ok(symlink(own.join(&host), sysroot.join(&host))?)
}

/// Builds an empty crate, and `core` with it. Gives Cargo's target folder.
fn build_core(scratch: &Path, own: &Path, version: &str) -> Result<PathBuf> {
    let mut source = own.join("lib/rustlib/src/rust/library");
    if !source.exists() {
        let number = version.split(' ').nth(1).context("rustc gave no version")?;
        let prefix = scratch.join("source");
        conda::micromamba(&prefix).arg("--no-deps").arg(format!("rust-src={number}")).read()?;
        source = prefix.join("lib/rustlib/src/rust/library");
    }
    let manifest = "package = { name = 'empty', edition = '2024' }\nlib.path = 'lib.rs'\n";
    fs::write(scratch.join("Cargo.toml"), manifest)?;
    fs::write(scratch.join("lib.rs"), "#![no_std]\n")?;
    Command::new(env!("CARGO"))
        .args(["build", "--release", "--target-dir", "target", "-Zbuild-std=core"])
        .arg("-Zbuild-std-features=compiler-builtins-mem")
        .args(TARGETS.map(|target| format!("--target={target}")))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
        .current_dir(scratch)
        .read()?;
    Ok(scratch.join("target"))
}
