//! Finds LUTs that share a site, by greedy matching: two functions of five signals in all.

use std::collections::HashMap;

use trigsmith_cost::area::PAIRED_INPUTS;

use super::{Gate, Network};
use crate::netlist::Bit;
use crate::netlist::logic::Support;

/// How many of a wire's readers are tried as partners, so that time stays linear.
const CANDIDATES: usize = 64;

/// The gates that share sites.
pub(in crate::netlist) struct Pairs {
    /// Those that we put in one cell.
    pub joined: Vec<[usize; 2]>,
    /// Those that are left for the vendor's placer to join, as they share an input.
    pub loose: usize,
    /// For each gate, its level. Joining may raise it, but never up to a reader's.
    pub levels: Vec<u32>,
}

/// What two LUTs may have in common.
#[derive(PartialEq, Eq, Hash)]
enum Common {
    /// A wire in a stage.
    Input(Bit, u32),
    /// A level of a stage.
    Level(u32, u32),
}

impl Network {
    pub fn pairs(&self) -> Pairs {
        let small = |(index, gate): (usize, &Gate)| match gate {
            Gate::Lut(logic) if logic.inputs.len() <= PAIRED_INPUTS => Some((index, logic.inputs)),
            _ => None,
        };
        let mut free: Vec<(usize, Support)> =
            self.gates.iter().enumerate().filter_map(small).collect();
        free.sort_by_key(|(_, inputs)| std::cmp::Reverse(inputs.len()));
        let by_inputs = |gate: usize, inputs: &Support| {
            inputs.iter().map(|&bit| Common::Input(bit, self.stages[gate])).collect()
        };
        let (mut levels, mut joined) = (self.levels(), vec![]);
        if self.is_own {
            // Timing tools take both outputs of a cell to follow all of its inputs.
            let latest = self.latest(&levels);
            let in_time = |a: usize, b: usize| levels[a].max(levels[b]) <= latest[a].min(latest[b]);
            joined = matching(&mut free, by_inputs, in_time);
            joined.extend(matching(
                &mut free,
                |gate, _| vec![Common::Level(levels[gate], self.stages[gate])],
                in_time,
            ));
            for &[a, b] in &joined {
                let level = levels[a].max(levels[b]);
                (levels[a], levels[b]) = (level, level);
            }
        }
        Pairs { joined, loose: matching(&mut free, by_inputs, |_, _| true).len(), levels }
    }

    /// For each gate, the highest level that delays none of its readers.
    fn latest(&self, levels: &[u32]) -> Vec<u32> {
        let mut latest = vec![levels.iter().copied().max().unwrap_or(0); levels.len()];
        for (reader, gate) in self.gates.iter().enumerate() {
            let operands = gate.reads().into_iter().filter_map(Bit::node);
            for operand in operands.filter(|&operand| self.stages[operand] == self.stages[reader]) {
                latest[operand] = latest[operand].min(levels[reader] - 1);
            }
        }
        latest
    }
}

/// Takes pairs out of `free`. Each LUT in turn takes the fullest that fits beside it.
fn matching(
    free: &mut Vec<(usize, Support)>,
    keys: impl Fn(usize, &Support) -> Vec<Common>,
    may_join: impl Fn(usize, usize) -> bool,
) -> Vec<[usize; 2]> {
    let mut groups: HashMap<Common, Vec<usize>> = HashMap::new();
    for (place, (gate, inputs)) in free.iter().enumerate() {
        keys(*gate, inputs).into_iter().for_each(|key| groups.entry(key).or_default().push(place));
    }
    let (mut taken, mut pairs) = (vec![false; free.len()], vec![]);
    for (place, (gate, inputs)) in free.iter().enumerate() {
        if taken[place] {
            continue;
        }
        let near = keys(*gate, inputs).into_iter().flat_map(|key| {
            let later = &groups[&key][groups[&key].partition_point(|&other| other <= place)..];
            later.iter().take(CANDIDATES).chain(later.iter().rev().take(CANDIDATES)).copied()
        });
        let merit = |other: usize| {
            let both = inputs.with(&free[other].1).filter(|both| both.len() <= PAIRED_INPUTS)?;
            may_join(*gate, free[other].0).then_some((
                std::cmp::Reverse(free[other].1.len()),
                both.len(),
                other,
            ))
        };
        if let Some((.., other)) = near.filter(|&other| !taken[other]).filter_map(merit).min() {
            (taken[place], taken[other]) = (true, true);
            pairs.push([*gate, free[other].0]);
        }
    }
    let mut taken = taken.into_iter();
    free.retain(|_| taken.next() == Some(false));
    pairs
}
