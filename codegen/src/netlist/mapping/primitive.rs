//! The cells of AMD's library that a mapped netlist is made of (UG953).

use std::ops::Range;

use trigsmith_cost::area::LUT_INPUTS;

use crate::netlist::Bit;

/// The positions of one block of a carry chain.
pub(super) const BLOCK: usize = 4;
/// The output of a block that goes on to the next.
pub(super) const CARRY_OUT: usize = 2 * BLOCK - 1;

/// One cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Primitive {
    /// Which one.
    pub kind: Kind,
    /// What is on its input pins. None is inverted.
    pub inputs: Vec<Bit>,
}

/// A kind of cell, with its truth table if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// LUT1 to LUT6.
    Lut(u64),
    /// LUT6_2. Its results are O6 and then O5, which reads the low half of the table.
    DualLut(u64),
    /// CARRY4. It reads S, DI, CI and CYINIT, and gives O and then CO.
    Carry,
}

/// A pin's name, and its place among a cell's inputs or results.
pub type Pin = (&'static str, Range<usize>);

impl Primitive {
    /// Its name in the library.
    pub fn name(&self) -> String {
        match self.kind {
            Kind::Lut(_) => format!("LUT{}", self.inputs.len()),
            Kind::DualLut(_) => "LUT6_2".into(),
            Kind::Carry => "CARRY4".into(),
        }
    }

    /// Its INIT, and the bits of that.
    pub fn init(&self) -> Option<(u64, u32)> {
        let (Kind::Lut(truth) | Kind::DualLut(truth)) = self.kind else { return None };
        let width = 1 << self.inputs.len();
        Some((truth & crate::netlist::bit::mask(width), width))
    }

    /// Its input pins, and its output pins.
    pub fn pins(&self) -> [Vec<Pin>; 2] {
        let single = |names: &[&'static str]| {
            names.iter().zip(0..).map(|(&name, at)| (name, at..at + 1)).collect()
        };
        let of_lut = || single(&["I0", "I1", "I2", "I3", "I4", "I5"][..self.inputs.len()]);
        match self.kind {
            Kind::Lut(_) => [of_lut(), single(&["O"])],
            Kind::DualLut(_) => [of_lut(), single(&["O6", "O5"])],
            Kind::Carry => [
                vec![("S", 0..4), ("DI", 4..8), ("CI", 8..9), ("CYINIT", 9..10)],
                vec![("O", 0..4), ("CO", 4..8)],
            ],
        }
    }

    pub(in crate::netlist) fn width(&self) -> u32 {
        self.pins()[1].last().map_or(0, |(_, place)| place.end as u32)
    }

    /// Its results, given the number that its inputs spell.
    pub(in crate::netlist) fn result(&self, inputs: u64) -> u64 {
        match self.kind {
            Kind::Lut(truth) => truth >> inputs & 1,
            Kind::DualLut(truth) => {
                truth >> inputs & 1 | (truth >> (inputs % (1 << (LUT_INPUTS - 1))) & 1) << 1
            }
            Kind::Carry => {
                let mut carry = u64::from(inputs >> (2 * BLOCK) != 0);
                let position = |place: usize| {
                    let (select, sum) = (inputs >> place & 1, (inputs >> place ^ carry) & 1);
                    carry = if select == 1 { carry } else { inputs >> (BLOCK + place) & 1 };
                    (sum | carry << BLOCK) << place
                };
                (0..BLOCK).map(position).sum()
            }
        }
    }
}
