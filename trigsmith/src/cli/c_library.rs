//! `trigsmith c-library`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::Result;
use crate::c_library::{Options, write};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A compiled folder
    dir: PathBuf,
    /// The folder to put NAME.h and libNAME.a in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let [header, library] = write(&arguments.dir, arguments.options, &arguments.output, terminal)?;
    terminal.print(format!("{}\n{}", header.display(), library.display()))?;
    Ok(Status::Done)
}
