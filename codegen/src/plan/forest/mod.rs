//! Plans a forest: small trees are swept and large ones walked, whichever costs less.

mod shape;
mod sweep;
mod walk;

use trigsmith_runtime_nostd::kernels::{BYTES, Constant, GROUP, Region, SWEEP_LANES, Word};

use self::shape::Shape;
use self::sweep::Ranking;
use super::Step;
use super::lower::Planner;
use crate::fixed::{Domain, Forest, Range, normal_form};

/// A state is a byte, and never 255.
const MAX_SWEPT_LEAVES: usize = 255;
/// One event finds its keys by a byte.
const MAX_EVENT_KEYS: usize = 256;

// Cycles for one event, roughly, on a core with AVX2.
const WALK_LEVEL: f64 = 2.5;
const KEY: f64 = 4.0;
const VECTOR_MOVE: f64 = 3.0;
const VECTOR_ROW_OF_KEYS: f64 = 2.0;

impl<W: Word> Planner<'_, W> {
    pub fn forest(
        &mut self,
        forest: &Forest<i64>,
        ranges: &[Range],
        missing: &[Option<i64>],
        [input, output]: [Region; 2],
    ) {
        let lanes = self.lanes;
        let forest = normal_form(forest, &Domain::of_each(ranges.iter().copied(), missing));
        let shapes: Vec<Shape> =
            forest.trees.iter().map(|tree| Shape::new(tree, ranges, missing)).collect();
        let mut base = forest.base.clone();
        for shape in &shapes {
            base[shape.output..]
                .iter_mut()
                .zip(&shape.floors)
                .for_each(|(base, floor)| *base += floor);
        }
        let elements = base.into_iter().map(W::wrap).collect();
        self.steps.push(Step::Constant(Constant { output, lanes, elements }));

        let (mut swept, walked) = divide(&shapes, lanes);
        if !swept.is_empty() {
            swept.sort_by_key(|shape| (shape.output, shape.width(), shape.move_count()));
            let ranking = Ranking::new(&swept);
            if lanes == 1 {
                let work = swept.len().next_multiple_of(BYTES) + ranking.len();
                self.push_with_work(
                    Step::EventSweep(sweep::event(&swept, &ranking, input, output)),
                    work,
                );
            } else {
                let work =
                    (ranking.len() + swept.len().next_multiple_of(2).min(GROUP)) * SWEEP_LANES;
                self.push_with_work(
                    Step::BlockSweep(sweep::block(&swept, &ranking, input, output)),
                    work,
                );
            }
        }
        if !walked.is_empty() {
            self.steps.push(Step::Walk(walk::walk(&walked, input, output, lanes)));
        }
    }
}

/// The trees to sweep and those to walk. Those that always give the same are in neither.
fn divide(shapes: &[Shape], lanes: usize) -> (Vec<&Shape>, Vec<&Shape>) {
    let varying = || shapes.iter().filter(|shape| !shape.cuts.is_empty());
    let small: Vec<&Shape> = varying().filter(|shape| shape.leaves() <= MAX_SWEPT_LEAVES).collect();
    let keys = Ranking::new(&small).len();
    let rows_of_keys = if lanes == 1 { keys.div_ceil(16) } else { 0 };
    let per_move = (VECTOR_MOVE + VECTOR_ROW_OF_KEYS * rows_of_keys as f64) / BYTES as f64;
    let saving =
        |shape: &Shape| shape.mean_depth() * WALK_LEVEL - shape.move_count() as f64 * per_move;
    let is_swept = |shape: &&Shape| shape.leaves() <= MAX_SWEPT_LEAVES && saving(shape) > 0.0;
    let (swept, walked): (Vec<_>, Vec<_>) = varying().partition(is_swept);
    let saved: f64 = swept.iter().map(|shape| saving(shape)).sum();
    if saved > keys as f64 * KEY && (lanes > 1 || keys <= MAX_EVENT_KEYS) {
        (swept, walked)
    } else {
        (vec![], varying().collect())
    }
}
