//! Small trees, by visiting every split with no branch, 64 to a vector.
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
use super::slices::{part_mut, rows, take};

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
                let mut sum = *stored;
                let leaves = take(&mut leaves, states.len() * each)?;
                for (leaves, &state) in rows(leaves, each).zip(states) {
                    sum = sum.plus(*leaves.get(usize::from(state))?);
                }
                *stored = sum;
            }
        }
        Some(())
    }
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
    /// Each tree's number of moves, and of rows of leaves.
    pub trees: S::List<[u32; 2]>,
    /// `[key, bound, from, to]`, the last three as four equal bytes.
    pub moves: S::List<[u32; 4]>,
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
        let (mut trees, mut moves, mut leaves) = (&*self.trees, &*self.moves, &*self.leaves);
        for &[first, width, count, bytes] in self.groups.iter() {
            let trees = take(&mut trees, count as usize)?;
            for (state, &[count, _]) in states.iter_mut().zip(trees) {
                *state = reach(isa, keys, take(&mut moves, count as usize)?)?;
            }
            for sums in part_mut(output, first as usize, width as usize)? {
                for byte in 0..bytes {
                    let totals = total(isa, states, trees, &mut leaves)?;
                    for (sum, &total) in sums.iter_mut().zip(totals.as_flattened()) {
                        *sum = sum.plus(S::Word::from(total.into()).shift_up(8 * byte));
                    }
                }
            }
        }
        Some(())
    }
}

/// The leaf of one tree that each event reaches.
#[inline(always)]
fn reach<I: Isa>(isa: I, keys: &[Row], moves: &[[u32; 4]]) -> Option<Row> {
    let mut states = [isa.splat_bytes(0); VECTORS];
    for &[key, bound, from, to] in moves {
        let rule = [isa.splat_bytes(bound), isa.splat_bytes(from), isa.splat_bytes(to)];
        for (state, key) in states.iter_mut().zip(keys.get(key as usize)?) {
            *state = isa.advance(*state, isa.bytes(key), rule);
        }
    }
    Some([isa.store_bytes(states[0]), isa.store_bytes(states[1])])
}

/// For each event, the sum over a group's trees of one byte of the leaf that it reaches.
#[inline(always)]
fn total<I: Isa>(
    isa: I,
    states: &[Row],
    trees: &[[u32; 2]],
    leaves: &mut &[[u8; 16]],
) -> Option<[[u16; BYTES]; VECTORS]> {
    let mut tallies = [isa.empty_tally(); VECTORS];
    for (states, &[_, rows]) in states.iter().zip(trees) {
        let leaves = take(leaves, rows as usize)?;
        for (tally, state) in tallies.iter_mut().zip(states) {
            *tally = isa.tally(*tally, isa.look_up(leaves, isa.bytes(state)));
        }
    }
    Some([isa.store_tally(tallies[0]), isa.store_tally(tallies[1])])
}
