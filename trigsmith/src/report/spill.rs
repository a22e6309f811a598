//! Keeps scored events for a study's later rounds: in memory at first, and then in a temporary file.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;
use trigsmith_data::stats::Scored;

use crate::{Error, Progress, Result};

const IN_MEMORY: usize = 32 << 20;

pub(super) struct SpillFile {
    file: SpooledTempFile,
    /// For each column of each block, its length and whether `f32` holds it exactly.
    blocks: Vec<[(usize, bool); 5]>,
    bytes: Vec<u8>,
}

impl SpillFile {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(IN_MEMORY), blocks: Vec::new(), bytes: Vec::new() }
    }

    pub fn push(&mut self, scored: &Scored) -> Result<()> {
        let Scored { float, fixed, truth, weights, versus } = scored;
        self.bytes.clear();
        self.blocks.push([float, fixed, truth, weights, versus].map(|column| {
            let is_narrow = column.iter().all(|&x| f64::from(x as f32) == x || x.is_nan());
            if is_narrow {
                self.bytes.extend(column.iter().flat_map(|&x| (x as f32).to_ne_bytes()));
            } else {
                self.bytes.extend(column.iter().flat_map(|x| x.to_ne_bytes()));
            }
            (column.len(), is_narrow)
        }));
        self.file.write_all(&self.bytes).map_err(explain)
    }

    /// Goes over the blocks again, in order.
    pub fn replay(&mut self, progress: &dyn Progress, mut each: impl FnMut(&Scored)) -> Result<()> {
        progress.start("Counting at the cut", Some(self.blocks.len() as u64));
        self.file.rewind().map_err(explain)?;
        let mut scored = Scored::default();
        for block in &self.blocks {
            let Scored { float, fixed, truth, weights, versus } = &mut scored;
            for (column, &(length, is_narrow)) in
                [float, fixed, truth, weights, versus].into_iter().zip(block)
            {
                self.bytes.resize(length * if is_narrow { 4 } else { 8 }, 0);
                self.file.read_exact(&mut self.bytes).map_err(explain)?;
                column.clear();
                if is_narrow {
                    column.extend(
                        self.bytes.as_chunks().0.iter().map(|&x| f64::from(f32::from_ne_bytes(x))),
                    );
                } else {
                    column.extend(self.bytes.as_chunks().0.iter().map(|&x| f64::from_ne_bytes(x)));
                }
            }
            each(&scored);
            progress.advance(1)?;
        }
        Ok(())
    }
}

pub(super) fn explain(error: io::Error) -> Error {
    Error::in_file(&std::env::temp_dir())(format!(
        "the scores cannot be kept here ({error}); set TMPDIR to a folder with 48 bytes free per event"
    ))
}
