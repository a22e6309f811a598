//! `demo`: the whole job on a toy sample.

pub mod toy;

use std::path::Path;

use trigsmith_codegen::emit::File;

use crate::folder::{DEMO_PAGE, Manifest};
use crate::report::{self, Rate};
use crate::train::{self, Trained};
use crate::verify;
use crate::{Columns, Compiled, Progress, Result, Source, compile, load};

const TRAINING_ROWS: usize = 40_000;
const TEST_ROWS: usize = 10_000;
/// One in 21 is signal, which leaves enough background for 50 events to pass at 5 kHz.
const COLLISIONS: usize = 420_000;

/// What the demo made.
pub struct Demo {
    /// The float model and its quality.
    pub trained: Trained,
    /// The fixed model.
    pub compiled: Compiled,
    /// The manifest of the folder.
    pub manifest: Manifest,
    /// What checking the folder showed.
    pub verified: verify::Report,
    /// The cut that gives 5 kHz.
    pub report: report::Report,
}

/// Makes toy events, and trains, compiles, verifies and reports on a model of them. `dir` becomes
/// a compiled folder that also holds the page, and `train.csv`, `test.csv` and `collisions.csv`.
pub fn demo(dir: &Path, progress: &dyn Progress) -> Result<Demo> {
    Compiled::check_destination(dir)?;
    let (training, test) = (toy::events(TRAINING_ROWS, 2, 1), toy::events(TEST_ROWS, 2, 2));
    let trained = train::train_events(
        &train::Options::default(),
        &Columns::default(),
        training.clone(),
        progress,
    )?;

    let options = compile::Options { name: Some("toy_trigger".into()), ..Default::default() };
    let compiled =
        compile(trained.model.clone(), Source::Memory(&training, None), &options, progress)?;
    let samples = vec![
        File::new("train.csv", toy::csv(&training)),
        File::new("test.csv", toy::csv(&test)),
        File::new("collisions.csv", toy::csv(&toy::events(COLLISIONS, 21, 3))),
        // The page is written last, but must be listed as ours to be replaced with the folder.
        File::new(DEMO_PAGE, ""),
    ];
    let manifest = compiled.write_with(dir, samples, progress)?;

    let options = verify::Options { simulate: Some(1000), ..Default::default() };
    let verified = verify::verify(dir, Source::Memory(&test, None), &options, progress)?;
    let report = find_cut(dir, progress)?;
    Ok(Demo { trained, compiled, manifest, verified, report })
}

fn find_cut(dir: &Path, progress: &dyn Progress) -> Result<report::Report> {
    let (data, label) = (vec![dir.join("collisions.csv")], Some(toy::LABEL.into()));
    let columns = Columns { data, label, ..Columns::default() };
    let (rate, versus) = (Some(Rate(5e3)), Some("massjj".into()));
    let options = report::Options { rate, versus, ..Default::default() };
    let found = report::report(&load(dir, progress)?, Source::Files(&columns), &options, progress)?;
    found.write_page(&dir.join(DEMO_PAGE), Some(dir))?;
    Ok(found)
}
