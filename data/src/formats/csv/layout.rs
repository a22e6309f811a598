//! Finds a file's punctuation and its header from its first rows.

use std::borrow::Cow;

use super::cells::Dialect;
use crate::limits::{COLUMNS, CSV_ROW_BYTES};
use crate::matching::nameless;
use crate::{Column, Result, Shape};
use trigsmith_common::{ensure, invalid};

/// The rows that are looked at. Titles and comments must be the smaller part of them.
const SAMPLE_ROWS: usize = 200;

/// How a file is laid out.
pub(super) struct Layout {
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// Where the events start, in bytes.
    pub first_row: usize,
}

/// A row that is not empty.
struct Row<'a> {
    cells: Vec<Cow<'a, [u8]>>,
    start: usize,
    end: usize,
}

impl Layout {
    /// Studies the start of a file.
    pub fn find(text: &[u8]) -> Result<Self> {
        ensure!(!text[..text.len().min(4096)].contains(&0), "{}", not_text());
        let mut dialect = find_delimiter(text);
        let rows: Vec<_> = rows(text, dialect).take(SAMPLE_ROWS).collect();
        let top = find_top(&rows).ok_or_else(|| match text.len() {
            _ if !rows.is_empty() => invalid!("the first {} rows are all comments", rows.len()),
            CSV_ROW_BYTES => invalid!("line 1: {}", super::too_long()),
            _ if text.contains(&b'"') => invalid!("a quote in the header is never closed"),
            _ => invalid!("the file is empty"),
        })?;
        let line = |row: &Row| 1 + dialect.count_lines(&text[..row.start]);
        let (row, below) = (&rows[top], rows.get(top + 1));
        let (names, first_row, example) = if row.is_header(below) {
            let names = row.names().ok_or_else(|| {
                invalid!("line {}: the header is not UTF-8; save the file as UTF-8", line(row))
            })?;
            (names, row.end, below)
        } else if let Some(above) = rows[..top].iter().rfind(|row| !row.is_comment()) {
            let (names, cells) = (above.width(), row.width());
            let (above, row) = (line(above), line(row));
            return Err(invalid!("line {above} has {names} cells, but line {row} has {cells}"));
        } else {
            let width = rows[top..].iter().map(Row::width).max().unwrap_or(0);
            ((0..width).map(nameless).collect(), row.start, Some(row))
        };
        dialect.decimal_comma = has_decimal_commas(&text[first_row..], dialect);
        let columns = names.into_iter().enumerate().map(|(at, name)| column(at, name, example));
        Ok(Self { dialect, columns: columns.collect(), first_row })
    }
}

fn not_text() -> &'static str {
    if cfg!(feature = "formats") {
        "this is not a CSV, ROOT, Parquet or NumPy file"
    } else {
        "this is not CSV; ROOT, Parquet and NumPy files need the Cargo feature \"formats\""
    }
}

fn column(index: usize, name: String, example: Option<&Row>) -> Column {
    let is_index = (index == 0 && name.is_empty()) || name.starts_with("Unnamed: 0");
    let is_text = example.and_then(|row| row.cells.get(index)).is_some_and(|cell| is_text(cell));
    let shape = if is_index { Shape::Index } else { Shape::Number };
    Column::new(name, if is_text { "text" } else { "number" }, shape)
}

/// The delimiter that leaves the most digits in cells that are numbers.
fn find_delimiter(text: &[u8]) -> Dialect {
    let newline = if text.contains(&b'\n') || !text.contains(&b'\r') { b'\n' } else { b'\r' };
    let dialect = |delimiter| Dialect { delimiter, newline, decimal_comma: false };
    let score = |delimiter| {
        memchr::memchr(delimiter, text)?;
        let rows: Vec<_> = rows(text, dialect(delimiter)).take(SAMPLE_ROWS).collect();
        let numbers = rows.iter().flat_map(|row| &row.cells).filter(|cell| !is_text(cell));
        let digits = numbers.flat_map(|cell| cell.iter()).filter(|byte| byte.is_ascii_digit());
        let splits = commonest(rows.iter().map(|row| row.cells.len()))? > 1;
        splits.then(|| (digits.count(), delimiter))
    };
    let best = b"|;\t,".iter().filter_map(|&d| score(d)).max_by_key(|&(digits, _)| digits);
    dialect(best.or_else(|| score(b' ')).map_or(b',', |(_, delimiter)| delimiter))
}

/// The first row of the table itself. Titles are narrower than most rows.
fn find_top(rows: &[Row]) -> Option<usize> {
    let width = commonest(rows.iter().filter(|row| !row.is_comment()).map(Row::width))?;
    let top = rows.iter().position(|row| row.width() >= width && !row.is_comment())?;
    // NumPy writes its header as a comment.
    let above = top.checked_sub(1).filter(|&above| rows[above].is_comment());
    let above = above
        .filter(|&above| rows[above].names().is_some_and(|n| n.len() == rows[top].cells.len()));
    Some(above.filter(|_| !rows[top].is_header(rows.get(top + 1))).unwrap_or(top))
}

/// Whether the first number that leaves no doubt has a decimal comma. `1,234` leaves doubt.
fn has_decimal_commas(text: &[u8], dialect: Dialect) -> bool {
    if memchr::memchr(if dialect.delimiter == b',' { b'"' } else { b',' }, text).is_none() {
        return false;
    }
    let mark = |cell: &[u8]| {
        let at = cell.iter().position(|byte| b".,".contains(byte))?;
        let whole = cell[..at].strip_prefix(b"-").unwrap_or(&cell[..at]);
        let may_be_thousands =
            matches!(whole, [b'1'..=b'9', ..]) && whole.len() <= 3 && cell.len() == at + 4;
        (!may_be_thousands && !is_text(cell)).then_some(cell[at])
    };
    rows(text, dialect).flat_map(|row| row.cells).find_map(|cell| mark(&cell)) == Some(b',')
}

/// The rows that are not empty. A line with broken quotes is passed over.
fn rows(text: &[u8], dialect: Dialect) -> impl Iterator<Item = Row<'_>> {
    let mut rest = text;
    let next = move || {
        let start = text.len() - rest.len();
        let mut cells = Vec::new();
        rest.first()?;
        while cells.len() <= COLUMNS {
            let Some(cell) = dialect.take_cell(&mut rest) else {
                rest = &rest[memchr::memchr(dialect.newline, rest)? + 1..];
                break;
            };
            cells.push(cell.text);
            if cell.ends_row {
                break;
            }
        }
        let is_cut_short = rest.is_empty() && text.len() == CSV_ROW_BYTES;
        (!is_cut_short).then(|| Row { cells, start, end: text.len() - rest.len() })
    };
    std::iter::from_fn(next).filter(|row| row.width() > 0)
}

impl Row<'_> {
    /// The number of cells, without the empty ones at the end.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with(b"# ") || (*self.cells[0] == *b"#" && self.cells.len() == 1)
    }

    /// Whether the cells are mostly text, or are the 0, 1, 2, ... that pandas calls columns.
    fn is_header(&self, below: Option<&Row>) -> bool {
        let is_number = |cell: &&Cow<[u8]>| cell.iter().any(u8::is_ascii_digit) && !is_text(cell);
        let numbers: Vec<_> = self.cells.iter().filter(is_number).collect();
        let texts = self.cells.iter().filter(|cell| is_text(cell)).count();
        let counts_up =
            numbers.iter().zip(0..).all(|(cell, n)| ***cell == *format!("{n}").as_bytes());
        let mut pairs = self.cells.iter().zip(below.iter().flat_map(|row| &row.cells));
        let names_a_number = pairs.any(|(cell, below)| is_text(cell) && !is_text(below));
        texts > numbers.len() || (counts_up && (numbers.len() >= 3 || names_a_number))
    }

    fn names(&self) -> Option<Vec<String>> {
        let name = |cell: &Cow<[u8]>| Some(std::str::from_utf8(cell).ok()?.trim().to_string());
        let mut names: Vec<_> =
            self.cells[..self.width()].iter().map(name).collect::<Option<_>>()?;
        if self.is_comment() {
            names[0] = names[0][1..].trim().to_string();
        }
        Some(names)
    }
}

/// Whether a cell is not a number, whatever the decimal mark.
fn is_text(cell: &[u8]) -> bool {
    let dialect = |decimal_comma| Dialect { delimiter: b';', newline: b'\n', decimal_comma };
    dialect(false).number(cell).or_else(|| dialect(true).number(cell)).is_none()
}

/// The value that occurs most often. A tie goes to the later one.
fn commonest(values: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    values.clone().max_by_key(|value| values.clone().filter(|other| other == value).count())
}
