//! The kinds of node, and what each costs.

use trigsmith_cost::Fabric;
use trigsmith_cost::area::{LUT_INPUTS, PAIRED_INPUTS};

use super::Primitive;
use super::bit::{self, Bit};

/// One operation, whose result is cut to `width` bits: at least 1, and at most 64.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The bits of the result.
    pub width: u32,
    /// The operation.
    pub cell: Cell,
}

/// What a node computes. Operands are unsigned, unless said otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Cell {
    /// The input port with this number.
    Input(usize),
    /// Whether `value >= threshold`, on at most six bits.
    AtLeast { value: Vec<Bit>, threshold: u64 },
    /// An entry of a table.
    Lookup(Lookup),
    /// The value of the first case whose bit is set, or else `otherwise`.
    Select { cases: Vec<(Bit, Vec<Bit>)>, otherwise: Vec<Bit> },
    /// `left + right + carry` on a carry chain, which the wires of `left` feed directly. Parts are
    /// joined lowest first, and their tables fit in the LUTs that the chain takes anyway.
    Add { left: Vec<Part>, right: Vec<Part>, carry: Bit },
    /// `left * right + addend` on signed numbers, left to one DSP block. The addend may have no bits.
    Multiply { left: Vec<Bit>, right: Vec<Bit>, addend: Vec<Bit> },
    /// `weights · operands + bias` on signed operands, left for an HLS compiler to share out over
    /// several clocks. RTL is never printed from a netlist that has one.
    Dot { operands: Vec<Vec<Bit>>, weights: Vec<i32>, bias: i64 },
    /// One of AMD's cells. Only a mapped netlist has them, and it has no other logic.
    Primitive(Primitive),
}

/// The entry of a table at an address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// An index into the netlist's tables.
    pub table: usize,
    /// Which entry.
    pub address: Vec<Bit>,
}

/// Some adjacent bits of an addend.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// These bits.
    Bits(Vec<Bit>),
    /// An entry of a table with at most five address bits.
    Lookup(Lookup),
}

/// The content of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The bits of each entry.
    pub width: u32,
    /// An entry for every address.
    pub values: Vec<u64>,
}

impl Table {
    /// The bits of an address.
    pub fn address_width(&self) -> u32 {
        self.values.len().ilog2()
    }
}

/// Visits every operand of a cell, by shared or by mutable reference.
macro_rules! each_operand {
    ($cell:expr, $visit:expr, $one:path) => {
        match $cell {
            Cell::Input(_) => {}
            Cell::AtLeast { value: bits, .. } | Cell::Lookup(Lookup { address: bits, .. }) => {
                $visit(bits)
            }
            Cell::Select { cases, otherwise } => {
                for (condition, value) in cases {
                    $visit($one(condition));
                    $visit(value);
                }
                $visit(otherwise);
            }
            Cell::Add { left, right, carry } => {
                $visit($one(carry));
                let parts = [left, right].into_iter().flatten();
                for Part::Bits(bits) | Part::Lookup(Lookup { address: bits, .. }) in parts {
                    $visit(bits);
                }
            }
            Cell::Multiply { left, right, addend } => {
                $visit(left);
                $visit(right);
                $visit(addend);
            }
            Cell::Primitive(Primitive { inputs, .. }) => $visit(inputs),
            Cell::Dot { operands, .. } => {
                for operand in operands {
                    $visit(operand);
                }
            }
        }
    };
}

impl Cell {
    /// Every bit that it reads.
    pub(super) fn reads(&self) -> Vec<Bit> {
        let mut reads = vec![];
        each_operand!(self, |bits: &[Bit]| reads.extend(bits), std::slice::from_ref);
        reads
    }

    /// Changes every bit that it reads.
    pub(super) fn rewire(&mut self, mut change: impl FnMut(&mut [Bit])) {
        each_operand!(self, change, std::slice::from_mut);
    }

    /// Every table that it reads.
    pub(super) fn tables_mut(&mut self) -> Vec<&mut usize> {
        fn of_part(part: &mut Part) -> Option<&mut usize> {
            if let Part::Lookup(lookup) = part { Some(&mut lookup.table) } else { None }
        }
        match self {
            Cell::Lookup(lookup) => vec![&mut lookup.table],
            Cell::Add { left, right, .. } => {
                left.iter_mut().chain(right).filter_map(of_part).collect()
            }
            _ => vec![],
        }
    }
}

impl Node {
    /// About the sites that it takes. Mapping the whole netlist gives the true figure.
    pub(super) fn sites(&self, tables: &[Table], fabric: &Fabric, is_mapped: bool) -> f64 {
        match &self.cell {
            Cell::Input(_) | Cell::Multiply { .. } | Cell::Dot { .. } => 0.0,
            Cell::Primitive(_) => 1.0,
            Cell::AtLeast { value, .. } => fabric.comparator(value.len()),
            // Synthesis often splits a single bit of logic that fills its LUT.
            Cell::Lookup(at) if !is_mapped && self.width == 1 && at.address.len() == LUT_INPUTS => {
                1.4 * fabric.lut[LUT_INPUTS]
            }
            Cell::Lookup(lookup) => fabric.table(&tables[lookup.table].values, self.width),
            Cell::Select { cases, otherwise } => {
                let of_bit = |(index, &last): (usize, &Bit)| {
                    let read = cases.iter().flat_map(|(condition, bits)| [*condition, bits[index]]);
                    fabric.multiplexer(bit::wires(read.chain([last])).len())
                };
                otherwise.iter().enumerate().map(of_bit).sum()
            }
            Cell::Add { left, right, carry } => {
                // For each position, the wires that a side reads, and whether it is an inverted one.
                let side = |parts: &[Part]| {
                    let of_part = |part: &Part| match part {
                        Part::Bits(bits) => {
                            bits.iter().map(|b| (b.is_wire().into(), b.is_inverted())).collect()
                        }
                        Part::Lookup(at) => {
                            vec![(at.address.len(), false); tables[at.table].width as usize]
                        }
                    };
                    parts.iter().flat_map(of_part).collect::<Vec<(usize, bool)>>()
                };
                let position =
                    |((left, is_inverted), (right, _)): ((usize, bool), (usize, bool))| {
                        // The chain cannot invert what feeds it directly, but a LUT's second output can.
                        let inverts =
                            is_inverted && right > if is_mapped { PAIRED_INPUTS - 1 } else { 0 };
                        f64::from(left + right > 0) + f64::from(inverts) * fabric.lut[2]
                    };
                let positions: f64 = side(left).into_iter().zip(side(right)).map(position).sum();
                (positions + fabric.synthesised.chain) * fabric.position
                    + f64::from(carry.is_inverted()) * fabric.lut[2]
            }
        }
    }

    /// The LUTs one after another in it.
    pub(super) fn levels(&self, fabric: &Fabric) -> u32 {
        match &self.cell {
            Cell::Input(_) => 0,
            Cell::Lookup(lookup) => fabric.table_levels(lookup.address.len()),
            _ => 1,
        }
    }

    /// The picoseconds from its operands to its result.
    pub(super) fn delay(&self, fabric: &Fabric, is_mapped: bool) -> u32 {
        let delays = &fabric.delays;
        match self.cell {
            Cell::Add { .. } => delays.adder + delays.carry * self.width,
            Cell::Multiply { .. } | Cell::Dot { .. } => delays.multiplier,
            // Nothing regroups primitives.
            _ if is_mapped => self.levels(fabric) * delays.logic * 2 / 3,
            _ => self.levels(fabric) * delays.logic,
        }
    }
}
