//! What logic costs in LUTs, delay and instructions.

pub mod area;
pub mod delay;
pub mod mcu;
