//! Finds the cheapest fixed model that follows a float one, or the best one that fits a budget.
//!
//! | module | job |
//! |---|---|
//! | [`judge`] | measures a design against every rule of promise 2 |
//! | [`sample`] | the rows, ranges and probes that designs are fitted to and judged on |
//! | `job` | splits the rows, and turns an optimiser's model into a judged design |
//! | `rounding`, `shrink` | the default design, and the contest of optimisers for a tolerance |
//! | [`efficiency`], [`budget`] | the same for a limit on lost signal, and for a number of LUTs |
//! | `controller` | the one interface of an optimiser, and the loop that steers it to a goal |
//! | `forest`, `network` | the optimisers |

pub mod budget;
mod controller;
pub mod efficiency;
mod forest;
mod input;
mod job;
pub mod judge;
mod network;
mod price;
mod rounding;
pub mod sample;
mod shrink;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use trigsmith_codegen::quantise::{Declared, InputRange, Quantised};
pub use trigsmith_common::{Error, Result};
pub use trigsmith_cost::{Fabric, Prices};
use trigsmith_data::Progress;
use trigsmith_model::Model;

pub use self::rounding::round;
pub use self::shrink::shrink;

/// The score error that `compile` keeps to unless it is given another.
pub const DEFAULT_TOLERANCE: f64 = 0.01;

/// A model to compile, and the terms.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The float model.
    pub model: &'a Model,
    /// Events like those that it will see. There may be none.
    pub events: &'a sample::Events,
    /// The ports that the user declared.
    pub declared: &'a Declared,
    /// Whether every derived port needs a code for missing values, though the events have none.
    pub reserve_missing: bool,
    /// Whether all derived outputs must share one format. Competing classes always do.
    pub shared_outputs: bool,
    /// The largest score error.
    pub tolerance: f64,
    /// What to save.
    pub prices: Prices,
    /// Who watches.
    pub progress: &'a dyn Progress,
}

/// A fixed model that keeps the tolerance.
pub struct Design {
    /// The fixed model.
    pub quantised: Quantised,
    /// Its figures on the certifying rows and on probes.
    pub verdict: judge::Verdict,
    /// How far each input was probed.
    pub ranges: Vec<InputRange>,
    /// What was done to the float model.
    pub change: Change,
    /// Every candidate that was tried, and what became of it.
    pub log: Vec<Attempt>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// What was done to a float model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Its values were only rounded.
    Rounded,
    /// It lost splits, weights or neurons too.
    Pruned,
    /// Its trees were grown anew.
    Refitted,
    /// Another network learned its scores.
    Replaced,
}

/// One candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The optimiser that made it.
    pub optimiser: String,
    /// What became of it, and why.
    pub outcome: String,
}
