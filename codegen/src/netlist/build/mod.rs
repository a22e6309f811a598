//! Makes nodes, with constant folding and structural hashing: a node that exists already is shared.

mod compare;
mod function;
mod logic;

use std::collections::HashMap;

pub(super) use self::function::Function;
pub(super) use self::logic::Logic;
use super::bit::{self, Bit};
use super::word::Word;
use super::{Cell, Lookup, Netlist, Node, Part, Table};
use crate::fixed::Range;

/// Coarse delays, so that bits which arrive at about the same time are added together.
pub(super) const LUT_TICKS: u32 = 2;
pub(super) const ADDER_TICKS: u32 = 3;

/// A netlist under construction.
#[derive(Default)]
pub(super) struct Builder {
    pub netlist: Netlist,
    /// For each node, when its result arrives.
    ticks: Vec<u32>,
    node_numbers: HashMap<Node, usize>,
    table_numbers: HashMap<Table, usize>,
}

/// Some adjacent bits of an addend, before they are made.
pub(super) enum Addend {
    Bits(Vec<Bit>),
    /// A function of at most five bits, and the number of its bits.
    Function(Function, u32),
}

impl Builder {
    /// The bits of a node, which is made unless it exists.
    pub fn node(&mut self, width: u32, cell: Cell) -> Vec<Bit> {
        let number = *self.node_numbers.entry(Node { width, cell }).or_insert_with_key(|node| {
            let read = node.cell.reads().into_iter().filter_map(Bit::node);
            let start = read.map(|operand| self.ticks[operand]).max().unwrap_or(0);
            let is_adder = matches!(node.cell, Cell::Add { .. });
            self.ticks.push(start + if is_adder { ADDER_TICKS } else { LUT_TICKS * node.levels() });
            self.netlist.nodes.push(node.clone());
            self.netlist.nodes.len() - 1
        });
        let wire = |index| Bit::Wire { node: number as u32, index, inverted: false };
        (0..width as u8).map(wire).collect()
    }

    /// When the last of these bits arrives.
    pub fn ticks(&self, bits: &[Bit]) -> u32 {
        bits.iter().filter_map(|bit| bit.node()).map(|node| self.ticks[node]).max().unwrap_or(0)
    }

    /// Builds in whichever way costs least: the LUTs that it takes plus its `surcharge`.
    pub fn cheapest<Way, T>(
        &mut self,
        ways: &[Way],
        build: impl Fn(&mut Self, &Way) -> T,
        surcharge: impl Fn(&Self, &T) -> f64,
    ) -> T {
        let start = self.netlist.nodes.len();
        let mut best = (f64::INFINITY, &ways[0]);
        for way in ways.iter().filter(|_| ways.len() > 1) {
            let result = build(self, way);
            let mut cost = surcharge(self, &result);
            for node in self.netlist.nodes.drain(start..) {
                cost += node.luts(&self.netlist.tables);
                self.node_numbers.remove(&node);
            }
            self.ticks.truncate(start);
            if cost < best.0 {
                best = (cost, way);
            }
        }
        build(self, best.1)
    }

    /// The lowest `width` bits of a function. Those that are constants or wires take no logic.
    pub fn lookup(&mut self, function: &Function, width: u32) -> Vec<Bit> {
        let function = function.map(|value| value & bit::mask(width) as i64).simplified();
        let wired: Vec<_> = (0..width).map(|column| function.wire_for(column)).collect();
        let columns: Vec<u32> = (0..width).filter(|&c| wired[c as usize].is_none()).collect();
        let gather = |value| columns.iter().rev().fold(0, |high, c| high << 1 | (value >> c & 1));
        let mut made = vec![].into_iter();
        if let count @ 1.. = columns.len() as u32 {
            let lookup = self.table(function.map(gather), count);
            made = self.node(count, Cell::Lookup(lookup)).into_iter();
        }
        wired.into_iter().filter_map(|wire| wire.or_else(|| made.next())).collect()
    }

    fn table(&mut self, function: Function, width: u32) -> Lookup {
        let values = function.values.iter().map(|&value| value as u64 & bit::mask(width)).collect();
        let table =
            *self.table_numbers.entry(Table { width, values }).or_insert_with_key(|table| {
                self.netlist.tables.push(table.clone());
                self.netlist.tables.len() - 1
            });
        Lookup { table, address: function.inputs }
    }

    /// `left + right + carry`, in as many bits as `left` has, which `right` has too.
    pub fn add(&mut self, left: &[Bit], right: Vec<Addend>, carry: Bit) -> Vec<Bit> {
        // Inverting every operand inverts the sum, and spares inverters on the way to the chain.
        let direct = left.iter().chain([&carry]).filter(|bit| bit.is_wire());
        let flip = direct.map(|bit| if bit.is_inverted() { 1 } else { -1 }).sum::<i32>() > 0;
        let flipped = |bits: &[Bit]| bits.iter().map(|bit| bit.flipped_if(flip)).collect();
        let mut parts = vec![];
        for addend in right {
            match (addend, parts.last_mut()) {
                (Addend::Bits(bits), _) if bits.is_empty() => {}
                (Addend::Bits(bits), Some(Part::Bits(below))) => below.append(&mut flipped(&bits)),
                (Addend::Bits(bits), _) => parts.push(Part::Bits(flipped(&bits))),
                (Addend::Function(function, width), _) => {
                    let function = function.map(|value| if flip { !value } else { value });
                    parts.push(Part::Lookup(self.table(function, width)));
                }
            }
        }
        let cell = Cell::Add { left: flipped(left), right: parts, carry: carry.flipped_if(flip) };
        flipped(&self.node(left.len() as u32, cell))
    }

    /// The value of the first case whose bit is set, or else `otherwise`.
    pub fn select(&mut self, cases: &[(Bit, &Word)], otherwise: &Word) -> Word {
        let range = Range::hull(cases.iter().map(|case| case.1.range).chain([otherwise.range]));
        self.select_within(range, cases, otherwise)
    }

    /// Like [`Builder::select`], where the result is known to be in `range`.
    pub fn select_within(
        &mut self,
        range: Range,
        cases: &[(Bit, &Word)],
        otherwise: &Word,
    ) -> Word {
        let width = range.bits();
        let (open, settled) = cases.split_at(cases.iter().take_while(|c| c.0 != Bit::ONE).count());
        let otherwise = settled.first().map_or(otherwise, |case| case.1).resized(width);
        let open = open.iter().filter(|case| case.0.is_wire());
        let cases: Vec<_> = open.map(|(bit, word)| (*bit, word.resized(width))).collect();
        if cases.iter().all(|(_, value)| *value == otherwise) {
            return Word::new(otherwise, range);
        }
        Word::new(self.node(width, Cell::Select { cases, otherwise }), range)
    }
}
