//! The tiers of tests.

use anyhow::Result;

use crate::process::Run;
use crate::{cargo, firmware, python, setup};

/// Parts of the names of the tests that run other tools, or search for long.
const SLOW: [&str; 18] = [
    "benchmark_models::",
    "budget::",
    "demo::",
    "deployed::",
    "generated::",
    "hardware::",
    "integration::",
    "manual::",
    "mcu::",
    "names::",
    "networks::",
    "rare_events::",
    "report_page::",
    "tolerance::",
    "trained_firmware::",
    "verify::",
    "wild::",
    "every_back_end",
];

/// Every test, in Rust and then in Python.
pub fn all() -> Result<()> {
    setup::install()?;
    firmware::build_runtime()?;
    cargo().args(["test", "--workspace", "--profile", "whole"]).run()?;
    python::test("whole", &[])
}

/// The Rust tests that `arguments` pick.
pub fn picked(arguments: &[String]) -> Result<()> {
    setup::install()?;
    cargo().args(["test", "--workspace"]).args(arguments).run()
}

/// The tier for everyday use.
pub fn quick() -> Result<()> {
    let skips = SLOW.iter().flat_map(|part| ["--skip", part]);
    cargo().args(["test", "--workspace", "--lib", "--tests", "--quiet", "--"]).args(skips).run()
}
