//! Event tables and the statistics of a trigger.

mod progress;

pub use progress::{Cancelled, Progress, Silent};
