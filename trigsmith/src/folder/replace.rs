//! Puts a new design in a folder, and leaves alone whatever trigsmith did not write there.
//!
//! The new files are written to one side. A journal then lists all that are ours, old and new, while
//! the old ones go and the new ones come. So wherever this is stopped, the folder is the old design,
//! or the new one, or has a journal: every command refuses that, and the next compile follows it.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::{fs, io};

use trigsmith_codegen::emit::File;

use super::{MANIFEST, Manifest, VERIFICATION};
use crate::files::{self, SCRATCH};
use crate::{Error, Result};

pub(super) const JOURNAL: &str = "unfinished.json";

/// Waits until no other process writes to a folder, and keeps them out until it is dropped. With
/// `exclusive`, that goes for readers too. Some file systems have no locks.
pub(crate) fn lock(dir: &Path, exclusive: bool) -> Option<fs::File> {
    let handle = fs::File::open(dir).ok()?;
    if exclusive { handle.lock() } else { handle.lock_shared() }.ok().map(|()| handle)
}

/// The files in `dir` that are ours. It must be absent, empty or compiled by trigsmith.
pub(super) fn owned(dir: &Path) -> Result<Vec<String>> {
    if !dir.exists()
        || entries(dir).map_err(Error::in_file(dir))?.iter().all(|name| name.starts_with(SCRATCH))
    {
        return Ok(vec![]);
    }
    let refuse = |cause: Error| {
        Error::invalid(format!(
            "{cause}. Its files are not trigsmith's to replace: give a new or empty folder"
        ))
    };
    let journal = dir.join(JOURNAL);
    let mut listed: Vec<String> = match journal.exists() {
        true => serde_json::from_slice(&files::read(&journal)?)
            .map_err(Error::invalid)
            .map_err(Error::in_file(&journal)),
        false => Manifest::read(dir).map(|manifest| manifest.files),
    }
    .map_err(refuse)?;
    let inside = |path: &&String| {
        Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if let Some(path) = listed.iter().find(|path| !inside(path)) {
        return Err(refuse(Error::in_file(dir)(format!("it lists {path:?}, which is outside it"))));
    }
    listed.extend([MANIFEST, VERIFICATION].map(String::from));
    Ok(listed)
}

fn entries(dir: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// Replaces the design in `dir` with `files`, and gives the manifest that it had.
pub(super) fn write(dir: &Path, files: &[File]) -> Result<Option<Manifest>> {
    fs::create_dir_all(dir).map_err(Error::in_file(dir))?;
    let _lock = lock(dir, true);
    let (old, previous) = (owned(dir)?, Manifest::read(dir).ok());
    let mut owned: BTreeSet<&str> = old.iter().map(String::as_str).collect();
    for file in files {
        if let Some(obstacle) = obstacle(dir, &file.path, &owned) {
            return Err(Error::in_file(&dir.join(obstacle))(
                "trigsmith did not write this, and will not replace it; move it away",
            ));
        }
    }
    owned.extend(files.iter().map(|file| file.path.as_str()));
    let folders = owned.iter().map(|path| files::parent(&dir.join(path)).to_owned());
    for folder in folders
        .collect::<BTreeSet<_>>()
        .iter()
        .filter(|folder| folder.is_dir() && !folder.is_symlink())
    {
        let refuse = |cause: io::Error| {
            Error::in_file(folder)(format!("it cannot be written to: {}", cause.kind()))
        };
        tempfile::tempfile_in(folder).map_err(refuse)?;
    }

    let install = || -> io::Result<()> {
        for stale in entries(dir)?.iter().filter(|name| name.starts_with(SCRATCH)) {
            fs::remove_dir_all(dir.join(stale))?;
        }
        let (_scratch, staged) = files::stage(files, dir)?;
        fs::write(staged.join(JOURNAL), serde_json::to_vec(&owned)?)?;
        fs::rename(staged.join(JOURNAL), dir.join(JOURNAL))?;
        owned.iter().try_for_each(|path| remove(dir, Path::new(path), files))?;
        for file in files {
            fs::create_dir_all(files::parent(&dir.join(&file.path)))?;
            fs::rename(staged.join(&file.path), dir.join(&file.path))?;
        }
        fs::remove_file(dir.join(JOURNAL))
    };
    install().map_err(Error::in_file(dir)).map(|()| previous)
}

/// What stands in the way of a new file: one that is not ours, or a file or link on the way to it.
fn obstacle<'a>(dir: &Path, path: &'a str, owned: &BTreeSet<&str>) -> Option<&'a Path> {
    Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty()).find(|part| {
        fs::symlink_metadata(dir.join(part)).is_ok_and(|found| {
            if *part == Path::new(path) {
                found.is_dir() || !owned.contains(path)
            } else {
                !found.is_dir()
            }
        })
    })
}

/// Removes a file of ours, and the folders that this leaves empty unless a `new` file needs them. It
/// follows no link.
fn remove(dir: &Path, path: &Path, new: &[File]) -> io::Result<()> {
    let folders = || path.ancestors().skip(1).filter(|part| !part.as_os_str().is_empty());
    if folders().any(|folder| dir.join(folder).is_symlink()) {
        return Ok(());
    }
    if dir.join(path).is_file() {
        fs::remove_file(dir.join(path))?;
    }
    let is_needed =
        |folder: &&Path| new.iter().any(|file| Path::new(&file.path).starts_with(folder));
    for folder in folders().filter(|folder| !is_needed(folder)) {
        // One that holds anything else stays.
        let _ = fs::remove_dir(dir.join(folder));
    }
    Ok(())
}
