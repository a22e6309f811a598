//! Exact steps that leave a network with fewer sites, and none deeper.

use std::collections::HashMap;

use super::position::Wiring;
use super::{Gate, Network, Position};
use crate::netlist::bit::Bit;
use crate::netlist::logic::Logic;

/// A LUT with more readers than this is never worth copying into them.
const MOST_READERS: usize = 8;

fn wire(gate: usize) -> Bit {
    Bit::Wire { node: gate as u32, index: 0, inverted: false }
}

impl Network {
    /// Whether one site can hold a position.
    pub(super) fn holds(&self, position: &Position, has_bypass: bool) -> bool {
        match self.is_own {
            true => position.wiring(has_bypass).is_some(),
            false => {
                position.direct().is_some()
                    && position.select.inputs.len() <= self.fabric.addend_inputs + 1
            }
        }
    }

    /// Drops the gates and positions whose results nothing reads.
    pub(super) fn trim(&mut self) {
        let mut read = vec![0u64; self.gates.len()];
        let mark = |read: &mut [u64], bits: Vec<Bit>| {
            for bit in bits {
                if let Bit::Wire { node, index, .. } = bit {
                    read[node as usize] |= 1 << index;
                }
            }
        };
        mark(&mut read, self.outputs.concat());
        for (index, gate) in self.gates.iter_mut().enumerate().rev() {
            match gate {
                _ if read[index] == 0 => *gate = Gate::Unused,
                Gate::Chain { carry, positions } => {
                    positions.truncate(read[index].ilog2() as usize + 1);
                    let top = positions.len() - 1;
                    if top > 0 || !carry.is_wire() {
                        positions[top].generate = Bit::ZERO.into();
                    }
                    if self.is_own {
                        join_unread(positions, read[index], carry.is_wire());
                    }
                }
                _ => {}
            }
            mark(&mut read, gate.reads());
        }
    }

    /// Copies a LUT into all of its readers, where they have room and that is cheaper.
    pub(super) fn collapse(&mut self) {
        let mut readers = vec![vec![]; self.gates.len()];
        let note = |readers: &mut [Vec<usize>], bits: Vec<Bit>, reader: usize| {
            for gate in bits.into_iter().filter_map(Bit::node) {
                if readers[gate].len() <= MOST_READERS && !readers[gate].contains(&reader) {
                    readers[gate].push(reader);
                }
            }
        };
        note(&mut readers, self.outputs.concat(), usize::MAX);
        self.gates
            .iter()
            .enumerate()
            .for_each(|(index, gate)| note(&mut readers, gate.reads(), index));
        for index in (0..self.gates.len()).rev() {
            let (Gate::Lut(logic), ..=MOST_READERS) = (&self.gates[index], readers[index].len())
            else {
                continue;
            };
            let (logic, own) = (*logic, std::mem::take(&mut readers[index]));
            let absorbed: Option<Vec<(Gate, f64)>> =
                own.iter().map(|&reader| self.absorbing(reader, index, logic)).collect();
            let pays = |all: &Vec<(Gate, f64)>| {
                all.iter().map(|(_, growth)| growth).sum::<f64>()
                    < self.fabric.lut[logic.inputs.len()]
            };
            let Some(absorbed) = absorbed.filter(pays) else { continue };
            for (&reader, (gate, _)) in own.iter().zip(absorbed) {
                self.gates[reader] = gate;
                note(&mut readers, logic.inputs.to_vec(), reader);
            }
            self.gates[index] = Gate::Unused;
        }
        self.trim();
    }

    /// A reader with the logic of a LUT in it, and the sites that it grows by, if it has room.
    fn absorbing(&self, reader: usize, lut: usize, logic: Logic) -> Option<(Gate, f64)> {
        let (gate, fabric) = (self.gates.get(reader)?, self.fabric);
        match gate {
            Gate::Unused => Some((Gate::Unused, 0.0)),
            _ if self.stages[reader] != self.stages[lut] => None,
            Gate::Lut(own) => {
                let new = own.replacing(wire(lut), logic)?;
                let growth = fabric.lut[new.inputs.len()] - fabric.lut[own.inputs.len()];
                (2..=fabric.lut_inputs)
                    .contains(&new.inputs.len())
                    .then_some((Gate::Lut(new), growth))
            }
            Gate::Chain { carry, positions } if carry.node() != Some(lut) => {
                let absorb = |(place, old): (usize, &Position)| match old
                    .reads()
                    .any(|bit| bit == wire(lut))
                {
                    true => old
                        .replacing(wire(lut), logic)
                        .filter(|new| self.holds(new, place > 0 || !carry.is_wire())),
                    false => Some(*old),
                };
                let positions = positions.iter().enumerate().map(absorb).collect::<Option<_>>()?;
                Some((Gate::Chain { carry: *carry, positions }, 0.0))
            }
            _ => None,
        }
    }

    /// Ports, DSP blocks and a chain's direct inputs cannot invert. A LUT that feeds them gives the
    /// polarity that they need, and what is left gets an inverter.
    pub(super) fn settle_polarities(&mut self) {
        let mut needs = vec![[false; 2]; self.gates.len()];
        self.each_plain_read(|bit, _| {
            bit.node().inspect(|&gate| needs[gate][usize::from(bit.is_inverted())] = true);
        });
        let flips: Vec<bool> = self
            .gates
            .iter()
            .zip(needs)
            .map(|(gate, needs)| matches!(gate, Gate::Lut(_)) && needs == [false, true])
            .collect();
        let flips = self.harmless(flips);
        self.flip(&flips);

        let (mut inverters, mut added, first) = (HashMap::new(), vec![], self.gates.len());
        self.each_plain_read(|bit, stage| {
            if bit.is_inverted() {
                *bit = *inverters.entry((*bit, stage)).or_insert_with(|| {
                    added.push((Gate::Lut((*bit).into()), stage));
                    wire(first + added.len() - 1)
                });
            }
        });
        added.into_iter().for_each(|(gate, stage)| _ = self.push(gate, stage));
    }

    /// Keeps the flips of the LUTs that no position needs as they are.
    fn harmless(&self, mut flips: Vec<bool>) -> Vec<bool> {
        for gate in self.gates.iter().filter(|_| self.is_own) {
            let Gate::Chain { carry, positions } = gate else { continue };
            for (place, position) in positions.iter().enumerate() {
                let bound = match position.wiring(place > 0 || !carry.is_wire()) {
                    Some(Wiring::Bypass(bit) | Wiring::Cofactor(bit)) => bit.node(),
                    _ => None,
                };
                bound.inspect(|&gate| flips[gate] = false);
            }
        }
        flips
    }

    fn flip(&mut self, flips: &[bool]) {
        let is_flipped = |bit: &Bit| bit.node().is_some_and(|gate| flips[gate]);
        let on_bits = |bits: &mut [Bit]| {
            bits.iter_mut().for_each(|bit| *bit = bit.flipped_if(is_flipped(bit)))
        };
        let on_logic = |logic: &mut Logic| {
            let pins = logic.inputs;
            if pins.iter().any(is_flipped) {
                let mut bits = pins.to_vec();
                on_bits(&mut bits);
                *logic = Logic::of_bits(logic.truth_over(&pins), &bits);
            }
        };
        for (gate, &flips) in self.gates.iter_mut().zip(flips) {
            match gate {
                Gate::Word(node) => node.cell.rewire(on_bits),
                Gate::Lut(logic) => {
                    on_logic(logic);
                    *logic = if flips { !*logic } else { *logic };
                }
                Gate::Chain { carry, positions } => {
                    on_bits(std::slice::from_mut(carry));
                    positions
                        .iter_mut()
                        .flat_map(|p| [&mut p.select, &mut p.generate])
                        .for_each(on_logic);
                }
                Gate::Unused => {}
            }
        }
        self.outputs.iter_mut().for_each(|bits| on_bits(bits));
    }

    /// Visits each bit that is read where nothing can invert it, with the stage that reads it.
    fn each_plain_read(&mut self, mut visit: impl FnMut(&mut Bit, u32)) {
        let last = self.stages.iter().copied().max().unwrap_or(0);
        self.outputs.iter_mut().flatten().for_each(|bit| visit(bit, last));
        for (gate, &stage) in self.gates.iter_mut().zip(&self.stages) {
            match gate {
                Gate::Word(node) => {
                    node.cell.rewire(|bits| bits.iter_mut().for_each(|bit| visit(bit, stage)))
                }
                Gate::Chain { carry, positions } => {
                    visit(carry, stage);
                    for (place, position) in positions.iter_mut().enumerate() {
                        let is_wired =
                            self.is_own && position.wiring(place > 0 || !carry.is_wire()).is_some();
                        if let Some(mut bit) = position.generate.as_bit().filter(|_| !is_wired) {
                            visit(&mut bit, stage);
                            position.generate = bit.into();
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

/// Rounding leaves low bits of a sum unread, and two such positions can be one. The position that
/// takes a wire as its carry stays.
fn join_unread(positions: &mut [Position], read: u64, has_carry: bool) {
    let spare = Position { is_spare: true, ..Position::new(Bit::ONE.into(), Bit::ZERO.into()) };
    let places = 1 + usize::from(has_carry)..positions.len();
    for place in places.filter(|place| read >> (place - 1) & 0b11 == 0) {
        let joined =
            positions[place - 1].joined(&positions[place]).filter(|_| !positions[place].is_spare);
        if let Some(joined) = joined.filter(|joined| joined.wiring(true).is_some()) {
            (positions[place - 1], positions[place]) = (spare, joined);
        }
    }
}
