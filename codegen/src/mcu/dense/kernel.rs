//! The code for a layer whose sums fit 32 bits: its registers, its loops and its results.

use std::ops::Range;

use super::style::{Feed, Style};
use super::{Layer, Run};
use crate::mcu::asm::{Asm, Num, P, Place, Reg, Slot, Subroutine};
use crate::mcu::window;

pub const INPUTS: Reg = P[1];
pub const WEIGHTS: Reg = P[2];
pub const POINTERS: &[Reg] = &[INPUTS, WEIGHTS];
/// Points at the results while they are stored, when the weights' registers are free.
const RESULTS: Reg = Reg(2);

/// Multiplies that are written out once, and may be run several times further along a run.
pub struct Stretch {
    /// The inputs of each multiply: one, or a pair.
    pub operands: Vec<Run>,
    pub times: usize,
}

/// A layer in one style, with its registers.
pub struct Kernel<'a> {
    pub layer: &'a Layer<'a>,
    pub style: Style,
    pub stretches: Vec<Stretch>,
    pub stream: Vec<Reg>,
    pub inputs: Vec<Reg>,
    pub sums: Vec<Reg>,
    spare: Vec<Reg>,
    /// Whether the inputs stay in their registers from block to block.
    pub holds_inputs: bool,
}

impl<'a> Kernel<'a> {
    pub fn new(asm: &Asm, layer: &'a Layer<'a>, style: Style) -> Self {
        let stretches = stretches(layer, style);
        let holds_inputs = layer.window.positions() == 1
            && (style.feed, style.pass) == (Feed::Pairs, None)
            && stretches[0].operands.len() <= style.inputs;
        let mut free = asm.registers();
        free.retain(|reg| !POINTERS.contains(reg));
        if style.pass.is_some() && asm.is_m4() {
            // The last register is the one that a call returns through.
            free.pop();
        }
        free.extend(holds_inputs.then_some(INPUTS));
        let mut take = |count: usize| free.drain(..count).collect::<Vec<_>>();
        // The first register is left for widening bytes. Storing results takes the first three.
        let first = usize::from(style.feed == Feed::BytePairs);
        let stream = take((first + style.stream).max(3))[first..][..style.stream].to_vec();
        let (inputs, sums) = (take(style.inputs), take(style.sums));
        free.retain(|&reg| !asm.is_m0() && reg != INPUTS);
        Kernel { layer, style, stretches, stream, inputs, sums, spare: free, holds_inputs }
    }

    pub fn emit(&self, asm: &mut Asm) {
        let layer = self.layer;
        let slides = layer.window.positions() > 1;
        asm.counters.clone_from(&self.spare);
        let table = self.table(asm);
        let table_bytes = table.len() as isize;
        if !table.is_empty() {
            asm.point_at_table(WEIGHTS, table);
        }
        if slides {
            layer.output.point(asm, RESULTS);
            asm.store(RESULTS, Slot::Spill.into());
        }
        layer.input.buffer.point(asm, INPUTS);
        if self.holds_inputs {
            self.load_inputs(asm, &self.stretches[0].operands);
        }
        window::slide(asm, layer.window, layer.input.buffer, POINTERS, |asm| {
            let mut subroutine = None;
            for filters in self.blocks() {
                self.run_block(asm, filters.clone(), &mut subroutine);
                self.store_block(asm, filters, slides);
            }
            asm.advance(WEIGHTS, -table_bytes);
            if slides {
                asm.advance(RESULTS, (layer.sums.len() * layer.output.kind.bytes) as isize);
                asm.settle(&[RESULTS]);
                asm.store(RESULTS, Slot::Spill.into());
            }
        });
        asm.count_in_high_registers();
    }

    /// The filters of each block.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let (filters, size) = (self.layer.sums.len(), self.style.sums);
        (0..filters).step_by(size).map(move |first| first..filters.min(first + size))
    }

    fn run_block(&self, asm: &mut Asm, filters: Range<usize>, shared: &mut Option<Subroutine>) {
        let size = self.style.sums;
        let is_one_of_many = filters.len() == size && self.layer.sums.len() >= 2 * size;
        if self.style.feed == Feed::Immediates {
            self.multiply_by_immediates(asm, filters);
        } else if self.style.pass.is_some() && is_one_of_many {
            let body = |asm: &mut Asm| drop(self.block(asm, size));
            let subroutine = *shared.get_or_insert_with(|| asm.subroutine(POINTERS, body));
            asm.call(subroutine, POINTERS);
        } else {
            self.block(asm, filters.len());
        }
    }

    fn store_block(&self, asm: &mut Asm, filters: Range<usize>, slides: bool) {
        let Layer { output, rescales, sums, .. } = self.layer;
        let results = if slides {
            asm.load(RESULTS, Slot::Spill.into());
            Place::new(RESULTS, output.kind)
        } else {
            output.place(asm, RESULTS)
        };
        for (filter, &sum) in filters.zip(&self.sums) {
            let low = if asm.is_m0() && !sum.is_low() { Num::A.low } else { sum };
            asm.copy(low, sum);
            if !rescales.is_empty() {
                asm.rescale(low.into(), sums[filter], &rescales[filter]);
            }
            asm.store_number(low.into(), results.at(filter));
        }
    }
}

/// Loops over each run that is long enough, and writes out all the rest together.
fn stretches(layer: &Layer, style: Style) -> Vec<Stretch> {
    let (lanes, pass) = (style.feed.lanes(), style.pass.unwrap_or(usize::MAX));
    let operands = |run: Run| (0..run.len).step_by(lanes).map(move |start| run.part(start, lanes));
    let (mut stretches, mut rest) = (vec![], vec![]);
    for run in layer.runs() {
        let times = if run.len / pass > 1 { run.len / pass } else { 0 };
        if times > 0 {
            stretches.push(Stretch { operands: operands(run.part(0, pass)).collect(), times });
        }
        rest.extend(operands(run.part(times * pass, run.len)));
    }
    if !rest.is_empty() {
        stretches.insert(0, Stretch { operands: rest, times: 1 });
    }
    stretches
}
