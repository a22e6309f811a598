//! `report`: which cut gives a rate, what signal it keeps, and whether fixed point changed either.

mod figures;
mod labelling;
mod numbers;
mod options;
mod page;
mod scoring;
mod spool;
mod study;
mod text;

pub use trigsmith_data::stats::Rate;

pub use self::figures::{Figures, Report, WorkingPoint};
pub use self::labelling::Labelling;
pub use self::options::{Crossings, Options};
use self::spool::Spool;
pub use self::study::{Study, Tally};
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
    let mut spool = Spool::new();
    let mut tally =
        study.tally_and_keep(predictor, source, progress, |scored| spool.push(scored))?;
    loop {
        if let Some(report) = study.absorb(predictor, tally)? {
            return Ok(report);
        }
        tally = study.empty_tally();
        spool.replay(progress, |scored| tally.add_scored(scored))?;
    }
}
