//! Lowers dense layers, convolutions and pools. A dense layer is a convolution over one pixel.

use trigsmith_model::{Function, Op as FloatOp};

use super::regrid::{Grid, Need};
use super::weights::{Layer, Rounded};
use super::{Lowering, Quantisation, Signal};
use crate::Result;
use crate::fixed::{Op, Pooling, Value, Window, shortest_repeat};
use crate::quantise::grid::is_whole;

impl Lowering<'_> {
    pub(super) fn filters(
        &mut self,
        node: Value,
        input: Value,
        window: &Window,
        weights: &[f32],
        bias: &[f64],
    ) -> Result<Signal> {
        // A sum of squares is an anomaly score, which the rows must not put a ceiling on.
        let may_saturate = !matches!(self.model.ops[input.0], FloatOp::Multiply { .. });
        let x =
            self.operand(input, Need { period: window.channels, zero_based: false, may_saturate })?;
        let layer = self.layer(node, &x, window, weights, bias);
        let allowed = self.calibration.constant_share(self.request.error) + self.unspent;
        let rounded = layer.round(allowed, || self.calibration.blocks(node, input, window));
        if !self.calibration.is_symmetric {
            self.unspent = (allowed - rounded.error).max(0.0);
        }

        let result = |result| self.sum(result, &x, window, &layer, &rounded);
        let (codes, elements): (Vec<i64>, Vec<Quantisation>) =
            (0..window.positions() * bias.len()).map(result).unzip();
        let weights = rounded.codes;
        let op = if matches!(self.model.ops[node.0], FloatOp::Dense { .. }) {
            Op::Matrix { input: x.value, weights, bias: codes }
        } else {
            let per_filter = bias.len().is_multiple_of(shortest_repeat(codes.clone()).len());
            let bias = if per_filter { codes[..bias.len()].to_vec() } else { codes };
            Op::Convolution { input: x.value, window: window.clone(), weights, bias }
        };
        Ok(Signal { value: self.builder.push(op)?, elements, pinned: x.pinned })
    }

    /// What rounding a layer's weights needs to know.
    fn layer<'w>(
        &self,
        node: Value,
        x: &Signal,
        window: &Window,
        weights: &'w [f32],
        bias: &'w [f64],
    ) -> Layer<'w> {
        let (channels, length) = (window.channels, window.filter_len());
        let filters = weights.len() / length;
        let ranges = self.ranges(x);
        let varies = |channel: usize| {
            ranges[channel..].iter().step_by(channels).any(|range| range.low < range.high)
        };
        let scales: Vec<f64> =
            (0..channels).map(|c| if varies(c) { x.elements[c].scale } else { 0.0 }).collect();

        Layer {
            weights,
            bias,
            scales: scales.into_iter().cycle().take(length).collect(),
            gains: (0..filters).map(|filter| self.gain(node, filter)).collect(),
            any_scale: self.takes_any_scale(node),
            is_of_pinned_source: self.is_of_pinned_source,
        }
    }

    /// Whether a value only ever reaches further weights, which can absorb any scale.
    fn takes_any_scale(&self, node: Value) -> bool {
        node != self.model.output()
            && self.model.readers(node).all(|(next, op)| match op {
                FloatOp::Dense { .. } | FloatOp::Convolution { .. } | FloatOp::Forest { .. } => {
                    true
                }
                FloatOp::Apply { function: Function::Relu | Function::Clip { .. }, .. }
                | FloatOp::Affine { .. }
                | FloatOp::Gather { .. }
                | FloatOp::Pool { .. } => self.takes_any_scale(next),
                _ => false,
            })
    }

    /// The bias and the quantisation of one result. The bias takes in the shifts of the inputs, and
    /// cancels the mean error of the weights.
    fn sum(
        &self,
        result: usize,
        x: &Signal,
        window: &Window,
        layer: &Layer,
        rounded: &Rounded,
    ) -> (i64, Quantisation) {
        let bias = layer.bias;
        let (channels, filter, ranges) = (window.channels, result % bias.len(), self.ranges(x));
        let (scale, first) = (rounded.scales[filter], filter * window.filter_len());
        let (mut constant, mut mean_error, mut errors, mut inherited) =
            (bias[filter], 0.0, [0.0; 2], 0.0);
        for (tap, pixel) in window.taps(result / bias.len()) {
            for (column, at) in (tap * channels..).zip(pixel * channels..).take(channels) {
                let (weight, element) = (f64::from(layer.weights[first + column]), &x.elements[at]);
                let idle = layer.scales[column] == 0.0;
                constant += weight * if idle { element.at(ranges[at].low) } else { element.shift };
                let error = f64::from(rounded.codes[first + column]) * scale
                    - weight * layer.scales[column];
                let error = if rounded.exact { 0.0 } else { error };
                let (a, b) = (error * ranges[at].low as f64, error * ranges[at].high as f64);
                errors = [errors[0] + a.min(b), errors[1] + a.max(b)];
                if error != 0.0 {
                    mean_error += error * (rounded.means[column] - element.shift) / element.scale;
                }
                inherited += weight.abs() * element.error_bound;
            }
        }
        if rounded.exact && !is_whole(constant / scale) {
            return (0, Quantisation::new(scale, constant, inherited));
        }
        let code = ((constant - mean_error) / scale).round();
        let moved = if rounded.exact { 0.0 } else { code * scale - constant };
        let error_bound = inherited + (errors[0] + moved).abs().max((errors[1] + moved).abs());
        (code as i64, Quantisation::new(scale, 0.0, error_bound))
    }

    pub(super) fn pool(&mut self, input: Value, window: &Window, kind: Pooling) -> Result<Signal> {
        let channels = window.channels;
        let mut x =
            self.operand(input, Need { period: channels, zero_based: false, may_saturate: true })?;
        let comparable = |(i, element): (usize, &Quantisation)| {
            element.scale > 0.0 && element.shift == x.elements[i % channels].shift
        };
        if kind == Pooling::Max && !x.elements.iter().enumerate().all(comparable) {
            let is_exact = x.pinned && x.is_exact();
            let grid = |channel: usize| {
                let group = Vec::from_iter((channel..x.elements.len()).step_by(channels));
                let exact = self.exact_grid(&x, &group, 0.0).filter(|_| is_exact);
                exact.unwrap_or_else(|| Grid::new(self.step_for(input, &[channel]), 0.0))
            };
            let grids: Vec<Grid> = (0..channels).map(grid).collect();
            x = self.regrid(&x, |i| grids[i % channels])?;
        }
        let quantisation = |result: usize| {
            let members = window
                .taps(result / channels)
                .map(|(_, at)| x.elements[at * channels + result % channels]);
            let join = |a: Quantisation, b: Quantisation| match kind {
                Pooling::Max => {
                    Quantisation::new(a.scale, a.shift, a.error_bound.max(b.error_bound))
                }
                Pooling::Sum => {
                    Quantisation::new(a.scale, a.shift + b.shift, a.error_bound + b.error_bound)
                }
            };
            members.reduce(join).expect("the model's checker refuses empty windows")
        };
        let elements = (0..window.positions() * channels).map(quantisation).collect();
        let value = self.builder.push(Op::Pool { input: x.value, window: window.clone(), kind })?;
        Ok(Signal { value, elements, pinned: x.pinned })
    }
}
