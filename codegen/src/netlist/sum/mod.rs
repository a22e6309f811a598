//! Sums of many terms.
//!
//! Every term is unsigned bits: signs and offsets go into one constant, since `-x` is `!x + 1`.
//! All arithmetic wraps at 64 bits, and only as many bits are made as the result's range needs.

mod heap;
mod pack;
mod plan;
mod rows;

use super::bit::{self, Bit};
use super::build::{Builder, Function};
use super::word::Word;
use crate::fixed::Range;

/// How sums are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adders {
    /// Whole words, two at a time. They are quick to simulate and to synthesise.
    Words,
    /// Single bits, counted inside the adders' own LUTs, which takes about a third fewer.
    Counters,
    /// Counters that use both outputs of a LUT, which no synthesis tool can be trusted to find.
    DualCounters,
}

/// An unsigned number, shifted left.
#[derive(Clone, Debug)]
struct Row {
    bits: Vec<Bit>,
    shift: u32,
    /// Its lowest and highest values, before the shift.
    bounds: [u64; 2],
}

/// Terms that have not been added yet.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    rows: Vec<Row>,
    functions: Vec<Function>,
    constant: i64,
}

impl Row {
    /// Any number of these bits.
    fn new(bits: Vec<Bit>, shift: u32) -> Self {
        Row { bounds: [0, bit::mask(bits.len() as u32)], bits, shift }
    }

    /// Its bits in the columns from `start` up to `end`.
    fn columns(&self, start: u32, end: u32) -> Vec<Bit> {
        let at = |column: u32| self.bits.get(column.checked_sub(self.shift)? as usize).copied();
        (start..end).map(|column| at(column).unwrap_or(Bit::ZERO)).collect()
    }

    /// The highest value, after the shift. It saturates.
    fn highest(&self) -> u64 {
        self.bounds[1].saturating_mul(1 << self.shift)
    }
}

impl From<&Word> for Terms {
    fn from(word: &Word) -> Self {
        if word.range.low == word.range.high {
            return Terms::constant(word.range.low);
        }
        let (bits, constant) = word.offset_form();
        let bounds = [word.range.low, word.range.high].map(|end| end.abs_diff(constant));
        Terms { rows: vec![Row { bits, shift: 0, bounds }], functions: vec![], constant }
    }
}

impl Terms {
    pub fn constant(constant: i64) -> Self {
        Terms { constant, ..Terms::default() }
    }

    /// Adds a function of at most six bits.
    pub fn add_function(&mut self, function: Function) {
        self.functions.push(function);
    }

    pub fn add(&mut self, other: &Terms) {
        self.add_shifted(other, 0, false);
    }

    /// Adds or subtracts `other << shift`.
    pub fn add_shifted(&mut self, other: &Terms, shift: u32, negative: bool) {
        let scale =
            |value: i64| if negative { value.wrapping_neg() } else { value }.unbounded_shl(shift);
        self.constant = self.constant.wrapping_add(scale(other.constant));
        self.functions.extend(other.functions.iter().map(|function| function.map(scale)));
        for row in other.rows.iter().filter(|row| row.shift + shift < u64::BITS) {
            let mut row = Row { shift: row.shift + shift, ..row.clone() };
            if negative {
                let full = bit::mask(row.bits.len() as u32);
                row.bits.iter_mut().for_each(|bit| *bit = !*bit);
                row.bounds = [full - row.bounds[1], full - row.bounds[0]];
                self.constant = self.constant.wrapping_sub((full << row.shift) as i64);
            }
            self.rows.push(row);
        }
    }

    /// Adds `other * factor`, as the fewest signed powers of two.
    pub fn add_times(&mut self, other: &Terms, factor: i64) {
        let (mut rest, mut shift) = (i128::from(factor), 0);
        while rest != 0 {
            if rest & 1 == 1 {
                let negative = rest & 2 == 2 && rest != 3;
                self.add_shifted(other, shift, negative);
                rest += if negative { 1 } else { -1 };
            }
            (rest, shift) = (rest >> 1, shift + 1);
        }
    }

    /// The sum, which is known to lie in `range`.
    pub fn total(self, builder: &mut Builder, adders: Adders, range: Range) -> Word {
        if range.low == range.high {
            return Word::constant(range.low);
        }
        Word::new(self.lowest_bits(builder, adders, range.bits()), range)
    }

    /// The same sum as one row and a constant, to be a term of several other sums.
    pub fn merged(mut self, builder: &mut Builder, adders: Adders) -> Terms {
        self.build_functions(builder, |_| true);
        let constant = std::mem::take(&mut self.constant);
        let highest = self.rows.iter().map(Row::highest).fold(0, u64::saturating_add);
        let lowest = |rows: &[Row]| rows.iter().map(|row| row.bounds[0] << row.shift).sum();
        let bounds = [if highest < u64::MAX { lowest(&self.rows) } else { 0 }, highest];
        let adders = if self.rows.len() > 2 { adders } else { Adders::Words };
        let bits = self.lowest_bits(builder, adders, bit::width_of(highest));
        Terms { rows: vec![Row { bits, shift: 0, bounds }], functions: vec![], constant }
    }

    fn lowest_bits(mut self, builder: &mut Builder, adders: Adders, width: u32) -> Vec<Bit> {
        for fixed in self.functions.extract_if(.., |function| function.inputs.is_empty()) {
            self.constant = self.constant.wrapping_add(fixed.values[0]);
        }
        match (&self.rows[..], &self.functions[..]) {
            ([], [only]) => {
                return builder.lookup(&only.map(|v| v.wrapping_add(self.constant)), width);
            }
            // Adding to the top bit only inverts it.
            ([only], []) if self.constant.trailing_zeros() + 1 >= width => {
                let added = bit::constant(self.constant, width);
                let pairs = only.columns(0, width).into_iter().zip(added);
                return pairs.map(|(bit, added)| bit.flipped_if(added == Bit::ONE)).collect();
            }
            _ => {}
        }
        match adders {
            Adders::Counters | Adders::DualCounters => heap::add(builder, &self, width, adders),
            Adders::Words => {
                self.build_functions(builder, |_| true);
                rows::add(builder, self.rows, self.constant, width)
            }
        }
    }

    /// Gives LUTs of their own to some of the functions, which become rows.
    fn build_functions(&mut self, builder: &mut Builder, chosen: impl Fn(&Function) -> bool) {
        for function in self.functions.extract_if(.., |function| chosen(function)) {
            let (low, shift, width) = function.span();
            let above = function.map(|value| (value - low) >> shift);
            let bounds = [0, above.range().high as u64];
            self.constant = self.constant.wrapping_add(low);
            self.rows.push(Row { bits: builder.lookup(&above, width), shift, bounds });
        }
    }
}
