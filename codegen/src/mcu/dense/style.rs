//! The ways in which each core can multiply a layer out.

use super::Layer;
use crate::fixed::Range;
use crate::mcu::Core;
use crate::mcu::asm::{Asm, Type};

/// Past this many weights, code for each one is too large to be worth trying.
const MAX_UNROLLED_WEIGHTS: usize = 12_000;

/// How weights reach the multiplier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    /// Many words in one load, each a pair of 16-bit weights for a pair of inputs.
    Pairs,
    /// As `Pairs`, with two pairs of bytes in each word.
    BytePairs,
    /// Many words in one load, each a single weight.
    Words,
    /// One load for each weight.
    Singles(Type),
    /// Weights are in the instructions, and zeros cost nothing.
    Immediates,
}

/// How a layer is laid out in code and registers.
#[derive(Clone, Copy)]
pub struct Style {
    pub feed: Feed,
    /// The filters in a block.
    pub sums: usize,
    /// The registers that hold inputs. If they hold all of a matrix's, those are loaded only once.
    pub inputs: usize,
    /// The registers that weights are loaded into.
    pub stream: usize,
    /// If all blocks call one subroutine, the inputs in one pass of its loop.
    pub pass: Option<usize>,
}

impl Feed {
    /// The inputs that one multiply takes.
    pub fn lanes(self) -> usize {
        if matches!(self, Feed::Pairs | Feed::BytePairs) { 2 } else { 1 }
    }

    fn inline(self, [sums, inputs, stream]: [usize; 3]) -> Style {
        Style { feed: self, sums, inputs, stream, pass: None }
    }

    fn shared(self, registers: [usize; 3], pass: usize) -> Style {
        Style { pass: Some(pass), ..self.inline(registers) }
    }
}

fn fits(range: Range, bytes: usize) -> bool {
    Type { bytes, signed: true }.range().covers(range)
}

impl Style {
    /// The styles that are worth trying. Each fills the core's registers in its own way.
    pub fn candidates(asm: &Asm, layer: &Layer) -> Vec<Style> {
        let weights = Range::of(layer.weights.iter().map(|&weight| weight.into()));
        let (input, singles) = (layer.input, Feed::Singles(Type::holding(weights)));
        let pairs_up = input.buffer.kind.bytes == 2 && fits(input.hull(), 2) && fits(weights, 2);
        let mut styles = match asm.core {
            Core::CortexM4 if pairs_up => Style::paired(layer, weights),
            Core::CortexM4 => vec![
                Feed::Words.shared([5, 1, 5], 64),
                singles.shared([6, 1, 1], 2),
                Feed::Immediates.inline([8, 1, 2]),
            ],
            Core::CortexM0 => vec![
                Feed::Words.shared([5, 1, 5], 64),
                singles.shared([7, 1, 1], 16),
                singles.shared([7, 1, 1], 2),
                Feed::Immediates.inline([7, 1, 2]),
            ],
            Core::Riscv32 => vec![
                singles.shared([16, 1, 1], 32),
                singles.shared([8, 1, 1], 2),
                Feed::Immediates.inline([16, 1, 2]),
            ],
        };
        let nonzero = layer.weights.iter().filter(|&&weight| weight != 0).count();
        let unrolled = |feed| if feed == Feed::Immediates { nonzero } else { layer.weights.len() };
        styles.retain(|style| style.pass.is_some() || unrolled(style.feed) <= MAX_UNROLLED_WEIGHTS);
        styles
    }

    /// The styles for the Cortex-M4's two multiplies in one instruction.
    fn paired(layer: &Layer, weights: Range) -> Vec<Style> {
        let mut shapes = vec![[3, 3, 6], [4, 2, 6], [5, 1, 6], [1, 5, 6]];
        let pairs = layer.runs().iter().map(|run| run.len.div_ceil(2)).sum();
        if pairs <= 7 && layer.window.positions() == 1 {
            shapes.extend([[1, pairs, 12 - pairs], [2, pairs, 11 - pairs]]);
        }
        let mut styles: Vec<_> =
            shapes.into_iter().map(|shape| Feed::Pairs.inline(shape)).collect();
        styles.extend([Feed::Pairs.shared([3, 3, 5], 192), Feed::Pairs.shared([4, 2, 4], 8)]);
        if fits(weights, 1) {
            styles.push(Feed::BytePairs.shared([4, 2, 4], 64));
            styles.push(Feed::BytePairs.shared([4, 2, 3], 8));
        }
        styles.push(Feed::Immediates.inline([8, 1, 2]));
        styles
    }
}
