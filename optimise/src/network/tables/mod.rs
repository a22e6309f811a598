//! Networks of small lookup tables, whose wiring and widths are learned against their area.
//!
//! A node sums one table of each of some earlier codes, and the top bits of the sum are its own
//! code. A table of five bits fits in the LUTs of the adder that takes it, so any curve costs what
//! a weight of one signed digit would. Training starts with every table and computes as the
//! hardware will; the price of each bit narrows the tables, and removes those that do not pay.
//!
//! The idea of learning widths by their gradient is HGQ's (arXiv:2405.00645).

mod bundle;
mod export;
mod optimiser;
mod port;
mod price;
mod settle;
mod student;
mod training;
mod training_set;

pub(crate) use self::optimiser::TableLearner;
pub(super) use self::optimiser::TableStudent;
pub(crate) use self::training_set::TrainingSet;

/// The most features and outputs that a table network may have.
pub(crate) const MAX_FEATURES: usize = 1024;
pub(crate) const MAX_OUTPUTS: usize = 64;
