//! Gives a network as a netlist of AMD's cells.

use std::collections::HashMap;

use trigsmith_cost::area::{LUT_INPUTS, PAIRED_INPUTS};

use super::position::Wiring;
use super::primitive::{BLOCK, CARRY_OUT};
use super::{Gate, Kind, Network, Pairs, Position, Primitive};
use crate::netlist::bit::{self, Bit};
use crate::netlist::logic::Logic;
use crate::netlist::{Cell, Netlist, Node};

/// An adder's carry in, and its positions.
type Chain<'a> = (Bit, &'a [Position]);

struct Instances {
    nodes: Vec<Node>,
    /// For each gate so far, its results among the nodes'.
    results: Vec<Vec<Bit>>,
}

impl Network {
    /// The netlist, and the stage of each of its nodes.
    pub fn instantiate(&self, pairs: &Pairs) -> (Netlist, Vec<u32>) {
        let mut partners = vec![None; self.gates.len()];
        pairs.joined.iter().for_each(|&[a, b]| (partners[a], partners[b]) = (Some(b), Some(a)));
        let mut order: Vec<usize> = (0..self.gates.len()).collect();
        order.sort_by_key(|&gate| (self.stages[gate], pairs.levels[gate]));
        let mut made = Instances { nodes: vec![], results: vec![vec![]; self.gates.len()] };
        let (mut stages, runs) = (vec![], self.runs_of_chains(&order, &pairs.levels));
        for index in order {
            let partner = partners[index].map(|other| (other, &self.gates[other]));
            made.results[index] = match (&self.gates[index], partner) {
                _ if !made.results[index].is_empty() => continue,
                (Gate::Unused, _) => continue,
                (Gate::Word(node), _) => {
                    let mut node = node.clone();
                    node.cell.rewire(|bits| bit::translate(bits, &made.results));
                    made.push(node)
                }
                (Gate::Lut(logic), Some((other, Gate::Lut(second)))) => {
                    let mut both = made.dual_lut(logic, second);
                    made.results[other] = both.split_off(1);
                    both
                }
                (Gate::Lut(logic), _) => made.lut(logic),
                (Gate::Chain { .. }, _) => {
                    let chains: Vec<Chain> =
                        runs[&index].iter().filter_map(|&gate| self.chain(gate)).collect();
                    let mut sums = made.chains(&chains).into_iter();
                    let own = sums.next().unwrap_or_default();
                    runs[&index][1..]
                        .iter()
                        .zip(sums)
                        .for_each(|(&gate, sum)| made.results[gate] = sum);
                    own
                }
            };
            stages.resize(made.nodes.len(), self.stages[index]);
        }
        let mut outputs = self.outputs.clone();
        outputs.iter_mut().for_each(|bits| bit::translate(bits, &made.results));
        (Netlist { nodes: made.nodes, tables: vec![], outputs }, stages)
    }

    fn chain(&self, gate: usize) -> Option<Chain<'_>> {
        let Gate::Chain { carry, positions } = &self.gates[gate] else { return None };
        Some((*carry, positions))
    }

    /// The adders that go on one chain, by the first of them. A carry out leaves its position's
    /// direct input free to bring in the next adder's carry, which fills up a block.
    fn runs_of_chains(&self, order: &[usize], levels: &[u32]) -> HashMap<usize, Vec<usize>> {
        let mut runs: HashMap<usize, Vec<usize>> = HashMap::new();
        // For each stage, level and number of unused positions, the runs that could go on.
        let mut open: HashMap<_, Vec<usize>> = HashMap::new();
        for (gate, (_, positions)) in
            order.iter().filter_map(|&gate| Some((gate, self.chain(gate)?)))
        {
            let (length, key) = (positions.iter().filter(|p| !p.is_spare).count(), |unused| {
                (self.stages[gate], levels[gate], unused)
            });
            let excess = (length - 1) % BLOCK + 1;
            let host = (excess..BLOCK)
                .find_map(|unused| Some((open.get_mut(&key(unused))?.pop()?, unused)));
            let (first, unused) = host.unwrap_or((gate, BLOCK));
            runs.entry(first).or_default().push(gate);
            if positions.last().is_some_and(|last| {
                last.select == Bit::ZERO.into() && !last.has_lut(positions.len() > 1)
            }) {
                open.entry(key(unused - excess)).or_default().push(first);
            }
        }
        runs
    }
}

impl Instances {
    fn push(&mut self, node: Node) -> Vec<Bit> {
        let bits = bit::of_node(self.nodes.len() as u32, node.width as usize);
        self.nodes.push(node);
        bits
    }

    fn primitive(&mut self, kind: Kind, inputs: Vec<Bit>) -> Vec<Bit> {
        let primitive = Primitive { kind, inputs };
        self.push(Node { width: primitive.width(), cell: Cell::Primitive(primitive) })
    }

    fn translated(&self, bits: &[Bit]) -> Vec<Bit> {
        let mut bits = bits.to_vec();
        bit::translate(&mut bits, &self.results);
        bits
    }

    fn lut(&mut self, logic: &Logic) -> Vec<Bit> {
        self.primitive(Kind::Lut(logic.truth_over(&logic.inputs)), self.translated(&logic.inputs))
    }

    /// Two functions of five wires, on O6 and O5.
    fn dual_lut(&mut self, first: &Logic, second: &Logic) -> Vec<Bit> {
        let mut pins = first.inputs.with(&second.inputs).expect("they fit in one site").to_vec();
        let [high, low] = [first, second].map(|logic| logic.truth_over(&pins) as u32);
        pins.resize(PAIRED_INPUTS, Bit::ZERO);
        pins.push(Bit::ONE);
        self.primitive(
            Kind::DualLut(u64::from(high) << 32 | u64::from(low)),
            self.translated(&pins),
        )
    }

    /// The sums of some adders, one after another on a chain.
    fn chains(&mut self, chains: &[Chain]) -> Vec<Vec<Bit>> {
        let (mut pins, mut carries): (Vec<[Bit; 2]>, _) = (vec![], [Bit::ZERO; 2]);
        for &(carry, positions) in chains {
            *pins.last_mut().map_or(&mut carries[1], |last| &mut last[1]) =
                self.translated(&[carry])[0];
            let used = positions.iter().filter(|position| !position.is_spare).enumerate();
            pins.extend(
                used.map(|(place, position)| {
                    self.position(position, place > 0 || !carry.is_wire())
                }),
            );
        }
        pins.resize(pins.len().next_multiple_of(BLOCK), [Bit::ZERO; 2]);
        let mut sums = vec![];
        for block in pins.chunks(BLOCK) {
            let side = |side: usize| block.iter().map(move |pins| pins[side]);
            let results =
                self.primitive(Kind::Carry, side(0).chain(side(1)).chain(carries).collect());
            sums.extend(&results[..BLOCK]);
            carries = [results[CARRY_OUT], Bit::ZERO];
        }
        let mut sums = sums.into_iter();
        let mut result =
            |position: &Position| if position.is_spare { Some(Bit::ZERO) } else { sums.next() };
        chains
            .iter()
            .map(|(_, positions)| positions.iter().filter_map(&mut result).collect())
            .collect()
    }

    /// What goes to a position's pins S and DI.
    fn position(&mut self, position: &Position, has_bypass: bool) -> [Bit; 2] {
        let Position { select, generate, .. } = position;
        let outputs = match position.wiring(has_bypass).expect("each position fits in a site") {
            Wiring::Bypass(direct) => {
                let fixed = select.as_bit().filter(|bit| !bit.is_wire());
                vec![fixed.unwrap_or_else(|| self.lut(select)[0]), self.translated(&[direct])[0]]
            }
            Wiring::Paired => self.dual_lut(select, generate),
            Wiring::Cofactor(sixth) => {
                let mut pins =
                    select.inputs.with(&generate.inputs).expect("they fit in one site").to_vec();
                pins.sort_by_key(|&pin| pin == sixth);
                self.primitive(
                    Kind::DualLut(select.truth_over(&pins)),
                    self.translated(&pins[..LUT_INPUTS]),
                )
            }
        };
        [outputs[0], outputs[1]]
    }
}
