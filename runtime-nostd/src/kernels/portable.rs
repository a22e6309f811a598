//! The vector operations in plain Rust.

use core::array::from_fn;

use super::isa::{BYTES, INTS, Isa, Job};
use super::number::{admit, transpose};

/// The instruction set that every processor has.
#[derive(Clone, Copy)]
pub struct Portable;

impl Isa for Portable {
    type Bytes = [u8; BYTES];
    type Accumulator = [u16; BYTES];
    type Ints = [i32; INTS];
    type Pairs = [[i16; 2]; INTS];

    #[inline(never)]
    fn enter<J: Job>(self, job: J) -> J::Output {
        job.run(self)
    }

    #[inline]
    fn bytes(self, bytes: &[u8; BYTES]) -> Self::Bytes {
        *bytes
    }

    #[inline]
    fn splat_bytes(self, four: u32) -> Self::Bytes {
        [four as u8; BYTES]
    }

    #[inline]
    fn store_bytes(self, bytes: Self::Bytes) -> [u8; BYTES] {
        bytes
    }

    #[inline]
    fn look_up(self, table: &[[u8; 16]], mut index: Self::Bytes) -> Self::Bytes {
        let table = table.as_flattened();
        for byte in &mut index {
            *byte = table.get(usize::from(*byte)).copied().unwrap_or(0);
        }
        index
    }

    #[inline]
    fn advance(self, state: Self::Bytes, key: Self::Bytes, rule: [Self::Bytes; 3]) -> Self::Bytes {
        let [bound, from, to] = &rule;
        from_fn(|i| {
            let moves = (state[i] == from[i]) & (key[i] as i8 >= bound[i] as i8);
            state[i] ^ ((state[i] ^ to[i]) & u8::from(moves).wrapping_neg())
        })
    }

    #[inline]
    fn zero_sums(self) -> Self::Accumulator {
        [0; BYTES]
    }

    #[inline]
    fn accumulate(self, sums: Self::Accumulator, bytes: Self::Bytes) -> Self::Accumulator {
        from_fn(|i| sums[i].wrapping_add(bytes[i].into()))
    }

    #[inline]
    fn store_sums(self, sums: Self::Accumulator) -> [u16; BYTES] {
        sums
    }

    #[inline]
    fn ints(self, ints: &[i32; INTS]) -> Self::Ints {
        *ints
    }

    #[inline]
    fn splat_int(self, int: i32) -> Self::Ints {
        [int; INTS]
    }

    #[inline]
    fn store_ints(self, ints: Self::Ints) -> [i32; INTS] {
        ints
    }

    #[inline]
    fn shift_and_clamp(self, x: Self::Ints, rule: [Self::Ints; 3]) -> Self::Ints {
        let [shift, min, max] = &rule;
        from_fn(|i| x[i].wrapping_shr(shift[i] as u32).max(min[i]).min(max[i]))
    }

    #[inline]
    fn admit(self, x: Self::Ints, rule: [Self::Ints; 3]) -> Self::Ints {
        let [low, high, reserved] = &rule;
        from_fn(|i| admit(x[i], low[i], high[i], reserved[i]))
    }

    #[inline]
    fn narrow(self, ints: Self::Ints) -> [i16; INTS] {
        ints.map(|int| int as i16)
    }

    #[inline]
    fn transpose(self, rows: &[[i32; INTS]; INTS]) -> [[i32; INTS]; INTS] {
        transpose(rows)
    }

    #[inline]
    fn count_below(self, bounds: &[i32; INTS], x: i32) -> usize {
        bounds.iter().map(|&bound| u32::from(bound < x)).sum::<u32>() as usize
    }

    #[inline]
    fn pairs(self, pairs: &[[i16; 2]; INTS]) -> Self::Pairs {
        *pairs
    }

    #[inline]
    fn pair_up(self, first: Self::Ints, second: Self::Ints) -> [[i16; 2]; INTS] {
        from_fn(|i| [first[i] as i16, second[i] as i16])
    }

    #[inline]
    fn splat_pair(self, pair: &[i16; 2]) -> Self::Pairs {
        [*pair; INTS]
    }

    #[inline]
    fn multiply_add(self, sum: Self::Ints, a: Self::Pairs, b: Self::Pairs) -> Self::Ints {
        let product = |i: usize, half: usize| i32::from(a[i][half]) * i32::from(b[i][half]);
        from_fn(|i| sum[i].wrapping_add(product(i, 0).wrapping_add(product(i, 1))))
    }
}
