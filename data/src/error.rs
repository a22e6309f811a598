//! Why events cannot be read.

use crate::Cancelled;

/// Why events cannot be read. The message is whole: it names the file, the place and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options or the events cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The caller asked for the job to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// The result of reading events.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Puts a file, a column or some other place before the message.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("{place}: {message}")),
            cancelled => cancelled,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => invalid!("the file is cut off; copy it again"),
            _ => invalid!("{error}"),
        }
    }
}

/// Makes an [`Error::Invalid`] from a format string.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {ensure, invalid};
