//! Why a model cannot be compiled as asked.

/// Why a model cannot be compiled as asked. The message names the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// The result of a compiler stage.
pub type Result<T> = std::result::Result<T, Error>;
