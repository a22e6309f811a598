//! Single bits of logic, packed into as few LUTs as they fit.

use super::{Builder, Function};
use crate::netlist::bit::{self, Bit};
use crate::netlist::logic::Logic;

impl Builder {
    /// `condition ? then : otherwise`, in a LUT that is still being filled.
    pub fn choose(&mut self, condition: Logic, then: Logic, otherwise: Logic) -> Logic {
        let limit = self.fabric.lut_inputs;
        Logic::choose([condition, then, otherwise], limit, |logic| self.close(logic))
    }

    /// The bit that some logic gives.
    pub fn close(&mut self, logic: &Logic) -> Bit {
        let truth = logic.truth_over(&logic.inputs);
        self.lookup(&Function::new(logic.inputs.to_vec(), |at| (truth >> at & 1) as i64), 1)[0]
    }

    /// Whether all of these bits are set.
    pub fn all(&mut self, bits: &[Bit]) -> Bit {
        let groups = bits.chunks(self.fabric.lut_inputs);
        let of_group = |group: &[Bit]| self.spells_at_least(group, bit::mask(group.len() as u32));
        match groups.map(of_group).collect::<Vec<_>>()[..] {
            [] => Bit::ONE,
            [only] => only,
            ref groups => self.all(groups),
        }
    }
}
