//! Every column of numbers equals what uproot, pyarrow or NumPy read from the same file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use trigsmith_data::{Columns, Features, Shape, Silent, describe};
use trigsmith_tests::{Desk, checkout, shared};

/// For each table and column, the CRC-32 of its values. `data/tests/fixtures/make.py` wrote them.
type Readings = BTreeMap<String, BTreeMap<String, u32>>;

fn compare(folder: &Path, readings: &str) {
    let text = std::fs::read(checkout().join("data/tests/fixtures").join(readings)).unwrap();
    let readings: Readings = serde_json::from_slice(&text).unwrap();
    assert!(readings.len() > 10);
    for (table, expected) in readings {
        let path = folder.join(&table);
        let found: BTreeMap<_, _> =
            numeric_columns(&path).map(|name| digest(&path, name)).collect();
        let differing: BTreeSet<_> = found
            .keys()
            .chain(expected.keys())
            .filter(|&name| found.get(name) != expected.get(name))
            .collect();
        assert!(differing.is_empty(), "{table}: {differing:?}");
    }
}

fn numeric_columns(path: &Path) -> impl Iterator<Item = String> {
    describe(path).unwrap().remove(0).columns.into_iter().flat_map(|column| {
        let elements = |count| (0..count).map(|at| format!("{}[{at}]", column.name)).collect();
        match column.shape {
            Shape::Number => vec![column.name],
            Shape::Array(count) => elements(count),
            Shape::List => elements(3),
            _ => Vec::new(),
        }
    })
}

fn digest(path: &Path, name: String) -> (String, u32) {
    let columns = Columns { data: vec![path.into()], ..Columns::default() };
    let events = columns.read_all(&Features::Named(vec![name.clone()]).into(), &Silent).unwrap();
    let mut crc = flate2::Crc::new();
    for value in events.features {
        crc.update(&if value.is_nan() { f64::NAN } else { value }.to_le_bytes());
    }
    (name, crc.sum())
}

#[test]
fn our_own_files_are_read_as_their_writers_read_them() {
    compare(&checkout().join("data/tests/fixtures"), "readings.json");
}

#[test]
fn public_root_files_are_read_as_uproot_reads_them() {
    let Some(folder) = shared("data/root") else { return };
    compare(&folder, "shared_readings.json");
}

#[test]
fn inspect_lists_a_files_trees_and_columns() {
    let desk = Desk::default();
    desk.copy(checkout().join("data/tests/fixtures/root.root"), "events");
    desk.write("events.csv", "pt;process\n1,5;qcd\n");
    assert!(desk.ok("inspect events").out.contains("events:ntuple: RNTuple, 120 rows"));
    assert!(desk.ok("inspect events:simple").out.ends_with("2 columns\n  a  f32\n  b  f32\n"));
    assert!(desk.ok("inspect events.csv").out.ends_with("  pt       number\n  process  text\n"));
}
