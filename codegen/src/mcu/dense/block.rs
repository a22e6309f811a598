//! The multiplies of one block of filters, and the table of weights that goes with them.

use super::Run;
use super::kernel::{INPUTS, Kernel, POINTERS, WEIGHTS};
use super::style::Feed;
use crate::mcu::asm::{Asm, Binary, Place, Reg, T, Type};

/// One entry of a block's table. `sum` numbers the filters within the block.
#[derive(Clone, Copy)]
pub enum Cell {
    Bias { sum: usize },
    Weight { sum: usize, tap: usize, bytes: usize },
    Zeros { bytes: usize },
}

impl Cell {
    fn bytes(&self) -> usize {
        match *self {
            Cell::Bias { .. } => 4,
            Cell::Weight { bytes, .. } | Cell::Zeros { bytes } => bytes,
        }
    }

    /// The same cell, so many taps further on.
    fn after(self, taps: usize) -> Cell {
        match self {
            Cell::Weight { sum, tap, bytes } => Cell::Weight { sum, tap: tap + taps, bytes },
            other => other,
        }
    }
}

impl Kernel<'_> {
    /// Fills in each block's cells.
    pub fn table(&self, asm: &Asm) -> Vec<u8> {
        let (mut table, mut cells, mut sums) = (vec![], vec![], 0);
        for filters in self.blocks().filter(|_| self.style.feed != Feed::Immediates) {
            if sums != filters.len() {
                sums = filters.len();
                asm.trial(|asm| cells = self.block(asm, sums));
            }
            for cell in &cells {
                let value = match *cell {
                    Cell::Bias { sum } => self.layer.bias[filters.start + sum] as i32,
                    Cell::Weight { sum, tap, .. } => self.layer.filter(filters.start + sum)[tap],
                    Cell::Zeros { .. } => 0,
                };
                table.extend(&value.to_le_bytes()[..cell.bytes()]);
            }
        }
        table
    }

    /// Makes the sums of one block, and gives the cells that it reads.
    pub fn block(&self, asm: &mut Asm, sums: usize) -> Vec<Cell> {
        let streams = !matches!(self.style.feed, Feed::Singles(_));
        let mut bias_is_due = streams && asm.is_m4() && self.stretches[0].times == 1;
        let mut cells = if bias_is_due { vec![] } else { self.load_biases(asm, sums) };
        for stretch in &self.stretches {
            let elements: usize = stretch.operands.iter().map(|operand| operand.len).sum();
            let (stride, mut pass) = (elements * self.layer.input.buffer.kind.bytes, vec![]);
            asm.repeat(stretch.times, POINTERS, |asm| {
                pass = self.multiply(asm, &stretch.operands, sums, bias_is_due);
                asm.advance(INPUTS, stride as isize);
            });
            asm.advance(INPUTS, -((stride * stretch.times) as isize));
            bias_is_due = false;
            for time in 0..stretch.times {
                cells.extend(pass.iter().map(|cell| cell.after(time * elements)));
            }
        }
        let bytes: usize = cells.iter().map(Cell::bytes).sum();
        let padding = bytes.next_multiple_of(4) - bytes;
        asm.advance(WEIGHTS, padding as isize);
        cells.push(Cell::Zeros { bytes: padding });
        cells
    }

    fn load_biases(&self, asm: &mut Asm, sums: usize) -> Vec<Cell> {
        let bias = |reg, sum| (reg, vec![Cell::Bias { sum }]);
        let sums: Vec<_> = self.sums[..sums].iter().copied().enumerate().collect();
        if !asm.is_m0() {
            return take_words(asm, sums.iter().map(|&(sum, reg)| bias(reg, sum)).collect());
        }
        // A Cortex-M0 loads only into its low registers.
        let mut cells = vec![];
        for group in sums.chunks(self.stream.len().max(3)) {
            let carried = || (0..).map(Reg).zip(group);
            cells.extend(take_words(
                asm,
                carried().map(|(low, &(sum, _))| bias(low, sum)).collect(),
            ));
            carried().for_each(|(low, &(_, reg))| asm.copy(reg, low));
        }
        cells
    }

    /// Multiplies each operand into each sum, loading inputs and weights as they run out.
    fn multiply(&self, asm: &mut Asm, operands: &[Run], sums: usize, with_bias: bool) -> Vec<Cell> {
        let products: Vec<(Run, usize)> =
            operands.iter().flat_map(|&operand| (0..sums).map(move |sum| (operand, sum))).collect();
        let per_word = if self.style.feed == Feed::BytePairs { 2 } else { 1 };
        let (per_load, held) = (per_word * self.stream.len(), self.inputs.len());
        let mut cells = vec![];
        for (index, &(_, sum)) in products.iter().enumerate() {
            let (operand, slot) = (index / sums, index % per_load);
            if sum == 0 && operand % held == 0 && !self.holds_inputs {
                self.load_inputs(asm, &operands[operand..operands.len().min(operand + held)]);
            }
            if slot == 0 {
                let due = &products[index..products.len().min(index + per_load)];
                let biases = if with_bias && index == 0 { sums } else { 0 };
                cells.extend(self.load_weights(asm, due, biases));
            }
            let (sum, x) = (self.sums[sum], self.inputs[operand % held]);
            let weights = self.stream[slot / per_word];
            match self.style.feed {
                Feed::Pairs => asm.multiply_add_pairs(sum, x, weights),
                Feed::BytePairs => {
                    asm.widen_bytes(T, weights, slot % 2 == 1);
                    asm.multiply_add_pairs(sum, x, T);
                }
                _ => asm.multiply_add(sum, x, weights),
            }
        }
        cells
    }

    /// Loads the weights of these products, and so many biases with them.
    fn load_weights(&self, asm: &mut Asm, products: &[(Run, usize)], biases: usize) -> Vec<Cell> {
        let cell = |product: usize, lane: usize, bytes| match products.get(product) {
            Some(&(run, sum)) if lane < run.len => Cell::Weight { sum, tap: run.tap + lane, bytes },
            _ => Cell::Zeros { bytes },
        };
        let each = 0..products.len();
        let words: Vec<Vec<Cell>> = match self.style.feed {
            Feed::Singles(kind) => {
                asm.load(self.stream[0], Place::new(WEIGHTS, kind));
                asm.advance(WEIGHTS, kind.bytes as isize);
                return vec![cell(0, 0, kind.bytes)];
            }
            Feed::Pairs => each.map(|p| vec![cell(p, 0, 2), cell(p, 1, 2)]).collect(),
            Feed::BytePairs => each
                .step_by(2)
                .map(|p| vec![cell(p, 0, 1), cell(p + 1, 0, 1), cell(p, 1, 1), cell(p + 1, 1, 1)])
                .collect(),
            _ => each.map(|p| vec![cell(p, 0, 4)]).collect(),
        };
        let biases = (0..biases).map(|sum| (self.sums[sum], vec![Cell::Bias { sum }]));
        take_words(asm, self.stream.iter().copied().zip(words).chain(biases).collect())
    }

    pub fn load_inputs(&self, asm: &mut Asm, operands: &[Run]) {
        let (buffer, window) = (self.layer.input.buffer, self.layer.window);
        let place = |operand: &Run| Place::new(INPUTS, buffer.kind).at(operand.offset);
        let (regs, is_paired) = (&self.inputs[..operands.len()], self.style.feed.lanes() == 2);
        let is_aligned = buffer.on_stack().is_some()
            && operands[0].offset.is_multiple_of(2)
            && (window.positions() == 1 || window.channels.is_multiple_of(2));
        let is_adjacent = operands.windows(2).all(|pair| pair[0].offset + 2 == pair[1].offset);
        if is_paired && is_aligned && is_adjacent {
            // What follows an odd input out is within the frame, and meets a weight of 0.
            return asm.load_many(regs, place(&operands[0]));
        }
        for (&reg, operand) in regs.iter().zip(operands) {
            let kind = if operand.len == 2 { Type::WORD } else { buffer.kind };
            asm.load(reg, Place { kind, ..place(operand) });
        }
    }

    pub fn multiply_by_immediates(&self, asm: &mut Asm, filters: std::ops::Range<usize>) {
        let (x, negated) = (self.inputs[0], self.stream[1]);
        let sums = || filters.clone().zip(self.sums.iter().copied());
        for (filter, sum) in sums() {
            let carrier = if sum.is_low() || !asm.is_m0() { sum } else { T };
            asm.constant(carrier, self.layer.bias[filter] as i32);
            asm.copy(sum, carrier);
        }
        for operand in self.stretches.iter().flat_map(|stretch| &stretch.operands) {
            let weight = |(filter, sum)| (self.layer.filter(filter)[operand.tap], sum);
            let terms: Vec<_> = sums().map(weight).filter(|&(weight, _)| weight != 0).collect();
            if !terms.is_empty() {
                self.load_inputs(asm, &[*operand]);
            }
            // A Cortex-M0 has no negative immediates.
            let negates = asm.is_m0() && terms.iter().any(|&(weight, _)| weight < 0);
            if negates {
                asm.negate(negated, x);
            }
            for (weight, sum) in terms {
                match weight {
                    ..0 if negates => add_multiple(asm, sum, negated, weight.wrapping_neg()),
                    _ => add_multiple(asm, sum, x, weight),
                }
            }
        }
    }
}

fn add_multiple(asm: &mut Asm, sum: Reg, x: Reg, weight: i32) {
    match weight {
        1 => asm.binary(Binary::Add, sum, sum, x),
        -1 => asm.binary(Binary::Subtract, sum, sum, x),
        _ => {
            asm.constant(T, weight);
            asm.multiply_add(sum, x, T);
        }
    }
}

/// Loads the next words of the table, which must lie in the order of their registers.
fn take_words(asm: &mut Asm, mut words: Vec<(Reg, Vec<Cell>)>) -> Vec<Cell> {
    words.sort_by_key(|&(reg, _)| reg);
    let (regs, cells): (Vec<_>, Vec<_>) = words.into_iter().unzip();
    asm.load_many(&regs, Place::new(WEIGHTS, Type::WORD));
    asm.advance(WEIGHTS, 4 * regs.len() as isize);
    cells.concat()
}
