//! Small trees, by visiting every split with no branch, 64 to a vector. It is like QuickScorer
//! (Lucchese and others, 2015), with a leaf's number in place of a bit mask of leaves.
//!
//! Leaves are numbered from the left, and a tree's *state* is the leftmost leaf that the event can
//! still reach. Splits are visited parents first, each as a *move*: if the state is `from`, the
//! split's leftmost leaf, and the key is at least `bound`, it becomes `to`, the leftmost leaf of
//! the right child. A set split moves back and forth, once at each end of its intervals.

use super::isa::{BYTES, Isa};
use super::keys::Keys;
use super::memory::{Memory, Region, Store, cast_mut};
use super::number::Word;
use super::schedule::Step;
use super::slices::{part_mut, take};

/// The number of events in a block that has a sweep.
pub const SWEEP_LANES: usize = VECTORS * BYTES;
/// The most trees whose leaves a block adds at once.
pub const GROUP: usize = 64;

const VECTORS: usize = 2;

type Row = [[u8; BYTES]; VECTORS];

/// Adds the leaves that one event reaches. Trees are in the vector lanes.
pub struct EventSweep<S: Store> {
    /// The features.
    pub input: Region,
    /// The sums, which are added to.
    pub output: Region,
    /// At most 256 keys.
    pub keys: Keys<S>,
    /// For each vector of trees, its number of moves.
    pub counts: S::List<u32>,
    /// `[key, bound, from, to]` for each tree of a vector.
    pub moves: S::List<[[u8; BYTES]; 4]>,
    /// Runs of trees that add to the same outputs, as `[output, width, trees, leaves of each]`.
    pub runs: S::List<[u32; 4]>,
    /// For each run, output and tree, its leaves.
    pub leaves: S::List<S::Word>,
}

impl<S: Store> Step<S::Word> for EventSweep<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, isa: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, work) = memory.open(self.input, self.output)?;
        let (states, keys) = work.split_at_mut_checked(self.counts.len())?;
        let keys = part_mut(cast_mut::<[u8; 16]>(keys), 0, self.keys.keys.len().div_ceil(16))?;
        self.keys.of_event(isa, input, keys.as_flattened_mut())?;
        let mut moves = &*self.moves;
        for (stored, &count) in states.iter_mut().zip(self.counts.iter()) {
            let mut state = isa.splat_bytes(0);
            for [key, bound, from, to] in take(&mut moves, count as usize)? {
                let rule = [isa.bytes(bound), isa.bytes(from), isa.bytes(to)];
                state = isa.advance(state, isa.look_up(keys, isa.bytes(key)), rule);
            }
            stored.0 = isa.store_bytes(state);
        }
        self.add_leaves(cast_mut(states), output)
    }
}

impl<S: Store> EventSweep<S> {
    #[inline(always)]
    fn add_leaves(&self, mut states: &[u8], output: &mut [S::Word]) -> Option<()> {
        let mut leaves = &*self.leaves;
        for &[first, width, trees, each] in self.runs.iter() {
            let (states, each) = (take(&mut states, trees as usize)?, each as usize);
            for stored in part_mut(output, first as usize, width as usize)? {
                *stored = stored.plus(sum_leaves(leaves, each, states)?);
                take(&mut leaves, states.len() * each)?;
            }
        }
        Some(())
    }
}

/// The sum of the leaf that each state picks, from trees of `each` leaves.
#[inline(always)]
fn sum_leaves<W: Word>(leaves: &[W], each: usize, states: &[u8]) -> Option<W> {
    let (mut sum, mut first) = (W::from(0), 0);
    let (fours, rest) = states.as_chunks::<4>();
    for states in fours {
        for &state in states {
            sum = sum.plus(*leaves.get(first + usize::from(state))?);
            first += each;
        }
    }
    for &state in rest {
        sum = sum.plus(*leaves.get(first + usize::from(state))?);
        first += each;
    }
    Some(sum)
}

/// Adds the leaves that a block of [`SWEEP_LANES`] events reaches. Events are in the vector lanes.
pub struct BlockSweep<S: Store> {
    /// The features.
    pub input: Region,
    /// The sums, which are added to.
    pub output: Region,
    /// The keys.
    pub keys: Keys<S>,
    /// Up to [`GROUP`] trees that add to the same outputs: `[output, width, trees, bytes of a leaf]`.
    pub groups: S::List<[u32; 4]>,
    /// Each tree's number of rows of leaves.
    pub rows: S::List<u32>,
    /// A group's trees move in pairs, so that one need not wait for its last move. This has each
    /// pair's number of moves.
    pub counts: S::List<u32>,
    /// `[key, bound, from, to]` for each tree of a pair, the last three as four equal bytes.
    pub moves: S::List<[[u32; 4]; 2]>,
    /// For each group, output, byte and tree, that byte of its leaves, none of which is negative.
    pub leaves: S::List<[u8; 16]>,
}

impl<S: Store> Step<S::Word> for BlockSweep<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, isa: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, work) = memory.open(self.input, self.output)?;
        let (keys, states) = work.split_at_mut_checked(self.keys.keys.len() * VECTORS)?;
        self.keys.of_block(isa, input, cast_mut(keys))?;
        let (keys, states) = (cast_mut::<Row>(keys), cast_mut::<Row>(states));
        let output = output.as_chunks_mut::<SWEEP_LANES>().0;
        let (mut rows, mut counts) = (&*self.rows, &*self.counts);
        let (mut moves, mut leaves) = (&*self.moves, &*self.leaves);
        for &[first, width, count, bytes] in self.groups.iter() {
            let (rows, counts) =
                (take(&mut rows, count as usize)?, take(&mut counts, count.div_ceil(2) as usize)?);
            for (state, &count) in states.as_chunks_mut().0.iter_mut().zip(counts) {
                *state = reach(isa, keys, take(&mut moves, count as usize)?)?;
            }
            for sums in part_mut(output, first as usize, width as usize)? {
                for byte in 0..bytes {
                    let totals = total(isa, states, rows, &mut leaves)?;
                    for (sum, &total) in sums.iter_mut().zip(totals.as_flattened()) {
                        *sum = sum.plus(S::Word::from(total.into()).shift_up(8 * byte));
                    }
                }
            }
        }
        Some(())
    }
}

/// The leaves of two trees that each event reaches.
#[inline(always)]
fn reach<I: Isa>(isa: I, keys: &[Row], moves: &[[[u32; 4]; 2]]) -> Option<[Row; 2]> {
    let mut states = [[isa.splat_bytes(0); VECTORS]; 2];
    for pair in moves {
        for tree in 0..2 {
            let [key, bound, from, to] = pair[tree];
            let rule = [isa.splat_bytes(bound), isa.splat_bytes(from), isa.splat_bytes(to)];
            let ([first, second], keys) = (states[tree], keys.get(key as usize)?);
            states[tree] = [
                isa.advance(first, isa.bytes(&keys[0]), rule),
                isa.advance(second, isa.bytes(&keys[1]), rule),
            ];
        }
    }
    let [[a, b], [c, d]] = states;
    Some([[isa.store_bytes(a), isa.store_bytes(b)], [isa.store_bytes(c), isa.store_bytes(d)]])
}

/// For each event, the sum over a group's trees of one byte of the leaf that it reaches.
#[inline(always)]
fn total<I: Isa>(
    isa: I,
    states: &[Row],
    rows: &[u32],
    leaves: &mut &[[u8; 16]],
) -> Option<[[u16; BYTES]; VECTORS]> {
    let (mut totals, first) = ([[0; BYTES]; VECTORS], *leaves);
    for (vector, total) in totals.iter_mut().enumerate() {
        let mut sums = isa.zero_sums();
        *leaves = first;
        for (states, &rows) in states.iter().zip(rows) {
            sums = isa.accumulate(
                sums,
                isa.look_up(take(leaves, rows as usize)?, isa.bytes(&states[vector])),
            );
        }
        *total = isa.store_sums(sums);
    }
    Some(totals)
}
