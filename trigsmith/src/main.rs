//! The `trigsmith` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(trigsmith::cli::run(std::env::args_os()))
}
