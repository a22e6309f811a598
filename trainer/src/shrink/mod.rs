//! Fits a cheaper model to another's scores, within a tolerance. No labels are needed.
//!
//! An optimiser is given a [`Job`], and gives back an ordinary model with pinned formats.

pub(crate) mod forest;
mod job;
mod network;
pub(crate) mod synthetic;

use trigsmith_data::Progress;
use trigsmith_model::{Format, Model};

pub use self::job::Job;
use crate::Result;

/// With fewer rows than this, too few could be held out to check a model on.
pub const MIN_ROWS: usize = 200;

/// What the tolerance is to buy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Fewer LUTs
    #[default]
    Fpga,
    /// Fewer instructions and less flash
    Mcu,
}

/// A model to shrink, and the terms.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The model to follow.
    pub model: &'a Model,
    /// Events like those that it will see, one after another. NaN is a missing value.
    pub rows: &'a [f64],
    /// The input ports that the model would have without shrinking.
    pub ports: &'a [Format],
    /// For each input, whether its port must stay as it is.
    pub declared: &'a [bool],
    /// For each output, the port that it must be rounded to, if any.
    pub outputs: &'a [Option<Format>],
    /// The largest score error.
    pub tolerance: f64,
    /// What to save.
    pub target: Target,
    /// Who watches.
    pub progress: &'a dyn Progress,
}

/// Models that keep to the tolerance on rows that they did not fit: one from each optimiser that
/// found any. The caller, who can price them as compiled, takes the cheapest.
pub fn shrink(job: &Job) -> Result<Vec<Model>> {
    let mut models = forest::shrink(job)?;
    models.extend(network::shrink(job)?);
    Ok(models)
}
