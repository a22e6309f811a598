//! `trigsmith train`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::train::{Options, train};
use crate::{Columns, Result, files};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    output: PathBuf,
    /// Print the quality as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Arguments { output, json, options, columns } = arguments;
    let trained = train(&options, &columns, terminal)?;
    files::write_whole(&output, &trained.model.to_json())?;
    if json {
        let report = serde_json::json!({ "rows": trained.rows, "quality": trained.quality });
        terminal.print(format!("{report:#}"))?;
    } else {
        let (kind, rows, features) = (options.kind, trained.rows, trained.model.inputs.len());
        let quality = trained.quality.map(|quality| quality.to_string()).unwrap_or_default();
        let written = output.display();
        terminal
            .print(format!("{written}: {kind} on {rows} rows of {features} features\n{quality}"))?;
    }
    Ok(Status::Done)
}
