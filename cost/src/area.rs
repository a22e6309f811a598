//! Area in 6-input LUTs, as Yosys 0.69 maps for UltraScale+. Flip-flops are not counted.

use std::collections::HashSet;

/// The inputs of one LUT.
pub const LUT_INPUTS: usize = 6;

/// A position of an adder is one LUT, which has this many inputs left to compute an addend with.
pub const ADDEND_INPUTS: usize = LUT_INPUTS - 1;

/// What each bit that enters a long sum costs: at best, three LUTs remove five bits.
pub const SUMMED_BIT: f64 = 0.65;

/// A chain of this many registers or more becomes a shift register, which takes a LUT.
const SHORTEST_SHIFT_REGISTER: u32 = 3;
const LONGEST_SHIFT_REGISTER: u32 = 32;

/// What one LUT of a netlist becomes in Yosys, whose mapper prices a full LUT as two smaller ones,
/// and so splits many. These are fitted to five forests and three networks, which the benchmark
/// of the estimate does not use.
pub mod mapped {
    /// A position of an adder.
    pub const ADDER: f64 = 1.05;
    /// Logic with five inputs or fewer.
    pub const PART_FULL: f64 = 1.08;
    /// A bit of a table with six address bits.
    pub const FULL_TABLE: f64 = 1.15;
    /// A LUT of a larger table.
    pub const ROM: f64 = 1.6;
    /// A comparator that only single bits of logic read, and that is partly merged into those.
    pub const INNER_COMPARATOR: f64 = 0.65;
    /// A comparator or multiplexer with six inputs.
    pub const FULL_LOGIC: f64 = 1.45;
}

/// One bit of logic that reads each of its inputs once, such as a comparison with a constant.
pub fn logic(inputs: usize) -> u64 {
    inputs.saturating_sub(1).div_ceil(LUT_INPUTS - 1) as u64
}

/// One bit that is chosen by a tree of multiplexers with this many inputs in all.
pub fn multiplexer(inputs: usize) -> u64 {
    if inputs <= LUT_INPUTS { logic(inputs) } else { (inputs - 2).div_ceil(4) as u64 }
}

/// A table of `width` bits on at most six signals, and its share of the sum that it enters.
pub fn summed_table(width: u32) -> f64 {
    f64::from(width) * mapped::FULL_TABLE + SUMMED_BIT
}

/// A table of `width` bits, whose length is a power of two. Each distinct run of 64 entries takes
/// a LUT per bit, and so does each distinct choice among four runs.
pub fn table(values: &[u64], width: u32) -> u64 {
    let column = |bit: u32| {
        let pack = |run: &[u64]| run.iter().fold(0, |word, value| word << 1 | (value >> bit & 1));
        let runs: Vec<u64> = values.chunks(1 << LUT_INPUTS).map(pack).collect();
        let leaves: HashSet<_> = runs.iter().filter(|&&run| run != 0 && run != u64::MAX).collect();
        let spans = (1..).map(|level| 1 << (2 * level)).take_while(|span| span / 4 < runs.len());
        let choices = spans.map(|span| {
            let differs = |group: &&[u64]| group.chunks(span / 4).any(|p| p != &group[..span / 4]);
            runs.chunks(span).filter(differs).collect::<HashSet<_>>().len()
        });
        (leaves.len() + choices.sum::<usize>()) as u64
    };
    (0..width).map(column).sum()
}

/// One bit that waits for this many clocks.
pub fn waiting(clocks: u32) -> u64 {
    let shifts = clocks >= SHORTEST_SHIFT_REGISTER;
    if shifts { clocks.div_ceil(LONGEST_SHIFT_REGISTER).into() } else { 0 }
}

/// The DSP blocks, of 27 by 18 bits, for one signed product.
pub fn dsps(left: usize, right: usize) -> u64 {
    let blocks = |bits: usize, size: usize| bits.saturating_sub(1).div_ceil(size - 1).max(1);
    (blocks(left.max(right), 27) * blocks(left.min(right), 18)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_pays_only_for_runs_that_differ() {
        let parity: Vec<u64> = (0..256u64).map(|i| u64::from(i.count_ones() % 2)).collect();
        assert_eq!(table(&parity[..64], 1), 1);
        assert_eq!(table(&parity, 1), 3);
        assert_eq!(table(&[0; 256], 4), 0);
    }
}
