//! Forests inside a graph. Scalers in front of one fold into its thresholds, and weighted sums
//! after it into its leaves, so that an ensemble ends as one forest on the raw features.

use std::collections::BTreeMap;

use super::{Cell, Net, Tensor};
use crate::Result;
use crate::boundary::single;
use trigsmith_model::{Forest, Op, Tree, Value, repeating};

/// The longest chain of operations that is folded into a threshold.
const MAX_STEPS: usize = 32;

/// An element that a forest tests, as a monotone function of an element of the forest's input.
pub struct Feature {
    pub index: usize,
    steps: Vec<Step>,
}

enum Step {
    Round,
    Affine { scale: f64, shift: f64 },
    Fill(f64),
}

impl Feature {
    /// What the source compares with its thresholds when the input is `x`.
    pub fn seen(&self, x: f64) -> f64 {
        self.steps.iter().rev().fold(x, |x, step| match *step {
            Step::Round => single(x),
            Step::Affine { scale: 0.0, shift } if !x.is_nan() => shift,
            Step::Affine { scale, shift } => x * scale + shift,
            Step::Fill(value) if x.is_nan() => value,
            Step::Fill(_) => x,
        })
    }
}

impl Net {
    /// Appends the forest over `x` that `build` makes, given the features and the input's width.
    pub fn forest(
        &mut self,
        x: &Tensor,
        build: impl FnOnce(&[Feature], usize) -> Result<Forest<f64>>,
    ) -> Result<Tensor> {
        let (input, features) = match x.cells().iter().map(|&cell| self.feature(cell)).collect() {
            Some(features) => (Value::INPUTS, features),
            None => {
                let steps = || if self.single { vec![Step::Round] } else { vec![] };
                let features = (0..x.len()).map(|index| Feature { index, steps: steps() });
                let features: Vec<_> = features.collect();
                (self.ordered(x.cells())?, features)
            }
        };
        let forest = build(&features, self.widths[input.0])?;
        self.push_forest(input, forest)
    }

    fn push_forest(&mut self, input: Value, forest: Forest<f64>) -> Result<Tensor> {
        let shape = [1, forest.base.len()];
        self.push_shaped(Op::Forest { input, forest }, &shape)
    }

    /// Follows a cell back to one of the model's inputs, if only monotone steps lie between.
    fn feature(&self, cell: Cell) -> Option<Feature> {
        let Cell::Live(mut value, index) = cell else { return None };
        let (mut index, mut steps) = (index as usize, vec![]);
        for _ in 0..MAX_STEPS {
            let op = &self.model.ops[value.0];
            if self.rounded[value.0] && matches!(op, Op::Inputs | Op::Affine { .. }) {
                steps.push(Step::Round);
            }
            match op {
                Op::Inputs => return Some(Feature { index, steps }),
                Op::Gather { input, indices } => (value, index) = (*input, indices[index]),
                Op::Concat { inputs } => {
                    value = *inputs.iter().find(|part| {
                        index.checked_sub(self.widths[part.0]).map(|rest| index = rest).is_none()
                    })?;
                }
                Op::Affine { input, scale, shift } => {
                    let (scale, shift) = (*repeating(scale, index), *repeating(shift, index));
                    steps.push(Step::Affine { scale, shift });
                    value = *input;
                }
                Op::Fill { input, values } => {
                    steps.push(Step::Fill(*repeating(values, index)));
                    value = *input;
                }
                _ => return None,
            }
        }
        None
    }

    /// The input, the forest and the output that a cell comes from.
    fn source(&self, cell: Cell) -> Option<(Value, &Forest<f64>, usize)> {
        let Cell::Live(value, index) = cell else { return None };
        let Op::Forest { input, forest } = &self.model.ops[value.0] else { return None };
        Some((*input, forest, index as usize))
    }

    /// Whether every cell is an output of a forest, and those forests share their input.
    pub(super) fn is_from_forests(&self, x: &Tensor) -> bool {
        let mut inputs = x.cells().iter().map(|&cell| self.source(cell).map(|source| source.0));
        inputs.next().is_some_and(|first| first.is_some() && inputs.all(|input| input == first))
    }

    /// One forest for weighted sums of forests' outputs. Cell `i` adds to output `i % base.len()`.
    pub(super) fn mix_forests(
        &mut self,
        cells: &[Cell],
        factors: &[f64],
        mut base: Vec<f64>,
    ) -> Result<Tensor> {
        let mut mixes: BTreeMap<Value, Vec<Term>> = BTreeMap::new();
        for (number, (cell, &factor)) in cells.iter().zip(factors).enumerate() {
            if let Cell::Live(value, from) = *cell {
                let term = Term { from: from as usize, to: number % base.len(), factor };
                mixes.entry(value).or_default().push(term);
            }
        }
        let (mut shared_input, mut trees) = (Value::INPUTS, vec![]);
        for (value, terms) in mixes {
            if let Op::Forest { input, forest } = &self.model.ops[value.0] {
                let leaves: usize = forest.trees.iter().map(|tree| tree.splits.len() + 1).sum();
                self.budget.spend(leaves * (terms.len() + base.len()))?;
                terms.iter().for_each(|term| base[term.to] += term.factor * forest.base[term.from]);
                trees.extend(forest.trees.iter().filter_map(|tree| mix_tree(tree, &terms)));
                shared_input = *input;
            }
        }
        self.push_forest(shared_input, Forest { base, trees })
    }

    /// Works out any function of one tree's outputs leaf by leaf, such as a hard vote. `None` if
    /// the operands depend on more than one tree.
    pub fn per_leaf(
        &mut self,
        operands: &[Tensor],
        mut function: impl FnMut(&mut Net, Vec<Tensor>) -> Result<Tensor>,
    ) -> Option<Result<Tensor>> {
        let mut live = operands.iter().flat_map(Tensor::cells).filter(|c| c.constant().is_none());
        let first = *live.next()?;
        let (input, forest, _) = self.source(first)?;
        let is_same = |cell: &Cell| self.source(*cell).is_some_and(|s| std::ptr::eq(s.1, forest));
        if forest.trees.len() != 1 || !live.all(is_same) {
            return None;
        }
        let (base, tree) = (forest.base.clone(), forest.trees[0].clone());
        let mut at_leaf = |values: &[f64]| {
            let mut sums = base.clone();
            sums[tree.output..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            let known = |cell: &Cell| match *cell {
                Cell::Live(_, index) => Cell::Constant(sums[index as usize]),
                constant => constant,
            };
            let operands =
                operands.iter().map(|x| Tensor::new(x.shape(), x.cells().iter().map(known)));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            self.budget.spend(sums.len() + operands.iter().map(Tensor::len).sum::<usize>())?;
            let result = function(self, operands)?;
            self.budget.spend(result.len()).map(|()| result)
        };
        let results = tree.leaves.chunks(tree.width).map(&mut at_leaf).collect::<Result<Vec<_>>>();
        Some(results.and_then(|results| {
            let leaves = Tensor::list(results.iter().flat_map(Tensor::cells).copied()).numbers()?;
            let width = results[0].len();
            let trees = vec![Tree { output: 0, width, splits: tree.splits, leaves }];
            self.push_forest(input, Forest { base: vec![0.0; width], trees })?
                .reshape(results[0].shape())
        }))
    }
}

struct Term {
    from: usize,
    to: usize,
    factor: f64,
}

/// The tree's share of the sums, if it has one.
fn mix_tree(tree: &Tree<f64>, terms: &[Term]) -> Option<Tree<f64>> {
    let outputs = tree.output..tree.output + tree.width;
    let terms: Vec<_> = terms.iter().filter(|term| outputs.contains(&term.from)).collect();
    let output = terms.iter().map(|term| term.to).min()?;
    let width = terms.iter().map(|term| term.to).max()? + 1 - output;
    let mut leaves = vec![0.0; (tree.splits.len() + 1) * width];
    for (new, old) in leaves.chunks_mut(width).zip(tree.leaves.chunks(tree.width)) {
        for term in &terms {
            new[term.to - output] += term.factor * old[term.from - tree.output];
        }
    }
    Some(Tree { output, width, splits: tree.splits.clone(), leaves })
}
