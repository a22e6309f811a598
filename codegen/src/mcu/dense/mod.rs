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
    pub sums: &'a [Range],
    /// Empty, or else one for each filter. See [`Filters::fused`].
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

/// The constants of a [`Layer`].
#[derive(Clone)]
pub struct Filters {
    pub weights: Vec<i32>,
    pub bias: Vec<i64>,
    pub sums: Vec<Range>,
    pub rescales: Vec<Rescale>,
}

impl Filters {
    /// The same with their rescales, if those can be done in the registers that sums are made in.
    ///
    /// A filter whose result is constant becomes that constant. Its tiny weights are often on so
    /// fine a scale that its bias alone would make the whole layer take 64 bits.
    pub fn fused(&self, rescales: &[Rescale]) -> Option<Filters> {
        let count = self.sums.len();
        if !count.is_multiple_of(rescales.len()) {
            return None;
        }
        let mut fused = self.clone();
        fused.rescales = rescales.repeat(count / rescales.len());
        for (filter, weights) in fused.weights.chunks_mut(self.weights.len() / count).enumerate() {
            let (sum, rescale) = (&mut fused.sums[filter], &mut fused.rescales[filter]);
            let result = rescale.apply(sum.low);
            if result == rescale.apply(sum.high) {
                weights.fill(0);
                (fused.bias[filter], *sum) = (result, Range::point(result));
                *rescale = Rescale::clamp(result, result);
            }
            Asm::rescale_ranges(*sum, rescale).into_iter().all(is_narrow).then_some(())?;
        }
        Some(fused)
    }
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
