//! Intervals of integers, and arithmetic on them that cannot overflow unseen.

use super::Format;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The lowest.
    pub low: i64,
    /// The highest.
    pub high: i64,
}

impl Range {
    /// No value or partial sum of a checked program is larger than this in magnitude, so the sum
    /// or difference of any two fits an `i64`.
    pub const LIMIT: i64 = (1 << 62) - 1;

    /// The range between two integers, in either order.
    pub fn new(a: i64, b: i64) -> Self {
        Range { low: a.min(b), high: a.max(b) }
    }

    /// The range of one integer.
    pub fn point(value: i64) -> Self {
        Range::new(value, value)
    }

    /// The smallest range that holds all of `values`, or 0 alone if there are none.
    pub fn of(values: impl IntoIterator<Item = i64>) -> Self {
        Range::hull(values.into_iter().map(Range::point))
    }

    /// The smallest range that holds all of `ranges`, or 0 alone if there are none.
    pub fn hull(ranges: impl IntoIterator<Item = Range>) -> Self {
        let join = |a: Range, b: Range| Range::new(a.low.min(b.low), a.high.max(b.high));
        ranges.into_iter().reduce(join).unwrap_or(Range::point(0))
    }

    /// Every code of a format, a reserved one included.
    pub fn of_format(format: &Format) -> Self {
        let [low, high] = format.codes();
        Range { low, high }
    }

    /// Whether `value` is in the range.
    pub fn contains(self, value: i64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether all of `other` is in the range.
    pub fn covers(self, other: Range) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// Whether the range needs a sign bit.
    pub fn signed(self) -> bool {
        self.low < 0
    }

    /// The width of the narrowest integer that holds the range: unsigned, unless [`Range::signed`].
    pub fn bits(self) -> u32 {
        Format::covering(self.low, self.high, 1.0, 0.0).bits
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> u64 {
        self.low.unsigned_abs().max(self.high.unsigned_abs())
    }

    /// The range of a product. It saturates at the ends of `i64`, which are past the limit.
    pub fn times(self, other: Range) -> Range {
        let ends = [self.low, self.high];
        Range::hull(ends.map(|end| other.scaled(end)))
    }

    /// The range of a sum, or `None` if some order of adding could pass [`Range::LIMIT`].
    pub fn sum(terms: impl IntoIterator<Item = Range>) -> Option<Range> {
        let (mut low, mut high, mut magnitude) = (0i64, 0i64, 0u64);
        for term in terms {
            low = low.wrapping_add(term.low);
            high = high.wrapping_add(term.high);
            magnitude = magnitude.saturating_add(term.magnitude());
        }
        (magnitude <= Range::LIMIT as u64).then_some(Range { low, high })
    }

    /// The range of the product with a constant, which saturates as in [`Range::times`].
    pub fn scaled(self, factor: i64) -> Range {
        Range::new(self.low.saturating_mul(factor), self.high.saturating_mul(factor))
    }
}
