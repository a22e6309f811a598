//! The softmax. One over a whole tensor stays a symbol until something reads it, as it may be a link.

use super::{Cell, Net, Reduction, Tensor, placed};
use crate::Result;
use trigsmith_model::{Function, Value};

impl Net {
    pub fn softmax(&mut self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        if terms(x, axes) < x.len() {
            return self.spell_softmax(x, axes);
        }
        let value = self.ordered(x.cells())?;
        Tensor::new(x.shape(), (0..x.len() as u32).map(|index| Cell::Softmax(value, index)))
    }

    /// The softmax of the elements whose `keep` is 1. The others get no share.
    pub fn masked_softmax(&mut self, x: &Tensor, keep: &Tensor, axes: &[usize]) -> Result<Tensor> {
        /// So far below any real score that its exponential is nothing.
        const HIDDEN: f64 = -4096.0;
        let scores = self.choose(keep, x, &Tensor::scalar(HIDDEN))?;
        self.softmax(&scores, axes)
    }

    /// `x / sum(|x|)` along the last axis.
    pub fn normalise(&mut self, x: &Tensor) -> Result<Tensor> {
        if self.is_normalised(x.cells()) {
            return Ok(x.clone());
        }
        let sizes = self.apply(x, Function::LeakyRelu { slope: -1.0 })?;
        let total = self.reduce(&sizes, &[x.axis(-1)?], true, Reduction::Sum)?;
        self.divide(x, &total)
    }

    /// The value that holds the softmax of another.
    pub(super) fn softmax_value(&mut self, scores: Value) -> Result<Value> {
        if let Some(&known) = self.softmaxes.get(&scores) {
            return Ok(known);
        }
        let width = self.widths[scores.0];
        let shares = self.spell_softmax(&placed(scores, 0..width, &[width])?, &[0])?;
        let value = self.ordered(shares.cells())?;
        Ok(*self.softmaxes.entry(scores).or_insert(value))
    }

    /// The clips change nothing, but tell the quantiser what it could not prove.
    fn spell_softmax(&mut self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let highest = self.reduce(x, axes, true, Reduction::Max)?;
        let behind = self.subtract(x, &highest)?;
        let behind = self.clip(&behind, f64::MIN, 0.0)?;
        let powers = self.apply(&behind, Function::Exp)?;
        let total = self.reduce(&powers, axes, true, Reduction::Sum)?;
        let total = self.clip(&total, 1.0, terms(x, axes) as f64)?;
        self.divide(&powers, &total)
    }
}

fn terms(x: &Tensor, axes: &[usize]) -> usize {
    axes.iter().map(|&axis| x.shape()[axis]).product()
}
