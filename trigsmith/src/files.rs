//! Reading files, and writing them whole or not at all.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use trigsmith_codegen::emit::File;

use crate::{Error, Model, Result};

/// How the names of the folders start in which files wait to be moved.
pub(crate) const SCRATCH: &str = ".trigsmith-";

/// A file's bytes.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::in_file(path))
}

/// Refuses to put a model in place of anything but another of trigsmith's.
pub fn check_model_destination(path: &Path) -> Result<()> {
    let is_model = || {
        let mut start = String::new();
        let read = fs::File::open(path).and_then(|file| file.take(64).read_to_string(&mut start));
        read.is_ok() && start.contains(Model::FORMAT)
    };
    match path.metadata() {
        Ok(_) if is_stream(path) => Ok(()),
        Ok(found) if found.is_dir() || (found.len() > 0 && !is_model()) => {
            Err(Error::in_file(path)(
                "this exists and is not a trigsmith model; remove it, or give another name",
            ))
        }
        _ => check_not_in_design(path),
    }
}

fn check_not_in_design(path: &Path) -> Result<()> {
    match crate::folder::is_part_of_design(path) {
        true => Err(Error::in_file(path)("this belongs to a compiled folder; give another name")),
        false => Ok(()),
    }
}

/// Refuses to write to `output` if it is one of the files that a command reads.
pub fn check_not_an_input<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let is_output = |input: &PathBuf| {
        input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|o| o == input))
    };
    match inputs.into_iter().any(is_output) && !is_stream(output) {
        true => {
            Err(Error::in_file(output)("this is one of the command's inputs; give another name"))
        }
        false => Ok(()),
    }
}

/// Whether a path is a pipe, a device or an open descriptor, which cannot be replaced.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|root| path.starts_with(root));
    path.metadata().is_ok_and(|found| !found.is_dir() && (is_descriptor || !found.is_file()))
}

/// Writes a model's file whole or not at all.
pub fn write_model(path: &Path, model: &Model) -> Result<()> {
    check_model_destination(path)?;
    write_whole(path, &model.to_json())
}

/// Writes a file beside its place and then moves it there, so that a failure changes nothing.
/// A link is followed, and a stream is written through.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    check_not_in_design(path)?;
    let write = || {
        if is_stream(path) {
            return fs::File::options().append(true).open(path)?.write_all(bytes);
        }
        let path = &path.canonicalize().unwrap_or(path.into());
        let folder = parent(path);
        fs::create_dir_all(folder)?;
        // Unlike the default for temporary files, this gives the permissions that users expect.
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::in_file(path))
}

/// Writes `files` to a hidden place in `folder`, and gives the folder that they are to be moved
/// from. Whatever has not been moved goes when the `TempDir` is dropped.
pub(crate) fn stage(files: &[File], folder: &Path) -> io::Result<(TempDir, PathBuf)> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::Builder::new().prefix(SCRATCH).tempdir_in(folder)?;
    let staged = scratch.path().join("staged");
    for file in files {
        let path = staged.join(&file.path);
        fs::create_dir_all(parent(&path))?;
        fs::write(path, &file.bytes)?;
    }
    Ok((scratch, staged))
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
