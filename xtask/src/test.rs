//! The tiers of tests.

use std::thread;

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

/// Every test. Downloads go beside the build, and the Python tests beside the Rust ones.
pub fn all() -> Result<()> {
    let python = thread::scope(|scope| {
        let built = scope.spawn(|| python::build_native_module("whole"));
        let installed = setup::install().and_then(|()| python::install());
        built.join().expect("the build does not panic").and(installed)
    })?;
    firmware::build_runtime()?;
    thread::scope(|scope| {
        let in_python = scope.spawn(|| python::pytest(&python, &[]).read());
        let in_rust =
            cargo().args(["test", "--workspace", "--profile", "whole", "--no-fail-fast"]).run();
        println!("{}", in_python.join().expect("running pytest does not panic")?);
        in_rust
    })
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
