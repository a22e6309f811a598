//! What a file holds, without reading its rows.

use std::fmt;
use std::path::Path;

use crate::{Column, Result, Shape, formats};

/// One table of a file. A ROOT file may have several.
#[derive(Clone, Debug, serde::Serialize)]
pub struct TableInfo {
    /// What to give `--data` to read it.
    pub name: String,
    /// The file's format.
    pub format: &'static str,
    /// The number of rows, where the file states it.
    pub rows: Option<u64>,
    /// The columns, in order.
    pub columns: Vec<Column>,
}

/// Lists the tables of a file, or the one that `FILE.root:TREE` picks.
pub fn describe(path: &Path) -> Result<Vec<TableInfo>> {
    let one = |path: &Path| {
        let table = formats::open(path).map_err(|error| error.at(path.display()))?;
        Ok(TableInfo {
            name: path.display().to_string(),
            format: table.format(),
            rows: table.rows(),
            columns: table.columns().to_vec(),
        })
    };
    let tables = formats::tables(path).map_err(|error| error.at(path.display()))?;
    tables.iter().map(|table| one(table)).collect()
}

/// Whether a path is meant as events rather than as a model. Any text can be read as CSV, so
/// that format is known by its name alone.
pub fn holds_events(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let endings = [".csv", ".tsv", ".root", ".parquet", ".npy", ".npz"];
    let is_named = endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending));
    // A pipe has no size, and looking into it would use it up.
    let is_binary = || {
        formats::size(path).is_ok_and(|size| size > 0)
            && describe(path).is_ok_and(|tables| tables.iter().all(|t| t.format != "CSV"))
    };
    !path.is_dir() && (is_named || path.to_string_lossy().contains(".root:") || is_binary())
}

impl fmt::Display for TableInfo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.rows.map(|rows| format!("{rows} rows, ")).unwrap_or_default();
        let (name, count) = (printable(&self.name), self.columns.len());
        writeln!(out, "{name}: {}, {rows}{count} columns", self.format)?;
        let widest = self.columns.iter().map(|column| column.name.chars().count()).max();
        let width = widest.unwrap_or(0).min(40);
        for column in &self.columns {
            let (name, kind) = (printable(&column.name), printable(&column.kind));
            let remark = match column.shape {
                Shape::Number | Shape::Text => String::new(),
                Shape::Array(length) => format!(", {length} per event"),
                Shape::List => format!(", a list: pick {name}[0], {name}[1], ..."),
                Shape::Index => ", the row index".into(),
                Shape::Unreadable => ", which is not read".into(),
            };
            writeln!(out, "  {name:width$}  {kind}{remark}")?;
        }
        Ok(())
    }
}

/// A name that cannot steer a terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}
