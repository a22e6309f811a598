//! Which leaves some events have reached, and so have put to the test.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::{Op, Program, Value};

/// The leaves of a program's forests, with a mark on each that an event has reached.
pub struct Coverage<'a> {
    program: &'a Program,
    /// For each tree of each forest.
    reached: Vec<Vec<AtomicBool>>,
}

impl<'a> Coverage<'a> {
    /// Before any event.
    pub fn new(program: &'a Program) -> Self {
        let trees = program.ops.iter().flat_map(|op| match op {
            Op::Forest { forest, .. } => &forest.trees[..],
            _ => &[],
        });
        let marks = |leaves: usize| (0..leaves).map(|_| AtomicBool::new(false)).collect();
        Coverage { program, reached: trees.map(|tree| marks(tree.splits.len() + 1)).collect() }
    }

    /// Takes in events' input codes, end to end.
    pub fn add(&mut self, inputs: &[i64]) {
        let is_open =
            |marks: &Vec<AtomicBool>| !marks.iter().all(|mark| mark.load(Ordering::Relaxed));
        let open: Vec<bool> = self.reached.iter().map(is_open).collect();
        let forests = || {
            self.program.ops.iter().filter_map(|op| match op {
                Op::Forest { input, missing, forest } => Some((input.0, missing, forest)),
                _ => None,
            })
        };
        let last = forests().map(|(input, ..)| input).max();
        let Some(last) = last.filter(|_| open.contains(&true)) else { return };
        inputs.par_chunks(self.program.inputs.len()).for_each(|event| {
            let trace = self.program.trace_to(Value(last), event);
            let mut marks = self.reached.iter().zip(&open);
            for (input, missing, forest) in forests() {
                let x = &trace[input];
                for (tree, (marks, _)) in
                    forest.trees.iter().zip(&mut marks).filter(|(_, (_, open))| **open)
                {
                    let mark =
                        &marks[tree.reach(|i| (missing[i] != Some(x[i])).then_some(x[i])) as usize];
                    if !mark.load(Ordering::Relaxed) {
                        mark.store(true, Ordering::Relaxed);
                    }
                }
            }
        });
    }

    /// The number of leaves.
    pub fn leaves(&self) -> u64 {
        self.reached.iter().map(|marks| marks.len() as u64).sum()
    }

    /// How many of them have been reached.
    pub fn reached(&self) -> u64 {
        self.reached.iter().flatten().filter(|mark| mark.load(Ordering::Relaxed)).count() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixed::{Builder, Forest, Format, Growth, Port, Test, Tree};

    /// A tree whose leaves are so narrow that no random event finds them, behind this matrix.
    fn program(weights: Option<[i32; 4]>) -> Program {
        let format = Format::covering(-100_000, 100_000, 1.0, 0.0);
        let mut builder = Builder::new(Port::numbered("x", [format; 2]));
        let matrix = |weights: [i32; 4]| Op::Matrix {
            input: Value::INPUTS,
            weights: weights.into(),
            bias: vec![7, -9],
        };
        let input = weights.map_or(Value::INPUTS, |weights| builder.push(matrix(weights)).unwrap());
        let Ok(tree) = Tree::grow(0, 1, (0, [0, 0]), |(depth, mut centre): (usize, [i64; 2])| {
            if depth == 6 {
                return Ok::<_, std::convert::Infallible>(Growth::Leaf(vec![centre[0]]));
            }
            let (feature, threshold, mut other) = (depth % 2, centre[depth % 2], centre);
            (centre[feature], other[feature]) =
                (threshold - (64 >> depth) * 5, threshold + (64 >> depth) * 5);
            let (left, right) = ((depth + 1, centre), (depth + 1, other));
            Ok(Growth::Split {
                feature,
                test: Test::AtMost(threshold),
                missing_left: true,
                left,
                right,
            })
        });
        let forest = Forest { base: vec![0], trees: vec![tree] };
        let sums = builder.push(Op::Forest { input, missing: vec![None; 2], forest }).unwrap();
        builder.finish(sums, vec![format]).unwrap()
    }

    #[test]
    fn the_first_edge_cases_reach_every_leaf_with_or_without_operations_in_front() {
        for weights in [None, Some([0, -3, 2, 0]), Some([3, 1, 0, 2])] {
            let program = program(weights);
            let mut coverage = Coverage::new(&program);
            coverage.add(&[50_000, 50_000, 60_000, 60_000]);
            assert_eq!([coverage.reached(), coverage.leaves()], [1, 64]);
            coverage.add(&Vec::from_iter(program.edge_cases().take(220).flatten()));
            assert_eq!(coverage.reached(), 64, "{weights:?}");
        }
    }
}
