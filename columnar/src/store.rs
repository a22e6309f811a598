//! The interface of a binary format, which is read column by column.

use trigsmith_common::{Error, Result, ensure, invalid};

use crate::{Column, Labels, limits};

/// About how many values make a block: enough to be worth waking every thread for.
pub const BLOCK_VALUES: usize = 1 << 20;

/// What a format must provide.
pub trait Store {
    /// The number of rows in the columns asked for, and sources that between them give them all.
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)>;
}

/// A column to read, and how many values to give for each row. Lists are cut or padded with NaN.
#[derive(Clone, Copy)]
pub struct Request {
    /// Its place among the table's columns.
    pub column: usize,
    /// The values for each row.
    pub width: usize,
}

/// Gives the next rows of one column, or of several that are stored together.
pub trait Source: Send {
    /// Adds exactly `rows` rows to each column's cells.
    fn read(&mut self, rows: usize, cells: &mut [Cells]) -> Result<()>;
}

/// One column's part of a block.
pub struct Cells {
    /// What was asked for.
    pub request: Request,
    /// `width` numbers for each row.
    pub numbers: Vec<f64>,
    /// The rows of a column of text.
    pub texts: Labels,
}

/// A source with the cells that it fills.
pub struct Group {
    source: Box<dyn Source>,
    /// One for each of its columns.
    pub cells: Vec<Cells>,
}

/// An open file of a binary format.
pub struct Columnar {
    /// The name of the format.
    pub format: &'static str,
    /// What the format calls a row. They are counted from zero.
    pub unit: &'static str,
    /// The number of rows, where the file states it.
    pub rows: Option<u64>,
    /// The columns, in order.
    pub columns: Vec<Column>,
    /// What reads them.
    pub store: Box<dyn Store>,
}

impl Group {
    /// A source for these columns.
    pub fn new(source: impl Source + 'static, requests: &[Request]) -> Self {
        Self { source: Box::new(source), cells: requests.iter().copied().map(Cells::new).collect() }
    }

    /// Replaces the cells with the next `rows` rows.
    pub fn refill(&mut self, rows: usize) -> Result<()> {
        for cells in &mut self.cells {
            cells.numbers.clear();
            cells.texts = Labels::default();
        }
        self.source.read(rows, &mut self.cells)
    }
}

impl Cells {
    /// No rows yet.
    pub fn new(request: Request) -> Self {
        Self { request, numbers: Vec::new(), texts: Labels::default() }
    }

    /// Adds one row of a list.
    pub fn push_list(&mut self, list: &[f64]) {
        let padded = list.iter().copied().chain(std::iter::repeat(f64::NAN));
        self.numbers.extend(padded.take(self.request.width));
    }

    /// Adds rows of lists with the given lengths, whose values `read` appends when asked.
    pub fn push_lists(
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
    pub fn push_text(&mut self, bytes: &[u8]) -> Result<()> {
        let text = std::str::from_utf8(bytes).map_err(|_| invalid!("a label is not UTF-8"))?;
        match text.trim().parse() {
            Ok(number) => self.texts.push_number(number),
            Err(_) => self.texts.push_text(text.trim()),
        }
        Ok(())
    }
}

/// Checks the length of a list or a text.
pub fn list_length(length: f64) -> Result<usize> {
    let limit = limits::LIST_LENGTH;
    ensure!(length >= 0.0 && length.fract() == 0.0, "{}", damaged("a list's length"));
    ensure!(length <= limit as f64, "a list of {length} values is over the limit of {limit}");
    Ok(length as usize)
}

/// The error for a part of a file that makes no sense.
pub fn damaged(part: &str) -> Error {
    invalid!("the file is damaged ({part}); copy or write it again")
}
