//! Turns a float model into fixed point, and that into Rust, C++ and RTL.

mod error;
pub mod fixed;

pub use error::{Error, Result};
