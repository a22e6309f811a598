//! Constant matrix-vector multiplication (CMVM) with shifts, additions and subtractions alone, by
//! signed-digit (CSD, MSD) recoding and common subexpression elimination (CSE).
//!
//! Each weight is a sum of signed powers of two. Two such digits that recur at the same distance,
//! in one output or in several, are added once and shared. This is the elimination of common
//! subexpressions in da4ml (Sun et al., arXiv:2507.04535), widened to every shortest way of
//! writing a weight.

mod digits;
mod search;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;

use self::search::Search;

/// A search takes at most this many outputs, with about this many digits in each. Larger matrices
/// are cut into such blocks, so that time grows only as fast as the matrix.
const BLOCK_OUTPUTS: usize = 128;
const BLOCK_DIGITS: usize = 200;

/// Depths further apart than this count as this far apart, so that `2^depth` stays small.
const DEPTH_SPAN: u32 = 16;

/// What is known of one element of the vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its lowest and highest values.
    pub range: [i64; 2],
    /// When it arrives, counted in adders.
    pub depth: u32,
}

/// A node, shifted left and perhaps negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    /// The inputs are numbered first, then the adders.
    pub node: usize,
    /// The power of two that multiplies the node.
    pub shift: u32,
    /// Whether it is subtracted.
    pub negative: bool,
}

/// A matrix product as a graph of adders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    /// Each is the sum of two terms of earlier nodes. The first is never negative, and one of the
    /// two has no shift.
    pub adders: Vec<[Term; 2]>,
    /// Each output is the sum of its terms.
    pub outputs: Vec<Vec<Term>>,
}

/// Builds only the adders that are shared, for `weights` laid out as `[output][input]`. The terms
/// of every output can still be summed within `extra_depth` adders of the least possible depth.
pub fn share(weights: &[i32], inputs: &[Input], extra_depth: u32) -> Graph {
    let inputs = with_near_depths(inputs);
    let rows: Vec<&[i32]> = weights.chunks_exact(inputs.len().max(1)).collect();
    let least = rows.iter().map(|row| load(row, &inputs)).max().unwrap_or(0).next_power_of_two();
    let capacity = least << extra_depth.min(DEPTH_SPAN);

    let search = |(outputs, columns): &(Range<usize>, Range<usize>)| {
        let part = &inputs[columns.clone()];
        let mut search = Search::new(part);
        for row in &rows[outputs.clone()] {
            // Each block has its share of the room that the whole output has.
            let (own, whole) = (load(&row[columns.clone()], part), load(row, &inputs).max(1));
            let room = u128::from(capacity - whole) * u128::from(own) / u128::from(whole);
            search.add_output(&row[columns.clone()], room as u64);
        }
        search.run()
    };
    let blocks = blocks(&rows, inputs.len());
    let parts: Vec<Graph> = blocks.par_iter().map(search).collect();

    let mut graph = Graph { adders: vec![], outputs: vec![vec![]; rows.len()] };
    for ((outputs, columns), part) in blocks.into_iter().zip(parts) {
        let first_adder = inputs.len() + graph.adders.len();
        let renumber = |term: Term| match term.node.checked_sub(columns.len()) {
            Some(adder) => Term { node: first_adder + adder, ..term },
            None => Term { node: columns.start + term.node, ..term },
        };
        graph.adders.extend(part.adders.iter().map(|terms| terms.map(renumber)));
        for (all, terms) in graph.outputs[outputs].iter_mut().zip(part.outputs) {
            all.extend(terms.into_iter().map(renumber));
        }
    }
    graph
}

/// Like [`share`], but goes on until each output is at most one term.
pub fn summed(weights: &[i32], inputs: &[Input], extra_depth: u32) -> Graph {
    let mut graph = share(weights, inputs, extra_depth);
    let mut nodes = with_near_depths(inputs);
    for terms in &graph.adders {
        nodes.push(sum_of(terms, &nodes));
    }
    for terms in &mut graph.outputs {
        // The earliest go first, which gives the least depth; among those, the smallest.
        let order = |term: Term, nodes: &[Input]| {
            Reverse((nodes[term.node].depth, nodes[term.node].bits() + term.shift, term))
        };
        let mut waiting: BinaryHeap<_> = terms.drain(..).map(|term| order(term, &nodes)).collect();
        while let Some(Reverse((.., first))) = waiting.pop() {
            let Some(Reverse((.., second))) = waiting.pop() else {
                terms.push(first);
                break;
            };
            let (adder, sum) = add(first, second, nodes.len());
            nodes.push(sum_of(&adder, &nodes));
            graph.adders.push(adder);
            waiting.push(order(sum, &nodes));
        }
    }
    graph
}

impl Input {
    /// The bits that tell its values apart.
    fn bits(&self) -> u32 {
        u64::BITS - self.range[1].abs_diff(self.range[0]).leading_zeros()
    }
}

/// The adder for two terms, and the term of it, as `node`, that equals their sum.
fn add(a: Term, b: Term, node: usize) -> ([Term; 2], Term) {
    let (shift, negative) = (a.shift.min(b.shift), a.negative && b.negative);
    let ordered = if a.negative { [b, a] } else { [a, b] };
    let inner = |term: Term| Term {
        node: term.node,
        shift: term.shift - shift,
        negative: term.negative != negative,
    };
    (ordered.map(inner), Term { node, shift, negative })
}

/// The range and depth of an adder.
fn sum_of(terms: &[Term; 2], nodes: &[Input]) -> Input {
    let [a, b] = terms.map(|term| {
        let factor = (1i64 << term.shift) * if term.negative { -1 } else { 1 };
        let [low, high] = nodes[term.node].range.map(|end| end.saturating_mul(factor));
        Input { range: [low.min(high), low.max(high)], ..nodes[term.node] }
    });
    let range = [0, 1].map(|end| a.range[end].saturating_add(b.range[end]));
    Input { range, depth: a.depth.max(b.depth) + 1 }
}

fn with_near_depths(inputs: &[Input]) -> Vec<Input> {
    let latest = inputs.iter().map(|input| input.depth).max().unwrap_or(0);
    let earliest = latest.saturating_sub(DEPTH_SPAN);
    let near = |input: &Input| Input { depth: input.depth.saturating_sub(earliest), ..*input };
    inputs.iter().map(near).collect()
}

/// The sum of `2^depth` over an output's digits. They can be added by depth `d` exactly when this
/// is at most `2^d` (Kraft's inequality).
fn load(row: &[i32], inputs: &[Input]) -> u64 {
    let digits = row.iter().map(|&weight| u64::from(digits::count(weight.into())));
    digits.zip(inputs).map(|(count, input)| count << input.depth).sum()
}

/// The outputs and the inputs of each block.
fn blocks(rows: &[&[i32]], inputs: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let height = rows.len().div_ceil(rows.len().div_ceil(BLOCK_OUTPUTS).max(1)).max(1);
    let mut blocks = vec![];
    for (index, band) in rows.chunks(height).enumerate() {
        let outputs = index * height..index * height + band.len();
        let digits_of =
            |input| band.iter().map(move |row: &&[i32]| digits::count(i64::from(row[input])));
        let digits: Vec<usize> = (0..inputs).map(|i| digits_of(i).sum::<u32>() as usize).collect();
        let total: usize = digits.iter().sum();
        let quota = total.div_ceil(total.div_ceil(BLOCK_DIGITS * band.len()).max(1));
        let (mut start, mut held) = (0, 0);
        for (input, count) in digits.into_iter().enumerate() {
            held += count;
            if held >= quota.max(1) || input + 1 == inputs {
                blocks.push((outputs.clone(), start..input + 1));
                (start, held) = (input + 1, 0);
            }
        }
    }
    blocks
}
