//! Event tables and the statistics of a trigger.
//!
//! [`Columns`] holds the user's options and [`Wanted`] what the model needs. From the two, a
//! [`Reader`] gives blocks of [`Events`].

mod columns;
mod describe;
mod error;
mod events;
mod formats;
mod frame;
mod labels;
mod limits;
mod matching;
mod progress;
mod reader;
pub mod stats;

pub use columns::{Columns, Features, Missing, Wanted};
pub use describe::{Column, Shape, TableInfo, describe, holds_events};
pub use error::{Error, Result};
pub use events::Events;
pub use frame::Chosen;
pub use labels::{Classes, Labels};
pub use progress::{Cancelled, Progress, Silent, Unseen};
pub use reader::Reader;
