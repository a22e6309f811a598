//! The command line: one module per command, each a thin front over the library.

mod c_library;
mod compile;
mod completions;
mod demo;
mod emulator;
mod inspect;
mod patterns;
mod predict;
mod report;
mod synth;
mod terminal;
mod train;
mod verify;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use self::terminal::Terminal;
use crate::Result;

/// A compiler from trained models to trigger firmware.
#[derive(Parser)]
#[command(name = "trigsmith", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "Exit codes: 0 done, 1 a check failed, 2 bad input or usage.";

#[derive(Subcommand)]
enum Command {
    /// Train, compile and verify a model on a toy sample
    Demo(demo::Arguments),
    /// Fit a model to events
    Train(Box<train::Arguments>),
    /// Turn a model into fixed point, and write it as Rust, HLS C++, Verilog and VHDL
    Compile(Box<compile::Arguments>),
    /// Print a model's or a compiled folder's outputs for some events, as CSV
    Predict(predict::Arguments),
    /// Build and run a compiled folder's code, and compare every bit
    Verify(verify::Arguments),
    /// Find the cut that gives a rate, the signal that it keeps, and what fixed point changes
    Report(Box<report::Arguments>),
    /// Build a compiled folder into a C header and a static library for a microcontroller
    CLibrary(c_library::Arguments),
    /// Count a compiled folder's LUTs with Yosys, and find its clock with nextpnr
    Synth(synth::Arguments),
    /// Show the shape, formats and error of a model or a compiled folder, or a data file's columns
    Inspect(inspect::Arguments),
    /// Build and check the bit-exact emulator, as the shared library that CMS loads
    Emulator(emulator::Arguments),
    /// Write EMP or APx pattern files for a board test, or check a capture
    #[command(subcommand)]
    Patterns(patterns::Command),
    /// Print a script that completes these commands in a shell
    Completions(completions::Arguments),
}

/// How a command that ran to its end came out.
enum Status {
    Done = 0,
    CheckFailed = 1,
}

impl Status {
    fn of_check(passed: bool) -> Self {
        if passed { Status::Done } else { Status::CheckFailed }
    }
}

const BAD_INPUT: u8 = 2;

/// Runs a command line, program name first, and gives the exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { BAD_INPUT } else { 0 };
        }
    };
    // As one of the pool's threads, this one need not sleep through each parallel step. A caller
    // that has a pool already keeps it.
    let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    let terminal = Terminal::new();
    let status = dispatch(cli.command, &terminal);
    terminal.clear();
    match status {
        Ok(status) => status as u8,
        // Whoever reads our output has seen enough, as `head` does.
        Err(error) if error.is_cancelled() => 0,
        Err(error) => {
            terminal.say(&format!("error: {}", error.message()));
            BAD_INPUT
        }
    }
}

fn dispatch(command: Command, terminal: &Terminal) -> Result<Status> {
    match command {
        Command::Demo(arguments) => demo::run(arguments, terminal),
        Command::Train(arguments) => train::run(*arguments, terminal),
        Command::Compile(arguments) => compile::run(*arguments, terminal),
        Command::Predict(arguments) => predict::run(arguments, terminal),
        Command::Verify(arguments) => verify::run(arguments, terminal),
        Command::Report(arguments) => report::run(*arguments, terminal),
        Command::Synth(arguments) => synth::run(arguments, terminal),
        Command::CLibrary(arguments) => c_library::run(arguments, terminal),
        Command::Inspect(arguments) => inspect::run(arguments, terminal),
        Command::Emulator(arguments) => emulator::run(arguments, terminal),
        Command::Patterns(command) => patterns::run(command, terminal),
        Command::Completions(arguments) => completions::run(arguments, terminal),
    }
}
