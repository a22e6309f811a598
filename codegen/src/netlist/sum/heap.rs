//! A compressor tree on a bit heap: adds single bits, column by column, with the adders that
//! [`plan`](super::plan) chooses.

use std::collections::VecDeque;
use std::ops::Range;

use super::plan::{Chain, Direct, Height, Plan, Segment};
use super::{Adders, Terms, pack};
use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{ADDER_TICKS, Addend, Builder, Function};

/// The bits that a LUT must remove, from the best that an adder can do to just under a plain
/// adder's 1. At the last price, any column of three bits gives an adder.
const PRICES: [f64; 7] = [1.9, 1.75, 1.6, 1.45, 1.3, 1.1, 0.99];
/// The lowest prices that a policy may accept before it waits for later bits.
const PATIENCES: [f64; 5] = [1.75, 1.6, 1.45, 1.3, 0.99];
/// The prices that a policy may start below. Only the best counters leave a choice.
const GREEDS: [f64; 3] = [2.0, 1.7, 1.5];

/// One more level of logic must save a share of a sum's bits in LUTs. The share grows with the sum
/// up to this length, as long sums are what set a design's latency.
const LONG_SUM: f64 = 300.0;
const LONG_SUM_SHARE: f64 = 0.08;

/// One way to trade depth for area.
struct Policy<'a> {
    /// The terms, with their functions merged in one way or another.
    terms: &'a Terms,
    /// The latest that a bit may arrive, in ticks, for a function to be added to it in the
    /// function's own LUTs. The levels are lined up with this.
    deadline: u32,
    /// One of [`PATIENCES`].
    patience: f64,
    /// One of [`GREEDS`]. A lower one makes longer adders.
    greed: f64,
}

/// The bits of one weight.
#[derive(Clone, Default)]
struct Column {
    /// Plain wires and inverted ones, each with its level, earliest first.
    wires: [VecDeque<(u32, Bit)>; 2],
    one: bool,
}

struct Heap<'a> {
    builder: &'a mut Builder,
    chain: Chain,
    columns: Vec<Column>,
    /// A level is one adder's delay. These ticks line the levels up with the deadline.
    head_start: u32,
    /// Only wires up to this level are taken.
    now: u32,
}

/// The lowest `width` bits of a sum, by the best of a few policies.
pub(super) fn add(builder: &mut Builder, terms: &Terms, width: u32, adders: Adders) -> Vec<Bit> {
    let fabric = builder.fabric;
    let chain = Chain { inputs: fabric.addend_inputs, is_dual: adders == Adders::DualCounters };
    let pack =
        |limit| Terms { functions: pack::pack(builder, &terms.functions, limit), ..terms.clone() };
    let mut packings = Vec::from([fabric.addend_inputs.max(4), fabric.lut_inputs].map(pack));
    packings.dedup_by_key(|terms| terms.functions.len());
    let mut policies = vec![];
    for terms in &packings {
        for deadline in deadlines(builder, terms) {
            let patiences = PATIENCES.into_iter().filter(|&price| price < chain.best_rate());
            let greeds = GREEDS.into_iter().take(if chain.is_dual { GREEDS.len() } else { 1 });
            let both = greeds.flat_map(|greed| {
                patiences.clone().filter(move |&p| p < greed).map(move |p| (greed, p))
            });
            policies.extend(both.map(|(greed, patience)| Policy {
                terms,
                deadline,
                patience,
                greed,
            }));
        }
    }
    let in_rows = terms.rows.iter().map(|row| row.bits.len());
    let size: usize = in_rows.chain(terms.functions.iter().map(|f| f.span().2 as usize)).sum();
    let build = |builder: &mut Builder, policy: &Policy| {
        Heap::filled(builder, chain, policy.terms.clone(), width, policy.deadline).reduce(policy)
    };
    let level_price = 0.5 + size as f64 * LONG_SUM_SHARE * (size as f64 / LONG_SUM).min(1.0);
    // Nothing regroups primitives, so they start out shallower.
    let level_price = level_price * if chain.is_dual { 0.4 } else { 1.0 };
    builder.cheapest(&policies, build, |builder, sum| {
        level_price * f64::from(builder.ticks(sum)) / f64::from(ADDER_TICKS)
    })
}

/// The deadlines worth trying: from when the usual function is ready, to three adders later.
fn deadlines(builder: &Builder, terms: &Terms) -> Vec<u32> {
    let mut ready: Vec<u32> = terms.functions.iter().map(|f| builder.ticks(&f.inputs)).collect();
    ready.sort_unstable();
    match ready.get(ready.len() / 2) {
        Some(usual) => [0, 2, 3, 5, 8].map(|later| usual + later).into(),
        None => vec![terms.rows.iter().map(|row| builder.ticks(&row.bits)).max().unwrap_or(0)],
    }
}

impl<'a> Heap<'a> {
    fn filled(
        builder: &'a mut Builder,
        chain: Chain,
        mut terms: Terms,
        width: u32,
        deadline: u32,
    ) -> Self {
        let apart = |f: &Function| f.inputs.len() > chain.inputs || pack::wiring(f).is_some();
        terms.build_functions(builder, apart);
        let columns = vec![Column::default(); width as usize];
        let head_start = deadline.next_multiple_of(ADDER_TICKS) - deadline;
        let mut heap =
            Heap { builder, chain, columns, head_start, now: deadline.div_ceil(ADDER_TICKS) };
        let mut constant = terms.constant;
        for row in &terms.rows {
            constant = constant.wrapping_add(heap.put(row.shift as usize, &row.bits));
        }
        terms
            .functions
            .sort_by_cached_key(|f| (heap.builder.ticks(&f.inputs), std::cmp::Reverse(f.span().2)));
        for function in &terms.functions {
            constant = constant.wrapping_add(heap.put_function(function));
        }
        for (place, column) in heap.columns.iter_mut().enumerate() {
            column.one = constant >> place & 1 == 1;
        }
        heap
    }

    /// Puts a number's wires in the columns from `start` up, and gives its constant part.
    fn put(&mut self, start: usize, bits: &[Bit]) -> i64 {
        for (column, &bit) in self.columns.iter_mut().skip(start).zip(bits) {
            if bit.is_wire() {
                let level = (self.builder.ticks(&[bit]) + self.head_start).div_ceil(ADDER_TICKS);
                let queue = &mut column.wires[usize::from(bit.is_inverted())];
                queue.insert(queue.partition_point(|wire| wire.0 <= level), (level, bit));
            }
        }
        (bit::pack(bits, |bit| bit == Bit::ONE) << start) as i64
    }

    /// Adds a function to bits of the heap if there are enough, since the LUTs that it needs
    /// anyway then make an adder too. Gives its constant part.
    fn put_function(&mut self, function: &Function) -> i64 {
        let (low, shift, width) = function.span();
        let start = (shift as usize).min(self.columns.len());
        let end = (start + width as usize).min(self.columns.len());
        let (above, width) = (function.map(|value| (value - low) >> shift), (end - start) as u32);
        let ready: Vec<usize> = self.heights()[start..end].iter().map(|h| h.wires[0]).collect();
        let has_carry = ready.first().is_some_and(|&wires| wires > 1);
        let direct = ready.iter().filter(|&&wires| wires > 0).count() + usize::from(has_carry);
        let bits = if direct >= ready.len().max(2) {
            let plain =
                |is_there| if is_there { Direct::Wire { inverted: false } } else { Direct::Zero };
            let left: Vec<Bit> =
                (start..end).map(|at| self.take(at, plain(ready[at - start] > 0))).collect();
            let carry = self.take(start, plain(has_carry));
            let highest = above.range().high as u64;
            let highest = highest.saturating_add(most(&left));
            self.adder(
                start..end,
                [vec![Addend::Bits(left)], vec![Addend::Function(above, width)]],
                carry,
                highest,
            )
        } else {
            self.builder.lookup(&above, width)
        };
        low.wrapping_add(self.put(start, &bits))
    }

    /// Adds until each column has at most one bit.
    fn reduce(mut self, &Policy { patience, greed, .. }: &Policy) -> Vec<Bit> {
        self.now = 0;
        loop {
            if self.next_level().is_none() {
                let heights = self.heights();
                let Some(start) = heights.iter().position(|height| height.total() > 1) else {
                    return self.columns.iter().map(Column::only_bit).collect();
                };
                if let Some(plan) = self.chain.finish(&heights, start) {
                    self.apply(&plan);
                    continue;
                }
            }
            let best_rate = self.chain.best_rate();
            for price in PRICES.into_iter().filter(|&price| price < best_rate.min(greed)) {
                if price < patience && self.next_level().is_some() {
                    break;
                }
                while let Some(plan) = self.chain.reduce(&self.heights(), price) {
                    self.apply(&plan);
                }
            }
            self.now = self.next_level().unwrap_or(self.now);
        }
    }

    fn heights(&self) -> Vec<Height> {
        let ready = |queue: &VecDeque<(u32, Bit)>| queue.partition_point(|wire| wire.0 <= self.now);
        let height = |c: &Column| Height { wires: c.wires.each_ref().map(ready), one: c.one };
        self.columns.iter().map(height).collect()
    }

    /// The level of the earliest wire that is not ready yet.
    fn next_level(&self) -> Option<u32> {
        let queues = self.columns.iter().flat_map(|column| &column.wires);
        let late = queues.filter_map(|q| q.get(q.partition_point(|wire| wire.0 <= self.now)));
        late.map(|wire| wire.0).min()
    }

    fn take(&mut self, at: usize, direct: Direct) -> Bit {
        let column = &mut self.columns[at];
        match direct {
            Direct::Zero => Bit::ZERO,
            Direct::One => Bit::Constant(std::mem::take(&mut column.one)),
            Direct::Wire { inverted } => {
                column.wires[usize::from(inverted)].pop_front().map_or(Bit::ZERO, |wire| wire.1)
            }
        }
    }

    fn apply(&mut self, plan: &Plan) {
        let carry = self.take(plan.start, plan.segments[0].carry);
        let (mut left, mut right, mut highest, mut at) = (vec![], vec![], 0u64, plan.start);
        for segment in &plan.segments {
            let positions = (at..).zip(segment.positions());
            let mut direct: Vec<Bit> =
                positions.map(|(at, position)| self.take(at, position.direct)).collect();
            let (mut count, width) = (self.count(at, segment, plan.inverted), direct.len() as u32);
            let own = most(&direct) + count.range().high as u64;
            highest = highest.saturating_add(own.saturating_mul(1 << (at - plan.start)));
            let excess = segment.is_doubled.then(|| count.map(|value| value >> width));
            if excess.is_some() {
                direct.pop();
                count = count.map(|value| value - (value >> width << (width - 1)));
            }
            left.push(Addend::Bits(direct));
            left.extend(excess.map(|excess| Addend::of(excess, 1)));
            right.push(Addend::of(count, width));
            at += width as usize;
        }
        let sum = self.adder(plan.start..at, [left, right], carry, highest);
        self.put(plan.start, &sum);
    }

    /// Takes the bits that a segment counts. It spares the wires that could feed chains of the
    /// adder's own polarity, which is the likelier one.
    fn count(&mut self, start: usize, segment: &Segment, inverted: bool) -> Function {
        let (mut inputs, mut places, mut constant) = (vec![], vec![], 0);
        for (place, position) in segment.positions().iter().enumerate() {
            for _ in 0..position.counted {
                let others = self.columns[start + place].wires[usize::from(!inverted)].front();
                let inverted = inverted != others.is_some_and(|wire| wire.0 <= self.now);
                inputs.push(self.take(start + place, Direct::Wire { inverted }));
                places.push(place);
            }
            if position.counts_one {
                self.take(start + place, Direct::One);
                constant += 1 << place;
            }
        }
        Function::new(inputs, |address| {
            let set = places.iter().enumerate().filter(|(input, _)| address >> input & 1 == 1);
            constant + set.map(|(_, place)| 1 << place).sum::<i64>()
        })
    }

    /// An adder on some columns, with a carry out if it can have one. The addends' sum is at most
    /// `highest`.
    fn adder(
        &mut self,
        columns: Range<usize>,
        mut addends: [Vec<Addend>; 2],
        carry: Bit,
        highest: u64,
    ) -> Vec<Bit> {
        let total = highest.saturating_add(most(&[carry]));
        if columns.end < self.columns.len() && total > bit::mask(columns.len() as u32) {
            addends.iter_mut().for_each(|addend| addend.push(Addend::Bits(vec![Bit::ZERO])));
        }
        let [left, right] = addends;
        self.builder.add(left, right, carry)
    }
}

/// The highest number that some bits can spell.
fn most(bits: &[Bit]) -> u64 {
    bit::pack(bits, |bit| bit != Bit::ZERO)
}

impl Column {
    fn only_bit(&self) -> Bit {
        self.wires.iter().flatten().next().map_or(Bit::Constant(self.one), |wire| wire.1)
    }
}
