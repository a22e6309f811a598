//! The limits on what is read. They are far above real use, and bound what a broken file can cost.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::errors::because;
use crate::{Error, Result};
use trigsmith_model::MAX_WIDTH;

/// The most bytes in a model file, before or after decompression.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// The deepest nesting of lists and objects.
pub const MAX_NESTING: usize = 128;
/// The most values, of leaves and of category sets, in all of a model's trees.
pub const MAX_TREE_VALUES: usize = 1 << 25;
/// The most nodes or layers in a network's graph.
pub const MAX_NODES: usize = 100_000;
/// The most axes of one tensor.
pub const MAX_AXES: usize = 8;
/// The most values in one tensor.
pub const MAX_TENSOR_VALUES: usize = 1 << 25;
/// The most values that a graph's nodes may read and write between them, weights included.
pub const MAX_GRAPH_VALUES: usize = 1 << 28;

/// Counts values against [`MAX_GRAPH_VALUES`].
#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, values: usize) -> Result<()> {
        self.0 = self.0.saturating_add(values);
        if self.0 > MAX_GRAPH_VALUES {
            unsupported!("the graph handles more than the limit of {MAX_GRAPH_VALUES} values");
        }
        Ok(())
    }
}

/// The number of values in a tensor of this shape.
pub(super) fn count_values(shape: &[usize]) -> Result<usize> {
    // An axis of length 0 must not hide the size of the others.
    let bound = shape.iter().fold(1usize, |product, &size| product.saturating_mul(size.max(1)));
    if bound > MAX_TENSOR_VALUES {
        unsupported!("a tensor is past the limit of {MAX_TENSOR_VALUES} values");
    }
    Ok(shape.iter().product())
}

pub(super) fn check_width(count: usize, what: &str) -> Result<()> {
    if !(1..=MAX_WIDTH).contains(&count) {
        invalid!("it has {count} {what}, and a model may have from 1 to {MAX_WIDTH}");
    }
    Ok(())
}

pub(super) fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        unsupported!("it holds more than the limit of {} MiB for a model", MAX_FILE_BYTES >> 20);
    }
    Ok(())
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|error| Error::from(error).at("it cannot be opened"))?;
    check_size(file.metadata().map_err(because("it cannot be read"))?.len())?;
    read_all(file, "it cannot be read")
}

pub(super) fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let broken = "its gzip stream is cut off or damaged";
    // Measuring first costs a second pass, but refuses an oversized stream in little memory.
    let mut stream = MultiGzDecoder::new(bytes).take(MAX_FILE_BYTES + 1);
    check_size(io::copy(&mut stream, &mut io::sink()).map_err(because(broken))?)?;
    read_all(MultiGzDecoder::new(bytes), broken)
}

pub(super) fn read_all(source: impl Read, failure: &str) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(because(failure))?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}
