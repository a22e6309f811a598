//! Finds that a model ignores the order of its particles, so that designs can be held to that.

use trigsmith_codegen::quantise::{Declared, Weighted, shared_inputs};
use trigsmith_model::{Evaluator, Model};

/// The rows that a symmetry is tried on: a few first, as most guesses are wrong.
const TRIED: [usize; 2] = [2, 128];

/// For each feature of a particle, the input that holds it in each particle.
pub(crate) struct Symmetry {
    pub groups: Vec<Vec<usize>>,
    width: usize,
}

impl Symmetry {
    /// Tries the inputs that share weights, and every way to read all inputs as a table. Ports that
    /// are declared unlike have no symmetry to keep.
    pub fn of(model: &Model, declared: &Declared, rows: &[f64]) -> Option<Self> {
        let (width, evaluator) = (model.inputs.len(), Evaluator::new(model));
        let tables = (2..=width).rev().filter(|count| width % count == 0).flat_map(|particles| {
            let features = width / particles;
            [[features, 1], [1, particles]].map(|[along, across]| {
                (0..features)
                    .map(|f| (0..particles).map(|p| p * along + f * across).collect())
                    .collect()
            })
        });
        let shared: Vec<Vec<usize>> =
            shared_inputs(model).into_iter().filter(|g| g.len() > 1).collect();
        let is_table = |groups: &Vec<Vec<usize>>| {
            let alike =
                |g: &Vec<usize>| g.iter().all(|&i| declared.inputs[i] == declared.inputs[g[0]]);
            !groups.is_empty() && groups.iter().all(|g| g.len() == groups[0].len() && alike(g))
        };
        let guesses = [shared].into_iter().chain(tables).filter(is_table);
        let mut guesses = guesses.map(|groups| Symmetry { groups, width });
        guesses.find(|guess| {
            let holds = |count: &usize| {
                let rows = &rows[..rows.len().min(count * width)];
                let scores = evaluator.scores(rows);
                let size = scores.iter().fold(0.0f64, |most, score| most.max(score.abs()));
                let is_near = |(a, b): (f64, &f64)| (a - b).abs() <= 1e-10 * size;
                guess
                    .reordered(rows)
                    .all(|rows| evaluator.scores(&rows).into_iter().zip(&scores).all(is_near))
            };
            !model.reads_only_by_trees() && TRIED.iter().all(holds)
        })
    }

    pub fn particles(&self) -> usize {
        self.groups[0].len()
    }

    /// Whether `score` gives the same bits for the particles of `rows` in other orders.
    pub fn is_kept(&self, rows: &[f64], score: impl Fn(&[f64]) -> Vec<f64>) -> bool {
        let scores = score(rows);
        self.reordered(rows).all(|rows| score(&rows) == scores)
    }

    /// About as many events, in runs that put each particle of one event in each place.
    pub fn in_all_places(&self, events: &Weighted) -> Weighted {
        let (mut all, count) = (Weighted::default(), self.particles());
        let rows = events.rows.chunks(self.width).zip(&events.weights);
        for (row, &weight) in rows.take(events.weights.len().div_ceil(count)) {
            (0..count).for_each(|turn| all.rows.extend(self.permuted(row, |p| (p + turn) % count)));
            all.weights.extend(vec![weight; count]);
        }
        all
    }

    /// The rows with their particles rotated, and with two swapped. Every order follows from those.
    fn reordered(&self, rows: &[f64]) -> impl Iterator<Item = Vec<f64>> {
        let rotated = self.permuted(rows, |p| (p + 1) % self.particles());
        [rotated, self.permuted(rows, |p| if p < 2 { 1 - p } else { p })].into_iter()
    }

    fn permuted(&self, rows: &[f64], source: impl Fn(usize) -> usize) -> Vec<f64> {
        let mut permuted = rows.to_vec();
        for (new, old) in permuted.chunks_mut(self.width).zip(rows.chunks(self.width)) {
            for group in &self.groups {
                group.iter().enumerate().for_each(|(p, &input)| new[input] = old[group[source(p)]]);
            }
        }
        permuted
    }
}
