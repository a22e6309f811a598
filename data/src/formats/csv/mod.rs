//! CSV, plain or gzipped.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{Block, Blocks, Table};
use crate::error::invalid;
use crate::matching::Selection;
use crate::{Labels, Result};

struct Csv {
    names: Vec<String>,
    reader: csv::Reader<Box<dyn Read + Send>>,
}

pub(super) fn open(path: &Path) -> Result<Box<dyn Table>> {
    let mut file = BufReader::new(std::fs::File::open(path)?);
    let text: Box<dyn Read + Send> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    let mut reader = csv::Reader::from_reader(text);
    let header = reader.headers().map_err(|error| invalid!("{error}"))?;
    Ok(Box::new(Csv { names: header.iter().map(String::from).collect(), reader }))
}

impl Table for Csv {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn read(self: Box<Self>, selection: Selection) -> Result<Box<dyn Blocks>> {
        Ok(Box::new((*self, selection)))
    }
}

impl Blocks for (Csv, Selection) {
    fn next(&mut self) -> Result<Option<Block>> {
        let (Csv { names, reader }, selection) = self;
        let mut block = Block { unit: "line", ..Block::default() };
        block.extras.resize(selection.extras.len(), Vec::new());
        let mut labels = Vec::new();
        for (row, record) in reader.records().take(1 << 14).enumerate() {
            let record = record.map_err(|error| invalid!("{error}"))?;
            let line = record.position().map_or(0, csv::Position::line);
            let number = |column: usize| match record[column].trim() {
                "" => Ok(f64::NAN),
                cell => cell.parse().map_err(|_| {
                    invalid!("line {line}, column {:?}: {cell:?} is not a number", names[column])
                }),
            };
            block.numbering.push((row, line));
            for &column in &selection.features {
                block.features.push(number(column)?);
            }
            for (extra, &column) in block.extras.iter_mut().zip(&selection.extras) {
                extra.push(number(column)?);
            }
            if let Some(column) = selection.weight {
                block.weights.get_or_insert_default().push(number(column)?);
            }
            labels.extend(selection.label.map(|c| std::sync::Arc::<str>::from(record[c].trim())));
        }
        block.labels = selection.label.map(|_| {
            let numbers: Option<_> = labels.iter().map(|label| label.parse().ok()).collect();
            numbers.map_or(Labels::Text(labels), Labels::Numbers)
        });
        Ok((!block.features.is_empty()).then_some(block))
    }
}
