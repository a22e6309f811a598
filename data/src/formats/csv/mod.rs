//! CSV as people save it, plain or gzipped, parsed on all cores.

mod cells;
mod layout;
mod rows;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;

use self::layout::Layout;
use self::rows::RowParser;
use super::{Block, Blocks, Table};
use crate::limits::CSV_ROW_BYTES;
use crate::matching::Selection;
use crate::{Column, Result};
use trigsmith_common::{ensure, invalid};

/// How much text one thread parses at a time.
const PIECE_BYTES: usize = 128 << 10;

/// A file's text, as UTF-8.
struct Text {
    reader: Box<dyn Read + Send>,
    /// The same open file, to see how far the reader has come.
    file: File,
}

struct Csv {
    text: Text,
    /// Text that has been read but not parsed. It is short of full only at the end of the file.
    buffer: Vec<u8>,
    layout: Layout,
}

struct CsvBlocks {
    text: Text,
    buffer: Vec<u8>,
    /// Filled while `buffer` is parsed.
    spare: Vec<u8>,
    parser: RowParser,
    /// The line on which `buffer` starts.
    line: u64,
}

pub(super) fn open(mut file: BufReader<File>) -> Result<Box<dyn Table>> {
    let handle = file.get_ref().try_clone()?;
    let bytes: Box<dyn Read + Send> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut text = Text { reader: Box::new(reader), file: handle };
    let mut buffer = Vec::new();
    text.fill(&mut buffer)?;
    let layout = Layout::find(&buffer)?;
    Ok(Box::new(Csv { text, buffer, layout }))
}

impl Text {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let room = (CSV_ROW_BYTES - buffer.len()) as u64;
        self.reader.by_ref().take(room).read_to_end(buffer)?;
        Ok(())
    }

    /// How much of the file has been read. A pipe cannot tell.
    fn share_read(&mut self) -> Option<f64> {
        Some(self.file.stream_position().ok()? as f64 / self.file.metadata().ok()?.len() as f64)
    }
}

impl Table for Csv {
    fn format(&self) -> &'static str {
        "CSV"
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn columns(&self) -> &[Column] {
        &self.layout.columns
    }

    fn read(self: Box<Self>, selection: Selection) -> Result<Box<dyn Blocks>> {
        let Self { mut text, mut buffer, layout } = *self;
        let line = 1 + layout.dialect.count_lines(&buffer[..layout.first_row]);
        buffer.drain(..layout.first_row);
        text.fill(&mut buffer)?;
        let parser = RowParser::new(layout, selection);
        Ok(Box::new(CsvBlocks { text, buffer, spare: Vec::new(), parser, line }))
    }
}

impl Blocks for CsvBlocks {
    fn next(&mut self) -> Result<Option<Block>> {
        while !self.buffer.is_empty() {
            let block = self.parse_buffer()?;
            if !block.features.is_empty() {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}

impl CsvBlocks {
    /// Parses the buffer's whole rows, and meanwhile reads on.
    fn parse_buffer(&mut self) -> Result<Block> {
        let Self { text, buffer, spare, parser, line } = self;
        let mut pieces = Vec::new();
        let mut rest = &buffer[..];
        while let Some(end) = parser.dialect.row_end_near(rest, PIECE_BYTES) {
            pieces.push(rest.split_off(..end).unwrap_or_default());
        }
        if buffer.len() < CSV_ROW_BYTES {
            pieces.push(std::mem::take(&mut rest));
        }
        ensure!(!pieces.is_empty(), "line {line}: {}", too_long());
        spare.clear();
        spare.extend(rest);
        let parse = || pieces.par_iter().map(|piece| parser.parse(piece)).collect::<Vec<_>>();
        let (filled, parsed) = rayon::join(|| text.fill(spare), parse);
        let block = parser.join(parsed, line)?;
        filled.map_err(|error| invalid!("after line {}: {error}", *line - 1))?;
        std::mem::swap(buffer, spare);
        Ok(Block { share_read: text.share_read().unwrap_or(0.0), ..block })
    }
}

fn too_long() -> String {
    format!("a row is over the limit of {} MiB, or a quote is never closed", CSV_ROW_BYTES >> 20)
}
