//! Readers of other tools' model files. A framework's quirks end here: every reader gives a plain
//! [`Model`] that predicts what the framework does, or refuses the file and says why.

/// Returns an error of bad input with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { return Err($crate::Error::invalid(format!($($message)*))) };
}

/// Returns an error for what is sound but not reproduced.
macro_rules! unsupported {
    ($($message:tt)*) => { return Err($crate::Error::new(trigsmith_common::ErrorKind::Unsupported, format_args!($($message)*))) };
}

mod boundary;
mod categories;
mod conifer;
mod errors;
mod folder;
mod keras;
mod lightgbm;
pub mod limits;
mod net;
mod onnx;
mod outputs;
mod python_json;
mod recognise;
mod tmva;
mod trees;
mod xgboost;

use std::path::Path;

use self::folder::Folder;
pub use self::net::chain;
use self::recognise::Kind;
use trigsmith_common::{Error, Result};
use trigsmith_model::{CheckedModel, Input, Model};

/// A model, and what its user should know about how it was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    /// The model.
    pub model: CheckedModel,
    /// Whole sentences, such as that an early-stopped model ends at its best iteration.
    pub notes: Vec<String>,
}

/// Reads a model file of any known format, gzipped or not. Errors do not repeat the path.
pub fn from_path(path: &Path) -> Result<Imported> {
    read(&limits::read_file(path)?, Folder(Some(path)))
}

/// Reads a model that is whole in memory, with no files beside it.
pub fn from_bytes(bytes: &[u8]) -> Result<Imported> {
    read(bytes, Folder(None))
}

fn read(bytes: &[u8], folder: Folder) -> Result<Imported> {
    let unzipped;
    let bytes = if bytes.starts_with(recognise::GZIP) {
        unzipped = limits::gunzip(bytes)?;
        &unzipped
    } else {
        bytes
    };
    let bytes = bytes.strip_prefix(recognise::BYTE_ORDER_MARK).unwrap_or(bytes);
    let mut notes = vec![];
    let model = match recognise::kind(bytes)? {
        Kind::Trigsmith => return Ok(Imported { model: Model::from_json(bytes)?, notes }),
        Kind::XgboostJson => xgboost::read_json(bytes, &mut notes)?,
        Kind::XgboostBinary => xgboost::read_ubjson(bytes, &mut notes)?,
        Kind::Lightgbm => lightgbm::read(bytes, &mut notes)?,
        Kind::Onnx => onnx::read(bytes, folder)?,
        Kind::Tmva => tmva::read(bytes, &mut notes)?,
        Kind::Conifer => conifer::read(bytes, &mut notes)?,
        Kind::KerasArchive => keras::read_archive(bytes, &mut notes)?,
        Kind::KerasHdf5 => keras::read_hdf5(bytes, folder, &mut notes)?,
        Kind::KerasJson => keras::read_json(bytes, folder, &mut notes)?,
    };
    Ok(Imported { model: CheckedModel::new(model)?, notes })
}

/// `count` inputs, which take the `names` unless there are none.
fn inputs(count: usize, names: Vec<String>) -> Result<Vec<Input>> {
    limits::check_width(count, "inputs")?;
    if ![0, count].contains(&names.len()) {
        invalid!("it has {} feature names for {count} features", names.len());
    }
    let mut names = names.into_iter();
    Ok((0..count).map(|_| Input { name: names.next(), ..Input::default() }).collect())
}

/// The names, or none if a framework made them up by numbering one of the `prefixes`.
fn unless_numbered(names: Vec<String>, prefixes: &[&str]) -> Vec<String> {
    let numbered =
        |prefix| names.iter().enumerate().all(|(i, name)| *name == format!("{prefix}{i}"));
    if prefixes.iter().any(numbered) { vec![] } else { names }
}
