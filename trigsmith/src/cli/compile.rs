//! `trigsmith compile`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::compile::{Options, compile_file};
use crate::folder::Manifest;
use crate::{Columns, Compiled, Result, Source};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model file: trigsmith's own, XGBoost, LightGBM, ONNX, Keras, TMVA or conifer
    model: PathBuf,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Arguments { model, output, options, columns } = arguments;
    Compiled::check_destination(&output)?;
    let compiled = compile_file(&model, Source::Files(&columns), &options, terminal)?;
    let manifest = compiled.write(&output, terminal)?;
    let (dir, name, summary) = (output.display(), &manifest.name, compiled.summary(&manifest));
    terminal.print(format!("{dir}: {name}, as {}\n{summary}", languages(&manifest)))?;
    Ok(Status::Done)
}

pub(super) fn languages(manifest: &Manifest) -> String {
    manifest.options.emit.iter().map(|language| language.name()).collect::<Vec<_>>().join(", ")
}
