//! Builds and runs generated code with real tool chains, and compares the bits.
//!
//! Each back end has a module that builds the files on disk into a [`Runner`]. A [`Check`] feeds
//! that runner blocks of events, and compares what comes back with the interpreter's answers.

mod check;
mod hardware;
pub mod mcu;
pub mod patterns;
mod software;
mod target;
pub mod tools;

use std::path::Path;

use serde::{Deserialize, Serialize};
use trigsmith_codegen::fixed::{Program, Range};
use trigsmith_common::{Error, ErrorKind};

pub use check::{Check, Outcome};
pub use hardware::synth;
pub use software::emulator;
pub use target::Target;

/// A compiled folder to check.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The folder. Nothing in it is changed.
    pub dir: &'a Path,
    /// The design's name.
    pub name: &'a str,
    /// The fixed model, from `fixed.ir`.
    pub program: &'a Program,
    /// The registers between the RTL's inputs and outputs, from the manifest.
    pub latency_cycles: Option<u32>,
    /// Whether the RTL is made of AMD's primitives.
    pub primitives: bool,
}

/// A back end that has been built, and is ready for events.
pub trait Runner: Send {
    /// The output codes for a block of input codes. Both hold whole events, one after another.
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure>;

    /// The integers that the back end's input type can hold, or `None` where a port has no room
    /// for a code outside its format.
    fn carrier(&self) -> Option<Range> {
        None
    }

    /// What the runs so far have cost, on a microcontroller.
    fn footprint(&self) -> Option<Footprint> {
        None
    }
}

/// What `predict` costs on a microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// The fewest instructions for one event. They are not cycles.
    pub instructions_min: u64,
    /// The most instructions for one event.
    pub instructions_max: u64,
    /// Code and constants.
    pub flash_bytes: u64,
    /// The deepest that the stack went.
    pub stack_bytes: u64,
}

/// Why a back end gave no bits to compare.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// It cannot be run here. The text says why, and what to install.
    #[error("{0}")]
    Unavailable(String),
    /// The files did not build, or failed as they ran.
    #[error("{0}")]
    Broken(String),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unavailable(cause) => Error::new(ErrorKind::MissingTool, cause),
            Failure::Broken(cause) => Error::failed(cause),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Failure::Broken(error.to_string())
    }
}
