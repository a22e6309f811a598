//! The command line: one module per command, each a thin front over the library.

mod terminal;
mod train;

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
    /// Print the version
    Version,
    /// Fit a model to events
    Train(Box<train::Arguments>),
}

/// How a command that ran to its end came out.
enum Status {
    Done = 0,
    #[allow(dead_code)]
    CheckFailed = 1,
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
    let terminal = Terminal::new();
    let status = dispatch(cli.command, &terminal);
    terminal.clear();
    match status {
        Ok(status) => status as u8,
        // Whoever reads our output has seen enough, as `head` does.
        Err(crate::Error::Cancelled(_)) => 0,
        Err(error) => {
            eprintln!("error: {error}");
            BAD_INPUT
        }
    }
}

fn dispatch(command: Command, terminal: &Terminal) -> Result<Status> {
    match command {
        Command::Version => terminal.print(env!("CARGO_PKG_VERSION")).map(|()| Status::Done),
        Command::Train(arguments) => train::run(*arguments, terminal),
    }
}
