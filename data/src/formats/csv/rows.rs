//! Parses rows of text into the selected columns.

use super::cells::{Cell, Dialect};
use super::layout::Layout;
use crate::formats::Block;
use crate::matching::Selection;
use crate::{Column, Labels, Result, Shape};
use trigsmith_common::invalid;

/// What to do with a column's cells.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Skip,
    Number,
    /// A number or text.
    Label,
}

pub(super) struct RowParser {
    pub dialect: Dialect,
    columns: Vec<Column>,
    uses: Vec<Use>,
    selection: Selection,
}

/// Parsed rows, whose lines are counted from the start of their own text.
pub(super) struct Piece {
    block: Block,
    lines: u64,
}

/// A line, counted in the same way, and what follows its number in the message.
pub(super) type Fault = (u64, String);

/// The row being read.
struct Row {
    /// A value for each column that is used.
    numbers: Vec<f64>,
    /// The label, if it is not a number.
    label: String,
    /// The line ends inside its quoted cells.
    inner_lines: u64,
}

impl RowParser {
    pub fn new(layout: Layout, selection: Selection) -> Self {
        let mut uses = vec![Use::Skip; layout.columns.len()];
        selection.picks().for_each(|pick| uses[pick.column] = Use::Number);
        if let Some(label) = selection.label
            && selection.picks().filter(|pick| **pick == label).count() == 1
        {
            uses[label.column] = Use::Label;
        }
        Self { dialect: layout.dialect, columns: layout.columns, uses, selection }
    }

    /// Parses whole rows.
    pub fn parse(&self, mut text: &[u8]) -> std::result::Result<Piece, Fault> {
        let mut block = self.empty_block(text.len() / 4);
        let numbers = vec![0.0; self.uses.len()];
        let mut row = Row { numbers, label: String::new(), inner_lines: 0 };
        let (mut rows, mut line, mut follows_on) = (0, 0, false);
        while !text.is_empty() {
            let is_event = self.take_row(&mut text, &mut row).map_err(|fault| (line, fault))?;
            if is_event {
                if !follows_on {
                    block.numbering.push((rows, line));
                }
                self.store(&row, &mut block);
                rows += 1;
            }
            follows_on = is_event && row.inner_lines == 0;
            line += 1 + row.inner_lines;
        }
        Ok(Piece { block, lines: line })
    }

    /// Joins pieces in order, moving `line` past them.
    pub fn join(
        &self,
        pieces: Vec<std::result::Result<Piece, Fault>>,
        line: &mut u64,
    ) -> Result<Block> {
        let mut all =
            self.empty_block(pieces.iter().flatten().map(|p| p.block.features.len()).sum());
        for piece in pieces {
            let Piece { block, lines } =
                piece.map_err(|(at, what)| invalid!("line {}{what}", *line + at))?;
            let rows = all.features.len() / self.selection.features.len();
            all.numbering.extend(block.numbering.iter().map(|(row, at)| (rows + row, *line + at)));
            all.features.extend(block.features);
            all.labels.iter_mut().zip(block.labels).for_each(|(all, more)| all.append(more));
            let columns = all.weights.iter_mut().chain(&mut all.extras);
            let more = block.weights.into_iter().chain(block.extras);
            columns.zip(more).for_each(|(all, more)| all.extend(more));
            *line += lines;
        }
        Ok(all)
    }

    fn empty_block(&self, values: usize) -> Block {
        Block {
            features: Vec::with_capacity(values),
            labels: self.selection.label.map(|_| Labels::default()),
            weights: self.selection.weight.map(|_| Vec::new()),
            extras: vec![Vec::new(); self.selection.extras.len()],
            unit: "line",
            ..Block::default()
        }
    }

    fn store(&self, row: &Row, block: &mut Block) {
        let Selection { features, label, weight, extras } = &self.selection;
        block.features.extend(features.iter().map(|pick| row.numbers[pick.column]));
        match (&mut block.labels, label) {
            (Some(labels), _) if !row.label.is_empty() => labels.push_text(&row.label),
            (Some(labels), Some(pick)) => labels.push_number(row.numbers[pick.column]),
            _ => {}
        }
        let columns = block.weights.iter_mut().chain(&mut block.extras);
        for (column, pick) in columns.zip(weight.iter().chain(extras)) {
            column.push(row.numbers[pick.column]);
        }
    }

    /// Takes one row off `text`, and says whether it is an event rather than an empty row.
    fn take_row(&self, text: &mut &[u8], row: &mut Row) -> std::result::Result<bool, String> {
        row.label.clear();
        row.inner_lines = 0;
        let (mut cells, mut is_empty, mut quoted, mut ends_row) = (0, true, false, false);
        while !ends_row {
            if let Some((number, is_last)) = self.take_plain_number(text, cells) {
                (row.numbers[cells], is_empty, ends_row) = (number, false, is_last);
            } else {
                let broken = || ": a quote is not closed, or text follows it".to_string();
                let before = *text;
                let cell = self.dialect.take_cell(text).ok_or_else(broken)?;
                if cell.quoted {
                    let taken = &before[..before.len() - text.len() - 1];
                    row.inner_lines += self.dialect.count_lines(taken);
                }
                self.read_cell(&cell, cells, row)?;
                is_empty &= cell.text.is_empty();
                (quoted, ends_row) = (cell.quoted, cell.ends_row);
            }
            cells += 1;
        }
        let width = self.uses.len();
        match (is_empty, cells) {
            // Quotes are how a table of one column shows that a value is missing.
            (true, 1) => Ok(quoted && width == 1),
            (true, _) if cells >= width && self.selection.features.len() == width => {
                Err(": every cell is empty; delete the row or, if it is an event, write NaN".into())
            }
            (true, _) => Ok(false),
            _ if cells < width => Err(format!(": {cells} cells, but the header has {width}")),
            _ => Ok(true),
        }
    }

    /// The fast way for a bare number in a column that is used. It also says if the row ends.
    #[inline]
    fn take_plain_number(&self, text: &mut &[u8], column: usize) -> Option<(f64, bool)> {
        let Dialect { delimiter, newline, decimal_comma } = self.dialect;
        if *self.uses.get(column)? == Use::Skip || decimal_comma || delimiter == b' ' {
            return None;
        }
        let (number, length) = fast_float2::parse_partial(*text).ok()?;
        let (ends_row, rest) = match &text[length..] {
            [byte, rest @ ..] if *byte == delimiter => (false, rest),
            [byte, rest @ ..] | [b'\r', byte, rest @ ..] if *byte == newline => (true, rest),
            _ => return None,
        };
        *text = rest;
        Some((number, ends_row))
    }

    fn read_cell(
        &self,
        cell: &Cell,
        column: usize,
        row: &mut Row,
    ) -> std::result::Result<(), String> {
        let width = self.uses.len();
        match self.uses.get(column) {
            None if !cell.text.is_empty() => {
                return Err(format!(": more cells than the header's {width}"));
            }
            None | Some(Use::Skip) => {}
            Some(used) => {
                match (self.dialect.number(&cell.text), std::str::from_utf8(&cell.text)) {
                    (Some(number), _) => row.numbers[column] = number,
                    (None, Ok(text)) if *used == Use::Label => row.label.push_str(text.trim()),
                    (None, _) => return Err(self.not_a_number(&cell.text, column)),
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn not_a_number(&self, cell: &[u8], column: usize) -> String {
        let Column { name, kind, shape, .. } = &self.columns[column];
        let found: String = String::from_utf8_lossy(cell).chars().take(40).collect();
        let has_marks = cell.iter().any(|byte| b".,".contains(byte))
            && cell.iter().all(|byte| byte.is_ascii_digit() || b"+-., ".contains(byte));
        let advice = if std::str::from_utf8(cell).is_err() {
            "save the file as UTF-8"
        } else if found == *name && *shape != Shape::Index {
            "the header is repeated, so give each file with its own [[data]]"
        } else if has_marks {
            "write one decimal mark throughout, and no thousands separators"
        } else if kind == "text" {
            "correct it or, if the column is not an input, name it with [[label]] or [[exclude]]"
        } else {
            "correct it, or leave the cell empty for a missing value"
        };
        format!(", column {name:?}: {found:?} is not a number; {advice}")
    }
}
