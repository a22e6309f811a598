//! Options that may be a file or a value.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Result;

/// Something that is in a file, or in memory already.
#[derive(Clone, Debug, PartialEq)]
pub enum Given<T> {
    /// The file to read it from.
    File(PathBuf),
    /// The thing itself.
    Value(T),
}

impl<T: Clone> Given<T> {
    /// The file, if it is in one.
    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Given::File(path) => Some(path),
            Given::Value(_) => None,
        }
    }

    /// The value, which `read` takes from a file if need be.
    pub(crate) fn get(&self, read: impl FnOnce(&Path) -> Result<T>) -> Result<Cow<'_, T>> {
        match self {
            Given::File(path) => read(path).map(Cow::Owned),
            Given::Value(value) => Ok(Cow::Borrowed(value)),
        }
    }

    /// For `map_err`: names the file, if there is one, before an error in the value.
    pub(crate) fn blame(&self) -> impl Fn(crate::Error) -> crate::Error {
        |error| self.file().into_iter().fold(error, |error, path| error.at(path.display()))
    }
}

impl<T> From<OsString> for Given<T> {
    fn from(path: OsString) -> Self {
        Given::File(path.into())
    }
}

impl<T> From<&str> for Given<T> {
    fn from(path: &str) -> Self {
        Given::File(path.into())
    }
}
