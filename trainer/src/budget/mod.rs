//! Training for a number of LUTs.
//!
//! Float models learn the labels first. The small model then learns from many made events that
//! those score, which keeps it from fitting the labels' noise.

pub mod networks;
mod teaching;
pub mod trees;

use trigsmith_model::Format;

pub use self::teaching::Teach;
use crate::error::require;
use crate::network::tables::{MAX_FEATURES, MAX_OUTPUTS};
use crate::{Result, Sample};

/// Refuses too wide a sample, and a declared port with no code for its feature's missing values.
fn check(sample: &Sample, declared: &[Option<Format>]) -> Result<()> {
    require(sample.width() <= MAX_FEATURES && sample.outputs() <= MAX_OUTPUTS, || {
        format!("--luts takes at most {MAX_FEATURES} features and {MAX_OUTPUTS} outputs")
    })?;
    declared.iter().zip(sample.names()).enumerate().try_for_each(|(feature, (port, name))| {
        require(
            port.is_none_or(|port| port.missing.is_some() || !sample.has_missing(feature)),
            || format!("{name:?} has missing values, but its port has no `missing` code"),
        )
    })
}
