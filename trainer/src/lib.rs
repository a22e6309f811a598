//! Fits float models to events, and cheaper models to other models.
//!
//! Each method is a module with its `Options` and a function
//! `fit(&Sample, &Options, &dyn Progress) -> Result<Model>`.

mod error;
pub mod network;
mod random;
mod sample;
pub mod shrink;

pub use error::{Error, Result};
pub use sample::{Sample, Targets};
