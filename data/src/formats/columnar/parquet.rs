//! Parquet, through the `parquet` crate's column readers.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use parquet::schema::types::ColumnDescriptor;

use crate::formats::Table;
use crate::{Column, Error, Result, Shape, limits};
use trigsmith_columnar::scalar::Scalar;
use trigsmith_columnar::span::Span;
use trigsmith_columnar::{Cells, Columnar, Group, Request, Source, Store, damaged};
use trigsmith_common::{ensure, invalid};

const TOO_LARGE: &str = "a page unpacks to more than the limit";

#[derive(Clone)]
struct Parquet {
    file: Arc<Span>,
    metadata: Arc<ParquetMetaData>,
}

/// One column, through one row group after another.
struct ColumnSource {
    parquet: Parquet,
    column: usize,
    next_group: usize,
    /// The current row group's reader, and the rows that it has left.
    current: Option<(ColumnReader, usize)>,
    levels: Levels,
}

/// Parquet's record of which values are null and which go on a list.
#[derive(Default)]
struct Levels {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

pub(in crate::formats) fn open(file: File) -> Result<Box<dyn Table>> {
    let file = Arc::new(Span::new(file)?);
    let end = file.after(Span::len(&file).saturating_sub(4))?.bytes()?;
    ensure!(end == b"PAR1", "the file is cut off, or its writer was not closed; copy it again");
    let metadata = Arc::new(
        ParquetMetaDataReader::new().parse_and_finish(&Pages(file.clone())).map_err(explain)?,
    );
    let rows = metadata.file_metadata().num_rows();
    let in_groups: i128 = metadata.row_groups().iter().map(|g| i128::from(g.num_rows())).sum();
    ensure!(rows >= 0 && in_groups == rows.into(), "{}", damaged("the count of rows"));
    let columns = metadata.file_metadata().schema_descr().columns().iter();
    Ok(Box::new(Columnar {
        format: "Parquet",
        unit: "row",
        rows: Some(rows as u64),
        columns: columns.map(|column| describe(column)).collect(),
        store: Box::new(Parquet { file, metadata }),
    }))
}

fn describe(column: &ColumnDescriptor) -> Column {
    let mut parts = column.path().parts().to_vec();
    // A list puts two levels of its own into the path, such as `list.element`.
    if let Some(at) = parts.iter().skip(1).position(|part| part == "list")
        && column.max_rep_level() > 0
    {
        parts.drain(at + 1..parts.len().min(at + 3));
    }
    let name = parts.join(".");
    let is_text = column.converted_type() == ConvertedType::UTF8;
    let (kind, shape) = match (scalar(column), column.max_rep_level()) {
        (Some(scalar), 0) => (scalar.name(), Shape::Number),
        (Some(scalar), 1) => (scalar.name(), Shape::List),
        (Some(scalar), _) => (format!("nested lists of {}", scalar.name()), Shape::Unreadable),
        (None, 0) if is_text => ("text".into(), Shape::Text),
        (None, _) => match column.logical_type_ref() {
            Some(logical) => (format!("{logical:?}"), Shape::Unreadable),
            None => (column.physical_type().to_string(), Shape::Unreadable),
        },
    };
    let shape = match shape {
        Shape::Number | Shape::Text if name.starts_with("__index_level_") => Shape::Index,
        shape => shape,
    };
    Column::new(name, kind, shape)
}

/// The type of a column of plain numbers. Decimals, dates and times are not.
fn scalar(column: &ColumnDescriptor) -> Option<Scalar> {
    use ConvertedType::{INT_8, INT_16, INT_32, INT_64, NONE, UINT_8, UINT_16, UINT_32, UINT_64};
    let signed = match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Float16), _) if column.type_length() == 2 => return Some(Scalar::F16),
        (None, NONE) | (_, INT_8 | INT_16 | INT_32 | INT_64) => true,
        (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => false,
        _ => return None,
    };
    match column.physical_type() {
        Type::BOOLEAN => Some(Scalar::Bool),
        Type::INT32 => Scalar::integer(4, signed),
        Type::INT64 => Scalar::integer(8, signed),
        Type::FLOAT => Some(Scalar::F32),
        Type::DOUBLE => Some(Scalar::F64),
        _ => None,
    }
}

impl Store for Parquet {
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)> {
        let group = |request: &Request| {
            let (parquet, column, levels) = (self.clone(), request.column, Levels::default());
            let source = ColumnSource { parquet, column, next_group: 0, current: None, levels };
            Group::new(source, &[*request])
        };
        Ok((self.metadata.file_metadata().num_rows() as u64, requests.iter().map(group).collect()))
    }
}

impl Source for ColumnSource {
    fn read(&mut self, mut rows: usize, cells: &mut [Cells]) -> Result<()> {
        let schema = self.parquet.metadata.file_metadata().schema_descr().column(self.column);
        while rows > 0 {
            let Some((reader, left @ 1..)) = &mut self.current else {
                self.current = Some(self.open_group()?);
                continue;
            };
            let count = rows.min(*left);
            self.levels.read(reader, &schema, count, &mut cells[0])?;
            (rows, *left) = (rows - count, *left - count);
        }
        Ok(())
    }
}

impl ColumnSource {
    fn open_group(&mut self) -> Result<(ColumnReader, usize)> {
        let broken = || damaged("a row group");
        let group = self.parquet.metadata.row_groups().get(self.next_group).ok_or_else(broken)?;
        self.next_group += 1;
        let rows = usize::try_from(group.num_rows()).map_err(|_| broken())?;
        let chunk = group.columns().get(self.column).ok_or_else(broken)?;
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        ensure!(start >= 0 && chunk.compressed_size() >= 0, "{}", broken());
        let pages = SerializedPageReader::new(
            Arc::new(Pages(self.parquet.file.clone())),
            chunk,
            rows,
            None,
        )
        .map_err(explain)?;
        Ok((get_column_reader(chunk.column_descr_ptr(), Box::new(pages)), rows))
    }
}

impl Levels {
    /// Adds `rows` rows of the current row group to the cells.
    fn read(
        &mut self,
        reader: &mut ColumnReader,
        schema: &ColumnDescriptor,
        rows: usize,
        cells: &mut Cells,
    ) -> Result<()> {
        let signed = !matches!(scalar(schema), Some(Scalar::U32 | Scalar::U64));
        let half = |bytes: &[u8]| {
            bytes.try_into().map_or(f64::NAN, |b| half::f16::from_le_bytes(b).into())
        };
        match reader {
            ColumnReader::BoolColumnReader(r) => {
                self.numbers(r, schema, rows, cells, |&v| v.into())
            }
            ColumnReader::FloatColumnReader(r) => {
                self.numbers(r, schema, rows, cells, |&v| v.into())
            }
            ColumnReader::DoubleColumnReader(r) => self.numbers(r, schema, rows, cells, |&v| v),
            ColumnReader::Int32ColumnReader(r) => self.numbers(r, schema, rows, cells, |&v| {
                if signed { v.into() } else { (v as u32).into() }
            }),
            ColumnReader::Int64ColumnReader(r) => self.numbers(r, schema, rows, cells, |&v| {
                if signed { v as f64 } else { v as u64 as f64 }
            }),
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                self.numbers(r, schema, rows, cells, |v| half(v.as_bytes()))
            }
            ColumnReader::ByteArrayColumnReader(r) => {
                let values = self.take(r, rows)?;
                ensure!(values.len() == rows, "a label is missing");
                values.iter().try_for_each(|value| cells.push_text(value.data()))
            }
            ColumnReader::Int96ColumnReader(_) => Err(damaged("a column's type")),
        }
    }

    /// The values that are not null, with their levels left in `self`.
    fn take<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
    ) -> Result<Vec<T::T>> {
        let Self { definitions, repetitions } = self;
        definitions.clear();
        repetitions.clear();
        let mut values = Vec::with_capacity(rows);
        let (read, ..) = reader
            .read_records(rows, Some(definitions), Some(repetitions), &mut values)
            .map_err(explain)?;
        ensure!(read == rows, "{}", damaged("a column is short of rows"));
        Ok(values)
    }

    fn numbers<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        schema: &ColumnDescriptor,
        rows: usize,
        cells: &mut Cells,
        convert: impl Fn(&T::T) -> f64,
    ) -> Result<()> {
        let values = self.take(reader, rows)?;
        let is_flat = schema.max_rep_level() == 0;
        if is_flat && values.len() == rows {
            cells.numbers.extend(values.iter().map(convert));
            return Ok(());
        }
        let mut values = values.iter().map(convert);
        let present = |&level| if level == schema.max_def_level() { values.next() } else { None };
        let slots = self.definitions.iter().map(present).map(|value| value.unwrap_or(f64::NAN));
        if is_flat {
            cells.numbers.extend(slots);
            return Ok(());
        }
        let slots: Vec<_> = slots.collect();
        let mut rest = &slots[..];
        let lists = self.repetitions.chunk_by(|_, &next| next > 0);
        ensure!(lists.clone().count() == rows, "{}", damaged("a list's levels"));
        lists.for_each(|list| cells.push_list(rest.split_off(..list.len()).unwrap_or_default()));
        Ok(())
    }
}

/// A file as the crate sees it. Its own reader of `File` shares one position between threads, and
/// it would allocate any size that a page's header gives.
struct Pages(Arc<Span>);

/// The bytes from the start of a page's header, if any are asked for.
struct PageHeader {
    bytes: BufReader<Span>,
    is_checked: bool,
}

impl Length for Pages {
    fn len(&self) -> u64 {
        Span::len(&self.0)
    }
}

impl ChunkReader for Pages {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> parquet::errors::Result<PageHeader> {
        Ok(PageHeader {
            bytes: BufReader::with_capacity(1024, self.0.after(start)?),
            is_checked: false,
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        let bytes = self.0.part(start, length as u64)?.bytes();
        Ok(bytes.map_err(|error| ParquetError::General(error.to_string()))?.into())
    }
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // In Thrift's compact form, the page's type and then twice its unpacked size, 7 bits a byte.
        if !std::mem::replace(&mut self.is_checked, true)
            && let [0x15, _, 0x15, size @ ..] = self.bytes.fill_buf()?
        {
            let digits = &size
                [..size.iter().take(5).position(|byte| *byte < 0x80).map_or(0, |last| last + 1)];
            let size = digits.iter().rfold(0, |high, byte| high << 7 | u64::from(byte & 0x7f)) / 2;
            if size > limits::UNPACKED_BYTES {
                return Err(io::Error::other(TOO_LARGE));
            }
        }
        self.bytes.read(buffer)
    }
}

fn explain(error: ParquetError) -> Error {
    match error.to_string() {
        message if message.contains("brotli") => {
            invalid!("Brotli is not read; write the file with snappy or zstd")
        }
        message if message.contains(TOO_LARGE) => invalid!(
            "{TOO_LARGE} of {} MiB; write the file with a smaller data_page_size",
            limits::UNPACKED_BYTES >> 20
        ),
        message => damaged(&message),
    }
}
