//! What logic costs in sites, delay and instructions.

pub mod area;
mod fabric;
pub mod mcu;
mod parts;
mod prices;

pub use fabric::{Delays, Fabric, Rates, Site};
pub use parts::{Part, Vendor};
pub use prices::Prices;
