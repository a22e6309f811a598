//! `demo`: the whole job on a toy sample.

pub mod toy;

use std::path::Path;

use trigsmith_codegen::emit::File;

use crate::folder::Manifest;
use crate::train::{self, Trained};
use crate::verify::{self, Report};
use crate::{Columns, Compiled, Progress, Result, Source, compile};

const TRAINING_ROWS: usize = 40_000;
const TEST_ROWS: usize = 10_000;

/// What the demo made.
pub struct Demo {
    /// The float model and its quality.
    pub trained: Trained,
    /// The fixed model.
    pub compiled: Compiled,
    /// The manifest of the folder.
    pub manifest: Manifest,
    /// What checking the folder showed.
    pub verified: Report,
}

/// Makes toy events, and trains, compiles and verifies a model of them. `dir` becomes a compiled
/// folder that also holds the events, as `train.csv` and `test.csv`.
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
    let samples =
        vec![File::new("train.csv", toy::csv(&training)), File::new("test.csv", toy::csv(&test))];
    let manifest = compiled.write_with(dir, samples, progress)?;

    let options = verify::Options { simulate: Some(1000), ..Default::default() };
    let verified = verify::verify(dir, Source::Memory(&test, None), &options, progress)?;
    Ok(Demo { trained, compiled, manifest, verified })
}
