//! Compares a design's outputs with those that another implementation recorded.

use std::path::Path;

use trigsmith_common::ensure;
use trigsmith_data::{Features, Reader, Wanted};

use super::Report;
use crate::{Columns, Compiled, Error, Events, Result, Silent};

/// Programs print six digits unless they are told otherwise. No two codes are taken for one by that.
const PRINTING: f64 = 5e-6;

pub(super) struct Against<'a> {
    path: &'a Path,
    compiled: &'a Compiled,
    reader: Reader<'a>,
    /// The outputs that have been read, and not yet compared.
    pending: Vec<f64>,
    rows: u64,
    /// The rows that differ, and those of them that saturate a port.
    mismatches: [u64; 2],
    first: Option<String>,
}

impl<'a> Against<'a> {
    pub fn open(path: &'a Path, compiled: &'a Compiled, has_events: bool) -> Result<Self> {
        ensure!(has_events, "[[against]] needs the events that were recorded, as [[data]]");
        let features = Features::Count(compiled.program.score_formats.len());
        let columns = Columns { data: vec![path.into()], ..Columns::default() };
        let reader = columns.stream(&Wanted { features, extras: vec![] }, &Silent);
        let reader =
            reader.map_err(|error| error.at("[[against]] needs a column for each output"))?;
        Ok(Against {
            path,
            compiled,
            reader,
            pending: vec![],
            rows: 0,
            mismatches: [0; 2],
            first: None,
        })
    }

    /// Takes in the next events, and the codes of all their output ports.
    pub fn add(&mut self, events: &Events, codes: &[i64]) -> Result<()> {
        let program = &self.compiled.program;
        let (width, rows) = (program.score_formats.len(), codes.chunks(program.outputs.len()));
        let needed = rows.len() * width;
        while self.pending.len() < needed {
            let short = || Error::in_file(self.path)("it has fewer rows than there are events");
            self.pending.extend(self.reader.next().ok_or_else(short)??.features);
        }
        for (row, (codes, recorded)) in rows.zip(self.pending.chunks(width)).enumerate() {
            let mut outputs = program.outputs.iter().zip(codes).zip(recorded);
            let difference = outputs.find_map(|((port, &code), &theirs)| {
                let ours = port.format.value(code);
                let is_same =
                    (ours - theirs).abs() <= (PRINTING * ours.abs()).min(port.format.step / 4.0);
                (!is_same).then_some((&port.name, ours, theirs))
            });
            if let Some((name, ours, theirs)) = difference {
                let features = &events.features[row * events.width()..][..events.width()];
                self.mismatches[0] += 1;
                self.mismatches[1] += self.compiled.saturation(features).saturated_rows;
                let place =
                    || format!("{}, where {name:?} is {ours} and not {theirs}", events.place(row));
                self.first.get_or_insert_with(place);
            }
        }
        self.pending.drain(..needed);
        self.rows += (needed / width) as u64;
        Ok(())
    }

    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        if !self.pending.is_empty() || self.reader.next().is_some() {
            return Err(Error::in_file(self.path)("it has more rows than there are events"));
        }
        let (rows, [count, saturated]) = (self.rows, self.mismatches);
        report.against_mismatches = Some(count);
        report.failures.extend(self.first.map(|first| {
            format!(
                "{count} of {rows} rows differ from {}, and {saturated} of those saturate a port. \
                 The first is {first}",
                self.path.display()
            )
        }));
        Ok(())
    }
}
