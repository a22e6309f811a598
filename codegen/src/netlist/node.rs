//! The kinds of node, and what each costs.

use trigsmith_cost::area::{self, mapped};
use trigsmith_cost::delay;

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
    /// `left + right + carry` on a carry chain, which `left` feeds directly. The parts of `right`
    /// are joined lowest first, and its tables fit in the LUTs that the chain takes anyway.
    Add { left: Vec<Bit>, right: Vec<Part>, carry: Bit },
    /// The whole product of two signed numbers, left to a DSP block.
    Multiply { left: Vec<Bit>, right: Vec<Bit> },
    /// `weights · operands + bias` on signed operands, left for an HLS compiler to share out over
    /// several clocks. RTL is never printed from a netlist that has one.
    Dot { operands: Vec<Vec<Bit>>, weights: Vec<i32>, bias: i64 },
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
                $visit(left);
                $visit($one(carry));
                for Part::Bits(bits) | Part::Lookup(Lookup { address: bits, .. }) in right {
                    $visit(bits);
                }
            }
            Cell::Multiply { left, right } => {
                $visit(left);
                $visit(right);
            }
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
            Cell::Add { right, .. } => right.iter_mut().filter_map(of_part).collect(),
            _ => vec![],
        }
    }
}

impl Node {
    /// The LUTs that synthesis should make of it.
    pub(super) fn luts(&self, tables: &[Table]) -> f64 {
        let each = match &self.cell {
            Cell::Add { .. } => mapped::ADDER,
            Cell::Lookup(lookup) if lookup.address.len() > area::LUT_INPUTS => mapped::ROM,
            Cell::AtLeast { value: bits, .. } | Cell::Lookup(Lookup { address: bits, .. })
                if bits.len() >= area::LUT_INPUTS =>
            {
                if self.width == 1 {
                    mapped::FULL_LOGIC
                } else {
                    mapped::FULL_TABLE
                }
            }
            _ => mapped::PART_FULL,
        };
        each * self.fewest_luts(tables) as f64
    }

    fn fewest_luts(&self, tables: &[Table]) -> u64 {
        match &self.cell {
            Cell::Input(_) | Cell::Multiply { .. } | Cell::Dot { .. } => 0,
            Cell::AtLeast { .. } => 1,
            Cell::Lookup(lookup) if lookup.address.len() <= area::LUT_INPUTS => self.width.into(),
            Cell::Lookup(lookup) => area::table(&tables[lookup.table].values, self.width),
            Cell::Select { cases, otherwise } => {
                let of_bit = |(index, &last): (usize, &Bit)| {
                    let read = cases.iter().flat_map(|(condition, bits)| [*condition, bits[index]]);
                    area::multiplexer(bit::wires(read.chain([last])).len())
                };
                otherwise.iter().enumerate().map(of_bit).sum()
            }
            Cell::Add { left, right, carry } => {
                let varies = right.iter().flat_map(|part| match part {
                    Part::Bits(bits) => bits.iter().map(|bit| bit.is_wire()).collect(),
                    Part::Lookup(lookup) => vec![true; tables[lookup.table].width as usize],
                });
                // The chain cannot invert what feeds it directly.
                let position = |(left, varies): (&Bit, bool)| {
                    u64::from(left.is_wire() || varies) + u64::from(left.is_inverted() && varies)
                };
                left.iter().zip(varies).map(position).sum::<u64>() + u64::from(carry.is_inverted())
            }
        }
    }

    /// The LUTs one after another in it.
    pub(super) fn levels(&self) -> u32 {
        match &self.cell {
            Cell::Input(_) => 0,
            Cell::Lookup(lookup) => delay::table_levels(lookup.address.len()),
            _ => 1,
        }
    }

    /// The picoseconds from its operands to its result.
    pub(super) fn delay(&self) -> u32 {
        match self.cell {
            Cell::Add { .. } => delay::adder(self.width),
            Cell::Multiply { .. } | Cell::Dot { .. } => delay::MULTIPLIER,
            _ => self.levels() * delay::LOGIC,
        }
    }
}
