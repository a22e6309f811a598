//! Finds an event whose rows are apart, which would be counted twice, in bounded memory.

use std::hash::{DefaultHasher, Hasher};
use std::io::{BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::spill::explain;
use crate::{Error, Result};

/// The numbers are dealt into so many heaps, which are then sorted one at a time.
const HEAPS: u64 = 64;
const IN_MEMORY: usize = 1 << 19;

/// The numbers of one file's events, each as often as its rows begin anew.
#[derive(Default)]
pub(super) struct Numbers {
    heaps: Vec<BufWriter<SpooledTempFile>>,
    last: Option<f64>,
    /// The place at which they first failed to rise.
    first_fall: Option<String>,
}

impl Numbers {
    pub fn push(&mut self, number: f64, place: impl FnOnce() -> String) -> Result<()> {
        self.heaps.resize_with(HEAPS as usize, || BufWriter::new(SpooledTempFile::new(IN_MEMORY)));
        if self.last.replace(number) >= Some(number) {
            self.first_fall.get_or_insert_with(place);
        }
        let (bytes, mut hasher) = ((number + 0.0).to_ne_bytes(), DefaultHasher::new());
        hasher.write(&bytes);
        self.heaps[(hasher.finish() % HEAPS) as usize].write_all(&bytes).map_err(explain)
    }

    /// Refuses a number that came twice.
    pub fn check(self) -> Result<()> {
        let Some(place) = self.first_fall else { return Ok(()) };
        for heap in self.heaps {
            let mut file = heap.into_inner().map_err(|error| explain(error.into_error()))?;
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(explain)?;
            let numbers = bytes.as_chunks_mut().0;
            numbers.sort_unstable_by_key(|&number| u64::from_ne_bytes(number));
            if let Some(pair) = numbers.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(Error::invalid(format!(
                    "{place}: from here the event numbers are out of order, and the rows of event {} \
                     are not adjacent; sort the rows by event, and give each event its own number",
                    f64::from_ne_bytes(pair[0])
                )));
            }
        }
        Ok(())
    }
}
