//! Takes each node to single LUTs and positions of chains, with structural hashing.

use std::collections::HashMap;

use trigsmith_cost::area::LUT_INPUTS;

use super::{Gate, Network, Position};
use crate::netlist::bit::{self, Bit};
use crate::netlist::logic::Logic;
use crate::netlist::{Cell, Lookup, Netlist, Node, Part, Schedule, Table};

struct Blaster<'a> {
    network: &'a mut Network,
    tables: &'a [Table],
    stage: u32,
    /// The gate of each function that a stage has.
    known: HashMap<(Logic, u32), u32>,
}

impl Network {
    pub(super) fn blast(&mut self, netlist: &Netlist, schedule: &Schedule) {
        let mut blaster =
            Blaster { network: self, tables: &netlist.tables, stage: 0, known: HashMap::new() };
        let mut results: Vec<Vec<Bit>> = Vec::with_capacity(netlist.nodes.len());
        for (node, &stage) in netlist.nodes.iter().zip(&schedule.stages) {
            let mut node = node.clone();
            node.cell.rewire(|bits| bit::translate(bits, &results));
            blaster.stage = stage;
            results.push(blaster.node(node));
        }
        self.outputs = netlist.outputs.clone();
        self.outputs.iter_mut().for_each(|bits| bit::translate(bits, &results));
    }
}

/// The truth table of one bit of at most 64 values.
fn column(values: &[u64], bit: u32) -> u64 {
    values.iter().rev().fold(0, |high, value| high << 1 | (value >> bit & 1))
}

impl Blaster<'_> {
    fn node(&mut self, node: Node) -> Vec<Bit> {
        let (tables, width) = (self.tables, node.width);
        match &node.cell {
            Cell::AtLeast { value, threshold } => {
                vec![self.lut(&Logic::of_bits(u64::MAX << threshold, value))]
            }
            Cell::Lookup(Lookup { table, address }) => {
                (0..width).map(|bit| self.entry(&tables[*table].values, bit, address)).collect()
            }
            Cell::Select { cases, otherwise } => {
                let chosen = |(index, &last): (usize, &Bit)| {
                    let logic = cases.iter().rev().fold(last.into(), |later, (condition, bits)| {
                        self.choose([(*condition).into(), bits[index].into(), later])
                    });
                    self.lut(&logic)
                };
                otherwise.iter().enumerate().map(chosen).collect()
            }
            Cell::Add { left, right, carry } => {
                let pairs = self.addend(left).into_iter().zip(self.addend(right));
                self.sum(&pairs.collect::<Vec<_>>(), *carry)
            }
            _ => self.gate(Gate::Word(node), width as usize),
        }
    }

    fn gate(&mut self, gate: Gate, width: usize) -> Vec<Bit> {
        bit::of_node(self.network.push(gate, self.stage), width)
    }

    /// A function and its complement are one gate.
    fn lut(&mut self, logic: &Logic) -> Bit {
        logic.as_bit().unwrap_or_else(|| {
            let (inverted, stage) = (logic.at_zero(), self.stage);
            let plain = if inverted { !*logic } else { *logic };
            let made = self
                .known
                .entry((plain, stage))
                .or_insert_with(|| self.network.push(Gate::Lut(plain), stage));
            Bit::Wire { node: *made, index: 0, inverted }
        })
    }

    fn choose(&mut self, operands: [Logic; 3]) -> Logic {
        Logic::choose(operands, self.network.fabric.lut_inputs, |logic| self.lut(logic))
    }

    fn entry(&mut self, values: &[u64], bit: u32, address: &[Bit]) -> Bit {
        let logic = self.tabulated(values, bit, address);
        self.lut(&logic)
    }

    /// One bit of a table, by Shannon expansion on its top address bits.
    fn tabulated(&mut self, values: &[u64], bit: u32, address: &[Bit]) -> Logic {
        let limit = self.network.fabric.lut_inputs;
        if address.len() <= limit {
            return Logic::of_bits(column(values, bit), address);
        }
        // A LUT of six inputs chooses one of four.
        let selects = if limit == LUT_INPUTS && address.len() > limit + 1 { 2 } else { 1 };
        let (low, high) = address.split_at(address.len() - selects);
        let mut parts: Vec<Logic> =
            values.chunks(1 << low.len()).map(|part| self.tabulated(part, bit, low)).collect();
        if selects == 2 {
            parts.iter_mut().for_each(|part| *part = self.lut(part).into());
        }
        for &select in high {
            parts = parts
                .chunks(2)
                .map(|pair| self.choose([select.into(), pair[1], pair[0]]))
                .collect();
        }
        parts[0]
    }

    fn addend(&self, parts: &[Part]) -> Vec<Logic> {
        let of_part = |part: &Part| match part {
            Part::Bits(bits) => bits.iter().map(|&bit| bit.into()).collect::<Vec<Logic>>(),
            Part::Lookup(Lookup { table, address }) => {
                let Table { width, values } = &self.tables[*table];
                (0..*width).map(|bit| Logic::of_bits(column(values, bit), address)).collect()
            }
        };
        parts.iter().flat_map(of_part).collect()
    }

    fn sum(&mut self, pairs: &[(Logic, Logic)], carry: Bit) -> Vec<Bit> {
        let fabric = self.network.fabric;
        let rippled = ripple(pairs, carry);
        let on_chain = pairs.iter().filter(|(a, b)| a.inputs.len() + b.inputs.len() > 0).count();
        let in_luts: f64 = rippled.iter().map(|(sum, _)| fabric.lut[sum.inputs.len()]).sum();
        // A short adder is better off the chain, if synthesis does not put it there anyway.
        if self.network.is_own && rippled.len() == pairs.len() && in_luts <= on_chain as f64 + 0.15
        {
            return rippled.iter().map(|(sum, _)| self.lut(sum)).collect();
        }
        let wired = rippled.iter().map_while(|(sum, carry)| sum.as_bit().zip(carry.as_bit()));
        let (mut sum, carries): (Vec<Bit>, Vec<Bit>) = wired.unzip();
        let carry = carries.last().copied().unwrap_or(carry);
        let position = |(place, &(a, b)): (usize, &(Logic, Logic))| {
            self.position(a, b, place > 0 || !carry.is_wire())
        };
        let positions: Vec<Position> =
            pairs[sum.len()..].iter().enumerate().map(position).collect();
        let width = positions.len();
        sum.extend(self.gate(Gate::Chain { carry, positions }, width));
        sum
    }

    /// The position that adds two bits. If no site can hold it, they are made first.
    fn position(&mut self, mut a: Logic, mut b: Logic, has_bypass: bool) -> Position {
        loop {
            match Position::adding(a, b) {
                Some(position) if self.network.holds(&position, has_bypass) => return position,
                // The chain's direct input is given an inverter later.
                Some(position)
                    if position.generate.as_bit().is_some()
                        && (has_bypass || !self.network.is_own) =>
                {
                    return position;
                }
                _ => {
                    let fuller = if a.inputs.len() > b.inputs.len() { &mut a } else { &mut b };
                    *fuller = self.lut(fuller).into();
                }
            }
        }
    }
}

/// The sum and carry at each position as single functions, for as long as they fit in LUTs.
fn ripple(pairs: &[(Logic, Logic)], carry: Bit) -> Vec<(Logic, Logic)> {
    const PARITY: u64 = 0b1001_0110;
    const MAJORITY: u64 = 0b1110_1000;
    let next = |carry: &mut Logic, &(a, b): &(Logic, Logic)| {
        let sum = Logic::of(PARITY, &[a, b, *carry])?;
        *carry = Logic::of(MAJORITY, &[a, b, *carry])?;
        Some((sum, *carry))
    };
    pairs.iter().scan(carry.into(), next).collect()
}
