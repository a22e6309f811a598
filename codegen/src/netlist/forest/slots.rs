//! Shares address bits among the forks of a shallow tree.
//!
//! No event meets two forks that lie on different branches, so those can share a slot: one bit
//! that is the condition of whichever the event meets. A LUT merges three or four of them.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_cost::area;

use super::Decision;
use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{Builder, Logic};

/// How often, on average, the search tries to move each fork.
const MOVES: usize = 40;

/// A fork. Sets of forks, and of distinct conditions, are masks.
struct Fork {
    condition: u64,
    depth: usize,
    above: u64,
    below: [u64; 2],
}

/// A slot for each fork, in the order of [`Decision::nodes`], unless the tree is too deep.
pub(super) fn assign(tree: &Decision, count: usize) -> Option<Vec<usize>> {
    let mut forks = vec![];
    describe(tree, &bit::wires(tree.conditions()), 0, &mut forks);
    let mut slots: Vec<usize> = forks.iter().map(|fork| fork.depth).collect();
    let mut members = vec![0u64; count];
    for (fork, &slot) in slots.iter().enumerate() {
        *members.get_mut(slot)? |= 1 << fork;
    }
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..MOVES * forks.len() {
        let (fork, to) = (random.random_range(0..forks.len()), random.random_range(0..count));
        let (from, Fork { above, below, .. }) = (slots[fork], &forks[fork]);
        if from == to || members[to] & (above | below[0] | below[1]) != 0 {
            continue;
        }
        let (before, after) =
            ([members[from], members[to]], [from, to].map(|s| members[s] ^ 1 << fork));
        let cost = |pair: [u64; 2]| luts(&forks, pair[0]) + luts(&forks, pair[1]);
        if cost(after) <= cost(before) {
            (members[from], members[to], slots[fork]) = (after[0], after[1], to);
        }
    }
    Some(slots)
}

/// Lists the forks of a subtree, and gives the set of them.
fn describe(tree: &Decision, conditions: &[Bit], above: u64, forks: &mut Vec<Fork>) -> u64 {
    let Decision::Fork(condition, branches) = tree else { return 0 };
    let (index, condition) = (forks.len(), 1 << conditions.partition_point(|c| c < condition));
    forks.push(Fork { condition, depth: above.count_ones() as usize, above, below: [0; 2] });
    let below = branches.each_ref().map(|b| describe(b, conditions, above | 1 << index, forks));
    forks[index].below = below;
    1 << index | below[0] | below[1]
}

/// A slot reads its members' conditions, and those of the forks that lie between members.
fn luts(forks: &[Fork], members: u64) -> u64 {
    let (mut own, mut between) = (0u64, 0u64);
    for (index, fork) in forks.iter().enumerate() {
        if members >> index & 1 == 1 {
            own |= fork.condition;
        } else if fork.below.iter().all(|side| side & members != 0) {
            between |= fork.condition;
        }
    }
    if own.count_ones() <= 1 { 0 } else { area::multiplexer((own | between).count_ones() as usize) }
}

/// The slots' wires, and the same tree with those as its conditions.
pub(super) fn build(
    builder: &mut Builder,
    tree: &Decision,
    slots: &[usize],
) -> (Vec<Bit>, Decision) {
    let count = slots.iter().max().map_or(0, |last| last + 1);
    let signal = |slot: usize| {
        let logic = merge(builder, tree, &mut slots.iter().map(|&own| own == slot));
        logic.map_or(Bit::ZERO, |logic| builder.close(&logic))
    };
    let signals: Vec<Bit> = (0..count).map(signal).collect();
    let relabelled = relabel(tree, &mut slots.iter().map(|&slot| signals[slot]));
    (bit::wires(signals), relabelled)
}

/// The condition of the member that an event meets in a subtree, if it has any members.
fn merge(
    builder: &mut Builder,
    tree: &Decision,
    is_member: &mut dyn Iterator<Item = bool>,
) -> Option<Logic> {
    let Decision::Fork(condition, branches) = tree else { return None };
    let member = is_member.next()?;
    match branches.each_ref().map(|branch| merge(builder, branch, is_member)) {
        _ if member => Some((*condition).into()),
        [Some(clear), Some(set)] => Some(builder.choose((*condition).into(), set, clear)),
        [clear, set] => clear.or(set),
    }
}

fn relabel(tree: &Decision, conditions: &mut dyn Iterator<Item = Bit>) -> Decision {
    let Decision::Fork(old, branches) = tree else { return tree.clone() };
    let condition = conditions.next().unwrap_or(*old);
    Decision::fork(condition, branches.each_ref().map(|branch| relabel(branch, conditions)))
}
