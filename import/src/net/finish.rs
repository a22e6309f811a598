//! Turns a net's last tensor into the model's raw scores, link and task.

use super::tidy::tidy;
use super::{Cell, Net, Tensor, element_names};
use crate::Result;
use crate::outputs;
use trigsmith_model::{Function, Head, Link, Model, Op, Task, Value};

impl Net {
    /// The model that gives `outputs`, one after another. It has their `names`, and the labels
    /// of the `classes`, if those are known.
    pub fn finish(
        mut self,
        outputs: &[Tensor],
        names: &[&str],
        classes: Vec<String>,
    ) -> Result<Model> {
        let mut cells: Vec<_> = outputs.iter().flat_map(Tensor::cells).copied().collect();
        if cells.iter().all(|cell| cell.constant().is_some()) {
            invalid!("its outputs do not depend on its inputs");
        }
        let is_pair = self.is_complementary(&cells);
        if is_pair {
            cells.remove(0);
        }
        let softmax = self.softmax_operand(&cells);
        let heads = if softmax.is_none() { self.heads(outputs) } else { None };
        let heads = heads.map(|(heads, scores)| {
            cells = scores;
            Link::Heads(heads)
        });
        let output = softmax.map_or_else(|| self.ordered(&cells), Ok)?;
        let mut model = tidy(self.model, output);
        if let Some(heads) = heads {
            model.link = heads;
        } else if softmax.is_some() {
            model.link = Link::Softmax;
            outputs::as_competing_classes(&mut model);
        } else {
            take_link(&mut model);
            if classes.len() == 2 && cells.len() == 2 {
                outputs::keep_signal(&mut model);
            }
            model.task = match (model.outputs(), classes.len()) {
                (1, labels) if is_pair || labels == 2 || model.link == Link::SIGMOID => {
                    Task::Binary
                }
                (outputs @ 3.., labels) if outputs == labels => Task::Multiclass,
                _ => Task::Regression,
            };
        }
        if model.task != Task::Regression && classes.len() == model.outputs().max(2) {
            model.classes = classes;
        }
        let names = element_names(names, outputs);
        if names.len() == model.outputs() {
            model.output_names = names;
        }
        model.accepts_missing = defines_missing(&model);
        Ok(model)
    }

    /// Each output's link and all their raw scores, if one of them is a softmax.
    fn heads(&self, outputs: &[Tensor]) -> Option<(Vec<Head>, Vec<Cell>)> {
        let unlinked = |cell: &Cell| match *cell {
            Cell::Softmax(value, index) => (Link::Softmax, Cell::Live(value, index)),
            Cell::Live(value, index) => match self.model.ops[value.0] {
                Op::Apply { input, function: function @ (Function::Sigmoid | Function::Exp) } => {
                    (Link::Each { function, scale: 1.0 }, Cell::Live(input, index))
                }
                _ => (Link::Identity, *cell),
            },
            _ => (Link::Identity, *cell),
        };
        let source = |cell: &Cell| match *cell {
            Cell::Softmax(value, _) | Cell::Live(value, _) => Some(value),
            _ => None,
        };
        let (mut heads, mut scores) = (vec![], vec![]);
        for run in outputs.iter().flat_map(|x| x.cells().chunk_by(|a, b| source(a) == source(b))) {
            let link = unlinked(&run[0]).0;
            let is_whole = self.softmax_operand(run).is_some_and(|v| self.widths[v.0] == run.len());
            let has_link = run.iter().all(|cell| unlinked(cell).0 == link)
                && (link != Link::Softmax || is_whole);
            scores.extend(run.iter().map(|cell| if has_link { unlinked(cell).1 } else { *cell }));
            heads.push(Head {
                outputs: run.len(),
                link: if has_link { link } else { Link::Identity },
            });
        }
        heads.iter().any(|head| head.link == Link::Softmax).then_some((heads, scores))
    }

    /// Whether the cells are probabilities that add up to 1.
    pub fn is_normalised(&self, cells: &[Cell]) -> bool {
        self.is_complementary(cells)
            || self.is_mirrored(cells)
            || cells.len() > 1 && self.softmax_operand(cells).is_some()
    }

    /// Whether the cells are the sigmoids of two linear scores that are each other's negative.
    fn is_mirrored(&self, cells: &[Cell]) -> bool {
        let &[Cell::Live(value, 0), Cell::Live(other, 1)] = cells else { return false };
        let ops = tidy(self.model.clone(), value).ops;
        let [.., Op::Dense { weights, bias, .. }, Op::Apply { function: Function::Sigmoid, .. }] =
            &ops[..]
        else {
            return false;
        };
        let (first, second) = weights.split_at(weights.len() / 2);
        value == other
            && matches!(bias[..], [a, b] if a == -b)
            && first.iter().zip(second).all(|(a, b)| *a == -b)
    }

    /// Whether the cells are `1 - p` and `p`, where `p` is a sigmoid.
    fn is_complementary(&self, cells: &[Cell]) -> bool {
        let &[Cell::Live(first, 0), Cell::Live(second, 0)] = cells else { return false };
        self.model.ops[first.0] == Op::Affine { input: second, scale: vec![-1.0], shift: vec![1.0] }
            && matches!(self.model.ops[second.0], Op::Apply { function: Function::Sigmoid, .. })
    }

    /// The value whose whole softmax the cells are. Of two classes, the signal's cell is enough.
    fn softmax_operand(&self, cells: &[Cell]) -> Option<Value> {
        let Cell::Softmax(value, first) = *cells.first()? else { return None };
        let width = self.widths[value.0] as u32;
        let whole =
            (first..width).map(|index| Cell::Softmax(value, index)).eq(cells.iter().copied());
        (whole && (first == 0 || width == 2)).then_some(value)
    }
}

fn take_link(model: &mut Model) {
    if let Some(&Op::Apply { function: function @ (Function::Sigmoid | Function::Exp), .. }) =
        model.ops.last()
        && model.ops.len() > 2
    {
        model.ops.pop();
        model.link = Link::Each { function, scale: 1.0 };
    }
}

/// Whether every NaN among the inputs ends at an imputer or at a tree.
fn defines_missing(model: &Model) -> bool {
    let mut reached = vec![true];
    for op in &model.ops[1..] {
        let ends = matches!(op, Op::Fill { .. } | Op::Forest { .. });
        let is_reached = !ends && op.operands().iter().any(|value| reached[value.0]);
        if is_reached && !matches!(op, Op::Gather { .. } | Op::Concat { .. } | Op::Affine { .. }) {
            return false;
        }
        reached.push(is_reached);
    }
    !reached[model.output().0]
}
