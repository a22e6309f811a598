//! Functions of at most six wires, as truth tables.

use trigsmith_cost::area::LUT_INPUTS;

use super::bit::Bit;

/// The truth table of each input of a LUT.
const INPUT_TRUTHS: [u64; LUT_INPUTS] = [
    0xAAAA_AAAA_AAAA_AAAA,
    0xCCCC_CCCC_CCCC_CCCC,
    0xF0F0_F0F0_F0F0_F0F0,
    0xFF00_FF00_FF00_FF00,
    0xFFFF_0000_FFFF_0000,
    0xFFFF_FFFF_0000_0000,
];

/// At most six distinct wires, in order and not inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Support {
    wires: [Bit; LUT_INPUTS],
    count: u8,
}

/// One function, which depends on each of its inputs. Equal functions are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Logic {
    pub inputs: Support,
    truth: u64,
}

impl Support {
    const EMPTY: Support = Support { wires: [Bit::ZERO; LUT_INPUTS], count: 0 };

    /// The wires among some bits, unless they are too many.
    pub fn of(bits: impl IntoIterator<Item = Bit>) -> Option<Support> {
        let mut support = Support::EMPTY;
        for wire in bits.into_iter().filter(|bit| bit.is_wire()).map(Bit::plain) {
            if let Err(place) = support.binary_search(&wire) {
                let later = support.wires.get_mut(place..=usize::from(support.count))?;
                later.rotate_right(1);
                later[0] = wire;
                support.count += 1;
            }
        }
        Some(support)
    }

    /// The wires of both, unless they are too many.
    pub fn with(&self, other: &Support) -> Option<Support> {
        Support::of(self.iter().chain(other.iter()).copied())
    }
}

impl std::ops::Deref for Support {
    type Target = [Bit];

    fn deref(&self) -> &[Bit] {
        &self.wires[..self.count.into()]
    }
}

impl From<Bit> for Logic {
    fn from(bit: Bit) -> Self {
        let plain = if bit.is_wire() { INPUT_TRUTHS[0] } else { 0 };
        let truth = if bit.is_inverted() || bit == Bit::ONE { !plain } else { plain };
        Logic { inputs: Support::of([bit]).expect("one wire fits"), truth }
    }
}

impl std::ops::Not for Logic {
    type Output = Logic;

    fn not(self) -> Logic {
        Logic { truth: !self.truth, ..self }
    }
}

impl Logic {
    /// Truth tables for [`Logic::of`]. The choice is `operands[0] ? operands[1] : operands[2]`.
    pub const AND: u64 = 0b1000;
    pub const XOR: u64 = 0b0110;
    pub const CHOICE: u64 = 0b1101_1000;

    /// A truth table applied to some operands, unless they read too many wires together.
    pub fn of(truth: u64, operands: &[Logic]) -> Option<Logic> {
        let inputs = Support::of(operands.iter().flat_map(|logic| logic.inputs.iter().copied()))?;
        let mut truths = [0; LUT_INPUTS];
        truths.iter_mut().zip(operands).for_each(|(own, logic)| *own = logic.truth_over(&inputs));
        let whole = Logic { inputs, truth: apply(truth, &truths[..operands.len()]) };
        let matters = |&(place, _): &(usize, &Bit)| {
            (whole.truth ^ whole.truth >> (1 << place)) & !INPUT_TRUTHS[place] != 0
        };
        let inputs = Support::of(inputs.iter().enumerate().filter(matters).map(|(_, &wire)| wire))?;
        Some(if inputs == whole.inputs {
            whole
        } else {
            Logic { inputs, truth: whole.truth_over(&inputs) }
        })
    }

    /// A truth table applied to at most six bits.
    pub fn of_bits(truth: u64, bits: &[Bit]) -> Logic {
        Logic::of(truth, &Vec::from_iter(bits.iter().map(|&bit| bit.into())))
            .expect("six wires fit")
    }

    /// `condition ? then : otherwise`, on at most `limit` wires. The fullest operands are given LUTs
    /// of their own by `close` until it fits.
    pub fn choose(
        mut operands: [Logic; 3],
        limit: usize,
        mut close: impl FnMut(&Logic) -> Bit,
    ) -> Logic {
        if operands[1] == operands[2] {
            return operands[1];
        }
        loop {
            if let Some(logic) =
                Logic::of(Logic::CHOICE, &operands).filter(|l| l.inputs.len() <= limit)
            {
                return logic;
            }
            if let Some(fullest) = operands.iter_mut().max_by_key(|logic| logic.inputs.len()) {
                *fullest = close(fullest).into();
            }
        }
    }

    /// The same with other logic in the place of a wire, unless that makes too many inputs.
    pub fn replacing(&self, wire: Bit, with: Logic) -> Option<Logic> {
        let operand = |&input: &Bit| if input == wire { with } else { input.into() };
        Logic::of(self.truth, &Vec::from_iter(self.inputs.iter().map(operand)))
    }

    /// Its truth table on the pins of a LUT. An input that is on no pin counts as 0.
    pub fn truth_over(&self, pins: &[Bit]) -> u64 {
        let mut truths = [0; LUT_INPUTS];
        for (truth, input) in truths.iter_mut().zip(self.inputs.iter()) {
            *truth = pins.iter().position(|pin| pin == input).map_or(0, |pin| INPUT_TRUTHS[pin]);
        }
        apply(self.truth, &truths[..self.inputs.len()])
    }

    /// Its value where every input is 0.
    pub fn at_zero(&self) -> bool {
        self.truth & 1 == 1
    }

    /// The constant or wire that it equals, if it needs no LUT.
    pub fn as_bit(&self) -> Option<Bit> {
        let plain = self.inputs.first().copied().unwrap_or(Bit::ZERO);
        (self.inputs.len() <= 1).then(|| plain.flipped_if(self.at_zero()))
    }
}

/// The truth table of a function whose inputs have these truth tables, by Shannon expansion.
fn apply(truth: u64, inputs: &[u64]) -> u64 {
    let Some((top, rest)) = inputs.split_last() else { return (truth & 1).wrapping_neg() };
    top & apply(truth >> (1 << rest.len()), rest) | !top & apply(truth, rest)
}
