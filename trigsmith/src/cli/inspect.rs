//! `trigsmith inspect`.

use std::path::PathBuf;

use trigsmith_data::{describe, holds_events};

use super::{Status, Terminal};
use crate::{Result, load};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model file, a compiled folder or a file of events
    #[arg(value_name = "MODEL|DIR|FILE")]
    path: PathBuf,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    if holds_events(&arguments.path) {
        terminal.print(
            describe(&arguments.path)?.iter().map(ToString::to_string).collect::<String>(),
        )?;
    } else {
        terminal.print(load(&arguments.path, terminal)?)?;
    }
    Ok(Status::Done)
}
