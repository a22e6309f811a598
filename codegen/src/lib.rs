//! Turns a float model into fixed point, and that into Rust, C++ and RTL.

mod error;
pub mod fixed;
pub mod netlist;

pub use error::{Error, Result};
