//! The area of wide logic, and of waiting. All is in sites of a [`Fabric`].

use std::collections::HashSet;

use crate::{Fabric, Site};

/// The most inputs of a LUT on any fabric. A function of so many is a truth table of 64 bits.
pub const LUT_INPUTS: usize = 6;

/// Two functions of this many signals in all fit in one site with two outputs.
pub const PAIRED_INPUTS: usize = LUT_INPUTS - 1;

/// On AMD's fabrics a chain of this many registers or more becomes a shift register in a LUT.
const SHORTEST_SHIFT_REGISTER: u32 = 3;
const LONGEST_SHIFT_REGISTER: u32 = 32;

impl Fabric {
    /// The LUTs for one bit of logic that reads each input once, such as a comparison with a constant.
    pub fn logic(&self, inputs: usize) -> u64 {
        inputs.saturating_sub(1).div_ceil(self.lut_inputs - 1) as u64
    }

    /// One bit that is chosen by a tree of multiplexers with this many inputs in all.
    pub fn multiplexer(&self, inputs: usize) -> f64 {
        match inputs.checked_sub(self.lut_inputs + 1) {
            None => self.lut[inputs],
            Some(_) => {
                let luts = (inputs - 2).div_ceil(self.lut_inputs - 2);
                let last = inputs - (luts - 1) * (self.lut_inputs - 2);
                (luts - 1) as f64 * self.lut[self.lut_inputs] + self.lut[last]
            }
        }
    }

    /// A table of `width` bits, whose length is a power of two. Each distinct run of 64 entries takes
    /// a LUT per bit, and so does each distinct choice among four runs.
    pub fn table(&self, values: &[u64], width: u32) -> f64 {
        let inputs = values.len().ilog2() as usize;
        if let Some(alone) = self.lut.get(inputs) {
            let twins = if inputs <= self.table_inputs { width / 2 * 2 } else { 0 };
            return f64::from(twins) * self.twin + f64::from(width - twins) * alone;
        }
        let column = |bit: u32| {
            let pack =
                |run: &[u64]| run.iter().fold(0, |word, value| word << 1 | (value >> bit & 1));
            let runs: Vec<u64> = values.chunks(1 << LUT_INPUTS).map(pack).collect();
            let leaves: HashSet<_> =
                runs.iter().filter(|&&run| run != 0 && run != u64::MAX).collect();
            let spans =
                (1..).map(|level| 1 << (2 * level)).take_while(|span| span / 4 < runs.len());
            let choices = spans.map(|span| {
                let differs =
                    |group: &&[u64]| group.chunks(span / 4).any(|p| p != &group[..span / 4]);
                runs.chunks(span).filter(differs).collect::<HashSet<_>>().len()
            });
            leaves.len() as f64 * self.lut[LUT_INPUTS]
                + choices.sum::<usize>() as f64 * self.multiplexer(LUT_INPUTS)
        };
        (0..width).map(column).sum()
    }

    /// A comparison of a number of so many bits with a constant. Others read the same bits.
    pub fn comparator(&self, bits: usize) -> f64 {
        match bits {
            ..=1 => 0.0,
            _ if bits <= self.table_inputs => self.twin.max(0.55),
            _ => self.logic(bits) as f64 * self.lut[self.lut_inputs],
        }
    }

    /// What a comparison takes beside that of its low bits, where its top bits leave no room for those.
    pub fn fine_comparator(&self) -> f64 {
        self.lut[self.lut_inputs].min(self.lut[3] + self.twin / 2.0)
    }

    /// The LUTs that hold one bit for this many clocks. With none, it waits in flip-flops.
    pub fn shift_registers(&self, clocks: u32) -> u64 {
        let shifts =
            matches!(self.site, Site::Slice | Site::Versal) && clocks >= SHORTEST_SHIFT_REGISTER;
        if shifts { clocks.div_ceil(LONGEST_SHIFT_REGISTER).into() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_pays_only_for_runs_that_differ() {
        let (fabric, ones) = (Fabric::ULTRASCALE_PLUS, (0..256u64).map(u64::count_ones));
        let parity: Vec<u64> = ones.map(|ones| u64::from(ones % 2)).collect();
        assert_eq!(fabric.table(&parity[..64], 1), 1.0);
        assert_eq!(fabric.table(&parity, 1), 3.0);
        assert_eq!(fabric.table(&[0; 256], 4), 0.0);
    }
}
