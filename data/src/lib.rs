//! Event tables and the statistics of a trigger.
//!
//! [`Columns`] holds the user's options and [`Wanted`] what the model needs. From the two, a
//! [`Reader`] gives blocks of [`Events`].

mod columns;
mod describe;
mod events;
mod formats;
mod frame;
mod matching;
mod reader;
pub mod stats;

pub use columns::{Columns, Features, Missing, Wanted};
pub use describe::{TableInfo, describe, holds_events};
pub use events::Events;
pub use frame::Chosen;
pub use reader::Reader;
use trigsmith_columnar::limits;
pub use trigsmith_columnar::{Classes, Column, Labels, Shape};
pub use trigsmith_common::{Cancelled, Error, Progress, Result, Silent, Unseen};
