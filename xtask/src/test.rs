//! The tiers of tests.

use std::process::Command;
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

/// The longest searches and simulations. Each feature has shorter tests as well.
const LONG: [&str; 16] = [
    "a_budget_that_is_too_small_names_one_that_works",
    "a_limit_on_lost_signal_holds_on_fresh_events",
    "a_narrower_student",
    "a_regression_keeps_declared_ports",
    "a_sweep_writes_each_model",
    "a_tolerance_buys_luts_or_instructions",
    "deep_trees_with_vector_leaves_shrink",
    "higgs_models_keep_their_auc",
    "monotonic_constraints_hold_in_fixed_point",
    "synth_counts_as_the_area_script_does",
    "the_large_forest_verifies",
    "the_other_small_models_verify",
    "the_shared_models_keep_their_bits_and_their_targets",
    "tolerance::the_result_is_the_same_on_any_number_of_threads",
    "unoptimised_modules_give_the_interpreters_bits",
    "yosys_counts_no_more_than_the_budget",
];

/// Every test but the long ones. Downloads go beside the build, and the Python tests beside the Rust ones.
pub fn all() -> Result<()> {
    let python = thread::scope(|scope| {
        let built = scope.spawn(|| python::build_native_module("whole"));
        let installed = setup::install().and_then(|()| python::install());
        built.join().expect("the build does not panic").and(installed)
    })?;
    firmware::build_runtime()?;
    thread::scope(|scope| {
        let in_python = scope.spawn(|| python::pytest(&python, &[]).read());
        let in_rust = whole().args(LONG.iter().flat_map(|name| ["--skip", name])).run();
        println!("{}", in_python.join().expect("running pytest does not panic")?);
        println!("NOT RUN: {} long tests, which `cargo xtask long` runs", LONG.len());
        in_rust
    })
}

/// The tests that [`all`] leaves out.
pub fn long() -> Result<()> {
    setup::install()?;
    whole().args(LONG).run()
}

fn whole() -> Command {
    let mut cargo = cargo();
    cargo.args(["test", "--workspace", "--profile", "whole", "--no-fail-fast", "--"]);
    cargo
}

/// The Rust tests that `arguments` pick.
pub fn picked(arguments: &[String]) -> Result<()> {
    setup::install()?;
    cargo().args(["test", "--workspace"]).args(arguments).run()
}

/// The tier for everyday use.
pub fn quick() -> Result<()> {
    let skips = SLOW.iter().chain(&LONG).flat_map(|part| ["--skip", part]);
    cargo().args(["test", "--workspace", "--lib", "--tests", "--quiet", "--"]).args(skips).run()
}
