//! The weight at each distinct score, in bounded memory.
//!
//! Weights are added as integers, and past a limit every score loses the fewest low bits that
//! bring the count down to a lower one. So the result depends neither on the order of the events nor
//! on how they were shared out.

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

use super::Roc;

/// Weights are counted in steps of 2^-WEIGHT_BITS.
const WEIGHT_BITS: i32 = 64;
/// The most that all weights may add up to, without their signs.
pub(super) const MAX_TOTAL: f64 = 4e18;
/// The lightest that weights may be on average, for that step to be a billionth of them.
pub(super) const MIN_MEAN_WEIGHT: f64 = 1e-11;

/// The most entries once scores are binned: few enough for the hints to find nearly all of them.
const BINS: usize = 1 << 16;
const HINT_BITS: u32 = 17;
/// How many entries are looked up together.
const BATCH: usize = 128;

/// The lowest and the highest key that are told apart.
pub(super) type Window = [u64; 2];
pub(super) const EVERYTHING: Window = [0, u64::MAX];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spectrum {
    /// The first `settled` are in order and distinct.
    entries: Vec<Entry>,
    settled: usize,
    /// The low bits that keys have lost.
    shift: u32,
    limit: usize,
    window: Window,
    /// By a hash of a key and a kind, where two such entries last were. Adding to one saves sorting.
    #[serde(skip)]
    hints: Vec<[u32; 2]>,
}

/// A key, a kind of event, and their weight in steps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry(u64, u8, i128);

impl Entry {
    fn binned(self, shift: u32) -> Self {
        Entry(self.0 >> shift << shift, self.1, self.2)
    }

    /// Its place among the hints.
    fn slot(&self) -> usize {
        let mixed = (self.0 ^ self.0 >> 32 ^ u64::from(self.1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (64 - HINT_BITS)) as usize
    }

    /// A study refuses weights whose sum could wrap, once it has seen them all.
    fn add(&mut self, steps: i128) {
        self.2 = self.2.wrapping_add(steps);
    }
}

/// The kinds of event. Negative background is kept apart, to know how far the rate can dip
/// inside a bin.
const BACKGROUND: u8 = 0;
const NEGATIVE: u8 = 1;
const SIGNAL: u8 = 2;

/// An integer that sorts as the score does.
fn key(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

fn score(key: u64) -> f64 {
    let score = f64::from_bits(if key >> 63 == 0 { !key } else { key & !(1 << 63) });
    // The edge of the lowest bin may be no number.
    score.max(f64::MIN)
}

impl Spectrum {
    pub fn new(limit: usize, window: Window) -> Self {
        Self { entries: Vec::new(), settled: 0, shift: 0, limit, window, hints: Vec::new() }
    }

    pub fn is_exact(&self) -> bool {
        self.shift == 0
    }

    /// Adds events: each a finite score, whether it is signal, and a weight.
    pub fn extend(&mut self, events: impl Iterator<Item = (f64, bool, f64)>) {
        // What is outside the window is summed just past its edges.
        let (low, high) = (self.window[0].saturating_sub(1), self.window[1].saturating_add(1));
        self.push_all(events.map(|(score, is_signal, weight)| {
            let background = if weight < 0.0 { NEGATIVE } else { BACKGROUND };
            let kind = std::hint::select_unpredictable(is_signal, SIGNAL, background);
            Entry(key(score).max(low).min(high), kind, steps(weight))
        }));
    }

    /// Adds entries whose keys may have bits yet to lose.
    fn push_all(&mut self, mut entries: impl Iterator<Item = Entry>) {
        self.hints.resize(1 << HINT_BITS, [0; 2]);
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            let shift = self.shift;
            batch.extend(entries.by_ref().take(BATCH).map(|entry| entry.binned(shift)));
            if batch.is_empty() {
                return;
            }
            // These loads do not wait for each other, so their misses of the cache overlap.
            let hinted = batch.iter().flat_map(|entry| self.hints[entry.slot()]);
            let keys = hinted.filter_map(|at| Some(self.entries.get(at as usize)?.0));
            std::hint::black_box(keys.fold(0, u64::wrapping_add));
            batch.drain(..).for_each(|entry| self.push(entry));
            if self.entries.len() - self.settled > self.limit.min(1 << 17) * 8 {
                self.settle();
            }
        }
    }

    #[inline]
    fn push(&mut self, entry: Entry) {
        let hints = &mut self.hints[entry.slot()];
        let is_same = |at: u32| {
            self.entries.get(at as usize).is_some_and(|old| (old.0 == entry.0) & (old.1 == entry.1))
        };
        let at = std::hint::select_unpredictable(is_same(hints[0]), hints[0], hints[1]);
        if is_same(at) {
            self.entries[at as usize].add(entry.2);
        } else {
            *hints = [self.entries.len() as u32, hints[0]];
            self.entries.push(entry);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.coarsen(other.shift);
        self.push_all(other.entries.into_iter());
    }

    /// Sorts and sums what has been added, and bins it if need be.
    pub fn settle(&mut self) {
        self.entries[self.settled..].par_sort_unstable_by_key(|entry| entry.0);
        // This only merges two runs.
        self.entries.sort_by_key(|entry| entry.0);
        self.sum_bins();
        if self.entries.len() > if self.is_exact() { self.limit } else { self.bin_limit() } {
            self.coarsen(self.needed_shift());
        }
    }

    fn bin_limit(&self) -> usize {
        self.limit.min(BINS)
    }

    /// The least shift that is enough. Neighbours stay apart while their highest unlike bit is kept.
    fn needed_shift(&self) -> u32 {
        let mut parted_at = [0; 65];
        let mut last = [None; 3];
        for &Entry(key, kind, _) in &self.entries {
            let before = last[usize::from(kind)].replace(key);
            parted_at[before.map_or(64, |before| (before ^ key).checked_ilog2().unwrap_or(0))
                as usize] += 1;
        }
        let entries_left = |shift: u32| parted_at[shift as usize..].iter().sum::<usize>();
        (self.shift + 1..63).find(|&shift| entries_left(shift) <= self.bin_limit()).unwrap_or(63)
    }

    fn coarsen(&mut self, shift: u32) {
        if shift > self.shift {
            if self.settled < self.entries.len() {
                self.settle();
            }
            self.shift = self.shift.max(shift);
            let shift = self.shift;
            self.entries.iter_mut().for_each(|entry| entry.0 = entry.0 >> shift << shift);
            self.sum_bins();
        }
    }

    /// Leaves one entry for each key and kind. The keys must be in order.
    fn sum_bins(&mut self) {
        let mut written = 0;
        for read in 0..self.entries.len() {
            let entry = self.entries[read];
            let mut bin = self.entries[..written].iter_mut().rev().take_while(|e| e.0 == entry.0);
            if let Some(same) = bin.find(|other| other.1 == entry.1) {
                same.add(entry.2);
            } else {
                self.entries[written] = entry;
                written += 1;
            }
        }
        self.entries.truncate(written);
        self.settled = written;
    }

    /// The settled bins, from the highest down.
    fn bins(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| a.0 == b.0).rev()
    }

    /// The curve, with each bin at its lower edge.
    pub fn roc(&self) -> Roc {
        let mut passed = [0i128; 2];
        let level = |bin: &[Entry]| {
            bin.iter().for_each(|entry| passed[usize::from(entry.1 == SIGNAL)] += entry.2);
            (score(bin[0].0), passed.map(weight))
        };
        Roc { levels: self.bins().map(level).collect() }
    }

    /// The bins that could hold the loosest cut within `budget`, or the score just below it.
    pub fn window_around(&self, roc: &Roc, budget: f64) -> Window {
        let (total, loosest) = (roc.totals()[0], roc.loosest(budget));
        let (mut window, mut above) = (EVERYTHING, 0);
        for (level, bin) in self.bins().enumerate() {
            let sum = |kind| {
                bin.iter().filter(|entry| entry.1 == kind).map(|entry| entry.2).sum::<i128>()
            };
            above += sum(NEGATIVE);
            if weight(above) / total <= budget {
                window[0] = bin[0].0;
            }
            above += sum(BACKGROUND);
            if Some(level) == loosest {
                window[1] = bin[0].0 | ((1 << self.shift) - 1);
            }
        }
        window
    }
}

fn weight(steps: i128) -> f64 {
    steps as f64 * 2f64.powi(-WEIGHT_BITS)
}

fn steps(weight: f64) -> i128 {
    // The conversion is slow, and most samples have no weights.
    if weight == 1.0 { 1 << WEIGHT_BITS } else { (weight * 2f64.powi(WEIGHT_BITS)) as i128 }
}
