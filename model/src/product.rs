//! Matrix products that give the same bits on every processor and any number of threads.
//!
//! Vector lanes hold separate results, and each result takes its terms in order with one rounding
//! per term, so neither the vector width nor the tiling can change it.

use fearless_simd::{Level, SimdFloatElement, dispatch, prelude::*};
use rayon::prelude::*;

/// The number of columns in a product must be a multiple of this.
pub const LANES: usize = 16;

/// How many terms are added in one sweep, so that their rows stay in the first-level cache.
const TERMS_AT_A_TIME: usize = 96;
/// The fewest multiplications that are worth a task of their own.
const TASK_MULTIPLIES: usize = 1 << 23;

/// A matrix whose element `(row, column)` is `values[row * steps[0] + column * steps[1]]`.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    /// The elements, starting with the first.
    pub values: &'a [f32],
    /// The distances between rows and between columns.
    pub steps: [usize; 2],
}

impl Strided<'_> {
    #[inline(always)]
    fn starting_at(self, row: usize, column: usize) -> Self {
        Strided { values: &self.values[row * self.steps[0] + column * self.steps[1]..], ..self }
    }
}

/// Adds `left · right` to `sums`. Both slices hold rows of `columns` elements, and their lengths
/// give the shape of `left`.
pub fn accumulate<T>(sums: &mut [T], left: Strided, right: &[T], columns: usize)
where
    T: SimdFloatElement + From<f32> + Send + Sync,
{
    assert!(columns.is_multiple_of(LANES));
    let run = |sums: &mut [T], left: Strided| {
        dispatch!(Level::new(), simd => sweep::<_, T::Native<_>>(simd, sums, left, right, columns));
    };
    let task_rows = (TASK_MULTIPLIES / right.len()).max(1).next_multiple_of(64);
    if sums.len() <= task_rows * columns {
        return run(sums, left);
    }
    let tasks = sums.par_chunks_mut(task_rows * columns).enumerate();
    tasks.for_each(|(task, sums)| run(sums, left.starting_at(task * task_rows, 0)));
}

#[inline(always)]
fn sweep<S: Simd, V: SimdFloat<S, Element: From<f32>>>(
    simd: S,
    sums: &mut [V::Element],
    left: Strided,
    right: &[V::Element],
    columns: usize,
) {
    // Only processors with 64-byte vectors have the registers for the widest tile.
    let widest = if size_of::<V>() == 64 { 4 } else { 2 };
    for (part, right) in right.chunks(TERMS_AT_A_TIME * columns).enumerate() {
        let left = left.starting_at(0, part * TERMS_AT_A_TIME);
        let mut first = 0;
        while first < columns {
            let strip = Strip { simd, right, columns, first };
            first += match widest.min((columns - first) / V::LEN) {
                4 => strip.add::<V, 4>(sums, left),
                2 | 3 => strip.add::<V, 2>(sums, left),
                _ => strip.add::<V, 1>(sums, left),
            };
        }
    }
}

/// A few vectors' worth of the right matrix's columns, from `first` on.
struct Strip<'a, S, T> {
    simd: S,
    right: &'a [T],
    columns: usize,
    first: usize,
}

impl<S: Simd, T: Copy + From<f32>> Strip<'_, S, T> {
    /// Adds the strip's part of the product, and gives its number of columns.
    #[inline(always)]
    fn add<V: SimdFloat<S, Element = T>, const VECTORS: usize>(
        &self,
        sums: &mut [T],
        left: Strided,
    ) -> usize {
        let rows = sums.len() / self.columns;
        let mut row = 0;
        while row < rows {
            let (sums, left) = (&mut sums[row * self.columns..], left.starting_at(row, 0));
            row += if rows - row >= 4 {
                self.add_tile::<V, 4, VECTORS>(sums, left)
            } else {
                self.add_tile::<V, 1, VECTORS>(sums, left)
            };
        }
        VECTORS * V::LEN
    }

    /// Adds a tile that stays in registers, and gives its number of rows.
    #[inline(always)]
    fn add_tile<V: SimdFloat<S, Element = T>, const ROWS: usize, const VECTORS: usize>(
        &self,
        sums: &mut [T],
        left: Strided,
    ) -> usize {
        let mut tile = [[V::splat(self.simd, T::from(0.0)); VECTORS]; ROWS];
        for (row, tile) in tile.iter_mut().enumerate() {
            *tile = self.load(&sums[row * self.columns..]);
        }
        for (term, right) in self.right.chunks_exact(self.columns).enumerate() {
            let right: [V; VECTORS] = self.load(right);
            for (row, tile) in tile.iter_mut().enumerate() {
                let factor = left.values[row * left.steps[0] + term * left.steps[1]];
                let factor = V::splat(self.simd, T::from(factor));
                for vector in 0..VECTORS {
                    tile[vector] = right[vector].mul_add_precise(factor, tile[vector]);
                }
            }
        }
        for (row, tile) in tile.iter().enumerate() {
            let sums = &mut sums[row * self.columns + self.first..];
            for (vector, sum) in tile.iter().enumerate() {
                sum.store_slice(&mut sums[vector * V::LEN..][..V::LEN]);
            }
        }
        ROWS
    }

    #[inline(always)]
    fn load<V: SimdFloat<S, Element = T>, const VECTORS: usize>(&self, row: &[T]) -> [V; VECTORS] {
        let row = &row[self.first..][..VECTORS * V::LEN];
        let mut vectors = [V::splat(self.simd, T::from(0.0)); VECTORS];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = V::from_slice(self.simd, &row[index * V::LEN..][..V::LEN]);
        }
        vectors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_gives_the_bits_of_the_plain_sum() {
        let noise = |count: usize| (0..count).map(|i| libm::sinf(i as f32 * 1.7)).collect();
        for (rows, terms, columns) in [(1, 1, 16), (7, 200, 48), (6, 5, 112), (131, 700, 192)] {
            let (left, right): (Vec<f32>, Vec<f32>) = (noise(rows * terms), noise(terms * columns));
            let mut sums = vec![0.5; rows * columns];
            accumulate(&mut sums, Strided { values: &left, steps: [1, rows] }, &right, columns);
            for (at, sum) in sums.into_iter().enumerate() {
                let (row, column) = (at / columns, at % columns);
                let add =
                    |sum, k: usize| left[k * rows + row].mul_add(right[k * columns + column], sum);
                assert_eq!(sum, (0..terms).fold(0.5, add));
            }
        }
    }
}
