//! One NumPy array as columns.

use std::io::{self, Read};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;

use super::header::{Header, Kind, Member, product};
use crate::matching::nameless;
use crate::{Column, Result, Shape, limits};
use trigsmith_columnar::scalar::{Endian, Field, Scalar, read_records};
use trigsmith_columnar::span::{Span, drain, read_whole};
use trigsmith_columnar::{Cells, Group, Request, Source, damaged};
use trigsmith_common::{ensure, invalid};

pub(super) struct Array {
    /// Its name in an archive.
    name: Option<String>,
    span: Span,
    packing: Option<Packing>,
    header: Header,
    /// The elements and the bytes in one row.
    width: usize,
    row_bytes: usize,
}

/// How an archive holds an array.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub deflated: bool,
    pub crc: u32,
    pub bytes: u64,
}

/// Where a column is in a row.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Numbers(Field),
    /// Text is stored as characters of one or four bytes, padded with zeros.
    Text(Field),
}

/// An array's bytes, with the checksum that they should have.
struct Stream {
    bytes: CrcReader<Box<dyn Read + Send>>,
    crc: Option<u32>,
}

/// An array stored row after row.
struct ByRows {
    stream: Stream,
    parts: Vec<Part>,
    row_bytes: usize,
    rows_left: u64,
    scratch: Vec<u8>,
}

/// An array of numbers stored column after column, as pandas' `to_numpy` often gives.
struct ByColumns {
    /// For each part, the rest of each of its columns.
    columns: Vec<(Field, Vec<Span>)>,
    scratch: Vec<u8>,
}

impl Array {
    pub fn open(name: Option<&str>, span: Span, packing: Option<Packing>) -> Result<Self> {
        let header = Header::read(&mut Stream::new(&span, packing).bytes)?;
        let too_wide = || invalid!("a row is over the limit of {} MiB", limits::LIST_LENGTH >> 20);
        let width = product(header.shape.get(1..).unwrap_or_default()).ok_or_else(too_wide)?;
        let add = |sum: usize, m: &Member| sum.checked_add(product(&[m.size, m.count, width])?);
        let row_bytes = header.members.iter().try_fold(0, add);
        let row_bytes = row_bytes.filter(|&n| n <= limits::LIST_LENGTH).ok_or_else(too_wide)?;
        let array = Self { name: name.map(String::from), span, packing, header, width, row_bytes };
        if !array.is_pickled() {
            let stored = packing.map_or(array.span.len(), |packing| packing.bytes);
            let needed =
                u128::from(array.rows()) * row_bytes as u128 + u128::from(array.header.bytes);
            ensure!(needed <= stored.into(), "the file is cut off; copy it again");
            ensure!(
                needed == stored.into(),
                "more follows the array; save several with numpy.savez"
            );
        }
        Ok(array)
    }

    pub fn rows(&self) -> u64 {
        self.header.shape.first().map_or(1, |&rows| rows as u64)
    }

    fn is_pickled(&self) -> bool {
        self.header.members.iter().any(|member| member.kind == Kind::Object)
    }

    fn is_by_columns(&self) -> bool {
        self.header.fortran_order && self.width > 1
    }

    /// Named fields are columns. A plain array is one column in an archive, and several alone.
    pub fn columns(&self) -> Result<Vec<(Column, Part)>> {
        ensure!(
            self.name.is_some() || !self.is_pickled(),
            "the array holds Python objects, and a pickle is never loaded; save it with .astype(float)"
        );
        ensure!(
            !self.is_by_columns() || self.header.shape.len() == 2,
            "Fortran order is read only in two dimensions; save with numpy.ascontiguousarray"
        );
        match (&self.header.members[..], &self.name) {
            ([plain], Some(name)) if plain.name.is_empty() => {
                Ok(vec![self.column(name.clone(), plain, 0, self.width)])
            }
            ([plain], None) if plain.name.is_empty() => {
                let count = self.width.min(limits::COLUMNS + 1);
                Ok((0..count)
                    .map(|at| self.column(nameless(at), plain, at * plain.size, 1))
                    .collect())
            }
            (fields, _) => {
                ensure!(self.width == 1, "an array with named fields must have one dimension");
                let mut offset = 0;
                let column = |field: &Member| {
                    let start = offset;
                    offset += field.size * field.count;
                    // Padding is a field without a name.
                    (!field.name.is_empty())
                        .then(|| self.column(field.name.clone(), field, start, field.count))
                };
                Ok(fields.iter().filter_map(column).collect())
            }
        }
    }

    fn column(&self, name: String, member: &Member, offset: usize, count: usize) -> (Column, Part) {
        let field = |scalar: Scalar, count| Field { scalar, endian: member.endian, offset, count };
        let text = |scalar: Scalar| {
            ("text".into(), Shape::Text, Part::Text(field(scalar, member.size / scalar.size())))
        };
        let is_one_text = count == 1 && member.size > 0 && !self.is_by_columns();
        let unreadable =
            |kind: &str| (kind.into(), Shape::Unreadable, Part::Text(field(Scalar::U8, 0)));
        let (kind, shape, part): (String, _, _) = match member.kind {
            _ if self.is_pickled() => unreadable("pickled Python objects"),
            Kind::Number(scalar) if count > 0 => {
                let shape = if count == 1 { Shape::Number } else { Shape::Array(count) };
                (scalar.name(), shape, Part::Numbers(field(scalar, count)))
            }
            Kind::Bytes if is_one_text => text(Scalar::U8),
            Kind::Utf32 if is_one_text => text(Scalar::U32),
            _ => unreadable(&member.code),
        };
        (Column::new(name, kind, shape), part)
    }

    /// A source of the given parts.
    pub fn group(&self, parts: Vec<Part>, requests: &[Request]) -> Result<Group> {
        let mut stream = Stream::new(&self.span, self.packing);
        if !self.is_by_columns() {
            read_whole(&mut stream.bytes, self.header.bytes)?;
            let (row_bytes, rows_left, scratch) = (self.row_bytes, self.rows(), Vec::new());
            return Ok(Group::new(
                ByRows { stream, parts, row_bytes, rows_left, scratch },
                requests,
            ));
        }
        // Only a file can be read in many places at once, so an archive's array is unpacked to one.
        let span = match self.packing {
            Some(packing) => stream.unpack(packing.bytes)?,
            None => self.span.clone(),
        };
        let columns = |part: Part| {
            let (Part::Numbers(field) | Part::Text(field)) = part;
            let start = |at| (field.offset + at * field.scalar.size()) as u64 * self.rows();
            let spans = (0..field.count).map(|at| span.after(self.header.bytes + start(at)));
            Ok((field, spans.collect::<io::Result<_>>()?))
        };
        let columns = parts.into_iter().map(columns).collect::<Result<_>>()?;
        Ok(Group::new(ByColumns { columns, scratch: Vec::new() }, requests))
    }
}

impl Stream {
    fn new(span: &Span, packing: Option<Packing>) -> Self {
        let bytes: Box<dyn Read + Send> = match packing {
            Some(Packing { deflated: true, bytes, .. }) => {
                Box::new(DeflateDecoder::new(span.clone().buffered()).take(bytes))
            }
            _ => Box::new(span.clone()),
        };
        Self { bytes: CrcReader::new(bytes), crc: packing.map(|packing| packing.crc) }
    }

    fn finish(&mut self) -> Result<()> {
        drain(&mut self.bytes)?;
        let is_sound = self.crc.is_none_or(|crc| crc == self.bytes.crc().sum());
        ensure!(is_sound, "{}", damaged("an array's checksum"));
        Ok(())
    }

    fn unpack(mut self, bytes: u64) -> Result<Span> {
        ensure!(bytes <= 64 << 30, "a packed array in Fortran order is over the limit of 64 GiB");
        let mut file = tempfile::tempfile()?;
        io::copy(&mut self.bytes, &mut file)?;
        self.finish()?;
        Span::new(file)
    }
}

impl Source for ByRows {
    fn read(&mut self, rows: usize, cells: &mut [Cells]) -> Result<()> {
        let Self { stream, parts, row_bytes, rows_left, scratch } = self;
        read_records(&mut stream.bytes, (rows, *row_bytes), scratch, |records| {
            parts.iter().zip(&mut *cells).try_for_each(|(part, cells)| match *part {
                Part::Numbers(field) => {
                    field.decode(records, *row_bytes, &mut cells.numbers);
                    Ok(())
                }
                Part::Text(field) => records
                    .chunks(*row_bytes)
                    .try_for_each(|row| cells.push_text(&text(field, row))),
            })
        })?;
        *rows_left -= rows as u64;
        if *rows_left == 0 { stream.finish() } else { Ok(()) }
    }
}

/// A row's text as UTF-8.
fn text(field: Field, row: &[u8]) -> Vec<u8> {
    let bytes = &row[field.offset..][..field.count * field.scalar.size()];
    if field.scalar == Scalar::U8 {
        return bytes.iter().copied().take_while(|&byte| byte != 0).collect();
    }
    let code = if field.endian == Endian::Big { u32::from_be_bytes } else { u32::from_le_bytes };
    let codes = bytes.as_chunks().0.iter().map(|&bytes| code(bytes)).take_while(|&code| code != 0);
    codes.map(|code| char::from_u32(code).unwrap_or('\u{fffd}')).collect::<String>().into()
}

impl Source for ByColumns {
    fn read(&mut self, rows: usize, cells: &mut [Cells]) -> Result<()> {
        let mut column = Vec::new();
        for ((field, spans), cells) in self.columns.iter_mut().zip(cells) {
            cells.numbers.resize(rows * field.count, 0.0);
            for (at, span) in spans.iter_mut().enumerate() {
                column.clear();
                field.scalar.read((span, field.endian), rows, &mut self.scratch, &mut column)?;
                let slots = cells.numbers[at..].iter_mut().step_by(field.count);
                slots.zip(&column).for_each(|(slot, value)| *slot = *value);
            }
        }
        Ok(())
    }
}
