//! Tests the Python package on a development build of its native module.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::Run;
use crate::setup::python::{environment, pip_install};
use crate::{cargo, root, tools};

/// Runs pytest with `arguments`, on a build in one of Cargo's profiles.
pub fn test(profile: &str, arguments: &[String]) -> Result<()> {
    let python = environment(&tools().join("python"))?;
    pip_install(&python).arg("-r").arg(root().join("python/requirements.txt")).run()?;
    build_native_module(profile)?;
    Command::new(&python)
        .args(["-m", "pytest", "--quiet"])
        .args(arguments)
        .current_dir(root())
        .env("TRIGSMITH_TOOLS", tools())
        .run()
}

fn build_native_module(profile: &str) -> Result<()> {
    // The same packages and targets as `cargo test` select the same features, so nothing is rebuilt.
    cargo().args(["build", "--workspace", "--lib", "--tests", "--profile", profile]).run()?;
    let folder = if profile == "dev" { "debug" } else { profile };
    let built =
        env::current_exe()?.with_file_name(format!("../{folder}/{DLL_PREFIX}_native{DLL_SUFFIX}"));
    let copied = fs::copy(&built, root().join("python/trigsmith/_native.abi3.so"));
    copied.map(drop).with_context(|| format!("cannot copy {}", built.display()))
}
