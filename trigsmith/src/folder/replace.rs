//! Puts a new design in a folder, and leaves alone whatever trigsmith did not write there.

use std::path::{Component, Path};
use std::{fs, io};

use trigsmith_codegen::emit::File;

use super::{MANIFEST, Manifest, VERIFICATION};
use crate::{Error, Result, files};

/// The manifest of the design in `dir`, or `None` if that is absent or empty. Anything else there
/// is not ours to replace.
pub(super) fn previous(dir: &Path) -> Result<Option<Manifest>> {
    let empty = || fs::read_dir(dir).map(|mut entries| entries.next().is_none());
    if !dir.exists() || empty().map_err(Error::in_file(dir))? {
        return Ok(None);
    }
    let refuse = |cause| {
        Error::invalid(format!(
            "{cause}. Its files are not trigsmith's to replace: give -o a new or empty folder"
        ))
    };
    let manifest = Manifest::read(dir).map_err(refuse)?;
    let inside = |path: &&String| {
        Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    match manifest.files.iter().find(|path| !inside(path)) {
        Some(path) => Err(refuse(Error::in_file(dir)(format!(
            "its manifest lists {path:?}, which is outside it"
        )))),
        None => Ok(Some(manifest)),
    }
}

/// Writes all of `files` to one side first, so that a full disk changes nothing, and then moves
/// them into place. The manifest is the last of them.
pub(super) fn write(dir: &Path, files: &[File], previous: Option<&Manifest>) -> Result<()> {
    let owned = previous.into_iter().flat_map(|manifest| manifest.files.iter().map(String::as_str));
    let owned: Vec<&str> = owned.chain([MANIFEST, VERIFICATION]).collect();
    for file in files {
        if let Some(obstacle) = obstacle(dir, &file.path, &owned) {
            return Err(Error::in_file(&dir.join(obstacle))(
                "trigsmith did not write this, and will not replace it; move it away",
            ));
        }
    }
    let install = || -> io::Result<()> {
        let beside = if dir.exists() { dir } else { files::parent(dir) };
        let (_scratch, staged) = files::stage(files, beside)?;
        if !dir.exists() {
            return fs::rename(staged, dir);
        }
        for stale in owned.iter().filter(|path| files.iter().all(|file| file.path != **path)) {
            remove(dir, Path::new(stale))?;
        }
        for file in files {
            fs::create_dir_all(files::parent(&dir.join(&file.path)))?;
            fs::rename(staged.join(&file.path), dir.join(&file.path))?;
        }
        Ok(())
    };
    install().map_err(Error::in_file(dir))
}

/// What stands in the way of a new file: one that is not ours, or a file or link on the way to it.
fn obstacle<'a>(dir: &Path, path: &'a str, owned: &[&str]) -> Option<&'a Path> {
    Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty()).find(|part| {
        fs::symlink_metadata(dir.join(part)).is_ok_and(|found| {
            if *part == Path::new(path) {
                found.is_dir() || !owned.contains(&path)
            } else {
                !found.is_dir()
            }
        })
    })
}

/// Removes a file of ours, and the folders that this leaves empty. It follows no link.
fn remove(dir: &Path, path: &Path) -> io::Result<()> {
    let folders = || path.ancestors().skip(1).filter(|part| !part.as_os_str().is_empty());
    if folders().any(|folder| dir.join(folder).is_symlink()) || !dir.join(path).is_file() {
        return Ok(());
    }
    fs::remove_file(dir.join(path))?;
    folders().take_while(|folder| fs::remove_dir(dir.join(folder)).is_ok()).for_each(drop);
    Ok(())
}
