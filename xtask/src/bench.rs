//! Runs the benchmark scripts on the release build.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::process::Run;
use crate::{cargo, path_with_tools, root, setup, tools};

/// Runs the script that the first argument names, with the other arguments, or else all scripts.
pub fn run(arguments: &[String]) -> Result<()> {
    let mut names = names()?;
    if let Some(name) = arguments.first() {
        ensure!(names.contains(name), "no benchmark is called {name}: try {}", names.join(", "));
        names = vec![name.clone()];
    }
    setup::install()?;
    cargo().args(["build", "--release", "--package", "trigsmith"]).run()?;
    let python = python()?;
    for name in names {
        Command::new(&python)
            .arg(format!("bench/{name}.py"))
            .args(arguments.iter().skip(1))
            .current_dir(root())
            .env("TRIGSMITH_TOOLS", tools())
            .env("PATH", path_with_tools()?)
            .run()?;
    }
    Ok(())
}

/// Each script in `bench/` but the one that the others import.
fn names() -> Result<Vec<String>> {
    let mut names = vec![];
    for entry in fs::read_dir(root().join("bench"))? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        names.extend(file.strip_suffix(".py").filter(|&name| name != "common").map(String::from));
    }
    names.sort();
    Ok(names)
}

/// An interpreter that has the peers, and a release build of the package.
fn python() -> Result<PathBuf> {
    if let Some(python) = env::var_os("TRIGSMITH_BENCH_PYTHON") {
        return Ok(python.into());
    }
    let python = setup::python::environment(&tools().join("bench-python"))?;
    setup::python::pip_install(&python)
        .arg("-r")
        .arg(root().join("bench/requirements.txt"))
        .arg(root())
        .run()?;
    Ok(python)
}
