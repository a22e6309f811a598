//! Matrices and convolutions. A matrix is a convolution with one position.
//!
//! Filters are taken in blocks whose sums stay in registers. Weights come from a table, in the very
//! order that the code uses them. Each [`Style`] that suits the core is tried, and the best is kept.

mod block;
mod kernel;
mod style;
mod wide;

use self::kernel::Kernel;
use self::style::Style;
use super::asm::{Asm, is_narrow};
use super::elements::Vector;
use super::frame::Buffer;
use crate::fixed::{Range, Rescale, Window};

/// For speed, a layer may take this much flash, or else [`GROWTH`] times the least that it can.
const ALLOWANCE_BYTES: usize = 48 << 10;
const GROWTH: f64 = 2.2;

/// A convolution that has no padding, with the rescale that follows it.
pub struct Layer<'a> {
    pub window: &'a Window,
    pub input: Vector<'a>,
    pub weights: &'a [i32],
    /// One for each filter.
    pub bias: &'a [i64],
    /// The range of each filter's sum.
    pub sums: Vec<Range>,
    /// Empty, or else repeating over the filters. See [`can_fuse`].
    pub rescales: &'a [Rescale],
    pub output: Buffer,
}

/// Weights that meet inputs which are adjacent in memory.
#[derive(Clone, Copy)]
struct Run {
    /// Of the first input, in elements from the window's corner.
    offset: usize,
    /// Of the first weight, within its filter.
    tap: usize,
    len: usize,
}

impl Run {
    /// At most `len` of its weights, from `start`.
    fn part(self, start: usize, len: usize) -> Run {
        Run { offset: self.offset + start, tap: self.tap + start, len: len.min(self.len - start) }
    }
}

/// Whether the sums can be rescaled in the registers that they are made in.
pub fn can_fuse(sums: &[Range], rescales: &[Rescale]) -> bool {
    let mut pairs = sums.iter().zip(rescales.iter().cycle());
    sums.len().is_multiple_of(rescales.len())
        && pairs.all(|(&sum, rescale)| Asm::rescale_ranges(sum, rescale).into_iter().all(is_narrow))
}

impl Layer<'_> {
    pub fn emit(&self, asm: &mut Asm) {
        if !self.sums.iter().copied().all(is_narrow) {
            return wide::emit(asm, self);
        }
        let tried: Vec<_> = Style::candidates(asm, self)
            .into_iter()
            .map(|style| (asm.trial(|asm| Kernel::new(asm, self, style).emit(asm)), style))
            .collect();
        let least = tried.iter().map(|&((_, bytes), _)| bytes).min().unwrap_or(0);
        let allowed = if asm.for_speed() {
            ALLOWANCE_BYTES.max((least as f64 * GROWTH) as usize)
        } else {
            least
        };
        let fitting = tried.into_iter().filter(|&((_, bytes), _)| bytes <= allowed);
        let (_, style) = fitting.min_by_key(|&(cost, _)| cost).expect("the smallest is allowed");
        Kernel::new(asm, self, style).emit(asm);
    }

    fn filter(&self, index: usize) -> &[i32] {
        &self.weights[index * self.window.filter_len()..][..self.window.filter_len()]
    }

    fn runs(&self) -> Vec<Run> {
        let (channels, mut runs) = (self.window.channels, Vec::<Run>::new());
        for (tap, pixel) in self.window.taps(0) {
            match runs.last_mut() {
                Some(run) if run.offset + run.len == pixel * channels => run.len += channels,
                _ => {
                    runs.push(Run { offset: pixel * channels, tap: tap * channels, len: channels })
                }
            }
        }
        runs
    }
}
