//! Constant matrices, as sums of shifted inputs and of the partial sums that are worth sharing.

use super::Cell;
use super::bit;
use super::lower::{Lowering, Products, Style, Sum};
use super::shift_add::{self, Graph, Input, Term};
use super::sum::{Adders, Terms};
use super::word::Word;
use crate::fixed::Range;

/// How many adders deeper than the least possible a sum may be for the sake of sharing.
const EXTRA_DEPTH: u32 = 2;

/// A shared adder also shortens the sums after it, which are then cheaper by the bit.
const SHARING_BONUS: f64 = 1.25;

/// A constant with fewer signed digits than this takes one adder at most, and never a DSP block.
pub(super) const DSP_DIGITS: u32 = 3;

/// The graph that was last searched for. The positions of a convolution mostly ask for the same.
#[derive(Default)]
pub(super) struct LastSearch {
    weights: Vec<i32>,
    ranges: Vec<Range>,
    graph: Graph,
}

/// The fewest signed powers of two that add up to `value`.
pub(super) fn digits(value: i64) -> u32 {
    let magnitude = u128::from(value.unsigned_abs());
    ((3 * magnitude) ^ magnitude).count_ones()
}

impl Lowering {
    /// `weights · inputs + bias`, with `weights` laid out as `[output][input]`.
    pub fn matrix(&mut self, inputs: &[Word], weights: &[i32], bias: &[i64]) -> Vec<Sum> {
        let mut weights = weights.to_vec();
        let rows = weights.chunks_exact_mut(inputs.len()).zip(bias);
        let mut sums: Vec<Sum> =
            rows.map(|(row, &bias)| self.unshared(inputs, row, bias)).collect();
        if weights.iter().all(|&weight| weight == 0) {
            return sums;
        }
        let graph = self.search(inputs, weights);
        let worth_sharing = worth_sharing(&graph, inputs, self.style);
        let mut nodes: Vec<Terms> = inputs.iter().map(Terms::from).collect();
        let add = |to: &mut Terms, terms: &[Term], nodes: &[Terms]| {
            terms.iter().for_each(|t| to.add_shifted(&nodes[t.node], t.shift, t.negative));
        };
        for (adder, shared) in graph.adders.iter().zip(worth_sharing) {
            let mut terms = Terms::default();
            add(&mut terms, adder, &nodes);
            nodes.push(if shared {
                terms.merged(&mut self.builder, self.style.adders)
            } else {
                terms
            });
        }
        for (sum, terms) in sums.iter_mut().zip(&graph.outputs) {
            add(&mut sum.terms, terms, &nodes);
        }
        sums
    }

    /// One output's range, and the terms of it that are not shifts. Their weights become 0.
    fn unshared(&mut self, inputs: &[Word], weights: &mut [i32], bias: i64) -> Sum {
        let mut sum = Sum::from(&Word::constant(bias));
        let mut range = sum.range;
        for (input, &weight) in inputs.iter().zip(&*weights) {
            let product = input.range.scaled(weight.into());
            range = Range::new(range.low + product.low, range.high + product.high);
        }
        if self.style.products == Products::Reused && range.low < range.high {
            let operands = inputs.iter().map(Word::signed_bits).collect();
            let cell = Cell::Dot { operands, weights: weights.to_vec(), bias };
            weights.fill(0);
            return Sum::from(&Word::new(self.builder.node(range.bits(), cell), range));
        }
        let mut wide = vec![];
        for (input, weight) in inputs.iter().zip(weights) {
            let factor = Word::constant((*weight).into());
            if input.range.low == input.range.high {
                sum.terms.add(&Terms::constant(input.range.low * factor.range.low));
                *weight = 0;
            } else if digits(factor.range.low) >= DSP_DIGITS && self.suits_dsp(input, &factor) {
                wide.push([input.clone(), factor]);
                *weight = 0;
            }
        }
        sum.terms.add(&self.dsp_sum(&wide));
        Sum { range, ..sum }
    }

    fn search(&mut self, inputs: &[Word], weights: Vec<i32>) -> Graph {
        let ranges: Vec<Range> = inputs.iter().map(|word| word.range).collect();
        if (&weights, &ranges) != (&self.last_search.weights, &self.last_search.ranges) {
            let describe = |range: &Range| Input { range: [range.low, range.high], depth: 0 };
            let described: Vec<Input> = ranges.iter().map(describe).collect();
            let graph = shift_add::share(&weights, &described, EXTRA_DEPTH);
            self.last_search = LastSearch { weights, ranges, graph };
        }
        self.last_search.graph.clone()
    }
}

/// For each adder, whether it costs less than summing the bits that it removes at each use.
fn worth_sharing(graph: &Graph, inputs: &[Word], style: Style) -> Vec<bool> {
    if style.adders == Adders::Words {
        return vec![true; graph.adders.len()];
    }
    let mut spans: Vec<u64> = inputs.iter().map(|w| w.range.high.abs_diff(w.range.low)).collect();
    for terms in &graph.adders {
        let [a, b] = terms.map(|term| spans[term.node].saturating_mul(1 << term.shift));
        spans.push(a.saturating_add(b));
    }
    let width = |node: usize| f64::from(bit::width_of(spans[node]));
    let mut uses = vec![0.0; spans.len()];
    graph.outputs.iter().flatten().for_each(|term| uses[term.node] += 1.0);
    let mut shared = vec![false; graph.adders.len()];
    for (index, [a, b]) in graph.adders.iter().enumerate().rev() {
        let node = inputs.len() + index;
        let top = |term: &Term| width(term.node) + f64::from(term.shift);
        let luts = top(a).max(top(b)) - f64::from(a.shift.max(b.shift));
        let removed = width(a.node) + width(b.node) - width(node);
        shared[index] = uses[node] * removed * style.fabric.summed_bit * SHARING_BONUS
            > luts * style.fabric.position;
        let passed_on = if shared[index] { 1.0 } else { uses[node] };
        uses[a.node] += passed_on;
        uses[b.node] += passed_on;
    }
    shared
}
