//! Shares address bits among the forks of a shallow tree.
//!
//! No event meets two forks that lie on different branches, so those can share a slot: one bit
//! that is the condition of whichever the event meets. A multiplexer picks it, by the forks that
//! lie between. In a mapped design an earlier slot can stand for several of those, so that a LUT merges four forks.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_cost::Fabric;
use trigsmith_cost::area::LUT_INPUTS;

use super::Decision;
use crate::netlist::bit::{self, Bit};
use crate::netlist::build::Builder;
use crate::netlist::logic::Logic;

/// How often, on average, the search tries to move each fork, and the most moves in all.
const MOVES: [usize; 2] = [80, 1500];
/// At first a move may cost up to this many sites, and at the end none: threshold accepting.
const FIRST_THRESHOLD: f64 = 0.6;

/// A fork. Sets of forks, and of distinct conditions, are masks.
struct Fork {
    condition: u64,
    depth: usize,
    above: u64,
    below: [u64; 2],
}

/// The forks of a tree, in the order of [`Decision::nodes`], and which slot each is in.
pub(super) struct Slots {
    forks: Vec<Fork>,
    members: [u64; LUT_INPUTS],
    /// Whether a slot may read earlier ones, which is smaller and slower.
    is_chained: bool,
}

fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

impl Slots {
    /// A cheap way to fill `count` slots, unless the tree is too deep.
    pub fn assign(
        tree: &Decision,
        count: usize,
        is_chained: bool,
        fabric: &Fabric,
    ) -> Option<Slots> {
        let mut slots = Slots { forks: vec![], members: [0; LUT_INPUTS], is_chained };
        describe(tree, &bit::wires(tree.conditions()), 0, &mut slots.forks);
        for (index, fork) in slots.forks.iter().enumerate() {
            *slots.members[..count].get_mut(fork.depth)? |= 1 << index;
        }
        let (mut random, mut cost) = (ChaCha8Rng::seed_from_u64(0), slots.sites(fabric));
        let (mut best, moves) = ((cost, slots.members), MOVES[1].min(MOVES[0] * slots.forks.len()));
        for left in (0..moves).rev() {
            let (fork, to) =
                (random.random_range(0..slots.forks.len()), random.random_range(0..count));
            let before = slots.members;
            if !slots.swap(fork, to) {
                continue;
            }
            match slots.sites(fabric) {
                new if new <= cost + FIRST_THRESHOLD * left as f64 / moves as f64 => cost = new,
                _ => slots.members = before,
            }
            if cost < best.0 {
                best = (cost, slots.members);
            }
        }
        Some(Slots { members: best.1, ..slots })
    }

    /// Moves a fork to another slot, and those in its way to the slot that it leaves, if they can go.
    fn swap(&mut self, fork: usize, to: usize) -> bool {
        let on_paths = |fork: usize| {
            let Fork { above, below, .. } = self.forks[fork];
            above | below[0] | below[1]
        };
        let (from, displaced) = (self.slot_of(fork), self.members[to] & on_paths(fork));
        let staying = self.members[from] ^ 1 << fork;
        let can = from != to && each(displaced).all(|other| staying & on_paths(other) == 0);
        if can {
            [from, to].into_iter().for_each(|slot| self.members[slot] ^= displaced | 1 << fork);
        }
        can
    }

    fn slot_of(&self, fork: usize) -> usize {
        self.members.iter().position(|members| members >> fork & 1 == 1).expect("each has a slot")
    }

    fn conditions(&self, forks: u64) -> u64 {
        each(forks).fold(0, |all, fork| all | self.forks[fork].condition)
    }

    /// The forks that a slot's multiplexer reads itself, and the earlier slots that it reads.
    fn selects(&self, slot: usize) -> (u64, u64) {
        let members = self.members[slot];
        let above = each(members).fold(0, |all, fork| all | self.forks[fork].above);
        let parts = |&fork: &usize| self.forks[fork].below.iter().all(|side| side & members != 0);
        let (mut between, mut slots) =
            (each(above).filter(parts).fold(0, |all, fork| all | 1 << fork), 0);
        for earlier in (0..slot).filter(|_| self.is_chained) {
            if self.conditions(between & self.members[earlier]).count_ones() > 1 {
                (between, slots) = (between & !self.members[earlier], slots | 1 << earlier);
            }
        }
        (between, slots)
    }

    fn sites(&self, fabric: &Fabric) -> f64 {
        let of_slot = |slot: usize| {
            let (forks, slots) = self.selects(slot);
            let inputs =
                self.conditions(self.members[slot] | forks).count_ones() + slots.count_ones();
            fabric.multiplexer(inputs as usize)
        };
        let merges = |&slot: &usize| self.conditions(self.members[slot]).count_ones() > 1;
        (0..LUT_INPUTS).filter(merges).map(of_slot).sum()
    }

    /// The slots' wires, and the same tree with those as its conditions.
    pub fn build(&self, builder: &mut Builder, tree: &Decision) -> (Vec<Bit>, Decision) {
        let mut signals: Vec<Bit> = vec![];
        for slot in 0..LUT_INPUTS {
            let read = self.selects(slot).1;
            let role = |fork: usize| match self.slot_of(fork) {
                own if own == slot => Role::Member,
                own => Role::Other((read >> own & 1 == 1).then(|| signals[own])),
            };
            let logic = merge(builder, tree, &mut (0..self.forks.len()).map(role));
            signals.push(logic.map_or(Bit::ZERO, |logic| builder.close(&logic)));
        }
        let relabelled =
            relabel(tree, &mut (0..self.forks.len()).map(|fork| signals[self.slot_of(fork)]));
        (bit::wires(signals), relabelled)
    }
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

/// What a fork is to the slot that is being built.
enum Role {
    Member,
    /// It may have a slot's wire to stand for its condition.
    Other(Option<Bit>),
}

/// The condition of the member that an event meets in a subtree, if it has any members.
fn merge(
    builder: &mut Builder,
    tree: &Decision,
    roles: &mut dyn Iterator<Item = Role>,
) -> Option<Logic> {
    let Decision::Fork(condition, branches) = tree else { return None };
    match (roles.next()?, branches.each_ref().map(|branch| merge(builder, branch, roles))) {
        (Role::Member, _) => Some((*condition).into()),
        (Role::Other(wire), [Some(clear), Some(set)]) => {
            Some(builder.choose(wire.unwrap_or(*condition).into(), set, clear))
        }
        (_, [clear, set]) => clear.or(set),
    }
}

fn relabel(tree: &Decision, conditions: &mut dyn Iterator<Item = Bit>) -> Decision {
    let Decision::Fork(old, branches) = tree else { return tree.clone() };
    let condition = conditions.next().unwrap_or(*old);
    Decision::fork(condition, branches.each_ref().map(|branch| relabel(branch, conditions)))
}
