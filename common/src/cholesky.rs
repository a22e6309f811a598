//! The one linear solver: the Cholesky decomposition of a positive definite matrix.
//!
//! It is written here since fast libraries pick their vector instructions at run time, and with
//! them the order of their sums. Our results must have the same bits on every processor.

/// The inverse of a matrix's Cholesky factor. For a covariance, it is the lower triangular matrix
/// that takes events to uncorrelated ones of variance 1.
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Reads the lower triangle of a matrix of `size` rows. Each row is reduced by what the earlier
    /// ones explain. If that leaves `least` or less, the error lists it with those that explain it.
    pub fn new(
        size: usize,
        entry: impl Fn(usize, usize) -> f64,
        least: f64,
    ) -> Result<Self, Vec<usize>> {
        let mut rows: Vec<Vec<f64>> = vec![];
        for index in 0..size {
            let entries: Vec<f64> = (0..index).map(|column| entry(index, column)).collect();
            let (mut left, mut row) = (entry(index, index), vec![0.0; size]);
            row[index] = 1.0;
            for (at, earlier) in rows.iter().enumerate() {
                let overlap = dot(&earlier[..=at], &entries);
                left -= overlap * overlap;
                row.iter_mut().zip(&earlier[..=at]).for_each(|(x, other)| *x -= overlap * other);
            }
            if left.is_nan() || left <= least {
                return Err((0..size).filter(|&other| row[other].abs() > 1e-4).collect());
            }
            let root = left.sqrt();
            rows.push(row.iter().map(|x| x / root).collect());
        }
        Ok(Cholesky { rows })
    }

    /// The rows of the inverse factor.
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.rows.iter().map(Vec::as_slice)
    }

    /// The logarithm of the inverse factor's determinant.
    pub fn log_determinant(&self) -> f64 {
        self.rows().enumerate().map(|(index, row)| libm::log(row[index])).sum()
    }

    /// The inverse of the matrix, times `vector`.
    pub fn solve(&self, vector: &[f64]) -> Vec<f64> {
        self.combination(self.rows().map(|row| dot(row, vector)))
    }

    /// The inverse of the matrix, row after row.
    pub fn inverse(&self) -> Vec<f64> {
        (0..self.rows.len())
            .flat_map(|at| self.combination(self.rows().map(|row| row[at])))
            .collect()
    }

    /// The sum of the rows, each times its factor.
    fn combination(&self, factors: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sum = vec![0.0; self.rows.len()];
        for (at, (row, factor)) in self.rows().zip(factors).enumerate() {
            if factor != 0.0 {
                sum.iter_mut().zip(&row[..=at]).for_each(|(sum, x)| *sum += factor * x);
            }
        }
        sum
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_solves_inverts_and_names_the_rows_that_depend_on_each_other() {
        let matrix = [[4.0, 2.0], [2.0, 2.0]];
        let solver = Cholesky::new(2, |i, j| matrix[i][j], 0.0).unwrap();
        assert_eq!(solver.inverse(), [0.5, -0.5, -0.5, 1.0]);
        assert_eq!(solver.solve(&[8.0, 6.0]), [1.0, 2.0]);
        let singular = [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 1.0]];
        assert_eq!(Cholesky::new(3, |i, j| singular[i][j], 0.0).err(), Some(vec![0, 2]));
    }
}
