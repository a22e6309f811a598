//! Comparisons with constants, cut so that those on one number share most of their LUTs.

use trigsmith_cost::area::LUT_INPUTS;

use super::{Builder, Function};
use crate::netlist::Cell;
use crate::netlist::bit::{self, Bit};
use crate::netlist::logic::Logic;
use crate::netlist::word::Word;

/// How the comparisons of a number that is too wide for a LUT are made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::netlist) enum Cutting {
    /// The last LUT reads as many top bits as it can, and a comparison of the rest.
    #[default]
    Direct,
    /// It chooses between two comparisons of so many top bits, by one of the rest. Those are shared,
    /// and it has so few inputs that two fit in a site. So many bits are still compared whole.
    Shared { top: usize, whole: usize },
}

impl Builder {
    /// The cutting that makes all of these comparisons of a word with the fewest sites.
    pub fn best_cutting(&mut self, word: &Word, thresholds: &[i64]) -> Cutting {
        let (few, all) = (self.fabric.table_inputs, self.fabric.lut_inputs);
        let shared =
            (3..=all).flat_map(|top| (few..=all).map(move |whole| Cutting::Shared { top, whole }));
        let is_wide = word.bits.len() > few && thresholds.len() > 2;
        let cuttings: Vec<Cutting> =
            [Cutting::Direct].into_iter().chain(shared.filter(|_| is_wide)).collect();
        let build = |builder: &mut Builder, &cutting: &Cutting| {
            Vec::from_iter(
                thresholds.iter().map(|&threshold| builder.at_least_by(cutting, word, threshold)),
            )
        };
        *self.best(&cuttings, build, |builder, tests| 0.5 * f64::from(builder.ticks(tests)))
    }

    fn at_least_by(&mut self, cutting: Cutting, word: &Word, threshold: i64) -> Bit {
        let Cutting::Shared { top, whole } = cutting else { return self.at_least(word, threshold) };
        let (bits, offset) = word.offset_form();
        let (number, cut) = (threshold.abs_diff(offset), bits.len().saturating_sub(top));
        let is_open = word.range.low < threshold && threshold <= word.range.high;
        if !is_open || bits.len() - number.trailing_zeros() as usize <= whole.max(top) {
            return self.at_least(word, threshold);
        }
        let low = self.spells_at_least(&bits[..cut], number & bit::mask(cut as u32));
        let [reaches, passes] =
            [0, 1].map(|more| self.spells_at_least(&bits[cut..], (number >> cut) + more));
        let logic = self.choose(low.into(), reaches.into(), passes.into());
        self.close(&logic)
    }

    /// Whether `word >= threshold`.
    pub fn at_least(&mut self, word: &Word, threshold: i64) -> Bit {
        if threshold <= word.range.low || threshold > word.range.high {
            return Bit::Constant(threshold <= word.range.low);
        }
        let (bits, offset) = word.offset_form();
        self.spells_at_least(&bits, threshold.abs_diff(offset))
    }

    /// Whether `word` has reached an odd number of the ascending `steps`.
    pub fn past_odd_number(&mut self, word: &Word, steps: &[i64], cutting: Cutting) -> Bit {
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
        let mut reached: Vec<Bit> =
            steps.iter().map(|&step| self.at_least_by(cutting, word, step)).collect();
        while reached.len() > 1 {
            let parity = |group: &[Bit]| Function::new(group.to_vec(), |at| at.count_ones().into());
            reached = reached
                .chunks(self.fabric.lut_inputs)
                .map(|g| self.lookup(&parity(g), 1)[0])
                .collect();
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
            _ if bits.len() <= self.fabric.lut_inputs
                && bit::wires(bits.to_vec()).len() == bits.len() =>
            {
                self.node(1, Cell::AtLeast { value: bits.to_vec(), threshold })[0]
            }
            _ => {
                let logic = self.comparison(bits, threshold, self.fabric.lut_inputs);
                self.close(&logic)
            }
        }
    }

    /// The comparison as logic with `room` inputs. The cuts are counted from the top bit, so that
    /// they fall in the same places for every threshold.
    fn comparison(&mut self, bits: &[Bit], threshold: u64, room: usize) -> Logic {
        let low_part = |cut: usize| threshold & bit::mask(cut as u32);
        if room > 2 && bits.len() >= room + self.fabric.lut_inputs {
            let cut = bits.len() - self.fabric.lut_inputs;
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
