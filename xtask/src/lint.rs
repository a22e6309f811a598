//! Checks the Python code: the package, benchmarks, examples and the makers of fixtures.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::Run;
use crate::setup::python::{environment, pip_install};
use crate::{root, tools};

/// Pinned, so that a new release cannot fail an old commit. NumPy is there for its types.
const CHECKERS: [&str; 3] = ["ruff==0.17.8", "mypy==2.5.0", "numpy==2.4.6"];

/// Runs ruff on every file, and mypy on all but the package's tests.
pub fn python() -> Result<()> {
    let python = environment(&tools().join("lint-python"))?;
    pip_install(&python).args(CHECKERS).run()?;
    let module = |words: &[&str]| {
        let mut command = Command::new(&python);
        command.arg("-m").args(words).current_dir(root());
        command
    };
    module(&["ruff", "check"]).run()?;
    module(&["ruff", "format", "--check"]).run()?;

    // Scripts import their neighbours by bare name, so each folder is checked on its own.
    let files = module(&["ruff", "check", "--show-files"]).read()?;
    let package = root().join("python");
    let scripts = files.lines().filter(|file| file.ends_with(".py")).map(Path::new);
    let scripts: Vec<_> = scripts.filter(|script| !script.starts_with(&package)).collect();
    ensure!(!scripts.is_empty(), "ruff found no Python scripts");
    for folder in scripts.iter().map(|script| script.parent()).collect::<BTreeSet<_>>() {
        module(&["mypy"]).args(scripts.iter().filter(|script| script.parent() == folder)).run()?;
    }
    module(&["mypy", "--strict", "python/trigsmith"]).run()
}
