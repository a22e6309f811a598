//! `trigsmith completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status, Terminal};
use crate::Result;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The shell that is to read the script
    shell: Shell,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let mut script = vec![];
    clap_complete::generate(arguments.shell, &mut Cli::command(), "trigsmith", &mut script);
    terminal.write(&script).map(|()| Status::Done)
}
