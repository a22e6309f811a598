//! `report`: which cut gives a rate, what signal it keeps, and whether fixed point changed either.

mod figures;
mod labelling;
mod numbers;
mod options;
mod page;
mod scoring;
mod spill;
mod study;
mod text;

pub use trigsmith_data::stats::Rate;

pub use self::figures::{Figures, Report, WorkingPoint};
pub use self::labelling::Labelling;
pub use self::options::{Crossings, Options};
use self::spill::SpillFile;
pub use self::study::{Statistics, Study};
use crate::{Predictor, Progress, Result, Source};

/// Studies a float or a compiled model on labelled events.
///
/// Events in memory carry their own labels and weights. Their `extras` are the `versus` column
/// and then the `event` column, as far as the options name those.
pub fn report(
    predictor: &Predictor,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report> {
    let mut study = Study::new(predictor, options)?;
    // The events are read and scored once. Later rounds go over the scores.
    let mut spill = SpillFile::new();
    let mut statistics =
        study.accumulate_and_keep(predictor, source, progress, |scored| spill.push(scored))?;
    loop {
        if let Some(report) = study.absorb(predictor, statistics)? {
            return Ok(report);
        }
        statistics = study.empty_statistics();
        spill.replay(progress, |scored| statistics.add_scored(scored))?;
    }
}
