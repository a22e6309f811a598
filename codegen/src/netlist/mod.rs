//! The fixed model as combinational hardware.

pub mod shift_add;
