//! A bounded, fair sample of any number of events, by reservoir sampling.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_optimise::sample;

use crate::Events;

/// The events that are kept so far.
pub(crate) struct Reservoir {
    pub events: sample::Events,
    /// For each of them, whether it is signal, where that was given.
    pub is_signal: Vec<bool>,
    capacity: usize,
    seen: usize,
    random: ChaCha8Rng,
}

impl Reservoir {
    /// One for at most so many rows of `width` features, and so many values in all.
    pub fn new(width: usize, [rows, values]: [usize; 2]) -> Self {
        let (extremes, missing) =
            (vec![[f64::INFINITY, f64::NEG_INFINITY]; width], vec![false; width]);
        Reservoir {
            events: sample::Events { extremes, missing, ..Default::default() },
            is_signal: vec![],
            capacity: (values / width).clamp(1, rows),
            seen: 0,
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// `is_signal` is empty, or has an entry for each row.
    pub fn add(&mut self, block: &Events, is_signal: &[bool]) {
        let sample::Events { rows, weights, extremes, missing } = &mut self.events;
        for (index, row) in block.features.chunks_exact(block.width()).enumerate() {
            for ((&x, [low, high]), missing) in row.iter().zip(&mut *extremes).zip(&mut *missing) {
                *missing |= x.is_nan();
                if x.is_finite() {
                    (*low, *high) = (low.min(x), high.max(x));
                }
            }
            self.seen += 1;
            let place = match self.seen <= self.capacity {
                true => self.seen - 1,
                false => self.random.random_range(0..self.seen as u64) as usize,
            };
            if place < self.capacity {
                put(rows, place, row);
                block
                    .weights
                    .iter()
                    .for_each(|all| put(weights.get_or_insert_default(), place, &[all[index]]));
                is_signal
                    .get(index)
                    .into_iter()
                    .for_each(|&is| put(&mut self.is_signal, place, &[is]));
            }
        }
    }
}

/// Replaces the row at `place`, or appends it there.
fn put<T: Copy>(rows: &mut Vec<T>, place: usize, row: &[T]) {
    match rows.get_mut(place * row.len()..(place + 1) * row.len()) {
        Some(old) => old.copy_from_slice(row),
        None => rows.extend(row),
    }
}
