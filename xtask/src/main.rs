//! Set-up, test and benchmark commands.

mod bench;
mod process;
mod setup;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::process::Run;

const USAGE: &str = "usage: cargo xtask COMMAND

  setup            install the tools that the tests need into .tools/
  test [ARGS]      set up, then run all tests; ARGS go to `cargo test`
  bench [NAME]     run bench/NAME.py, or every benchmark, on the release build";

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first().map(|(command, rest)| (command.as_str(), rest)) {
        Some(("setup", [])) => setup::install(),
        Some(("test", rest)) => {
            setup::install()?;
            cargo().args(["test", "--workspace"]).args(rest).run()
        }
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

/// Cargo, at the top of the checkout.
fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).env("TRIGSMITH_TOOLS", tools());
    cargo
}
