//! The importers, on files that the real frameworks wrote (see `fixtures/make`) and on broken ones.

mod conventions;
mod differential;
mod limits;
mod mutation;
mod predictions;
mod refusals;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use trigsmith_import::{Imported, from_bytes, from_path};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn load(name: &str) -> Imported {
    from_path(&path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The model files of one framework.
fn models(framework: &str) -> Vec<String> {
    let names = fs::read_dir(path(framework)).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| format!("{framework}/{}", name.display()));
    let mut names: Vec<_> =
        names.filter(|n| !n.ends_with(".csv") && !n.ends_with(".data")).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

/// A fixture's content, decompressed.
fn bytes(name: &str) -> Vec<u8> {
    let stored = fs::read(path(name)).unwrap();
    if !name.ends_with(".gz") {
        return stored;
    }
    let mut content = vec![];
    GzDecoder::new(&stored[..]).read_to_end(&mut content).unwrap();
    content
}

/// A fixture with the first `old` replaced.
fn edited(name: &str, old: &str, new: &str) -> Vec<u8> {
    let content = bytes(name);
    let at = content.windows(old.len()).position(|window| window == old.as_bytes());
    let at = at.unwrap_or_else(|| panic!("{name} has no {old:?}"));
    [&content[..at], new.as_bytes(), &content[at + old.len()..]].concat()
}

#[track_caller]
fn assert_refused(content: &[u8], expected: &str) {
    let message = from_bytes(content).expect_err("the file was accepted").to_string();
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}
