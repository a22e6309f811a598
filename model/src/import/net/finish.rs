//! Turns a net's last tensor into the model's raw scores, link and task.

use super::tidy::tidy;
use super::{Cell, Net, Tensor};
use crate::import::outputs;
use crate::{Function, Link, Model, Op, Result, Task, Value};

impl Net {
    /// The model that gives `outputs`, one after another. `classes` are the labels, if known.
    pub fn finish(mut self, outputs: &[Tensor], classes: Vec<String>) -> Result<Model> {
        let mut cells: Vec<_> = outputs.iter().flat_map(Tensor::cells).copied().collect();
        if cells.iter().all(|cell| cell.constant().is_some()) {
            invalid!("its outputs do not depend on its inputs");
        }
        let is_pair = self.is_complementary(&cells);
        if is_pair {
            cells.remove(0);
        }
        let softmax = self.softmax_operand(&cells);
        let output = softmax.map_or_else(|| self.ordered(&cells), Ok)?;
        let mut model = tidy(self.model, output);
        if softmax.is_some() {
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
        model.accepts_missing = defines_missing(&model);
        Ok(model)
    }

    /// Whether the cells are probabilities that add up to 1.
    pub fn is_normalised(&self, cells: &[Cell]) -> bool {
        self.is_complementary(cells) || cells.len() > 1 && self.softmax_operand(cells).is_some()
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
