//! The sufficient statistics of one output's scores and errors, in order of score and in bounded
//! memory.

use trigsmith_common::Moments;

/// Rows with neighbouring float scores.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub rows: f64,
    pub scores: Moments,
    /// The weighted squares of the errors, and the squares of those.
    pub squares: f64,
    fourths: f64,
}

impl Sums {
    pub fn of_row(score: f64, error: f64, weight: f64) -> Self {
        let squares = weight * error * error;
        Sums { rows: 1.0, scores: Moments::of(score, weight), squares, fourths: squares * squares }
    }

    /// Takes in a share of other rows.
    pub fn absorb(&mut self, other: &Sums, share: f64) {
        self.scores.merge(&other.scores.scaled(share));
        self.rows += share * other.rows;
        self.squares += share * other.squares;
        self.fourths += share * other.fourths;
    }

    /// The part of some groups from one cumulative weight to another.
    pub fn between<'a>(groups: impl IntoIterator<Item = &'a Sums>, [from, to]: [f64; 2]) -> Sums {
        let (mut total, mut start) = (Sums::default(), 0.0);
        for group in groups {
            let share = ((to - start) / group.scores.weight).min(1.0)
                - ((from - start) / group.scores.weight).max(0.0);
            if share > 0.0 {
                total.absorb(group, share);
            }
            start += group.scores.weight;
            if start >= to {
                break;
            }
        }
        total
    }

    /// The rows of several outputs, each about its own mean.
    pub fn pooled(outputs: impl Iterator<Item = Sums>) -> Sums {
        let centred: Vec<Sums> = outputs
            .map(|sums| Sums { scores: Moments { mean: 0.0, ..sums.scores }, ..sums })
            .collect();
        Sums::between(&centred, [0.0, f64::INFINITY])
    }

    /// The standard deviation of the scores, or 0 if only the float model's rounding varies.
    pub fn spread(&self) -> f64 {
        let spread = self.scores.deviation();
        if spread > 1e-12 * self.scores.mean.abs() { spread } else { 0.0 }
    }

    /// The RMS error, and its standard error as a share of it.
    pub fn error(&self) -> (f64, f64) {
        ((self.squares / self.scores.weight).sqrt(), uncertainty(self.squares, self.fourths))
    }
}

/// The relative standard error of the root of a sum, given the sum of its terms' squares.
pub(super) fn uncertainty(sum: f64, squared_terms: f64) -> f64 {
    if sum > 0.0 { (squared_terms / (sum * sum)).min(1.0).sqrt() / 2.0 } else { 0.0 }
}

/// All the rows of one output. Up to a limit each is a group of its own.
#[derive(Clone, Default)]
pub(super) struct Groups(Vec<Sums>);

impl Groups {
    pub fn add(&mut self, row: Sums, limit: usize) {
        self.0.push(row);
        if self.0.len() > limit {
            let all = Sums::between(self.sorted(), [0.0, f64::INFINITY]);
            let count = (limit / 16) as f64;
            self.0.dedup_by(|next, kept| {
                let merge =
                    kept.rows < all.rows / count && kept.scores.weight < all.scores.weight / count;
                if merge {
                    kept.absorb(next, 1.0);
                }
                merge
            });
        }
    }

    /// The groups, from the lowest score up.
    pub fn sorted(&mut self) -> &[Sums] {
        self.0.sort_by(|a, b| a.scores.mean.total_cmp(&b.scores.mean));
        &self.0
    }
}
