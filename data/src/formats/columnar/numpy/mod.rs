//! NumPy's `.npy` files, and the `.npz` archives of them.

mod array;
mod header;

use std::fs::File;

use zip::{CompressionMethod, ZipArchive};

use self::array::{Array, Packing, Part};
use crate::formats::Table;
use crate::{Column, Result, limits};
use trigsmith_columnar::span::Span;
use trigsmith_columnar::{Columnar, Group, Request, Store, damaged};
use trigsmith_common::{ensure, invalid};

struct Arrays {
    arrays: Vec<Array>,
    /// For each column, its array and its part of that array's rows.
    parts: Vec<(usize, Part)>,
    names: Vec<String>,
}

pub(in crate::formats) fn open_npy(file: File) -> Result<Box<dyn Table>> {
    table("NumPy", vec![Array::open(None, Span::new(file)?, None)?])
}

pub(in crate::formats) fn open_npz(file: File) -> Result<Box<dyn Table>> {
    let whole = Span::new(file.try_clone()?)?;
    let broken =
        |error: zip::result::ZipError| invalid!("the archive is cut off or damaged ({error})");
    let mut archive = ZipArchive::new(file).map_err(broken)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(broken)?;
        let name = member.name().map_err(broken)?;
        let name = name.strip_suffix(".npy").ok_or_else(|| {
            invalid!("this is a zip archive with {name:?} in it; unpack it, or save a sheet as CSV")
        })?;
        let deflated = member.compression() == CompressionMethod::Deflated;
        let is_readable = deflated || member.compression() == CompressionMethod::Stored;
        ensure!(
            is_readable && !member.encrypted(),
            "array {name:?} is not packed as NumPy does it"
        );
        let start = member.data_start().ok_or_else(|| damaged("an archive's entry"))?;
        let packing = Packing { deflated, crc: member.crc32(), bytes: member.size() };
        let array =
            Array::open(Some(name), whole.part(start, member.compressed_size())?, Some(packing));
        arrays.push(array.map_err(|error| error.at(format!("array {name:?}")))?);
    }
    table("NumPy archive", arrays)
}

fn table(format: &'static str, arrays: Vec<Array>) -> Result<Box<dyn Table>> {
    let (mut columns, mut parts) = (Vec::<Column>::new(), Vec::new());
    for (index, array) in arrays.iter().enumerate() {
        for (column, part) in array.columns()? {
            columns.push(column);
            parts.push((index, part));
        }
        ensure!(columns.len() <= limits::COLUMNS, "over {} columns, the limit", limits::COLUMNS);
    }
    let rows = arrays.first().map(Array::rows).filter(|&n| arrays.iter().all(|a| a.rows() == n));
    let names = columns.iter().map(|column| column.name.clone()).collect();
    let store = Box::new(Arrays { arrays, parts, names });
    Ok(Box::new(Columnar { format, unit: "row", rows, columns, store }))
}

impl Store for Arrays {
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)> {
        let array = |request: &Request| &self.arrays[self.parts[request.column].0];
        let rows = array(&requests[0]).rows();
        let group = |requests: &[Request]| {
            let array = array(&requests[0]);
            let parts = requests.iter().map(|request| self.parts[request.column].1).collect();
            array.group(parts, requests)
        };
        if let Some(other) = requests.iter().find(|request| array(request).rows() != rows) {
            return Err(invalid!(
                "{:?} has {rows} rows, but {:?} has {}; choose arrays with [[features]] and [[label]]",
                self.names[requests[0].column],
                self.names[other.column],
                array(other).rows()
            ));
        }
        let by_array = requests.chunk_by(|a, b| self.parts[a.column].0 == self.parts[b.column].0);
        Ok((rows, by_array.map(group).collect::<Result<_>>()?))
    }
}
