//! The vector operations in AVX-512, where a vector is one register.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::super::isa::{BYTES, INTS, Isa, Job};
use super::Present;

/// Proof that the processor has AVX-512 with VBMI.
#[derive(Clone, Copy)]
pub struct Avx512(pub(super) Present);

#[inline]
#[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl,avx512vbmi,popcnt")]
fn enter<J: Job>(isa: Avx512, job: J) -> J::Output {
    job.run(isa)
}

impl Isa for Avx512 {
    type Bytes = __m512i;
    /// The sums of the bytes read in pairs as 16-bit integers, and of the odd bytes alone.
    type Accumulator = [__m512i; 2];
    type Ints = __m512i;
    type Pairs = __m512i;

    #[inline(always)]
    fn enter<J: Job>(self, job: J) -> J::Output {
        x86!(enter(self, job))
    }

    #[inline(always)]
    fn bytes(self, bytes: &[u8; BYTES]) -> __m512i {
        x86!(transmute::<[u8; BYTES], __m512i>(*bytes))
    }

    #[inline(always)]
    fn splat_bytes(self, four: u32) -> __m512i {
        self.splat_int(four as i32)
    }

    #[inline(always)]
    fn store_bytes(self, bytes: __m512i) -> [u8; BYTES] {
        x86!(transmute::<__m512i, [u8; BYTES]>(bytes))
    }

    #[inline(always)]
    fn look_up(self, table: &[[u8; 16]], index: __m512i) -> __m512i {
        if let [row] = table {
            let row = x86!(_mm512_broadcast_i32x4(transmute::<[u8; 16], __m128i>(*row)));
            return x86!(_mm512_shuffle_epi8(row, index));
        }
        let mut found = self.splat_int(0);
        for (number, part) in super::super::slices::pieces(table.as_flattened(), BYTES).enumerate()
        {
            // SAFETY: the mask keeps the load within `part`, which has 1 to 64 bytes.
            let part = unsafe {
                _mm512_maskz_loadu_epi8(u64::MAX >> (BYTES - part.len()), part.as_ptr().cast())
            };
            let reached =
                x86!(_mm512_cmpge_epu8_mask(index, _mm512_set1_epi8((number * BYTES) as i8)));
            found = x86!(_mm512_mask_permutexvar_epi8(found, reached, index, part));
        }
        found
    }

    #[inline(always)]
    fn advance(self, state: __m512i, key: __m512i, [bound, from, to]: [__m512i; 3]) -> __m512i {
        let target = x86!(_mm512_mask_mov_epi8(from, _mm512_cmple_epi8_mask(bound, key), to));
        x86!(_mm512_mask_mov_epi8(state, _mm512_cmpeq_epi8_mask(state, from), target))
    }

    #[inline(always)]
    fn zero_sums(self) -> Self::Accumulator {
        [self.splat_int(0); 2]
    }

    #[inline(always)]
    fn accumulate(self, [both, odd]: Self::Accumulator, bytes: __m512i) -> Self::Accumulator {
        x86!([_mm512_add_epi16(both, bytes), _mm512_add_epi16(odd, _mm512_srli_epi16::<8>(bytes))])
    }

    #[inline(always)]
    fn store_sums(self, [both, odd]: Self::Accumulator) -> [u16; BYTES] {
        let even = x86!(_mm512_sub_epi16(both, _mm512_slli_epi16::<8>(odd)));
        let (low, high) =
            x86!((_mm512_unpacklo_epi16(even, odd), _mm512_unpackhi_epi16(even, odd)));
        let ordered = x86!([
            _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high),
            _mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high),
        ]);
        x86!(transmute::<[__m512i; 2], [u16; BYTES]>(ordered))
    }

    #[inline(always)]
    fn ints(self, ints: &[i32; INTS]) -> __m512i {
        x86!(transmute::<[i32; INTS], __m512i>(*ints))
    }

    #[inline(always)]
    fn splat_int(self, int: i32) -> __m512i {
        x86!(_mm512_set1_epi32(int))
    }

    #[inline(always)]
    fn store_ints(self, ints: __m512i) -> [i32; INTS] {
        x86!(transmute::<__m512i, [i32; INTS]>(ints))
    }

    #[inline(always)]
    fn shift_and_clamp(self, x: __m512i, [shift, min, max]: [__m512i; 3]) -> __m512i {
        x86!(_mm512_min_epi32(_mm512_max_epi32(_mm512_srav_epi32(x, shift), min), max))
    }

    #[inline(always)]
    fn admit(self, x: __m512i, [low, high, reserved]: [__m512i; 3]) -> __m512i {
        let ordinary = x86!(_mm512_cmpneq_epi32_mask(x, reserved));
        x86!(_mm512_mask_min_epi32(x, ordinary, _mm512_max_epi32(x, low), high))
    }

    #[inline(always)]
    fn narrow(self, ints: __m512i) -> [i16; INTS] {
        x86!(transmute::<__m256i, [i16; INTS]>(_mm512_cvtsepi32_epi16(ints)))
    }

    #[inline(always)]
    fn transpose(self, rows: &[[i32; INTS]; INTS]) -> [[i32; INTS]; INTS] {
        // Zipping each row with the one half-way on transposes them in four rounds.
        let first = x86!(_mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
        let second = x86!(_mm512_add_epi32(first, _mm512_set1_epi32(8)));
        let mut rows = x86!(transmute::<[[i32; INTS]; INTS], [__m512i; INTS]>(*rows));
        for _ in 0..4 {
            let before = rows;
            for (place, zipped) in rows.as_chunks_mut().0.iter_mut().enumerate() {
                let (a, b) = (before[place], before[place + INTS / 2]);
                *zipped = x86!([
                    _mm512_permutex2var_epi32(a, first, b),
                    _mm512_permutex2var_epi32(a, second, b)
                ]);
            }
        }
        x86!(transmute::<[__m512i; INTS], [[i32; INTS]; INTS]>(rows))
    }

    #[inline(always)]
    fn count_below(self, bounds: &[i32; INTS], x: i32) -> usize {
        x86!(_mm512_cmpgt_epi32_mask(self.splat_int(x), self.ints(bounds))).count_ones() as usize
    }

    #[inline(always)]
    fn pairs(self, pairs: &[[i16; 2]; INTS]) -> __m512i {
        x86!(transmute::<[[i16; 2]; INTS], __m512i>(*pairs))
    }

    #[inline(always)]
    fn pair_up(self, first: __m512i, second: __m512i) -> [[i16; 2]; INTS] {
        let pairs =
            x86!(_mm512_mask_blend_epi16(0xaaaa_aaaa, first, _mm512_slli_epi32::<16>(second)));
        x86!(transmute::<__m512i, [[i16; 2]; INTS]>(pairs))
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> __m512i {
        self.splat_int(x86!(transmute::<[i16; 2], i32>(*pair)))
    }

    #[inline(always)]
    fn multiply_add(self, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        x86!(_mm512_add_epi32(sum, _mm512_madd_epi16(a, b)))
    }
}
