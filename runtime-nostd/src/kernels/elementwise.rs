//! Steps in which each element stands alone. A list of rules repeats along the value.

use core::hint::select_unpredictable;

use super::isa::Isa;
use super::memory::{Memory, Region, Store, split};
use super::number::Word;
use super::schedule::Step;
use super::slices::{pieces, pieces_mut, rows, rows_mut};

/// Sets `output` to `apply(rule, input)`, where each rule serves one element in all its lanes.
#[inline(always)]
fn map<W: Word, R>(
    memory: &mut Memory<W>,
    (input, output, lanes): (Region, Region, usize),
    rules: &[R],
    apply: impl Fn(&R, W) -> W,
) -> Option<()> {
    let (input, output, _) = memory.open(input, output)?;
    let period = rules.len() * lanes;
    for (output, input) in pieces_mut(output, period).zip(pieces(input, period)) {
        if lanes == 1 {
            for ((y, &x), rule) in output.iter_mut().zip(input).zip(rules) {
                *y = apply(rule, x);
            }
            continue;
        }
        let elements = rows_mut(output, lanes).zip(rows(input, lanes));
        for ((output, input), rule) in elements.zip(rules) {
            for (y, &x) in output.iter_mut().zip(input) {
                *y = apply(rule, x);
            }
        }
    }
    Some(())
}

/// Sets every lane of a value.
pub struct Constant<S: Store> {
    /// The value that is set.
    pub output: Region,
    /// The number of events side by side.
    pub lanes: usize,
    /// Its elements.
    pub elements: S::List<S::Word>,
}

impl<S: Store> Step<S::Word> for Constant<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let lanes = rows_mut(memory.value(self.output)?, self.lanes);
        for (row, &element) in lanes.zip(self.elements.iter()) {
            row.fill(element);
        }
        Some(())
    }
}

/// Scales, rounds and saturates.
pub struct Requantise<S: Store> {
    /// The value that is read.
    pub input: Region,
    /// The value that is written.
    pub output: Region,
    /// The number of events side by side.
    pub lanes: usize,
    /// `[multiplier, addend, shift, ties, min, max]`. The lowest bit of the result is cleared if
    /// `ties` is not 0 and masks no set bit before the shift.
    pub rules: S::List<[S::Word; 6]>,
}

impl<S: Store> Step<S::Word> for Requantise<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        map(memory, (self.input, self.output, self.lanes), &self.rules, rescale)
    }
}

#[inline(always)]
fn rescale<W: Word>(&[multiplier, addend, shift, ties, min, max]: &[W; 6], x: W) -> W {
    let scaled = x.times(multiplier).plus(addend);
    let is_tie = (ties != 0.into()) & (scaled & ties == 0.into());
    let rounded = scaled.shift_down(shift.index() as u32) & (!i32::from(is_tie)).into();
    rounded.max(min).min(max)
}

/// Replaces one code of each element.
pub struct Replace<S: Store> {
    /// The value that is read.
    pub input: Region,
    /// The value that is written.
    pub output: Region,
    /// The number of events side by side.
    pub lanes: usize,
    /// `[code, replacement]`.
    pub rules: S::List<[S::Word; 2]>,
}

impl<S: Store> Step<S::Word> for Replace<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let replace = |&[code, with]: &[S::Word; 2], x| select_unpredictable(x == code, with, x);
        map(memory, (self.input, self.output, self.lanes), &self.rules, replace)
    }
}

/// Keeps the low bits of each element.
pub struct Wrap<S: Store> {
    /// The value that is read.
    pub input: Region,
    /// The value that is written.
    pub output: Region,
    /// The number of events side by side.
    pub lanes: usize,
    /// What moves the lowest result to 0, the mask of the bits, and what moves it back.
    pub rules: S::List<[S::Word; 3]>,
}

impl<S: Store> Step<S::Word> for Wrap<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let wrap = |&[up, mask, down]: &[S::Word; 3], x: S::Word| (x.plus(up) & mask).plus(down);
        map(memory, (self.input, self.output, self.lanes), &self.rules, wrap)
    }
}

/// Looks each element up in a table.
pub struct Lookup<S: Store> {
    /// The value that is read.
    pub input: Region,
    /// The value that is written.
    pub output: Region,
    /// The number of events side by side.
    pub lanes: usize,
    /// What to add to an element to get the index of its entry.
    pub rules: S::List<S::Word>,
    /// The tables, end to end.
    pub entries: S::List<S::Word>,
}

impl<S: Store> Step<S::Word> for Lookup<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let entries = &*self.entries;
        let last = entries.len().checked_sub(1)?;
        let look_up = |&offset: &S::Word, x: S::Word| entries[x.plus(offset).index().min(last)];
        map(memory, (self.input, self.output, self.lanes), &self.rules, look_up)
    }
}

/// What [`Binary`] does.
#[derive(Clone, Copy, Debug)]
pub enum Operator {
    /// `left + right`.
    Add,
    /// `left * right`.
    Multiply,
    /// 1 if `left >= right`, and otherwise 0.
    Compare,
}

/// Combines two values.
pub struct Binary {
    /// The first value that is read.
    pub left: Region,
    /// The second.
    pub right: Region,
    /// The value that is written.
    pub output: Region,
    /// How they are combined.
    pub operator: Operator,
}

impl<W: Word> Step<W> for Binary {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<W>) -> Option<()> {
        let ([left, right], output) = split(memory.values, [self.left, self.right], self.output)?;
        for ((y, &a), &b) in output.iter_mut().zip(left).zip(right) {
            *y = match self.operator {
                Operator::Add => a.plus(b),
                Operator::Multiply => a.times(b),
                Operator::Compare => i32::from(a >= b).into(),
            };
        }
        Some(())
    }
}
