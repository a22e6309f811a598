//! Why a model cannot be used.

/// Why a model cannot be used. The message names the place inside the model.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model contradicts itself or its format.
    #[error("{0}")]
    Invalid(String),
    /// The model is sound, but uses something that trigsmith does not reproduce.
    #[error("{0}")]
    Unsupported(String),
}

/// The result of reading or checking a model.
pub type Result<T> = std::result::Result<T, Error>;
