//! A compiler from trained models to trigger firmware.
//!
//! This is the one library API. The command line and the Python package are thin fronts over it.

pub mod build_script;
#[cfg(feature = "verify")]
pub mod c_library;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compile;
#[cfg(feature = "verify")]
pub mod demo;
#[cfg(feature = "verify")]
pub mod emulator;
mod error;
pub mod files;
pub mod folder;
pub mod inspect;
mod parts;
#[cfg(feature = "verify")]
pub mod patterns;
pub mod predict;
pub mod report;
mod reservoir;
mod saturation;
mod source;
#[cfg(feature = "verify")]
pub mod synth;
pub mod train;
#[cfg(feature = "verify")]
pub mod verify;

pub use compile::{Compiled, compile};
pub use error::{Error, Result};
pub use predict::{Predictor, load, load_model};
pub use source::{Source, features_of};
pub use trigsmith_data::{Cancelled, Columns, Events, Missing, Progress, Silent};
pub use trigsmith_model::Model;
