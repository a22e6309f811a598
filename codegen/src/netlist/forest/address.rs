//! Finds at most six bits that tell which leaf of a tree is reached.

use trigsmith_cost::area::LUT_INPUTS;

use super::Decision;
use super::slots::Slots;
use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{Builder, Function, LUT_TICKS};
use crate::netlist::logic::Logic;

/// The sites that an address must save to be worth one more tick of delay.
const TICK_PRICE: f64 = 0.1;

/// What the bits of an address are.
enum Coding {
    /// The tree's conditions themselves, or the bits that those read.
    Conditions(Vec<Bit>),
    /// Each is the condition of whichever fork in its slot lies on the event's path.
    Slots(Slots),
    /// The number of the leaf, among the distinct ones from left to right.
    Rank,
    /// The leaf's own value, less the lowest, if that is short.
    Value(Function),
}

/// For each value of a leaf, the tree as a function of at most six bits.
pub(super) fn functions(builder: &mut Builder, tree: &Decision) -> Vec<Function> {
    let (support, leaves) = (builder.support(tree.conditions()), tree.leaves());
    let (fabric, mut codings) = (builder.fabric, vec![]);
    if support.len() <= LUT_INPUTS {
        codings.push(Coding::Conditions(support.clone()));
    }
    if support.len() > fabric.table_inputs {
        let counts = fabric.addend_inputs.max(4)..=LUT_INPUTS;
        // Synthesis undoes a chain of slots, to shorten it.
        let chained = builder.is_mapped.then_some((fabric.table_inputs, true));
        let ways = counts.map(|count| (count, false)).chain(chained);
        codings.extend(
            ways.filter_map(|(count, chained)| Slots::assign(tree, count, chained, fabric))
                .map(Coding::Slots),
        );
        codings.push(Coding::Rank);
        let values = Function { inputs: vec![], values: leaves.concat() };
        if leaves[0].len() == 1 && values.span().2 as usize <= fabric.table_inputs {
            codings.push(Coding::Value(values));
        }
    }
    let build = |builder: &mut Builder, coding: &Coding| {
        let (address, entries) = coding.build(builder, tree);
        let lane = |lane: usize| Function::new(address.clone(), |at| entries[at as usize][lane]);
        (0..leaves[0].len()).map(|index| lane(index).simplified()).collect::<Vec<_>>()
    };
    builder.cheapest(&codings, build, |builder, functions| {
        let arrival = |f: &Function| {
            builder.ticks(&f.inputs) + LUT_TICKS * u32::from(f.inputs.len() > fabric.addend_inputs)
        };
        let latest = functions.iter().map(arrival).max().unwrap_or(0);
        functions.iter().map(|function| builder.summed_cost(function)).sum::<f64>()
            + TICK_PRICE * f64::from(latest)
    })
}

impl Coding {
    /// The address, and the leaf at each value of it.
    fn build(&self, builder: &mut Builder, tree: &Decision) -> (Vec<Bit>, Vec<Vec<i64>>) {
        let entries =
            |width: usize, leaf: &dyn Fn(u64) -> Vec<i64>| (0..1 << width).map(leaf).collect();
        match self {
            Coding::Conditions(support) => {
                let leaf = |at| tree.reach(|bit| builder.is_set(bit, support, at)).to_vec();
                (support.clone(), entries(support.len(), &leaf))
            }
            Coding::Slots(slots) => {
                let (address, relabelled) = slots.build(builder, tree);
                let is_set = |bit, at: u64| {
                    address.iter().position(|&wire| wire == bit).is_some_and(|i| at >> i & 1 == 1)
                };
                let leaf = |at| relabelled.reach(|bit| is_set(bit, at)).to_vec();
                (address.clone(), entries(address.len(), &leaf))
            }
            Coding::Rank => {
                let mut distinct = vec![];
                for leaf in tree.leaves() {
                    if !distinct.contains(&leaf) {
                        distinct.push(leaf);
                    }
                }
                let rank =
                    |leaf: &[i64]| distinct.iter().take_while(|&&d| d != leaf).count() as u64;
                let last = distinct.len() - 1;
                let address = spell(builder, tree, bit::width_of(last as u64), rank);
                let entries =
                    entries(address.len(), &|at| distinct[last.min(at as usize)].to_vec());
                (address, entries)
            }
            Coding::Value(values) => {
                let (low, shift, width) = values.span();
                let address = spell(builder, tree, width, |leaf| leaf[0].abs_diff(low) >> shift);
                let value = |at: u64| vec![low.saturating_add((at << shift) as i64)];
                (address, entries(width as usize, &value))
            }
        }
    }
}

/// The bits of the number that `code` gives to the leaf that is reached.
fn spell(
    builder: &mut Builder,
    tree: &Decision,
    width: u32,
    code: impl Fn(&[i64]) -> u64,
) -> Vec<Bit> {
    fn logic(builder: &mut Builder, tree: &Decision, is_set: &dyn Fn(&[i64]) -> bool) -> Logic {
        match tree {
            Decision::Leaf(values) => Bit::Constant(is_set(values)).into(),
            Decision::Fork(condition, branches) => {
                let [clear, set] = branches.each_ref().map(|branch| logic(builder, branch, is_set));
                builder.choose((*condition).into(), set, clear)
            }
        }
    }
    let bit_at = |place: u32| {
        let logic = logic(builder, tree, &|leaf| code(leaf) >> place & 1 == 1);
        builder.close(&logic)
    };
    (0..width).map(bit_at).collect()
}
