//! The tables of a sweep. Trees that add to the same outputs are next to each other.

use trigsmith_runtime_nostd::kernels::{
    BYTES, BlockSweep, EventSweep, GROUP, INTS, Keys, MAX_RANK, Region, SIGN, Word,
};

use super::shape::Shape;
use crate::plan::{Owned, index};

/// The thresholds of some trees, shared out among keys.
pub struct Ranking {
    /// Each key's feature and thresholds, in the order of both.
    keys: Vec<(usize, Vec<i64>)>,
}

impl Ranking {
    pub fn new(shapes: &[&Shape]) -> Self {
        let cuts = shapes.iter().flat_map(|shape| &shape.cuts);
        let mut all: Vec<(usize, i64)> =
            cuts.flat_map(|cut| cut.thresholds.iter().map(|&at| (cut.feature, at))).collect();
        all.sort_unstable();
        all.dedup();
        let keys = all.chunk_by(|a, b| a.0 == b.0).flat_map(|feature| feature.chunks(MAX_RANK));
        Ranking {
            keys: keys.map(|key| (key[0].0, key.iter().map(|entry| entry.1).collect())).collect(),
        }
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    fn moves(&self, shape: &Shape) -> Vec<Move> {
        let mut moves = vec![];
        for cut in &shape.cuts {
            for (number, &threshold) in cut.thresholds.iter().enumerate() {
                let key = self.keys.partition_point(|(feature, all)| {
                    (*feature, all[0]) <= (cut.feature, threshold)
                }) - 1;
                let bound = self.keys[key].1.partition_point(|&other| other <= threshold);
                let [from, to] =
                    [number % 2, 1 - number % 2].map(|side| cut.first_leaves[side] as u8);
                moves.push((key, [bound as u8 ^ SIGN, from, to]));
            }
        }
        moves
    }

    fn tables<W: Word>(&self) -> Keys<Owned<W>> {
        let (mut keys, mut rows) = (vec![], Vec::<[W; INTS]>::new());
        let row = |codes: &[i64]| {
            std::array::from_fn(|i| W::saturate(*codes.get(i).unwrap_or(&i64::MAX)))
        };
        for (feature, thresholds) in &self.keys {
            let first = rows.len();
            if thresholds.len() <= INTS {
                rows.push(row(thresholds));
            } else {
                let (full, rest) = thresholds.as_chunks::<INTS>();
                rows.push(row(&Vec::from_iter(full.iter().map(|row| row[INTS - 1]))));
                rows.extend(full.iter().map(|codes| row(codes)).chain([row(rest)]));
            }
            keys.push([*feature, rows.len() - first].map(index));
        }
        Keys { keys: keys.into(), rows: rows.into() }
    }
}

/// A key, and `[bound, from, to]`.
type Move = (usize, [u8; 3]);

/// The moves of up to `N` trees, padded with moves from leaf 0 to leaf 0, which do nothing.
fn side_by_side<const N: usize>(shapes: &[&Shape], ranking: &Ranking) -> Vec<[Move; N]> {
    let count = shapes.iter().map(|shape| shape.move_count()).fold(0, usize::max);
    let mut slots = vec![[Move::default(); N]; count];
    for (lane, shape) in shapes.iter().enumerate() {
        slots.iter_mut().zip(ranking.moves(shape)).for_each(|(slot, next)| slot[lane] = next);
    }
    slots
}

fn splat((key, rule): Move) -> [u32; 4] {
    let [bound, from, to] = rule.map(|byte| u32::from_ne_bytes([byte; 4]));
    [index(key), bound, from, to]
}

fn runs<'a, 's>(shapes: &'a [&'s Shape]) -> impl Iterator<Item = &'a [&'s Shape]> {
    shapes.chunk_by(|a, b| (a.output, a.width()) == (b.output, b.width()))
}

fn padded(column: impl Iterator<Item = i64>, len: usize) -> impl Iterator<Item = i64> {
    column.chain(std::iter::repeat(0)).take(len)
}

pub fn event<W: Word>(
    shapes: &[&Shape],
    ranking: &Ranking,
    input: Region,
    output: Region,
) -> EventSweep<Owned<W>> {
    let (mut counts, mut moves) = (vec![], vec![]);
    for vector in shapes.chunks(BYTES) {
        let slots = side_by_side::<BYTES>(vector, ranking);
        counts.push(index(slots.len()));
        moves.extend(slots.into_iter().map(|slot| {
            let [bound, from, to] = [0, 1, 2].map(|part| slot.map(|(_, rule)| rule[part]));
            [slot.map(|(key, _)| key as u8), bound, from, to]
        }));
    }
    let (mut headers, mut leaves) = (vec![], vec![]);
    for run in runs(shapes) {
        let each = run.iter().map(|shape| shape.leaves()).fold(0, usize::max);
        headers.push([run[0].output, run[0].width(), run.len(), each].map(index));
        for lane in 0..run[0].width() {
            leaves
                .extend(run.iter().flat_map(|shape| padded(shape.column(lane), each)).map(W::wrap));
        }
    }
    EventSweep {
        input,
        output,
        keys: ranking.tables(),
        counts: counts.into(),
        moves: moves.into(),
        runs: headers.into(),
        leaves: leaves.into(),
    }
}

pub fn block<W: Word>(
    shapes: &[&Shape],
    ranking: &Ranking,
    input: Region,
    output: Region,
) -> BlockSweep<Owned<W>> {
    let rows = |shape: &Shape| shape.leaves().div_ceil(16);
    let (mut groups, mut counts, mut moves, mut leaves) = (vec![], vec![], vec![], vec![]);
    for group in runs(shapes).flat_map(|run| run.chunks(GROUP)) {
        for pair in group.chunks(2) {
            let pair = side_by_side::<2>(pair, ranking);
            counts.push(index(pair.len()));
            moves.extend(pair.into_iter().map(|both| both.map(splat)));
        }
        let highest = group.iter().flat_map(|shape| shape.values()).fold(0, |a, &b| i64::max(a, b));
        let bytes = (i64::BITS - highest.leading_zeros()).div_ceil(8) as usize;
        groups.push([group[0].output, group[0].width(), group.len(), bytes].map(index));
        for (lane, byte) in
            (0..group[0].width()).flat_map(|lane| (0..bytes).map(move |byte| (lane, byte)))
        {
            let values =
                group.iter().flat_map(|shape| padded(shape.column(lane), 16 * rows(shape)));
            leaves.extend(values.map(|value| value.to_le_bytes()[byte]));
        }
    }
    BlockSweep {
        input,
        output,
        keys: ranking.tables(),
        groups: groups.into(),
        rows: shapes.iter().map(|shape| index(rows(shape))).collect(),
        counts: counts.into(),
        moves: moves.into(),
        leaves: leaves.as_chunks().0.to_vec().into(),
    }
}
