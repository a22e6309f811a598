//! What every other crate uses: the one error type, progress, and two small pieces of mathematics.

mod cholesky;
mod error;
pub mod hint;
mod moments;
mod progress;

pub use cholesky::Cholesky;
pub use error::{Error, ErrorKind, Result, require};
pub use moments::Moments;
pub use progress::{Cancelled, Progress, Silent, Unseen};
