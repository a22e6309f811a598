//! Set-up, test and benchmark commands.

mod bench;
mod firmware;
mod lint;
mod process;
mod python;
mod setup;
mod test;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

const USAGE: &str = "usage: cargo xtask COMMAND

  setup            install the tools that the tests need into .tools/
  test [ARGS]      set up, then run all tests but the long ones; with ARGS, the Rust tests that they pick
  long             set up, then run the longest searches and simulations
  quick            run the Rust tests that need no other tool and no long search
  pytest [ARGS]    test the Python package; ARGS go to pytest
  lint             check all Python code with ruff, and its source with mypy
  firmware         set up, then build examples/firmware and run it in QEMU
  bench [NAME]     run bench/NAME.py, or every benchmark, on the release build";

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first().map(|(command, rest)| (command.as_str(), rest)) {
        Some(("setup", [])) => setup::install(),
        Some(("test", [])) => test::all(),
        Some(("test", rest)) => test::picked(rest),
        Some(("long", [])) => test::long(),
        Some(("quick", [])) => test::quick(),
        Some(("lint", [])) => lint::python(),
        Some(("pytest", rest)) => python::test(rest),
        Some(("firmware", [])) => setup::install().and_then(|()| firmware::run_example()),
        Some(("bench", rest)) => bench::run(rest),
        _ => bail!(USAGE),
    }
}

/// The top of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// The folder that the set-up fills.
fn tools() -> PathBuf {
    env::var_os("TRIGSMITH_TOOLS").map_or_else(|| root().join(".tools"), PathBuf::from)
}

/// PATH, and then the programs that the set-up installed.
fn path_with_tools() -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(env::split_paths(&path).chain([tools().join("bin")]))?)
}

/// Cargo, at the top of the checkout.
fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).env("TRIGSMITH_TOOLS", tools());
    cargo
}
