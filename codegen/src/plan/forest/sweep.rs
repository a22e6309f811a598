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

    /// Each move of a tree, as its key and `[bound, from, to]`.
    fn moves(&self, shape: &Shape) -> Vec<(usize, [u8; 3])> {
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
        let mut rows: Vec<[W; INTS]> = vec![];
        let row = |codes: &[i64]| {
            std::array::from_fn(|i| W::saturate(*codes.get(i).unwrap_or(&i64::MAX)))
        };
        for (_, thresholds) in &self.keys {
            if thresholds.len() <= INTS {
                rows.push(row(thresholds));
                continue;
            }
            let (full, rest) = thresholds.as_chunks::<INTS>();
            rows.push(row(&Vec::from_iter(full.iter().map(|row| row[INTS - 1]))));
            rows.extend(full.iter().map(|codes| row(codes)).chain([row(rest)]));
        }
        let keys =
            self.keys.iter().map(|(feature, thresholds)| [*feature, thresholds.len()].map(index));
        Keys { keys: keys.collect(), rows: rows.into() }
    }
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
        let (first, count) =
            (moves.len(), vector.iter().map(|shape| shape.move_count()).fold(0, usize::max));
        // A move from leaf 0 to leaf 0 does nothing.
        moves.resize(first + count, [[0; BYTES]; 4]);
        counts.push(index(count));
        for (lane, shape) in vector.iter().enumerate() {
            for (slot, (key, [bound, from, to])) in
                moves[first..].iter_mut().zip(ranking.moves(shape))
            {
                slot.iter_mut()
                    .zip([key as u8, bound, from, to])
                    .for_each(|(part, byte)| part[lane] = byte);
            }
        }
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
    let (mut groups, mut leaves) = (vec![], vec![]);
    for group in runs(shapes).flat_map(|run| run.chunks(GROUP)) {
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
    let splat = |(key, rule): (usize, [u8; 3])| {
        let [bound, from, to] = rule.map(|byte| u32::from_ne_bytes([byte; 4]));
        [index(key), bound, from, to]
    };
    BlockSweep {
        input,
        output,
        keys: ranking.tables(),
        groups: groups.into(),
        trees: shapes.iter().map(|shape| [shape.move_count(), rows(shape)].map(index)).collect(),
        moves: shapes.iter().flat_map(|shape| ranking.moves(shape)).map(splat).collect(),
        leaves: leaves.as_chunks().0.to_vec().into(),
    }
}
