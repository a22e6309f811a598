//! The vector operations in AVX2, where a vector is two registers.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::super::isa::{BYTES, INTS, Isa, Job};
use super::Present;

/// Proof that the processor has AVX2 and POPCNT.
#[derive(Clone, Copy)]
pub struct Avx2(pub(super) Present);

type Halves = [__m256i; 2];

#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn enter<J: Job>(isa: Avx2, job: J) -> J::Output {
    job.run(isa)
}

/// Evaluates intrinsics for each half of a vector.
macro_rules! halves {
    (|$half:ident| $body:expr) => {
        x86!([
            {
                let $half = 0;
                $body
            },
            {
                let $half = 1;
                $body
            }
        ])
    };
}

impl Avx2 {
    /// Zipping each row with the one half-way on transposes the fours in two rounds.
    #[inline(always)]
    fn transpose_eight(self, mut rows: [__m256i; 8]) -> [__m256i; 8] {
        for four in rows.as_chunks_mut::<4>().0 {
            for _ in 0..2 {
                let [a, b, c, d] = *four;
                *four = x86!([
                    _mm256_unpacklo_epi32(a, c),
                    _mm256_unpackhi_epi32(a, c),
                    _mm256_unpacklo_epi32(b, d),
                    _mm256_unpackhi_epi32(b, d)
                ]);
            }
        }
        for place in 0..4 {
            let (upper, lower) = (rows[place], rows[place + 4]);
            rows[place] = x86!(_mm256_permute2x128_si256::<0x20>(upper, lower));
            rows[place + 4] = x86!(_mm256_permute2x128_si256::<0x31>(upper, lower));
        }
        rows
    }
}

impl Isa for Avx2 {
    type Bytes = Halves;
    /// The sums of the bytes read in pairs as 16-bit integers, and of the odd bytes alone.
    type Accumulator = [Halves; 2];
    type Ints = Halves;
    type Pairs = Halves;

    #[inline(always)]
    fn enter<J: Job>(self, job: J) -> J::Output {
        x86!(enter(self, job))
    }

    #[inline(always)]
    fn bytes(self, bytes: &[u8; BYTES]) -> Halves {
        x86!(transmute::<[u8; BYTES], Halves>(*bytes))
    }

    #[inline(always)]
    fn splat_bytes(self, four: u32) -> Halves {
        self.splat_int(four as i32)
    }

    #[inline(always)]
    fn store_bytes(self, bytes: Halves) -> [u8; BYTES] {
        x86!(transmute::<Halves, [u8; BYTES]>(bytes))
    }

    #[inline(always)]
    fn look_up(self, table: &[[u8; 16]], mut index: Halves) -> Halves {
        let mut found = self.splat_int(0);
        for row in table {
            let row = x86!(_mm256_broadcastsi128_si256(transmute::<[u8; 16], __m128i>(*row)));
            if table.len() == 1 {
                return halves!(|h| _mm256_shuffle_epi8(row, index[h]));
            }
            // An index outside this row gets its top bit set, for which the shuffle gives 0.
            let within = halves!(|h| _mm256_adds_epu8(index[h], _mm256_set1_epi8(0x70)));
            found = halves!(|h| _mm256_or_si256(found[h], _mm256_shuffle_epi8(row, within[h])));
            index = halves!(|h| _mm256_sub_epi8(index[h], _mm256_set1_epi8(16)));
        }
        found
    }

    #[inline(always)]
    fn advance(self, state: Halves, key: Halves, [bound, from, to]: [Halves; 3]) -> Halves {
        // A key below the bound turns `from` into 255, so only two instructions wait for `state`.
        let from = halves!(|h| _mm256_or_si256(from[h], _mm256_cmpgt_epi8(bound[h], key[h])));
        halves!(|h| _mm256_blendv_epi8(state[h], to[h], _mm256_cmpeq_epi8(state[h], from[h])))
    }

    #[inline(always)]
    fn zero_sums(self) -> Self::Accumulator {
        [self.splat_int(0); 2]
    }

    #[inline(always)]
    fn accumulate(self, [both, odd]: Self::Accumulator, bytes: Halves) -> Self::Accumulator {
        [
            halves!(|h| _mm256_add_epi16(both[h], bytes[h])),
            halves!(|h| _mm256_add_epi16(odd[h], _mm256_srli_epi16::<8>(bytes[h]))),
        ]
    }

    #[inline(always)]
    fn store_sums(self, [both, odd]: Self::Accumulator) -> [u16; BYTES] {
        let even = halves!(|h| _mm256_sub_epi16(both[h], _mm256_slli_epi16::<8>(odd[h])));
        let low = halves!(|h| _mm256_unpacklo_epi16(even[h], odd[h]));
        let high = halves!(|h| _mm256_unpackhi_epi16(even[h], odd[h]));
        let ordered = halves!(|h| [
            _mm256_permute2x128_si256::<0x20>(low[h], high[h]),
            _mm256_permute2x128_si256::<0x31>(low[h], high[h]),
        ]);
        x86!(transmute::<[Halves; 2], [u16; BYTES]>(ordered))
    }

    #[inline(always)]
    fn ints(self, ints: &[i32; INTS]) -> Halves {
        x86!(transmute::<[i32; INTS], Halves>(*ints))
    }

    #[inline(always)]
    fn splat_int(self, int: i32) -> Halves {
        [x86!(_mm256_set1_epi32(int)); 2]
    }

    #[inline(always)]
    fn store_ints(self, ints: Halves) -> [i32; INTS] {
        x86!(transmute::<Halves, [i32; INTS]>(ints))
    }

    #[inline(always)]
    fn shift_and_clamp(self, x: Halves, [shift, min, max]: [Halves; 3]) -> Halves {
        let shifted = halves!(|h| _mm256_srav_epi32(x[h], shift[h]));
        halves!(|h| _mm256_min_epi32(_mm256_max_epi32(shifted[h], min[h]), max[h]))
    }

    #[inline(always)]
    fn admit(self, x: Halves, [low, high, reserved]: [Halves; 3]) -> Halves {
        let held = halves!(|h| _mm256_min_epi32(_mm256_max_epi32(x[h], low[h]), high[h]));
        halves!(|h| _mm256_blendv_epi8(held[h], x[h], _mm256_cmpeq_epi32(x[h], reserved[h])))
    }

    #[inline(always)]
    fn narrow(self, [low, high]: Halves) -> [i16; INTS] {
        let packed = x86!(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high)));
        x86!(transmute::<__m256i, [i16; INTS]>(packed))
    }

    #[inline(always)]
    fn transpose(self, rows: &[[i32; INTS]; INTS]) -> [[i32; INTS]; INTS] {
        let rows = x86!(transmute::<[[i32; INTS]; INTS], [Halves; INTS]>(*rows));
        let mut columns = rows;
        for quarter in 0..4 {
            let (down, across) = (quarter / 2, quarter % 2);
            let mut eight = [rows[0][0]; 8];
            for (place, row) in eight.iter_mut().enumerate() {
                *row = rows[8 * down + place][across];
            }
            for (place, &column) in self.transpose_eight(eight).iter().enumerate() {
                columns[8 * across + place][down] = column;
            }
        }
        x86!(transmute::<[Halves; INTS], [[i32; INTS]; INTS]>(columns))
    }

    #[inline(always)]
    fn count_below(self, bounds: &[i32; INTS], x: i32) -> usize {
        let (bounds, x) = (self.ints(bounds), self.splat_int(x));
        let [low, high] = halves!(|h| _mm256_cmpgt_epi32(x[h], bounds[h]));
        x86!(_mm256_movemask_epi8(_mm256_packs_epi32(low, high))).count_ones() as usize / 2
    }

    #[inline(always)]
    fn pairs(self, pairs: &[[i16; 2]; INTS]) -> Halves {
        x86!(transmute::<[[i16; 2]; INTS], Halves>(*pairs))
    }

    #[inline(always)]
    fn pair_up(self, first: Halves, second: Halves) -> [[i16; 2]; INTS] {
        let second = halves!(|h| _mm256_slli_epi32::<16>(second[h]));
        let pairs = halves!(|h| _mm256_blend_epi16::<0xaa>(first[h], second[h]));
        x86!(transmute::<Halves, [[i16; 2]; INTS]>(pairs))
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> Halves {
        self.splat_int(x86!(transmute::<[i16; 2], i32>(*pair)))
    }

    #[inline(always)]
    fn multiply_add(self, sum: Halves, a: Halves, b: Halves) -> Halves {
        halves!(|h| _mm256_add_epi32(sum[h], _mm256_madd_epi16(a[h], b[h])))
    }
}
