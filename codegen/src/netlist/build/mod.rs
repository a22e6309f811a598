//! Makes nodes, with constant folding and structural hashing: a node that exists already is shared.

mod compare;
mod function;
mod logic;

use std::collections::HashMap;

use trigsmith_cost::Fabric;

pub(super) use self::compare::Cutting;
pub(super) use self::function::Function;
use super::bit::{self, Bit};
use super::word::Word;
use super::{Cell, Lookup, Netlist, Node, Part, Table};
use crate::fixed::Range;

/// Coarse delays, so that bits which arrive at about the same time are added together.
pub(super) const LUT_TICKS: u32 = 2;
pub(super) const ADDER_TICKS: u32 = 3;

/// A netlist under construction.
pub(super) struct Builder {
    pub netlist: Netlist,
    pub fabric: &'static Fabric,
    /// Whether the netlist will be printed as primitives.
    pub is_mapped: bool,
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

impl Addend {
    /// The first `width` bits of a function, as wires if they need no logic.
    pub fn of(function: Function, width: u32) -> Self {
        let wired: Option<_> = (0..width).map(|column| function.wire_for(column)).collect();
        wired.map_or(Addend::Function(function, width), Addend::Bits)
    }

    fn bits(&self) -> &[Bit] {
        if let Addend::Bits(bits) = self { bits } else { &[] }
    }

    fn width(&self) -> u32 {
        match self {
            Addend::Bits(bits) => bits.len() as u32,
            Addend::Function(_, width) => *width,
        }
    }
}

impl Builder {
    pub fn new(fabric: &'static Fabric, is_mapped: bool) -> Self {
        let (netlist, ticks, node_numbers, table_numbers) = Default::default();
        Builder { netlist, fabric, is_mapped, ticks, node_numbers, table_numbers }
    }

    /// The bits of a node, which is made unless it exists.
    pub fn node(&mut self, width: u32, cell: Cell) -> Vec<Bit> {
        let number = *self.node_numbers.entry(Node { width, cell }).or_insert_with_key(|node| {
            let read = node.cell.reads().into_iter().filter_map(Bit::node);
            let start = read.map(|operand| self.ticks[operand]).max().unwrap_or(0);
            let is_adder = matches!(node.cell, Cell::Add { .. });
            self.ticks.push(
                start + if is_adder { ADDER_TICKS } else { LUT_TICKS * node.levels(self.fabric) },
            );
            self.netlist.nodes.push(node.clone());
            self.netlist.nodes.len() - 1
        });
        bit::of_node(number as u32, width as usize)
    }

    /// When the last of these bits arrives.
    pub fn ticks(&self, bits: &[Bit]) -> u32 {
        bits.iter().filter_map(|bit| bit.node()).map(|node| self.ticks[node]).max().unwrap_or(0)
    }

    /// Builds in whichever way costs least: the sites that it takes plus its `surcharge`.
    pub fn cheapest<Way, T>(
        &mut self,
        ways: &[Way],
        build: impl Fn(&mut Self, &Way) -> T,
        surcharge: impl Fn(&Self, &T) -> f64,
    ) -> T {
        let way = self.best(ways, &build, surcharge);
        build(self, way)
    }

    /// That way, with nothing built.
    pub fn best<'a, Way, T>(
        &mut self,
        ways: &'a [Way],
        build: impl Fn(&mut Self, &Way) -> T,
        surcharge: impl Fn(&Self, &T) -> f64,
    ) -> &'a Way {
        let start = self.netlist.nodes.len();
        let mut best = (f64::INFINITY, &ways[0]);
        for way in ways.iter().filter(|_| ways.len() > 1) {
            let result = build(self, way);
            let mut cost = surcharge(self, &result);
            for node in self.netlist.nodes.drain(start..) {
                cost += node.sites(&self.netlist.tables, self.fabric, self.is_mapped);
                self.node_numbers.remove(&node);
            }
            self.ticks.truncate(start);
            if cost < best.0 {
                best = (cost, way);
            }
        }
        best.1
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

    /// `left + right + carry`, in as many bits as each of the two has.
    pub fn add(&mut self, left: Vec<Addend>, right: Vec<Addend>, carry: Bit) -> Vec<Bit> {
        // Inverting every operand inverts the sum, and spares inverters on the way to the chain.
        let direct = left.iter().flat_map(Addend::bits).chain([&carry]).filter(|bit| bit.is_wire());
        let flip = direct.map(|bit| if bit.is_inverted() { 1 } else { -1 }).sum::<i32>() > 0;
        let width = left.iter().map(Addend::width).sum();
        let (left, right) = (self.parts(left, flip), self.parts(right, flip));
        let sum = self.node(width, Cell::Add { left, right, carry: carry.flipped_if(flip) });
        sum.into_iter().map(|bit| bit.flipped_if(flip)).collect()
    }

    fn parts(&mut self, addends: Vec<Addend>, flip: bool) -> Vec<Part> {
        let flipped = |bits: &[Bit]| bits.iter().map(|bit| bit.flipped_if(flip)).collect();
        let mut parts = vec![];
        for addend in addends {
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
        parts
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
