//! What logic costs in LUTs, delay and instructions.

pub mod area;
pub mod delay;
pub mod mcu;
mod prices;

pub use prices::{Fabric, Prices};
