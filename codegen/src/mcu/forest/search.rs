//! Computes each key, as it is or as its rank among its cuts, with no branch.
//!
//! A rank comes from a binary search of a table laid out as a heap. A table of buckets, indexed by
//! the value's top bits, can stand in for the first steps.

use super::keys::Key;
use crate::fixed::Range;
use crate::mcu::asm::{Asm, Binary, Num, P, Place, Reg, Shift, T, Type, is_narrow};
use crate::mcu::frame::Buffer;

const TABLES: Reg = P[1];
const INDEX: Reg = P[2];
/// A key may have this many buckets for each of its cuts.
const BUCKETS_PER_CUT: usize = 6;

/// How one key is computed.
pub enum Method {
    /// As it is, less a constant.
    Plain {
        origin: i64,
        clamps: bool,
    },
    Ranked(Search),
}

/// A search in so many `steps` below one of so many `roots`.
pub struct Search {
    /// The values that are searched for. Others are clamped first.
    domain: Range,
    roots: usize,
    steps: u32,
    /// The low bits that a bucket spans. With one root there are no buckets.
    bucket_bits: u32,
    /// Whether the result is the rank itself, and not the place in the heap that stands for it.
    counts_from_zero: bool,
}

impl Method {
    /// The key as it is, if one register holds it.
    pub fn plain(key: &Key) -> Option<Method> {
        let clamps = key.feature.admission.missing.is_some() || !is_narrow(key.feature.stored);
        is_narrow(key.domain).then_some(Method::Plain { origin: 0, clamps })
    }

    /// The cheapest search for a key's rank.
    pub fn ranked(asm: &Asm, key: &Key, counts_from_zero: bool) -> Method {
        let (cuts, stored) = (key.cuts.len(), key.feature.stored);
        let all_steps = (cuts + 1).next_power_of_two().ilog2();
        let search = |domain, steps: u32, bucket_bits| {
            let roots = (cuts + 1).div_ceil(1 << steps);
            let counts_from_zero = counts_from_zero || roots << (steps + 1) > 256;
            Search { domain, roots, steps, bucket_bits, counts_from_zero }
        };
        let mut searches = vec![search(key.domain, all_steps, 0)];
        if key.feature.admission.missing.is_none() && stored.magnitude() <= 1 << 32 {
            searches.push(search(stored, all_steps, 0));
        }
        if asm.for_speed() && !is_wide(key.domain) {
            let are_few = |bits: &u32| span(key.domain) >> bits < (BUCKETS_PER_CUT * cuts) as i64;
            let coarsest = |steps| {
                let widths = (0..32).rev().take_while(are_few);
                widths
                    .map(|bits| search(key.domain, steps, bits))
                    .find(|s| s.buckets(key).is_some())
            };
            searches.extend((0..all_steps).find_map(coarsest));
        }
        let cost = |method: &Method| {
            let from = Place::new(P[0], Type::holding(stored));
            let (count, bytes) = asm.trial(|asm| _ = method.emit(asm, key, from));
            (if asm.for_speed() { count } else { 0 }, bytes + method.table(key).len())
        };
        searches.into_iter().map(Method::Ranked).min_by_key(cost).expect("there is a plain search")
    }

    /// The highest computed value that has not passed a cut.
    pub fn threshold(&self, key: &Key, cut: i64) -> i64 {
        match self {
            Method::Plain { origin, .. } => cut - origin,
            Method::Ranked(search) => {
                let rank = key.cuts.partition_point(|&other| other < cut);
                (rank + if search.counts_from_zero { 0 } else { search.first_place(key) }) as i64
            }
        }
    }

    fn table(&self, key: &Key) -> Vec<u8> {
        let Method::Ranked(search) = self else { return vec![] };
        [search.bucket_table(key), search.heap_table(key)].concat()
    }

    /// Gives the register that has the result.
    fn emit(&self, asm: &mut Asm, key: &Key, from: Place) -> Reg {
        let (origin, clamps, stays_wide) = match *self {
            Method::Plain { origin, clamps } => (origin, clamps, false),
            Method::Ranked(Search { domain, .. }) => {
                (domain.low, domain == key.domain, is_wide(domain))
            }
        };
        let needed = if clamps { vec![key.feature.stored, key.domain] } else { vec![] };
        let x = if stays_wide { Num::A } else { Num::pair(needed)[0] };
        asm.load_number(x, from);
        if clamps {
            key.feature.admission.apply(asm, x, key.feature.stored, key.missing, INDEX);
        }
        asm.offset(if stays_wide { x } else { x.low.into() }, -origin);
        let Method::Ranked(search) = self else { return x.low };
        search.emit(asm, key, x);
        INDEX
    }
}

fn span(range: Range) -> i64 {
    range.high - range.low
}

fn is_wide(range: Range) -> bool {
    span(range) > u32::MAX.into()
}

fn in_whole_words(mut table: Vec<u8>) -> Vec<u8> {
    table.resize(table.len().next_multiple_of(4), 0);
    table
}

impl Search {
    fn places(&self) -> usize {
        self.roots << self.steps
    }

    /// Where the search ends for a value that has passed no cut.
    fn first_place(&self, key: &Key) -> usize {
        2 * self.places() - 1 - key.cuts.len()
    }

    /// The lowest value past each cut, from the domain's start, after enough zeros to fill the heap.
    fn bound(&self, key: &Key, index: usize) -> i64 {
        let cut = (index + key.cuts.len()).checked_sub(self.places() - 1);
        cut.map_or(0, |cut| key.cuts[cut] + 1 - self.domain.low)
    }

    /// The bound between each root and the next.
    fn root_bounds(&self, key: &Key) -> Vec<i64> {
        (1..self.roots).map(|root| self.bound(key, (root << self.steps) - 1)).collect()
    }

    /// The bounds between the roots, and then each level of the heap.
    fn heap_table(&self, key: &Key) -> Vec<u8> {
        let mut heap = self.root_bounds(key);
        heap.push(0);
        for level in 0..self.steps {
            let middle = |node: usize| ((2 * node + 1) << (self.steps - level - 1)) - 1;
            heap.extend((0..self.roots << level).map(|node| self.bound(key, middle(node))));
        }
        in_whole_words(self.entry_type().pack(heap))
    }

    /// For each bucket, the first of the two roots that its values can be under. There is no such
    /// table if some bucket reaches a third.
    fn buckets(&self, key: &Key) -> Option<Vec<u8>> {
        u8::try_from(self.roots).ok().filter(|&roots| roots > 1)?;
        let bounds = self.root_bounds(key);
        let root = |value: i64| bounds.partition_point(|&bound| bound <= value);
        let entry = |bucket: i64| {
            let [first, last] = [0, 1].map(|end| root(((bucket + end) << self.bucket_bits) - end));
            (last <= first + 1).then_some(first.min(self.roots - 2) as u8)
        };
        (0..=span(self.domain) >> self.bucket_bits).map(entry).collect()
    }

    fn bucket_table(&self, key: &Key) -> Vec<u8> {
        in_whole_words(self.buckets(key).unwrap_or_default())
    }

    fn entry_type(&self) -> Type {
        Type::holding(Range::new(0, span(self.domain)))
    }

    /// Leaves [`TABLES`] past this key's.
    fn emit(&self, asm: &mut Asm, key: &Key, x: Num) {
        let (kind, entry) = (self.entry_type(), Num::B.low);
        asm.settle(&[TABLES]);
        if self.roots == 1 {
            asm.constant(INDEX, 1);
        } else {
            asm.shift(Shift::Logical, T, x.low, self.bucket_bits);
            asm.load_indexed(INDEX, TABLES, T, Type { bytes: 1, signed: false });
            asm.advance(TABLES, self.bucket_table(key).len() as isize);
            asm.settle(&[TABLES]);
            asm.load_indexed(entry, TABLES, INDEX, kind);
            asm.step(INDEX, self.roots as u8, x.low, entry);
        }
        for _ in 0..self.steps {
            if kind.bytes == 8 {
                wide_step(asm, x, kind);
            } else {
                asm.load_indexed(entry, TABLES, INDEX, kind);
                asm.descend(INDEX, x.low, entry);
            }
        }
        if self.counts_from_zero {
            asm.add_constant(INDEX, INDEX, -(self.first_place(key) as i32), T);
        }
        asm.advance(TABLES, self.heap_table(key).len() as isize);
    }
}

fn wide_step(asm: &mut Asm, x: Num, kind: Type) {
    asm.add_shifted([T, TABLES, INDEX], Shift::Left, kind.scale(), T);
    asm.load_number(Num::B, Place::new(T, kind));
    asm.binary(Binary::Add, INDEX, INDEX, INDEX);
    asm.subtract(x, Num::B);
    asm.sign_mask(T, x.top());
    asm.binary(Binary::Add, INDEX, INDEX, T);
    asm.add_constant(INDEX, INDEX, 1, T);
    asm.add(x, Num::B);
}

/// Computes every key, from the forest's inputs into a buffer in the frame.
pub fn compute(asm: &mut Asm, keys: &[Key], methods: &[Method], [inputs, output]: [Buffer; 2]) {
    let tables: Vec<u8> = keys.iter().zip(methods).flat_map(|(key, m)| m.table(key)).collect();
    if !tables.is_empty() {
        asm.point_at_table(TABLES, tables);
    }
    let inputs = inputs.place(asm, P[0]);
    for (index, (key, method)) in keys.iter().zip(methods).enumerate() {
        let result = method.emit(asm, key, inputs.at(key.input));
        asm.store(result, output.in_frame().at(index));
    }
}
