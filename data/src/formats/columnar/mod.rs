//! Binary formats, which are read column by column and then turned into rows.

pub(super) mod numpy;
pub(super) mod parquet;
pub(super) mod root;
mod scalar;
mod span;

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Block, Blocks, Table};
use crate::error::{ensure, invalid};
use crate::matching::{Pick, Selection};
use crate::{Column, Labels, Result, Shape, limits};

/// About how many values make a block: enough to be worth waking every thread for.
const BLOCK_VALUES: usize = 1 << 20;
/// The rows that one thread turns at a time.
const TILE_ROWS: usize = 256;

/// What a format must provide.
trait Store {
    /// The number of rows in the columns asked for, and sources that between them give them all.
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)>;
}

/// A column to read, and how many values to give for each row. Lists are cut or padded with NaN.
#[derive(Clone, Copy)]
struct Request {
    column: usize,
    width: usize,
}

/// Gives the next rows of one column, or of several that are stored together.
trait Source: Send {
    /// Adds exactly `rows` rows to each column's cells.
    fn read(&mut self, rows: usize, cells: &mut [Cells]) -> Result<()>;
}

/// One column's part of a block.
struct Cells {
    request: Request,
    numbers: Vec<f64>,
    texts: Labels,
}

/// A source with the cells that it fills.
struct Group {
    source: Box<dyn Source>,
    cells: Vec<Cells>,
}

struct Columnar {
    format: &'static str,
    /// What the format calls a row. They are counted from zero.
    unit: &'static str,
    rows: Option<u64>,
    columns: Vec<Column>,
    store: Box<dyn Store>,
}

struct ColumnarBlocks {
    unit: &'static str,
    columns: Vec<Column>,
    selection: Selection,
    groups: Vec<Group>,
    block_rows: usize,
    row: u64,
    rows: u64,
}

impl Group {
    fn new(source: impl Source + 'static, requests: &[Request]) -> Self {
        Self { source: Box::new(source), cells: requests.iter().copied().map(Cells::new).collect() }
    }

    fn refill(&mut self, rows: usize) -> Result<()> {
        for cells in &mut self.cells {
            cells.numbers.clear();
            cells.texts = Labels::default();
        }
        self.source.read(rows, &mut self.cells)
    }
}

impl Cells {
    fn new(request: Request) -> Self {
        Self { request, numbers: Vec::new(), texts: Labels::default() }
    }

    /// Adds one row of a list.
    fn push_list(&mut self, list: &[f64]) {
        let padded = list.iter().copied().chain(std::iter::repeat(f64::NAN));
        self.numbers.extend(padded.take(self.request.width));
    }

    /// Adds rows of lists with the given lengths, whose values `read` appends when asked.
    fn push_lists(
        &mut self,
        mut lengths: &[f64],
        mut read: impl FnMut(usize, &mut Vec<f64>) -> Result<()>,
    ) -> Result<()> {
        lengths.iter().try_for_each(|&length| list_length(length).map(drop))?;
        let mut values = Vec::new();
        while !lengths.is_empty() {
            let (mut count, mut total) = (0, 0);
            while count < lengths.len() && total < BLOCK_VALUES {
                total += lengths[count] as usize;
                count += 1;
            }
            let (batch, later) = lengths.split_at(count);
            values.clear();
            read(total, &mut values)?;
            let mut rest = &values[..];
            for &length in batch {
                self.push_list(rest.split_off(..length as usize).unwrap_or_default());
            }
            lengths = later;
        }
        Ok(())
    }

    /// Adds one row of text. As in CSV, text that spells a number is that number.
    fn push_text(&mut self, bytes: &[u8]) -> Result<()> {
        let text = std::str::from_utf8(bytes).map_err(|_| invalid!("a label is not UTF-8"))?;
        match text.trim().parse() {
            Ok(number) => self.texts.push_number(number),
            Err(_) => self.texts.push_text(text.trim()),
        }
        Ok(())
    }
}

/// Checks the length of a list or a text.
fn list_length(length: f64) -> Result<usize> {
    let limit = limits::LIST_LENGTH;
    ensure!(length >= 0.0 && length.fract() == 0.0, "{}", damaged("a list's length"));
    ensure!(length <= limit as f64, "a list of {length} values is over the limit of {limit}");
    Ok(length as usize)
}

/// The error for a part of a file that makes no sense.
fn damaged(part: &str) -> crate::Error {
    invalid!("the file is damaged ({part}); copy or write it again")
}

impl Table for Columnar {
    fn format(&self) -> &'static str {
        self.format
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn read(self: Box<Self>, selection: Selection) -> Result<Box<dyn Blocks>> {
        let mut widths = BTreeMap::new();
        for pick in selection.picks() {
            let needed = match self.columns[pick.column].shape {
                Shape::Array(length) => length,
                _ => pick.element.unwrap_or(0) + 1,
            };
            let width = widths.entry(pick.column).or_insert(needed);
            *width = needed.max(*width);
        }
        let values = widths.values().fold(0, |sum: usize, width| sum.saturating_add(*width));
        ensure!(values <= limits::COLUMNS, "a row has over {} values, the limit", limits::COLUMNS);
        let requests: Vec<_> =
            widths.into_iter().map(|(column, width)| Request { column, width }).collect();
        let (rows, groups) = self.store.open(&requests)?;
        let Self { unit, columns, .. } = *self;
        let block_rows = (BLOCK_VALUES / values).clamp(16, 1 << 14);
        Ok(Box::new(ColumnarBlocks { unit, columns, selection, groups, block_rows, row: 0, rows }))
    }
}

impl Blocks for ColumnarBlocks {
    fn next(&mut self) -> Result<Option<Block>> {
        let rows = (self.rows - self.row).min(self.block_rows as u64) as usize;
        if rows == 0 {
            return Ok(None);
        }
        let results: Vec<_> = self.groups.par_iter_mut().map(|group| group.refill(rows)).collect();
        for (result, group) in results.into_iter().zip(&self.groups) {
            let name = &self.columns[group.cells[0].request.column].name;
            let (unit, first) = (self.unit, self.row);
            result.map_err(|error| error.at(format!("column {name:?}, from {unit} {first} on")))?;
        }
        let block = self.assemble(rows);
        self.row += rows as u64;
        Ok(Some(Block { share_read: self.row as f64 / self.rows as f64, ..block }))
    }
}

impl ColumnarBlocks {
    fn assemble(&self, rows: usize) -> Block {
        let all = self.groups.iter().flat_map(|group| &group.cells);
        let cells: BTreeMap<_, _> = all.map(|cells| (cells.request.column, cells)).collect();
        let strided = |pick: &Pick| {
            let cells = cells[&pick.column];
            (&cells.numbers[pick.element.unwrap_or(0)..], cells.request.width)
        };
        let column = |pick: &Pick| {
            let (numbers, stride) = strided(pick);
            numbers.iter().step_by(stride).copied().collect()
        };
        let labels = |pick: &Pick| match self.columns[pick.column].shape {
            Shape::Text => cells[&pick.column].texts.clone(),
            _ => Labels::Numbers(column(pick)),
        };
        let Selection { features, label, weight, extras } = &self.selection;
        Block {
            features: interleave(&features.iter().map(strided).collect::<Vec<_>>(), rows),
            labels: label.as_ref().map(labels),
            weights: weight.as_ref().map(column),
            extras: extras.iter().map(column).collect(),
            numbering: vec![(0, self.row)],
            unit: self.unit,
            share_read: 0.0,
        }
    }
}

/// Turns columns, each given with the distance between its values, into rows.
fn interleave(columns: &[(&[f64], usize)], rows: usize) -> Vec<f64> {
    let width = columns.len();
    let mut all = vec![0.0; rows * width];
    all.par_chunks_mut(TILE_ROWS * width).enumerate().for_each(|(tile, out)| {
        for (at, &(numbers, stride)) in columns.iter().enumerate() {
            let (rows, values) =
                (out.chunks_exact_mut(width), &numbers[tile * TILE_ROWS * stride..]);
            let put = |(row, value): (&mut [f64], &f64)| row[at] = *value;
            match stride {
                1 => rows.zip(values).for_each(put),
                _ => rows.zip(values.iter().step_by(stride)).for_each(put),
            }
        }
    });
    all
}
