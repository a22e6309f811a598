//! A bounded, fair sample of any number of events.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use crate::{Events, Model, Progress, Result, Source};

/// The most rows, and the most values in all, that are kept.
const MOST_ROWS: usize = 200_000;
const MOST_VALUES: usize = 1 << 23;
/// Up to this many inputs, the rows that hold each one's extremes are kept too.
const MOST_TRACKED: usize = 128;

/// What `compile` keeps of its events.
pub(crate) struct Calibration {
    /// The sample, row after row. It is empty without events.
    pub rows: Vec<f64>,
    /// For each tracked input, the row with its lowest finite value and the one with its highest.
    pub extremes: Vec<f64>,
    /// For each input, whether a derived port needs a code for missing values.
    pub missing: Vec<bool>,
    /// The SHA-256 of every value read.
    pub hash: Option<String>,
}

impl Calibration {
    pub fn read(model: &Model, source: Source, progress: &dyn Progress) -> Result<Self> {
        let width = model.inputs.len();
        let missing = vec![source.missing_marker(model).is_some(); width];
        let mut kept = Calibration { rows: vec![], extremes: vec![], missing, hash: None };
        if !source.is_given() {
            return Ok(kept);
        }
        let capacity = (MOST_VALUES / width).clamp(1, MOST_ROWS);
        let (mut rng, mut hasher, mut seen) = (ChaCha8Rng::seed_from_u64(0), Sha256::new(), 0);
        for block in source.blocks(model, vec![], progress)? {
            let block = block?;
            hash_values(&mut hasher, &block);
            for row in block.features.chunks_exact(width) {
                kept.note(row);
                seen += 1;
                if seen <= capacity {
                    kept.rows.extend(row);
                    continue;
                }
                let place = rng.random_range(0..seen as u64) as usize;
                if place < capacity {
                    kept.rows[place * width..][..width].copy_from_slice(row);
                }
            }
        }
        kept.hash = Some(hex::encode(hasher.finalize()));
        Ok(kept)
    }

    fn note(&mut self, row: &[f64]) {
        let width = row.len();
        self.missing.iter_mut().zip(row).for_each(|(missing, x)| *missing |= x.is_nan());
        if width > MOST_TRACKED {
            return;
        }
        if self.extremes.is_empty() {
            self.extremes = row.repeat(2 * width);
        }
        for (index, extreme) in self.extremes.chunks_exact_mut(width).enumerate() {
            let (x, record) = (row[index / 2], extreme[index / 2]);
            let beats = if index % 2 == 0 { x < record } else { x > record };
            if x.is_finite() && (beats || !record.is_finite()) {
                extreme.copy_from_slice(row);
            }
        }
    }
}

/// Hashes the numbers and not their spelling, so that any file of the same events agrees.
fn hash_values(hasher: &mut Sha256, block: &Events) {
    let canonical = |&x: &f64| if x.is_nan() { f64::NAN } else { x + 0.0 }.to_le_bytes();
    hasher.update(block.features.iter().map(canonical).collect::<Vec<_>>().as_flattened());
}
