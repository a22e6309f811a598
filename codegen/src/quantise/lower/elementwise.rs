//! Lowers sums, products and the other operations that treat each element alone.

use super::regrid::{Grid, Need};
use super::{Lowering, Quantisation, Signal};
use crate::Result;
use crate::fixed::{Op, Range, Replacement, Rescale, Value, repeating, shortest_repeat};
use crate::quantise::grid::{exact_step, first_failing, power_above};

/// The widest terms that an exact sum may be given.
const EXACT_BITS: i32 = 40;

impl Lowering<'_> {
    pub(super) fn fill(&mut self, node: Value, input: Value, values: &[f64]) -> Result<Signal> {
        let x = self.signals[input.0].clone();
        if x.elements.iter().all(|element| element.missing.is_none()) {
            return Ok(x);
        }
        // Codes are made finer where a value to fill in would otherwise be rounded too much.
        let refine = |(i, element): (usize, &Quantisation)| {
            let coarse = element.missing.is_some() && !element.has_code_for(*repeating(values, i));
            let ratio = element.scale.abs() / self.calibration.step(node, &[i], self.request.error);
            let multiplier =
                if coarse && ratio > 8.0 { power_above(ratio.min(1e9)) as i64 } else { 1 };
            let finer = Quantisation {
                scale: element.scale / multiplier as f64,
                missing: element.missing.map(|code| code.saturating_mul(multiplier)),
                ..*element
            };
            (Rescale { multiplier, ..Rescale::clamp(-Range::LIMIT, Range::LIMIT) }, finer)
        };
        let (rescales, elements): (Vec<Rescale>, Vec<Quantisation>) =
            x.elements.iter().enumerate().map(refine).unzip();
        let numbers = x.clone().map(|_, element| Quantisation { missing: None, ..element });
        let x = self.requantise(&numbers, rescales, elements)?;

        let replace = |(i, element): (usize, &Quantisation)| {
            let Some(code) = element.missing else { return (None, *element) };
            let value = *repeating(values, i);
            let with = if element.scale == 0.0 {
                0
            } else {
                ((value - element.shift) / element.scale).round() as i64
            };
            let error_bound = element.error_bound.max((element.at(with) - value).abs());
            (
                Some(Replacement { code, with }),
                Quantisation { missing: None, error_bound, ..*element },
            )
        };
        let (replacements, elements) = x.elements.iter().enumerate().map(replace).unzip();
        let op = Op::Replace { input: x.value, replacements: shortest_repeat(replacements) };
        Ok(Signal { value: self.builder.push(op)?, elements, pinned: x.pinned })
    }

    /// The sum that is the float value `node`, on one grid for all elements that allow it.
    pub(super) fn add(&mut self, node: Value, left: Signal, right: Signal) -> Result<Signal> {
        let terms = [&left, &right];
        let width = left.elements.len();
        let scales = |signal: &Signal| {
            shortest_repeat(signal.elements.iter().map(|e| e.scale).collect()).len()
        };
        let period = if self.model.readers(node).any(|(_, op)| {
            matches!(op, trigsmith_model::Op::Dense { .. } | trigsmith_model::Op::Multiply { .. })
        }) {
            width
        } else {
            Some(scales(&left).max(scales(&right))).filter(|&period| period > 1).unwrap_or(1)
        };
        let step = |first: usize| {
            let group: Vec<usize> = (first..width).step_by(period).collect();
            let wanted = self.step_for(node, &group) / 2.0;
            let kept = left.pinned && right.pinned && left.is_exact() && right.is_exact();
            self.common_step(terms, &group)
                .filter(|&exact| kept || exact >= wanted)
                .unwrap_or(wanted)
        };
        let steps: Vec<f64> = (0..period).map(step).collect();
        let mut on_grid = |term: &Signal| {
            // A term's shift is added for nothing, so its grid starts from that or from its limit.
            let anchor = |(element, &range): (&Quantisation, &Range)| {
                element.limits(range).next().unwrap_or(element.shift)
            };
            let anchors: Vec<f64> =
                term.elements.iter().zip(self.ranges(term)).map(anchor).collect();
            self.regrid(term, |i| Grid::new(steps[i % period], anchors[i]))
        };
        let (left, right) = (on_grid(&left)?, on_grid(&right)?);
        let sum = |(a, b): (&Quantisation, &Quantisation)| {
            Quantisation::new(a.scale, a.shift + b.shift, a.error_bound + b.error_bound)
        };
        let elements = left.elements.iter().zip(&right.elements).map(sum).collect();
        let value = self.builder.push(Op::Add { left: left.value, right: right.value })?;
        Ok(Signal { value, elements, pinned: left.pinned && right.pinned })
    }

    /// The coarsest step that holds some elements of two signals exactly, if there is one.
    fn common_step(&self, terms: [&Signal; 2], group: &[usize]) -> Option<f64> {
        let members = || {
            terms
                .iter()
                .flat_map(|term| group.iter().map(|&i| (term.elements[i], self.ranges(term)[i])))
        };
        let unit = members()
            .map(|(element, _)| element.scale.abs())
            .filter(|&scale| scale > 0.0)
            .reduce(f64::min)?;
        let numbers = members().flat_map(|(element, range)| {
            let distances = element.limits(range).map(move |limit| limit - element.shift);
            distances
                .chain([element.scale, element.scale * power_above(range.magnitude() as f64 + 1.0)])
        });
        exact_step(numbers.map(|x| x / unit), EXACT_BITS).map(|step| step * unit)
    }

    pub(super) fn multiply(&mut self, left: Value, right: Value) -> Result<Signal> {
        let mut factor = |node: Value| {
            let period = self.signals[node.0].elements.len();
            self.operand(node, Need { period, zero_based: true, may_saturate: true })
        };
        let (left, right) = (factor(left)?, factor(right)?);
        let product = |i: usize| {
            let [(a, a_range), (b, b_range)] =
                [&left, &right].map(|x| (x.elements[i], self.ranges(x)[i]));
            let error_bound =
                a.error_bound * b.magnitude(b_range) + b.error_bound * a.magnitude(a_range);
            Quantisation::new(a.scale * b.scale, 0.0, error_bound)
        };
        let elements = (0..left.elements.len()).map(product).collect();
        let value = self.builder.push(Op::Multiply { left: left.value, right: right.value })?;
        Ok(Signal { value, elements, pinned: left.pinned && right.pinned })
    }

    pub(super) fn leaky_relu(&mut self, node: Value, input: Value, slope: f64) -> Result<Signal> {
        let x = &self.signals[input.0];
        let positive = x.clone().map(|_, element| element.clip(0.0, f64::INFINITY));
        let negative =
            x.clone().map(|_, element| element.clip(f64::NEG_INFINITY, 0.0).affine(slope, 0.0));
        self.add(node, positive, negative)
    }

    pub(super) fn step(&mut self, input: Value) -> Result<Signal> {
        let x = self.signals[input.0].clone();
        let compare = |(element, range): (&Quantisation, &Range)| {
            let rising = element.scale >= 0.0;
            let turn =
                first_failing(range.low, range.high, |code| (element.at(code) > 0.0) != rising);
            let (multiplier, addend) = if rising { (1, 1 - turn) } else { (-1, turn) };
            let quantisation = Quantisation::new(1.0, 0.0, f64::from(element.error_bound > 0.0));
            (Rescale { multiplier, addend, ..Rescale::clamp(0, 1) }, quantisation)
        };
        let (rescales, elements) = x.elements.iter().zip(self.ranges(&x)).map(compare).unzip();
        self.requantise(&x, rescales, elements)
    }
}
