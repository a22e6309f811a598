//! `trigsmith demo`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::Result;
use crate::demo::{Demo, demo};
use crate::folder::DEMO_PAGE;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to write
    #[arg(short, long, value_name = "DIR", default_value = "trigsmith-demo")]
    output: PathBuf,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Demo { trained, compiled, manifest, verified, report } = demo(&arguments.output, terminal)?;
    let (dir, rows) = (arguments.output.display(), trained.rows);
    let quality = trained.quality.map(|quality| quality.to_string()).unwrap_or_default();
    let summary = compiled.summary(&manifest);
    let languages = super::compile::languages(&manifest);
    terminal.print(format!(
        "1. Made a toy sample of collisions with two jets. It is seeded, and not real physics.\n\
         \x20  {dir}/train.csv, {dir}/test.csv, {dir}/collisions.csv\n\n\
         2. Trained boosted trees on {rows} events.\n\
         \x20  {dir}/model.json\n{}\n\n\
         3. Compiled them to fixed point, as {languages}.\n{summary}\n\
         4. Built and ran the generated code.\n{verified}\n\
         5. Looked for the cut that gives 5 kHz. The plots are in {dir}/{DEMO_PAGE}\n{report}\n\
         Try next:\n\
         \x20 trigsmith inspect {dir}\n\
         \x20 trigsmith predict {dir} --data {dir}/test.csv --codes\n\
         \x20 trigsmith report {dir} --data {dir}/collisions.csv --label target --rate 100kHz\n\
         \x20 trigsmith compile {dir}/model.json --data {dir}/train.csv --tolerance 0.1 -o small\n\
         \x20 trigsmith compile YOUR_MODEL --data YOUR_EVENTS -o firmware",
        quality.trim_end()
    ))?;
    Ok(Status::of_check(verified.passed))
}
