//! Turns a forest's inputs into bytes that compare with its thresholds as they do.

use super::isa::{INTS, Isa};
use super::memory::Store;
use super::number::Word;
use super::slices::take;
use super::sweep::SWEEP_LANES;

/// The most thresholds that one key ranks an input among. A feature with more has several keys.
pub const MAX_RANK: usize = 255;
/// A key is its rank with this bit flipped, as vector units compare only signed bytes.
pub const SIGN: u8 = 0x80;

/// A key counts how many of its thresholds are below its feature.
pub struct Keys<S: Store> {
    /// Each key's feature, and its number of rows.
    pub keys: S::List<[u32; 2]>,
    /// Each key's thresholds, ascending and padded with the highest word. If they need more than
    /// one row they end in padding, and follow a row that has the last entry of each.
    pub rows: S::List<[S::Word; INTS]>,
}

impl<S: Store> Keys<S> {
    /// The keys of one event.
    #[inline(always)]
    pub fn of_event<I: Isa>(&self, isa: I, input: &[S::Word], keys: &mut [u8]) -> Option<()> {
        let mut rows = &*self.rows;
        for (key, &[feature, count]) in keys.iter_mut().zip(self.keys.iter()) {
            *key = search(isa, take(&mut rows, count as usize)?, *input.get(feature as usize)?)?;
        }
        Some(())
    }

    /// The keys of a block.
    #[inline(always)]
    pub fn of_block<I: Isa>(
        &self,
        isa: I,
        input: &[S::Word],
        keys: &mut [[u8; SWEEP_LANES]],
    ) -> Option<()> {
        let (mut rows, input) = (&*self.rows, input.as_chunks::<SWEEP_LANES>().0);
        for (keys, &[feature, count]) in keys.iter_mut().zip(self.keys.iter()) {
            let rows = take(&mut rows, count as usize)?;
            for (key, &value) in keys.iter_mut().zip(input.get(feature as usize)?) {
                *key = search(isa, rows, value)?;
            }
        }
        Some(())
    }
}

#[inline(always)]
fn search<I: Isa, W: Word>(isa: I, rows: &[[W; INTS]], value: W) -> Option<u8> {
    let (first, rest) = rows.split_first()?;
    let mut rank = value.rank(isa, first);
    if !rest.is_empty() {
        rank = rank * INTS + value.rank(isa, rest.get(rank)?);
    }
    Some(rank as u8 ^ SIGN)
}
