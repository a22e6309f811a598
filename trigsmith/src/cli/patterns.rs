//! `trigsmith patterns`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::patterns::{self, Comparison, Links, Options, Written};
use crate::{Columns, Result, Source};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Write files of inputs and of expected outputs, for events or else for edge cases
    Write(Box<Write>),
    /// Check a file that was captured from a board, and name the first wrong clock, link and field
    Check(Check),
}

#[derive(clap::Args)]
pub(super) struct Write {
    /// A compiled folder
    dir: PathBuf,
    /// A new folder for the files
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

#[derive(clap::Args)]
pub(super) struct Check {
    /// A compiled folder
    dir: PathBuf,
    /// The pattern file that was played into the board
    #[arg(long, value_name = "FILE")]
    inputs: PathBuf,
    /// The pattern file that came out
    #[arg(long, value_name = "FILE")]
    captured: PathBuf,
    /// The clocks that outputs must follow inputs by [default: as the first valid frames do]
    #[arg(long, value_name = "CLOCKS")]
    latency: Option<usize>,
    #[command(flatten)]
    links: Links,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(command: Command, terminal: &Terminal) -> Result<Status> {
    match command {
        Command::Write(arguments) => write(*arguments, terminal),
        Command::Check(arguments) => check(arguments, terminal),
    }
}

fn write(Write { dir, output, options, columns }: Write, terminal: &Terminal) -> Result<Status> {
    let Written { events, files, latency } =
        patterns::write(&dir, Source::Files(&columns), &options, &output, terminal)?;
    let numbers = if files == 1 { "0".into() } else { format!("{{0..{}}}", files - 1) };
    terminal.print(format!(
        "Wrote {events} events to {}: inputs_{numbers}.txt, and expected_{numbers}.txt at a latency of \
         {latency} clocks. links.csv has each port's bits.",
        output.display()
    ))?;
    Ok(Status::Done)
}

fn check(
    Check { dir, inputs, captured, latency, links, json }: Check,
    terminal: &Terminal,
) -> Result<Status> {
    let comparison = patterns::check(&dir, &inputs, &captured, &links, latency)?;
    let Comparison { events, latency, wrong_clocks, first } = &comparison;
    match first {
        _ if json => terminal.print_json(&comparison)?,
        None => terminal.print(format!(
            "PASSED: all {events} events match, at a latency of {latency} clocks."
        ))?,
        Some(fault) => terminal.print(format!(
            "FAILED at {fault}.\nWrong clocks: {wrong_clocks}, for {events} events at a latency of {latency} clocks."
        ))?,
    }
    Ok(Status::of_check(first.is_none()))
}
