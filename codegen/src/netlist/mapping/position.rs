//! One position of a carry chain, and the ways in which a slice can wire it (UG474, UG574).
//!
//! Where `select` is set the carry passes on, and elsewhere it becomes `generate`. The sum is `select`
//! XOR the carry that came in. `select` is the LUT's output O6. `generate` comes from a bypass pin,
//! or from the LUT's output O5, which is what O6 would be with its sixth input at 0.

use trigsmith_cost::area::{LUT_INPUTS, PAIRED_INPUTS};

use crate::netlist::Bit;
use crate::netlist::logic::Logic;

#[derive(Clone, Copy, Debug)]
pub(in crate::netlist) struct Position {
    pub select: Logic,
    pub generate: Logic,
    /// Whether it is left out, as the next position does its work and nothing reads its sum.
    pub is_spare: bool,
}

/// Where `generate` comes from.
pub(super) enum Wiring {
    Bypass(Bit),
    /// From O5, which is `generate` itself. The LUT's sixth input is tied to 1.
    Paired,
    /// From O5, with this wire on the sixth input.
    Cofactor(Bit),
}

impl Position {
    pub fn new(select: Logic, generate: Logic) -> Self {
        Position { select, generate, is_spare: false }
    }

    /// The position that adds two bits, unless they read too many wires.
    pub fn adding(a: Logic, b: Logic) -> Option<Position> {
        // Where the two are equal, either is the carry.
        let effort = |logic: &Logic| (logic.inputs.len(), logic.at_zero());
        let generate = if effort(&a) <= effort(&b) { a } else { b };
        Some(Position::new(Logic::of(Logic::XOR, &[a, b])?, generate))
    }

    /// One position that passes on the same carry as this and the next.
    pub fn joined(&self, next: &Position) -> Option<Position> {
        Some(Position::new(
            Logic::of(Logic::AND, &[self.select, next.select])?,
            Logic::of(Logic::CHOICE, &[next.select, self.generate, next.generate])?,
        ))
    }

    /// The same with other logic in the place of a wire.
    pub fn replacing(&self, wire: Bit, with: Logic) -> Option<Position> {
        let [select, generate] = [self.select, self.generate].map(|own| own.replacing(wire, with));
        Some(Position::new(select?, generate?))
    }

    pub fn reads(&self) -> impl Iterator<Item = Bit> {
        self.select.inputs.iter().chain(self.generate.inputs.iter()).copied()
    }

    /// Whether it needs a LUT. A carry out needs none.
    pub fn has_lut(&self, has_bypass: bool) -> bool {
        !(self.select.inputs.is_empty() && has_bypass && self.direct().is_some())
    }

    /// The wire or constant that can feed the chain directly, if there is one.
    pub fn direct(&self) -> Option<Bit> {
        self.generate.as_bit().filter(|bit| !bit.is_inverted())
    }

    /// How one site can hold it, if one can. The bypass pin may be taken by the chain's carry.
    pub(super) fn wiring(&self, has_bypass: bool) -> Option<Wiring> {
        if let Some(bit) = self.direct().filter(|_| has_bypass) {
            return Some(Wiring::Bypass(bit));
        }
        let wires = self.select.inputs.with(&self.generate.inputs)?;
        if wires.len() <= PAIRED_INPUTS {
            return Some(Wiring::Paired);
        }
        let [select, generate] = [self.select, self.generate].map(|own| own.truth_over(&wires));
        let serves = |&pin: &usize| {
            let mut pins = wires.to_vec();
            pins[pin] = Bit::ZERO;
            (self.select.truth_over(&pins) ^ generate) & !select == 0
        };
        (0..LUT_INPUTS).find(serves).map(|pin| Wiring::Cofactor(wires[pin]))
    }
}
