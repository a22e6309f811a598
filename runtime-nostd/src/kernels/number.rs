//! The integers that codes arrive in, and those that a model computes in.

use core::ops::BitAnd;

use super::isa::{INTS, Isa};
use super::memory::Plain;

/// A primitive integer that holds a port's codes.
pub trait Code: Copy + Into<i64> {
    /// The lowest and the highest.
    const LIMITS: [i64; 2];

    /// The low bits of `value`.
    fn wrap(value: i64) -> Self;

    /// The one nearest to `value`.
    #[inline(always)]
    fn saturate(value: i64) -> Self {
        Self::wrap(value.max(Self::LIMITS[0]).min(Self::LIMITS[1]))
    }
}

macro_rules! codes {
    ($($code:ty)*) => {$(
        impl Code for $code {
            const LIMITS: [i64; 2] = [Self::MIN as i64, Self::MAX as i64];

            #[inline(always)]
            fn wrap(value: i64) -> Self {
                value as $code
            }
        }
    )*};
}

codes!(i8 u8 i16 u16 i32 u32 i64);

/// The integer that holds every value of a model. Its arithmetic wraps, which gives the right
/// answer whenever the answer fits.
pub trait Word: Code + Plain + Ord + From<i32> + BitAnd<Output = Self> {
    /// The sum.
    fn plus(self, other: Self) -> Self;
    /// The product.
    fn times(self, other: Self) -> Self;
    /// Divides by `2^bits`, rounding down.
    fn shift_down(self, bits: u32) -> Self;
    /// Multiplies by `2^bits`.
    fn shift_up(self, bits: u32) -> Self;
    /// How many of `bounds` are below this word.
    fn rank<I: Isa>(self, isa: I, bounds: &[Self; INTS]) -> usize;

    /// [`Isa::admit`] for words.
    fn admit<I: Isa>(isa: I, codes: &[Self; INTS], rule: &[[Self; INTS]; 3]) -> [Self; INTS];
    /// [`Isa::transpose`] for words.
    fn transpose<I: Isa>(isa: I, rows: &[[Self; INTS]; INTS]) -> [[Self; INTS]; INTS];
    /// [`Isa::pair_up`] for words.
    fn pair_up<I: Isa>(isa: I, first: &[Self; INTS], second: &[Self; INTS]) -> [[i16; 2]; INTS];
    /// [`Isa::narrow`] for words.
    fn narrow<I: Isa>(isa: I, words: &[Self; INTS]) -> [i16; INTS];

    /// A word of a table that stands for an index.
    #[inline(always)]
    fn index(self) -> usize {
        self.into() as u32 as usize
    }
}

macro_rules! arithmetic {
    () => {
        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }

        #[inline(always)]
        fn times(self, other: Self) -> Self {
            self.wrapping_mul(other)
        }

        #[inline(always)]
        fn shift_down(self, bits: u32) -> Self {
            self.wrapping_shr(bits)
        }

        #[inline(always)]
        fn shift_up(self, bits: u32) -> Self {
            self.wrapping_shl(bits)
        }
    };
}

impl Word for i32 {
    arithmetic!();

    #[inline(always)]
    fn rank<I: Isa>(self, isa: I, bounds: &[Self; INTS]) -> usize {
        isa.count_below(bounds, self)
    }

    #[inline(always)]
    fn admit<I: Isa>(isa: I, codes: &[Self; INTS], rule: &[[Self; INTS]; 3]) -> [Self; INTS] {
        let rule = [isa.ints(&rule[0]), isa.ints(&rule[1]), isa.ints(&rule[2])];
        isa.store_ints(isa.admit(isa.ints(codes), rule))
    }

    #[inline(always)]
    fn narrow<I: Isa>(isa: I, words: &[Self; INTS]) -> [i16; INTS] {
        isa.narrow(isa.ints(words))
    }

    #[inline(always)]
    fn pair_up<I: Isa>(isa: I, first: &[Self; INTS], second: &[Self; INTS]) -> [[i16; 2]; INTS] {
        isa.pair_up(isa.ints(first), isa.ints(second))
    }

    #[inline(always)]
    fn transpose<I: Isa>(isa: I, rows: &[[Self; INTS]; INTS]) -> [[Self; INTS]; INTS] {
        isa.transpose(rows)
    }
}

impl Word for i64 {
    arithmetic!();

    #[inline(always)]
    fn rank<I: Isa>(self, _: I, bounds: &[Self; INTS]) -> usize {
        bounds.iter().map(|&bound| usize::from(bound < self)).sum()
    }

    #[inline(always)]
    fn admit<I: Isa>(_: I, codes: &[Self; INTS], rule: &[[Self; INTS]; 3]) -> [Self; INTS] {
        core::array::from_fn(|i| admit(codes[i], rule[0][i], rule[1][i], rule[2][i]))
    }

    #[inline(always)]
    fn narrow<I: Isa>(_: I, words: &[Self; INTS]) -> [i16; INTS] {
        words.map(|word| word as i16)
    }

    #[inline(always)]
    fn pair_up<I: Isa>(_: I, first: &[Self; INTS], second: &[Self; INTS]) -> [[i16; 2]; INTS] {
        core::array::from_fn(|i| [first[i] as i16, second[i] as i16])
    }

    #[inline(always)]
    fn transpose<I: Isa>(_: I, rows: &[[Self; INTS]; INTS]) -> [[Self; INTS]; INTS] {
        transpose(rows)
    }
}

/// Rows become columns.
#[inline]
pub fn transpose<W: Word>(rows: &[[W; INTS]; INTS]) -> [[W; INTS]; INTS] {
    let mut columns = *rows;
    for (place, column) in columns.iter_mut().enumerate() {
        for (word, row) in column.iter_mut().zip(rows) {
            *word = row[place];
        }
    }
    columns
}

/// A code outside its format becomes the nearest ordinary one.
#[inline(always)]
pub fn admit<W: Word>(code: W, low: W, high: W, reserved: W) -> W {
    core::hint::select_unpredictable(code == reserved, code, code.max(low).min(high))
}
