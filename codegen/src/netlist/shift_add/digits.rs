//! Integers as shortest sums of signed powers of two: the minimal signed digit (MSD) forms, of
//! which the canonical signed digit (CSD) form is one.

/// A signed power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digit {
    pub place: u32,
    pub negative: bool,
}

impl Digit {
    pub fn value(self) -> i64 {
        if self.negative { -(1 << self.place) } else { 1 << self.place }
    }

    /// Whether some shortest sum for `value` has this digit.
    pub fn is_in(self, value: i64) -> bool {
        count(value - self.value()) < count(value)
    }
}

/// The length of the shortest sum.
pub(super) fn count(value: i64) -> u32 {
    let magnitude = value.unsigned_abs();
    ((3 * magnitude) ^ magnitude).count_ones()
}

/// The places of the positive and of the negative digits that are in any shortest sum, as masks.
/// Three is both 2 + 1 and 4 - 1, so it has four such digits.
pub(super) fn choices(value: i64) -> [u64; 2] {
    let places = value.trailing_zeros()..=u64::BITS - value.unsigned_abs().leading_zeros();
    [false, true].map(|negative| {
        let present = places.clone().filter(|&place| Digit { place, negative }.is_in(value));
        present.map(|place| 1 << place).sum()
    })
}

/// The digits in masks like those of [`choices`].
pub(super) fn each(mut masks: [u64; 2]) -> impl Iterator<Item = Digit> {
    std::iter::from_fn(move || {
        let place = (masks[0] | masks[1]).trailing_zeros();
        let bit = 1u64.checked_shl(place)?;
        let negative = masks[0] & bit == 0;
        masks[usize::from(negative)] ^= bit;
        Some(Digit { place, negative })
    })
}

/// One shortest sum.
pub(super) fn shortest(mut value: i64) -> impl Iterator<Item = Digit> {
    std::iter::from_fn(move || {
        let digit = each(choices(value)).next()?;
        value -= digit.value();
        Some(digit)
    })
}
