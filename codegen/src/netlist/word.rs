//! Integers on wires, each as narrow as its range.

use super::bit::{self, Bit};
use crate::fixed::Range;

/// An integer of `range.bits()` bits, in two's complement if the range is signed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub bits: Vec<Bit>,
    pub range: Range,
}

impl Word {
    /// The integer in `range` whose lowest bits are these, of which there must be enough.
    pub fn new(mut bits: Vec<Bit>, range: Range) -> Self {
        if range.low == range.high {
            return Word::constant(range.low);
        }
        bits.truncate(range.bits() as usize);
        Word { bits, range }
    }

    pub fn constant(value: i64) -> Self {
        let range = Range::point(value);
        Word { bits: bit::constant(value, range.bits()), range }
    }

    pub fn of_bit(bit: Bit) -> Self {
        match bit {
            Bit::Constant(value) => Word::constant(value.into()),
            wire => Word::new(vec![wire], Range::new(0, 1)),
        }
    }

    /// Its lowest `width` bits, extended if need be.
    pub fn resized(&self, width: u32) -> Vec<Bit> {
        let mut bits = self.bits.clone();
        bits.resize(width as usize, self.sign());
        bits
    }

    /// Its bits in two's complement, whatever its range.
    pub fn signed_bits(&self) -> Vec<Bit> {
        self.resized(self.range.bits() + u32::from(!self.range.signed()))
    }

    pub fn sign(&self) -> Bit {
        if self.range.signed() { self.bits[self.bits.len() - 1] } else { Bit::ZERO }
    }

    /// The same integer as unsigned bits plus an offset, which costs no logic.
    pub fn offset_form(&self) -> (Vec<Bit>, i64) {
        let mut bits = self.bits.clone();
        match bits.last_mut() {
            Some(sign) if self.range.signed() => *sign = !*sign,
            _ => return (bits, 0),
        }
        let offset = -1 << (bits.len() - 1);
        (bits, offset)
    }

    /// The same integer where it is known to be in `range` too.
    pub fn within(&self, range: Range) -> Word {
        let range = Range::new(range.low.max(self.range.low), range.high.min(self.range.high));
        Word::new(self.resized(range.bits()), range)
    }
}
