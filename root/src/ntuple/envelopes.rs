//! An RNTuple's header, footer and page lists, after version 1 of its binary format.

use twox_hash::XxHash3_64;

use super::pages::{Encoding, Page};
use crate::compression::Unpacker;
use crate::cursor::Cursor;
use trigsmith_columnar::damaged;
use trigsmith_columnar::limits;
use trigsmith_columnar::scalar::Endian;
use trigsmith_columnar::span::Span;
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// What the header and the footer say.
#[derive(Default)]
pub(super) struct Description {
    pub fields: Vec<Field>,
    pub columns: Vec<PhysicalColumn>,
    pub entries: u64,
    page_lists: Vec<Link>,
}

pub(super) struct Field {
    pub name: String,
    pub type_name: String,
    pub parent: usize,
    pub role: u16,
    /// The length of a fixed array.
    pub repeats: Option<u64>,
    /// Its own columns, or those that it is a projection of.
    pub columns: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct PhysicalColumn {
    pub encoding: Option<Encoding>,
    /// A field may be stored in different ways in different clusters.
    pub representation: u16,
    /// Whether the column was added after some entries had been written.
    pub is_late: bool,
}

/// Some entries, with the pages of each column asked for. A suppressed column has none.
pub(super) struct Cluster {
    pub entries: u64,
    pub pages: Vec<Option<Vec<Page>>>,
}

/// Where an envelope is.
struct Link {
    position: u64,
    stored: u64,
    unpacked: u64,
}

impl Description {
    /// Reads what the anchor points to.
    pub fn read(file: &Span, anchor: &[u8]) -> Result<Self> {
        let mut anchor = Cursor::new(anchor, Endian::Big).jump(6)?;
        let (epoch, _version) = (anchor.u16()?, anchor.take(6)?);
        ensure!(
            epoch == 1,
            "epoch {epoch} of RNTuple is not read; write it with ROOT 6.34 or later"
        );
        let mut link = || {
            Ok::<_, trigsmith_common::Error>(Link {
                position: anchor.u64()?,
                stored: anchor.u64()?,
                unpacked: anchor.u64()?,
            })
        };
        let (header, footer) = (link()?.open(file)?, link()?.open(file)?);
        let mut description = Self::default();

        let mut cursor = payload(&header)?;
        check_features(&mut cursor)?;
        let _name_description_and_writer =
            [string(&mut cursor)?, string(&mut cursor)?, string(&mut cursor)?];
        description.read_schema(&mut cursor)?;

        let mut cursor = payload(&footer)?;
        check_features(&mut cursor)?;
        ensure!(header.ends_with(cursor.take(8)?), "{}", damaged("the footer is another header's"));
        let mut extension = frame(&mut cursor)?;
        if extension.left() > 0 {
            description.read_schema(&mut extension)?;
        }
        for mut group in records(&mut cursor)? {
            let (first, entries, _clusters) = (group.u64()?, group.u64()?, group.u32()?);
            ensure!(first == description.entries, "{}", damaged("clusters are out of order"));
            description.entries = first.saturating_add(entries);
            let (unpacked, (stored, position)) = (group.u64()?, locator(&mut group)?);
            description.page_lists.push(Link { position, stored, unpacked });
        }
        Ok(description)
    }

    fn read_schema(&mut self, cursor: &mut Cursor) -> Result<()> {
        for mut record in records(cursor)? {
            let (_versions, parent) = (record.take(8)?, record.u32()? as usize);
            let (role, flags) = (record.u16()?, record.u16()?);
            let (name, type_name) = (string(&mut record)?, string(&mut record)?);
            let _alias_and_description = (string(&mut record)?, string(&mut record)?);
            let repeats = if flags & 1 != 0 { Some(record.u64()?) } else { None };
            self.fields.push(Field { name, type_name, parent, role, repeats, columns: Vec::new() });
        }
        for mut record in records(cursor)? {
            let (code, bits, field) = (record.u16()?, record.u16()?, record.u32()?);
            let (flags, representation) = (record.u16()?, record.u16()?);
            // A negative first element marks a late representation of a field that is not late.
            let is_late = flags & 1 != 0 && record.u64()? as i64 > 0;
            let range = if flags & 2 != 0 { [record.u64()?, record.u64()?] } else { [0; 2] };
            let encoding = Encoding::new(code, bits.into(), range.map(f64::from_bits));
            self.columns.push(PhysicalColumn { encoding, representation, is_late });
            self.attach(self.columns.len() - 1, field)?;
        }
        for mut alias in records(cursor)? {
            self.attach(alias.u32()? as usize, alias.u32()?)?;
        }
        Ok(())
    }

    fn attach(&mut self, column: usize, field: u32) -> Result<()> {
        let field = self.fields.get_mut(field as usize).filter(|_| column < self.columns.len());
        field.ok_or_else(|| damaged("a column's field"))?.columns.push(column);
        Ok(())
    }

    /// Every cluster, with the pages of the columns for which `is_needed` holds.
    pub fn clusters(&self, file: &Span, is_needed: &[bool]) -> Result<Vec<Cluster>> {
        let (mut clusters, mut next_entry) = (Vec::new(), 0u64);
        for link in &self.page_lists {
            let envelope = link.open(file)?;
            let mut cursor = payload(&envelope)?;
            let _header_checksum = cursor.u64()?;
            for (mut summary, mut columns) in
                records(&mut cursor)?.into_iter().zip(records(&mut cursor)?)
            {
                let (first, entries, flags) = (summary.u64()?, summary.number(7)?, summary.u8()?);
                ensure!(flags & 1 == 0, "sharded clusters are not read");
                ensure!(first == next_entry, "{}", damaged("clusters are out of order"));
                next_entry = first.saturating_add(entries);
                let count = columns.u32()?;
                let column = |(_, &is_needed)| {
                    let list = frame(&mut columns)?;
                    if is_needed { pages(list) } else { Ok(None) }
                };
                let pages = (0..count).zip(is_needed).map(column).collect::<Result<_>>()?;
                clusters.push(Cluster { entries, pages });
            }
        }
        ensure!(next_entry == self.entries, "{}", damaged("the count of entries"));
        Ok(clusters)
    }
}

fn pages(mut list: Cursor) -> Result<Option<Vec<Page>>> {
    let page = |list: &mut Cursor| {
        let count = list.u32()? as i32;
        let (stored, position) = locator(list)?;
        Ok(Page {
            elements: count.unsigned_abs() as usize,
            has_checksum: count < 0,
            position,
            stored,
        })
    };
    let pages = (0..list.u32()?).map(|_| page(&mut list)).collect::<Result<_>>()?;
    let is_suppressed = (list.u64()? as i64) < 0;
    Ok((!is_suppressed).then_some(pages))
}

impl Link {
    fn open(&self, file: &Span) -> Result<Vec<u8>> {
        Unpacker::new(file.part(self.position, self.stored)?, self.unpacked).bytes()
    }
}

/// What is between an envelope's type and its checksum.
fn payload(envelope: &[u8]) -> Result<Cursor<'_>> {
    let is_sound =
        |(body, sum): &(&[u8], &[u8; 8])| XxHash3_64::oneshot(body) == u64::from_le_bytes(**sum);
    let (body, _) =
        envelope.split_last_chunk().filter(is_sound).ok_or_else(|| damaged("a checksum"))?;
    Cursor::new(body, Endian::Little).jump(8)
}

fn check_features(cursor: &mut Cursor) -> Result<()> {
    let flags = cursor.u64()?;
    ensure!(flags == 0, "the RNTuple uses features that are not read (flags {flags:#x})");
    Ok(())
}

fn string(cursor: &mut Cursor) -> Result<String> {
    let length = cursor.u32()?;
    cursor.name(length as usize)
}

/// Takes a frame. That of a list has a negative size, and starts with its count of items.
fn frame<'a>(cursor: &mut Cursor<'a>) -> Result<Cursor<'a>> {
    let size = (cursor.u64()? as i64).unsigned_abs();
    cursor.part(size.wrapping_sub(8) as usize)
}

/// Takes a list of frames.
fn records<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<Cursor<'a>>> {
    let mut list = frame(cursor)?;
    let count = list.u32()?;
    ensure!(
        count as usize <= 4 * limits::COLUMNS,
        "a list of {count} fields or clusters is over the limit"
    );
    (0..count).map(|_| frame(&mut list)).collect()
}

/// Takes a size and a position.
fn locator(cursor: &mut Cursor) -> Result<(u64, u64)> {
    let size = cursor.u32()? as i32;
    ensure!(size >= 0, "pages over 2 GiB, or outside the file, are not read");
    Ok((size as u64, cursor.u64()?))
}
