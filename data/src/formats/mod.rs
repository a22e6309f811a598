//! One module for each file format.

#[cfg(feature = "formats")]
mod columnar;
mod csv;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::events::Run;
use crate::matching::Selection;
use crate::{Column, Events, Labels, Result, limits};
use trigsmith_common::{ensure, invalid};

/// An open file whose columns are known.
pub(crate) trait Table {
    fn format(&self) -> &'static str;
    fn rows(&self) -> Option<u64>;
    fn columns(&self) -> &[Column];
    fn read(self: Box<Self>, selection: Selection) -> Result<Box<dyn Blocks>>;
}

/// The rows of a file, a block at a time. No block is empty.
pub(crate) trait Blocks: Send {
    fn next(&mut self) -> Result<Option<Block>>;
}

/// The selected columns of some rows.
#[derive(Default)]
pub(crate) struct Block {
    pub features: Vec<f64>,
    pub labels: Option<Labels>,
    pub weights: Option<Vec<f64>>,
    pub extras: Vec<Vec<f64>>,
    /// Pairs of a row and its number in the file, wherever the numbering starts afresh.
    pub numbering: Vec<(usize, u64)>,
    /// What the format calls a row.
    pub unit: &'static str,
    /// How much of the file has been read, from 0 to 1.
    pub share_read: f64,
}

impl Block {
    pub fn into_events(self, path: &Path, names: &[String]) -> Result<Events> {
        let mut events = Events::new(names.to_vec(), self.features)?;
        let prefix: Arc<str> = format!("{}: {}", path.display(), self.unit).into();
        let run = |(row, number)| Run { row, prefix: prefix.clone(), number };
        events.runs = self.numbering.into_iter().map(run).collect();
        events.extras = self.extras;
        if let Some(labels) = self.labels {
            events = events.with_labels(labels)?;
        }
        match self.weights {
            Some(weights) => events.with_weights(weights),
            None => Ok(events),
        }
    }
}

/// How other formats start, and what to tell someone who brings one.
const REFUSED: [(&[u8], &str); 7] = [
    (b"\x89HDF", "an HDF5 file; save the table as Parquet"),
    (b"ARROW1", "an Arrow (Feather) file; save the table as Parquet"),
    (b"\x80", "a pickle, which can run code; save the table as Parquet"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet; save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"),
    (b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
    (b"BZh9", "compressed with bzip2; unpack it, or use gzip"),
];

/// Opens a table, knowing its format by its content.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Table>> {
    let (path, tree) = split(path);
    let mut file = BufReader::new(File::open(path)?);
    let start = file.fill_buf()?;
    if let Some((_, what)) = REFUSED.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(invalid!("this is {what}"));
    }
    ensure!(tree.is_none() || start.starts_with(ROOT), "only a ROOT file has trees to pick");
    let table = match start {
        #[cfg(feature = "formats")]
        _ if start.starts_with(ROOT) => columnar::root::open(file.into_inner(), tree)?,
        #[cfg(feature = "formats")]
        _ if start.starts_with(b"PAR1\x15") => columnar::parquet::open(file.into_inner())?,
        #[cfg(feature = "formats")]
        _ if start.starts_with(b"\x93NUMPY") => columnar::numpy::open_npy(file.into_inner())?,
        #[cfg(feature = "formats")]
        _ if start.starts_with(b"PK\x03\x04") => columnar::numpy::open_npz(file.into_inner())?,
        _ => csv::open(file)?,
    };
    let count = table.columns().len();
    ensure!(count <= limits::COLUMNS, "{count} columns are over the limit of {}", limits::COLUMNS);
    Ok(table)
}

/// The name is followed by a version, whose first byte is zero, so no CSV header starts so.
const ROOT: &[u8] = b"root\0";

/// A path for each table that a file holds.
pub(crate) fn tables(path: &Path) -> Result<Vec<PathBuf>> {
    #[cfg(feature = "formats")]
    if path.is_file() && BufReader::new(File::open(path)?).fill_buf()?.starts_with(ROOT) {
        let trees = columnar::root::tree_names(File::open(path)?)?;
        return Ok(trees.iter().map(|tree| format!("{}:{tree}", path.display()).into()).collect());
    }
    Ok(vec![path.into()])
}

/// The size of the file, which is zero for a pipe.
pub(crate) fn size(path: &Path) -> Result<u64> {
    let metadata = split(path).0.metadata()?;
    ensure!(!metadata.is_dir(), "this is a folder; give each file with its own [[data]]");
    Ok(metadata.len())
}

/// Parts `FILE.root:TREE`, unless a file has that very name.
fn split(path: &Path) -> (&Path, Option<&str>) {
    match path.to_str().and_then(|text| text.rsplit_once(':')) {
        Some((file, tree)) if !path.exists() => (Path::new(file), Some(tree)),
        _ => (path, None),
    }
}
