//! Helpers that put the place in front of an error's cause.

use std::fmt::Display;

use crate::{Error, Result};

/// Adds where in the file something went wrong.
pub(super) trait At<T> {
    fn at<P: Display>(self, place: impl FnOnce() -> P) -> Result<T>;
}

impl<T> At<T> for Result<T> {
    fn at<P: Display>(self, place: impl FnOnce() -> P) -> Result<T> {
        self.map_err(|error| error.at(place()))
    }
}

/// Turns a library's error into ours, after `context`.
pub(super) fn because<E: Display>(context: impl Display) -> impl FnOnce(E) -> Error {
    move |cause| Error::invalid(format!("{context}: {cause}"))
}

/// An entry of one of the file's lists, which is called `name` there.
pub(super) fn entry<'a, T>(list: &'a [T], index: usize, name: &str) -> Result<&'a T> {
    match list.get(index) {
        Some(entry) => Ok(entry),
        None => invalid!("`{name}` has {} entries, so none at index {index}", list.len()),
    }
}

/// `len` adjacent entries of one of the file's lists.
pub(super) fn entries<'a, T>(list: &'a [T], at: usize, len: usize, name: &str) -> Result<&'a [T]> {
    match list.get(at..at.saturating_add(len)) {
        Some(entries) => Ok(entries),
        None => invalid!("`{name}` has {} entries, so not {len} from index {at}", list.len()),
    }
}

/// The value that `text` spells; the file calls it `name`.
pub(super) fn parse<T: std::str::FromStr>(text: &str, name: &str) -> Result<T> {
    match text.trim().parse() {
        Ok(value) => Ok(value),
        Err(_) => invalid!("`{name}` holds \"{text:.40}\", which is not a number that it can take"),
    }
}
