//! The files beside a model. Nothing outside the model's folder is ever opened.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use super::errors::{At, because};
use super::limits;
use crate::Result;

/// The place of the model's own file, if it has one.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a>(pub Option<&'a Path>);

impl<'a> Folder<'a> {
    /// `len` bytes of the file that the model calls `name`.
    pub fn read_part(self, name: &str, offset: u64, len: usize) -> Result<Vec<u8>> {
        let path = self.resolve(Path::new(name))?;
        let mut bytes = vec![];
        let read = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))?;
            file.take(len as u64).read_to_end(&mut bytes)
        });
        if read.map_err(because(format!("{name:?} cannot be read")))? != len {
            invalid!("{name:?} is cut off: it has no {len} bytes from byte {offset}");
        }
        Ok(bytes)
    }

    /// The model file's name without its extension.
    pub fn stem(self) -> &'a str {
        self.0.and_then(|path| path.file_stem()?.to_str()).unwrap_or("model")
    }

    /// The first of these files that is there.
    pub fn read_first(self, names: &[String]) -> Result<Vec<u8>> {
        let is_there =
            |name: &&String| self.0.is_some_and(|path| path.with_file_name(name).exists());
        let name = names.iter().find(is_there).unwrap_or(&names[0]);
        limits::read_file(&self.resolve(Path::new(name))?).at(|| format!("{name:?}"))
    }

    fn resolve(self, name: &Path) -> Result<PathBuf> {
        let Some(folder) = self.0.and_then(Path::parent) else {
            invalid!("it needs the file {name:?} beside it, so load it by its path");
        };
        if name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            let absent = || because(format!("it needs the file {name:?} beside it"));
            let folder = folder.join(".").canonicalize().map_err(absent())?;
            let path = folder.join(name).canonicalize().map_err(absent())?;
            if path.starts_with(folder) && path.is_file() {
                return Ok(path);
            }
        }
        invalid!("it refers to {name:?}, which is not a file inside the model's folder")
    }
}
