//! Single bits of logic, packed into as few LUTs as they fit.

use trigsmith_cost::area::LUT_INPUTS;

use super::{Builder, Function};
use crate::netlist::bit::{self, Bit};

/// The truth table of each input of a LUT.
const INPUT_TRUTHS: [u64; LUT_INPUTS] = [
    0xAAAA_AAAA_AAAA_AAAA,
    0xCCCC_CCCC_CCCC_CCCC,
    0xF0F0_F0F0_F0F0_F0F0,
    0xFF00_FF00_FF00_FF00,
    0xFFFF_0000_FFFF_0000,
    0xFFFF_FFFF_0000_0000,
];

/// One LUT that is still being filled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::netlist) struct Logic {
    inputs: Vec<Bit>,
    truth: u64,
}

impl From<Bit> for Logic {
    fn from(bit: Bit) -> Self {
        let plain = if bit.is_wire() { INPUT_TRUTHS[0] } else { 0 };
        let truth = if bit.is_inverted() || bit == Bit::ONE { !plain } else { plain };
        Logic { inputs: bit::wires([bit]), truth }
    }
}

impl Logic {
    /// Its truth table over a sorted list that has all of its inputs.
    fn truth_over(&self, wires: &[Bit]) -> u64 {
        fn expand(truth: u64, inputs: &[u64]) -> u64 {
            let Some((top, rest)) = inputs.split_last() else { return (truth & 1).wrapping_neg() };
            top & expand(truth >> (1 << rest.len()), rest) | !top & expand(truth, rest)
        }
        let truth_of = |input| INPUT_TRUTHS[wires.partition_point(|wire| wire < input)];
        expand(self.truth, &self.inputs.iter().map(truth_of).collect::<Vec<_>>())
    }
}

impl Builder {
    /// `condition ? then : otherwise`. The fullest operands get LUTs of their own until it fits.
    pub fn choose(&mut self, condition: Logic, then: Logic, otherwise: Logic) -> Logic {
        if then == otherwise {
            return then;
        }
        let mut operands = [condition, then, otherwise];
        loop {
            let inputs = bit::wires(operands.iter().flat_map(|logic| logic.inputs.iter().copied()));
            if inputs.len() <= LUT_INPUTS {
                let [condition, then, otherwise] = operands.map(|logic| logic.truth_over(&inputs));
                return Logic { inputs, truth: condition & then | !condition & otherwise };
            }
            if let Some(fullest) = operands.iter_mut().max_by_key(|logic| logic.inputs.len()) {
                *fullest = self.close(fullest).into();
            }
        }
    }

    /// The bit that some logic gives.
    pub fn close(&mut self, logic: &Logic) -> Bit {
        let function = Function::new(logic.inputs.clone(), |at| (logic.truth >> at & 1) as i64);
        self.lookup(&function, 1)[0]
    }

    /// Whether all of these bits are set.
    pub fn all(&mut self, bits: &[Bit]) -> Bit {
        let of_group = |group: &[Bit]| self.spells_at_least(group, bit::mask(group.len() as u32));
        match bits.chunks(LUT_INPUTS).map(of_group).collect::<Vec<_>>()[..] {
            [] => Bit::ONE,
            [only] => only,
            ref groups => self.all(groups),
        }
    }
}
