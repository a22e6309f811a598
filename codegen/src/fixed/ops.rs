//! The operations of the fixed model.

use serde::{Deserialize, Serialize};

use super::{Forest, Pooling, Range, Value, Window};

/// An operation on vectors of integers. All arithmetic is exact. Images are stored row by row with
/// the channels last, and a list that is said to repeat is read with [`super::repeating`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Op {
    /// The input codes, after [`super::Format::admit`].
    Inputs,
    /// Picks, repeats or reorders elements.
    Gather { input: Value, indices: Vec<usize> },
    /// Joins vectors end to end.
    Concat { inputs: Vec<Value> },
    /// Replaces one code of each element that has a replacement; `replacements` repeats.
    Replace { input: Value, replacements: Vec<Option<Replacement>> },
    /// Sums the leaves that the input reaches. `missing` has each feature's reserved code.
    Forest { input: Value, missing: Vec<Option<i64>>, forest: Forest<i64> },
    /// `weights · x + bias`, with `weights` laid out as `[output][input]`.
    Matrix { input: Value, weights: Vec<i32>, bias: Vec<i64> },
    /// Slides filters over an image padded with zeros. `weights` is laid out as
    /// `[filter][row][column][channel]`. `bias` has one entry per filter, or one per result.
    Convolution { input: Value, window: Window, weights: Vec<i32>, bias: Vec<i64> },
    /// Reduces each window of each channel. Padding takes no part.
    Pool { input: Value, window: Window, kind: Pooling },
    /// The element-wise sum.
    Add { left: Value, right: Value },
    /// The element-wise product.
    Multiply { left: Value, right: Value },
    /// Scales, rounds and saturates each element; `rescales` repeats. A ReLU is a `min` of 0.
    Requantise { input: Value, rescales: Vec<Rescale> },
    /// Keeps the low bits of each element; `widths` repeats.
    Wrap { input: Value, widths: Vec<Width> },
    /// Looks each element up in its table, which covers its whole range; `tables` repeats.
    Table { input: Value, tables: Vec<Table> },
    /// Element-wise, 1 where `left >= right` and 0 elsewhere.
    Compare { left: Value, right: Value },
    /// One element: the index of the first of the largest elements.
    Argmax { input: Value },
}

/// What [`Op::Replace`] does to one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    /// The code that is replaced.
    pub code: i64,
    /// What takes its place.
    pub with: i64,
}

/// `clamp((x * multiplier + addend) >> shift, min, max)`. The shift rounds down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rescale {
    /// Usually 1.
    pub multiplier: i64,
    /// Usually half of what the shift drops, or 0 where the sum before it holds that.
    pub addend: i64,
    /// The number of low bits that are dropped.
    pub shift: u32,
    /// Whether the result's lowest bit is cleared when all the dropped bits are 0. With an addend
    /// of one half, that rounds ties to even.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub to_even: bool,
    /// The lowest result.
    pub min: i64,
    /// The highest result.
    pub max: i64,
}

impl Rescale {
    /// Saturates, and does nothing else.
    pub fn clamp(min: i64, max: i64) -> Self {
        Rescale { multiplier: 1, addend: 0, shift: 0, to_even: false, min, max }
    }

    /// The result before it saturates.
    pub fn round(&self, x: i64) -> i64 {
        let scaled = x * self.multiplier + self.addend;
        let tie = self.to_even && scaled.trailing_zeros() >= self.shift;
        (scaled >> self.shift) & !i64::from(tie)
    }

    /// The result.
    pub fn apply(&self, x: i64) -> i64 {
        self.round(x).clamp(self.min, self.max)
    }
}

/// The bits that [`Op::Wrap`] keeps of one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Width {
    /// How many, from 1 to 62.
    pub bits: u32,
    /// Whether the highest of them is a sign.
    pub signed: bool,
}

impl Width {
    /// The integers that it leaves as they are.
    pub fn codes(self) -> Range {
        let low = -i64::from(self.signed) << (self.bits - 1);
        Range::new(low, low + ((1 << self.bits) - 1))
    }

    /// The result.
    pub fn apply(self, x: i64) -> i64 {
        let Range { low, high } = self.codes();
        (x.wrapping_sub(low) & (high - low)) + low
    }

    /// The results for a range.
    pub fn range(self, range: Range) -> Range {
        let (low, high) = (self.apply(range.low), self.apply(range.high));
        if high - low == range.high - range.low { Range { low, high } } else { self.codes() }
    }
}

/// A function given by its value at each code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// The code of the first value.
    pub first: i64,
    /// The function's values.
    pub values: Vec<i64>,
}

impl Table {
    /// The value at a code that the table covers.
    pub fn at(&self, code: i64) -> i64 {
        self.values[(code - self.first) as usize]
    }
}

/// The operands of an operation, as shared or as mutable references.
macro_rules! operands {
    ($op:expr, $iter:ident) => {
        match $op {
            Op::Inputs => vec![],
            Op::Concat { inputs } => inputs.$iter().collect(),
            Op::Add { left, right }
            | Op::Multiply { left, right }
            | Op::Compare { left, right } => vec![left, right],
            Op::Gather { input, .. }
            | Op::Replace { input, .. }
            | Op::Forest { input, .. }
            | Op::Matrix { input, .. }
            | Op::Convolution { input, .. }
            | Op::Pool { input, .. }
            | Op::Requantise { input, .. }
            | Op::Wrap { input, .. }
            | Op::Table { input, .. }
            | Op::Argmax { input } => vec![input],
        }
    };
}

impl Op {
    /// The values that the operation reads.
    pub fn operands(&self) -> Vec<Value> {
        let operands: Vec<&Value> = operands!(self, iter);
        operands.into_iter().copied().collect()
    }

    pub(crate) fn operands_mut(&mut self) -> Vec<&mut Value> {
        operands!(self, iter_mut)
    }
}
