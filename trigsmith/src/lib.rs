//! A compiler from trained models to trigger firmware.
//!
//! This is the one library API. The command line and the Python package are thin fronts over it.
//! [`train::train`] or [`load_model`] gives a [`CheckedModel`], [`compile()`] makes that a
//! [`Compiled`] one, and [`Compiled::write`] generates its code. `examples/firmware.rs` goes from
//! events to a verified folder.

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
pub mod files;
pub mod folder;
mod given;
mod inspect;
mod parts;
#[cfg(feature = "verify")]
pub mod patterns;
mod predict;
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
pub use given::Given;
pub use predict::{Predictor, load, load_model};
pub use source::{Source, features_of};
pub use trigsmith_common::{Cancelled, Error, ErrorKind, Progress, Result, Silent, hint};
pub use trigsmith_data::{Columns, Events, Labels, Missing};
pub use trigsmith_model::{CheckedModel, Model};
