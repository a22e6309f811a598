//! Binary formats, which are read column by column and then turned into rows.

pub(super) mod numpy;
pub(super) mod parquet;
pub(super) mod root;

use std::collections::BTreeMap;

use rayon::prelude::*;
use trigsmith_columnar::{BLOCK_VALUES, Columnar, Group, Request};

use super::{Block, Blocks, Table};
use crate::matching::{Pick, Selection};
use crate::{Column, Labels, Result, Shape, limits};
use trigsmith_common::ensure;

/// The rows that one thread turns at a time.
const TILE_ROWS: usize = 256;

struct ColumnarBlocks {
    unit: &'static str,
    columns: Vec<Column>,
    selection: Selection,
    groups: Vec<Group>,
    block_rows: usize,
    row: u64,
    rows: u64,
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
