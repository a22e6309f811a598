//! A compiler from trained models to trigger firmware.
//!
//! This is the one library API. The command line and the Python package are thin fronts over it.

#[cfg(feature = "cli")]
pub mod cli;
mod error;
pub mod files;
pub mod train;

pub use error::{Error, Result};
pub use trigsmith_data::{Cancelled, Columns, Events, Progress, Silent};
pub use trigsmith_model::Model;
