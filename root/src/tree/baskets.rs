//! Reads a branch's entries from its baskets.
//!
//! A basket ends with a table of where its entries start. That is never used: an entry's length
//! is fixed, in another branch, or at its own start, so a basket can be read as a stream.

use std::io::{self, Read, Take};
use std::sync::Arc;

use super::objects::{Branch, Stored};
use crate::cursor::Cursor;
use crate::directory::Key;
use trigsmith_columnar::scalar::{Endian, Field, Scalar, read_records};
use trigsmith_columnar::span::{Span, drain, read_whole};
use trigsmith_columnar::{Cells, Request, Source, damaged, list_length};
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// What one entry of a branch holds.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// A field of a record of `size` bytes.
    Fixed {
        field: Field,
        size: usize,
    },
    /// `each` numbers for every one that the leaf `counter` counts.
    Counted {
        scalar: Scalar,
        counter: usize,
        each: usize,
    },
    /// A `std::vector`, with its own length.
    Vector(Scalar),
    Text,
}

pub(super) struct BranchSource {
    file: Span,
    branch: Arc<Branch>,
    layout: Layout,
    counter: Option<Box<BranchSource>>,
    next_basket: usize,
    basket: Basket,
    scratch: Vec<u8>,
}

/// The part of a basket that has not been read.
struct Basket {
    entries: usize,
    data: Take<Box<dyn Read + Send>>,
}

impl BranchSource {
    pub fn new(file: Span, branch: Arc<Branch>, layout: Layout, counter: Option<Self>) -> Self {
        let basket = Basket::new(0, io::empty(), 0);
        let (counter, scratch) = (counter.map(Box::new), Vec::new());
        Self { file, branch, layout, counter, next_basket: 0, basket, scratch }
    }

    fn open_basket(&mut self) -> Result<Basket> {
        let index = self.next_basket;
        self.next_basket += 1;
        match self.branch.baskets.get(index) {
            Some(Stored::At(position)) => Basket::in_file(&self.file, *position),
            Some(Stored::Inside(bytes)) => Basket::embedded(bytes),
            None => Err(damaged("a branch is short of entries")),
        }
    }

    /// Reads entries that are all in the current basket.
    fn read_entries(&mut self, rows: usize, cells: &mut Cells) -> Result<()> {
        let Self { basket: Basket { data, .. }, scratch, .. } = self;
        match self.layout {
            Layout::Fixed { field, size } => read_records(data, (rows, size), scratch, |records| {
                field.decode(records, size, &mut cells.numbers);
                Ok(())
            }),
            Layout::Counted { scalar, each, .. } => {
                let mut lengths = [Cells::new(Request { width: 1, ..cells.request })];
                self.counter.iter_mut().try_for_each(|counter| counter.read(rows, &mut lengths))?;
                let [Cells { numbers: lengths, .. }] = &mut lengths;
                lengths.iter_mut().for_each(|length| *length *= each as f64);
                cells.push_lists(lengths, |count, out| {
                    scalar.read((data, Endian::Big), count, scratch, out)
                })
            }
            Layout::Vector(scalar) => {
                let mut list = Vec::new();
                (0..rows).try_for_each(|_| {
                    // The count follows the vector's length in bytes and its version.
                    let [_, _, _, _, _, _, count @ ..] = take::<10>(data)?;
                    let count = list_length(u32::from_be_bytes(count).into())?;
                    list.clear();
                    scalar.read((data, Endian::Big), count, scratch, &mut list)?;
                    cells.push_list(&list);
                    Ok(())
                })
            }
            Layout::Text => (0..rows).try_for_each(|_| {
                let length = match take(data)? {
                    [255] => u32::from_be_bytes(take(data)?),
                    [short] => short.into(),
                };
                cells.push_text(&read_whole(&mut *data, list_length(length.into())? as u64)?)
            }),
        }
    }
}

fn take<const N: usize>(data: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    data.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Source for BranchSource {
    fn read(&mut self, mut rows: usize, cells: &mut [Cells]) -> Result<()> {
        while rows > 0 {
            if self.basket.entries == 0 {
                self.basket = self.open_basket()?;
                continue;
            }
            let count = rows.min(self.basket.entries);
            self.read_entries(count, &mut cells[0])?;
            (rows, self.basket.entries) = (rows - count, self.basket.entries - count);
            if self.basket.entries == 0 {
                ensure!(self.basket.data.limit() == 0, "{}", damaged("a basket's length"));
                drain(self.basket.data.get_mut())?;
            }
        }
        Ok(())
    }
}

impl Basket {
    fn new(entries: usize, data: impl Read + Send + 'static, length: usize) -> Self {
        let data: Box<dyn Read + Send> = Box::new(data);
        Self { entries, data: data.take(length as u64) }
    }

    fn in_file(file: &Span, position: u64) -> Result<Self> {
        let start = file.after(position)?;
        let [.., high, low] = take::<16>(&mut start.clone())?;
        let header = start.part(0, u16::from_be_bytes([high, low]).into())?.bytes()?;
        let (key, entries, length) = Self::header(&header)?;
        Ok(Self::new(entries, key.record_at(&start)?.buffered(), length))
    }

    /// A basket that is saved inside its tree ends with its data, which is not compressed.
    fn embedded(bytes: &[u8]) -> Result<Self> {
        let (_, entries, length) = Self::header(bytes)?;
        let start = bytes.len().checked_sub(length).ok_or_else(|| damaged("a basket's length"))?;
        Ok(Self::new(entries, io::Cursor::new(bytes[start..].to_vec()), length))
    }

    /// The key, the number of entries, and the length of their data.
    fn header(bytes: &[u8]) -> Result<(Key, usize, usize)> {
        let mut cursor = Cursor::new(bytes, Endian::Big);
        let key = Key::read(&mut cursor)?;
        // The header ends with those two numbers and a flag.
        let mut cursor = cursor.jump(key.header_bytes.saturating_sub(9))?;
        let (entries, end) = (cursor.u32()? as usize, cursor.u32()? as usize);
        let length = end.checked_sub(key.header_bytes).filter(|_| key.class == "TBasket");
        Ok((key, entries, length.ok_or_else(|| damaged("a basket's header"))?))
    }
}
