//! Progress within a larger job.

use trigsmith_data::{Cancelled, Progress};

/// The progress of a step that is not shown, but can be cancelled.
pub(crate) struct Unseen<'a>(pub &'a dyn Progress);

impl Progress for Unseen<'_> {
    fn advance(&self, _steps: u64) -> std::result::Result<(), Cancelled> {
        self.0.advance(0)
    }
}
