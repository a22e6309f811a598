//! `trigsmith inspect`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::{Result, load};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model file or a compiled folder
    #[arg(value_name = "MODEL|DIR")]
    path: PathBuf,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    terminal.print(load(&arguments.path, terminal)?)?;
    Ok(Status::Done)
}
