//! Turns a float model into fixed point, and that into Rust, C++ and RTL.

pub mod emit;
pub mod fixed;
pub mod mcu;
pub mod netlist;
pub mod plan;
pub mod quantise;

pub use trigsmith_common::{Error, Result};
