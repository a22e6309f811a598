//! Why a job was not done.

use std::fmt::Display;
use std::path::Path;

use trigsmith_data::Cancelled;

/// Why a job was not done. A check that ran and failed is a result, not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input or the options cannot be used. The message names the file, the place and the cause.
    #[error("{0}")]
    Invalid(String),
    /// The caller stopped the job.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// The result of a job.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Bad input, for this reason.
    pub fn invalid(cause: impl Display) -> Self {
        Error::Invalid(cause.to_string())
    }

    /// For `map_err`: puts a file's name in front of a cause.
    pub fn in_file<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Error::Invalid(format!("{}: {cause}", path.display()))
    }
}

impl From<trigsmith_codegen::Error> for Error {
    fn from(error: trigsmith_codegen::Error) -> Self {
        Error::invalid(error)
    }
}

impl From<trigsmith_data::Error> for Error {
    fn from(error: trigsmith_data::Error) -> Self {
        match error {
            trigsmith_data::Error::Cancelled(cancelled) => cancelled.into(),
            _ => Error::invalid(error),
        }
    }
}

impl From<trigsmith_trainer::Error> for Error {
    fn from(error: trigsmith_trainer::Error) -> Self {
        match error {
            trigsmith_trainer::Error::Cancelled(cancelled) => cancelled.into(),
            _ => Error::invalid(error),
        }
    }
}
