//! Comparisons with constants, cut so that those on one number share most of their LUTs.

use trigsmith_cost::area::LUT_INPUTS;

use super::{Builder, Function, Logic};
use crate::netlist::Cell;
use crate::netlist::bit::{self, Bit};
use crate::netlist::word::Word;

impl Builder {
    /// Whether `word >= threshold`.
    pub fn at_least(&mut self, word: &Word, threshold: i64) -> Bit {
        if threshold <= word.range.low || threshold > word.range.high {
            return Bit::Constant(threshold <= word.range.low);
        }
        let (bits, offset) = word.offset_form();
        self.spells_at_least(&bits, threshold.abs_diff(offset))
    }

    /// Whether `word` has reached an odd number of the ascending `steps`.
    pub fn past_odd_number(&mut self, word: &Word, steps: &[i64]) -> Bit {
        let (bits, offset) = word.offset_form();
        let aligned = steps.iter().map(|step| step.abs_diff(offset).trailing_zeros() as usize);
        let ignored = aligned.min().unwrap_or(0).min(bits.len());
        if steps.len() > 1 && bits.len() - ignored <= LUT_INPUTS {
            let function = Function::new(bits[ignored..].to_vec(), |address| {
                let code = offset + (address << ignored) as i64;
                steps.partition_point(|&step| step <= code) as i64
            });
            return self.lookup(&function, 1)[0];
        }
        let mut reached: Vec<Bit> = steps.iter().map(|&step| self.at_least(word, step)).collect();
        while reached.len() > 1 {
            let parity = |group: &[Bit]| Function::new(group.to_vec(), |at| at.count_ones().into());
            reached = reached.chunks(LUT_INPUTS).map(|g| self.lookup(&parity(g), 1)[0]).collect();
        }
        reached.first().copied().unwrap_or(Bit::ZERO)
    }

    /// Whether the unsigned number in `bits` is at least `threshold`.
    pub fn spells_at_least(&mut self, bits: &[Bit], threshold: u64) -> Bit {
        if threshold == 0 || threshold > bit::mask(bits.len() as u32) {
            return Bit::Constant(threshold == 0);
        }
        let ignored = threshold.trailing_zeros();
        let (bits, threshold) = (&bits[ignored as usize..], threshold >> ignored);
        match bits {
            [only] => *only,
            _ if bits.len() <= LUT_INPUTS && bit::wires(bits.to_vec()).len() == bits.len() => {
                self.node(1, Cell::AtLeast { value: bits.to_vec(), threshold })[0]
            }
            _ => {
                let logic = self.comparison(bits, threshold, LUT_INPUTS);
                self.close(&logic)
            }
        }
    }

    /// The comparison as logic with `room` inputs. The cuts are counted from the top bit, so that
    /// they fall in the same places for every threshold.
    fn comparison(&mut self, bits: &[Bit], threshold: u64, room: usize) -> Logic {
        let low_part = |cut: usize| threshold & bit::mask(cut as u32);
        if room > 2 && bits.len() >= room + LUT_INPUTS {
            let cut = bits.len() - LUT_INPUTS;
            let low = self.comparison(&bits[..cut], low_part(cut), room - 2);
            let reaches = self.spells_at_least(&bits[cut..], threshold >> cut);
            let passes = self.spells_at_least(&bits[cut..], (threshold >> cut) + 1);
            return self.choose(low, reaches.into(), passes.into());
        }
        let cut = if bits.len() <= room { 0 } else { bits.len() + 1 - room };
        let mut logic: Logic = self.spells_at_least(&bits[..cut], low_part(cut)).into();
        for (place, &bit) in bits.iter().enumerate().skip(cut) {
            logic = match threshold >> place & 1 {
                1 => self.choose(bit.into(), logic, Bit::ZERO.into()),
                _ => self.choose(bit.into(), Bit::ONE.into(), logic),
            };
        }
        logic
    }
}
