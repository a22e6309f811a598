//! Tests of the readers and the statistics, one module per topic.

mod csv;
mod damage;
mod formats;
mod matching;
mod stats;

use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use trigsmith_data::{Columns, Events, Features, Silent};

/// A file that `fixtures/make.py` or `fixtures/make.C` wrote.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn names(list: &str) -> Vec<String> {
    list.split(',').filter(|name| !name.is_empty()).map(String::from).collect()
}

/// Reads a file with options such as `label=y features=a,b`, or gives the error's message.
fn read(path: impl AsRef<Path>, options: &str, wanted: Features) -> Result<Events, String> {
    let option =
        |key| options.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
    let columns = Columns {
        data: vec![path.as_ref().into()],
        label: option("label").map(String::from),
        weight: option("weight").map(String::from),
        features: names(option("features").unwrap_or("")),
        exclude: names(option("exclude").unwrap_or("")),
        missing: option("missing").map(|number| number.parse().unwrap()),
    };
    columns.read_all(&wanted.into(), &Silent).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(result: Result<Events, String>, cause: &str) {
    let message = result.map(|events| events.rows()).expect_err(cause);
    assert!(message.contains(cause), "no {cause:?} in: {message}");
}
