//! Tests the Python package on a development build of its native module.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::Run;
use crate::setup::python::{environment, pip_install};
use crate::{cargo, root, tools};

/// Builds the package, and runs pytest with `arguments`.
pub fn test(arguments: &[String]) -> Result<()> {
    let python = install()?;
    build_native_module("dev")?;
    pytest(&python, arguments).run()
}

/// An interpreter that has what the tests import.
pub fn install() -> Result<PathBuf> {
    let python = environment(&tools().join("python"))?;
    pip_install(&python).arg("-r").arg(root().join("python/requirements.txt")).run()?;
    Ok(python)
}

pub fn pytest(python: &Path, arguments: &[String]) -> Command {
    let mut command = Command::new(python);
    command.args(["-m", "pytest", "--quiet"]).args(arguments);
    command.current_dir(root()).env("TRIGSMITH_TOOLS", tools());
    command
}

/// Builds in one of Cargo's profiles, and puts the module in the package.
pub fn build_native_module(profile: &str) -> Result<()> {
    // The same packages and targets as `cargo test` select the same features, so nothing is rebuilt.
    cargo().args(["build", "--workspace", "--lib", "--tests", "--profile", profile]).run()?;
    let folder = if profile == "dev" { "debug" } else { profile };
    let built =
        env::current_exe()?.with_file_name(format!("../{folder}/{DLL_PREFIX}_native{DLL_SUFFIX}"));
    let copied = fs::copy(&built, root().join("python/trigsmith/_native.abi3.so"));
    copied.map(drop).with_context(|| format!("cannot copy {}", built.display()))
}
