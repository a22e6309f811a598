//! Why a job was not done.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use crate::Cancelled;
use crate::hint::{self, Hint};

/// Why a job was not done. The message names the file, the place and the cause.
///
/// A check that was asked for, such as `verify`, gives a result and not an error when it fails.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What a caller can tell errors apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file's content, the events or the options cannot be used.
    BadInput,
    /// A model is sound, but uses something that trigsmith does not reproduce.
    Unsupported,
    /// No design met a tolerance, a budget or a clock, or a tool rejected the one that was made.
    CheckFailed,
    /// A file could not be opened, read or written.
    Io,
    /// A compiler, simulator or synthesis tool is not installed.
    MissingTool,
    /// The caller stopped the job.
    Cancelled,
}

/// The result of a job.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of any kind. The message may have [hints](crate::hint).
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Error { kind, message: message.to_string() }
    }

    /// Bad input, for this reason.
    pub fn invalid(cause: impl Display) -> Self {
        Error::new(ErrorKind::BadInput, cause)
    }

    /// A goal that was not met, for this reason.
    pub fn failed(cause: impl Display) -> Self {
        Error::new(ErrorKind::CheckFailed, cause)
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the caller stopped the job, so that nothing else should be tried.
    pub fn is_cancelled(&self) -> bool {
        self.kind == ErrorKind::Cancelled
    }

    /// The message with its hints still marked, for [`hint::word`] or for another message.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The options that the message names.
    pub fn hints(&self) -> impl Iterator<Item = Hint<'_>> {
        hint::parts(&self.message).filter_map(|(_, hint)| hint)
    }

    /// Puts a file, a layer or some other place before the message.
    pub fn at(self, place: impl Display) -> Self {
        Error { message: format!("{place}: {}", self.message), ..self }
    }

    /// For `map_err`: puts a file's name in front of a cause.
    pub fn in_file<E: Into<Error>>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| cause.into().at(path.display())
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&hint::word(&self.message, Hint::as_field))
    }
}

impl std::error::Error for Error {}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Error::new(ErrorKind::Cancelled, "cancelled")
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::invalid("the file is cut off; copy it again"),
            // Decompressors report damaged data so.
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => Error::invalid(error),
            _ => Error::new(ErrorKind::Io, error),
        }
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Error::invalid(cause)
    }
}

impl From<&str> for Error {
    fn from(cause: &str) -> Self {
        Error::invalid(cause)
    }
}

/// Fails as bad input unless the condition `holds`.
pub fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(complaint())) }
}

/// Makes an error of bad input from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::invalid(format_args!($($message)*)) };
}

/// Returns an error of bad input unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::invalid!($($message)*));
        }
    };
}
