//! What logic costs in LUTs, delay and instructions.

pub mod mcu;
