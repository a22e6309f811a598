//! Why a model could not be fitted.

use trigsmith_data::Cancelled;

/// Why a model could not be fitted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The method cannot use these events, options or model. The message says what to change.
    #[error("{0}")]
    Invalid(String),
    /// The caller stopped the job.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// The result of fitting.
pub type Result<T> = std::result::Result<T, Error>;

/// Fails with `complaint` unless the condition `holds`.
pub fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(complaint())) }
}
