//! How long jobs report to whoever started them, and how they are stopped.

/// The caller asked for the job to stop.
#[derive(Debug)]
pub struct Cancelled;

/// Watches a long job. The library never prints: all that it has to say comes through here.
pub trait Progress: Sync {
    /// A stage starts, with `total` steps if that is known. It lasts until the next one starts.
    fn start(&self, _stage: &str, _total: Option<u64>) {}

    /// The stage has taken some more steps. An error stops the job.
    fn advance(&self, _steps: u64) -> Result<(), Cancelled> {
        Ok(())
    }

    /// Something that the user should know, as a whole sentence. It may have [hints](crate::hint).
    fn note(&self, _message: &str) {}
}

/// Watches nothing, and never cancels.
pub struct Silent;

impl Progress for Silent {}

/// The progress of a step within a larger job: it is not shown, but can be cancelled.
pub struct Unseen<'a>(pub &'a dyn Progress);

impl Progress for Unseen<'_> {
    fn advance(&self, _steps: u64) -> Result<(), Cancelled> {
        self.0.advance(0)
    }
}
