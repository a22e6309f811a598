//! `trigsmith report`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::report::{Options, Report, report};
use crate::{Columns, Progress, Result, Source, load};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model file, or a compiled folder to set beside its float model
    #[arg(value_name = "MODEL|DIR")]
    model: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Also write a page with plots
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Arguments { model, options, output, json, columns } = arguments;
    output.as_deref().map(Report::check_destination).transpose()?;
    let report = report(&load(&model, terminal)?, Source::Files(&columns), &options, terminal)?;
    if let Some(page) = &output {
        report.write_page(page, Some(&model))?;
    }
    if !json {
        terminal.print(&report)?;
        output.inspect(|page| terminal.note(&format!("The plots are in {}.", page.display())));
        return Ok(Status::Done);
    }
    if !report.is_conclusive() {
        terminal.note(&report.verdict);
    }
    terminal.print_json(&report)?;
    Ok(Status::Done)
}
