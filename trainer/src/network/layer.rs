//! Layers and their derivatives.
//!
//! A batch is a matrix with one row per value and one column per event, so that events fill the
//! vector lanes whatever a layer's width. A dense layer is a convolution over a single pixel.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Zip, s};
use trigsmith_model::product::{LANES, Strided, accumulate};
use trigsmith_model::{Function, Model, Op, Pooling, Window};

use super::options::Activation;

pub(super) enum Layer {
    Filters(Filters),
    Pool { window: Window, kind: Pooling },
    Activation(Activation),
}

/// A convolution. Its parameters are a matrix with one row per weight of a filter, then a row of
/// biases, and one column per filter, padded to whole vectors.
pub(super) struct Filters {
    pub window: Window,
    pub count: usize,
    /// For each position, the stretches of adjacent weights that meet adjacent inputs.
    runs: Vec<Vec<Run>>,
}

struct Run {
    weight: usize,
    inputs: Range<usize>,
}

impl Layer {
    /// The number of values that the layer gives for `inputs` values.
    pub fn width(&self, inputs: usize) -> usize {
        match self {
            Layer::Filters(filters) => filters.window.positions() * filters.count,
            Layer::Pool { window, .. } => window.positions() * window.channels,
            Layer::Activation(_) => inputs,
        }
    }

    pub fn parameters(&self) -> usize {
        match self {
            Layer::Filters(filters) => filters.weights() + filters.stride(),
            _ => 0,
        }
    }

    pub fn forward(&self, parameters: &[f32], input: &Array2<f32>, output: &mut Array2<f32>) {
        match self {
            Layer::Filters(filters) => filters.forward(parameters, input, output),
            Layer::Pool { window, kind: Pooling::Max } => {
                output.fill(f32::MIN);
                for_each_tap(window, |from, to, _| {
                    output.row_mut(to).zip_mut_with(&input.row(from), |y, &x| *y = y.max(x));
                });
            }
            Layer::Pool { window, kind: Pooling::Sum } => {
                output.fill(0.0);
                for_each_tap(window, |from, to, share| {
                    output.row_mut(to).scaled_add(share, &input.row(from));
                });
            }
            // `max` would turn NaN into 0, and hide a run that has diverged.
            Layer::Activation(Activation::Relu) => {
                output.zip_mut_with(input, |y, &x| *y = if x < 0.0 { 0.0 } else { x });
            }
            Layer::Activation(Activation::Tanh) => {
                output.zip_mut_with(input, |y, &x| *y = libm::tanhf(x));
            }
        }
    }

    /// Takes the loss's derivatives by the layer's output back to its input. It may use them up.
    pub fn backward(
        &self,
        parameters: &[f32],
        [input, output]: [&Array2<f32>; 2],
        by_output: &mut Array2<f32>,
        by_input: &mut Array2<f32>,
    ) {
        match self {
            Layer::Filters(filters) => filters.backward(parameters, by_output, by_input),
            Layer::Pool { window, kind: Pooling::Max } => {
                by_input.fill(0.0);
                for_each_tap(window, |from, to, _| {
                    let values = Zip::from(input.row(from)).and(output.row(to));
                    let all = values.and(by_input.row_mut(from)).and(by_output.row_mut(to));
                    all.for_each(|x, y, by_x, by_y| {
                        // Of equal values, only the first takes the derivative.
                        let taken = if x == y { *by_y } else { 0.0 };
                        *by_x += taken;
                        *by_y -= taken;
                    });
                });
            }
            Layer::Pool { window, kind: Pooling::Sum } => {
                by_input.fill(0.0);
                for_each_tap(window, |from, to, share| {
                    by_input.row_mut(from).scaled_add(share, &by_output.row(to));
                });
            }
            Layer::Activation(activation) => {
                std::mem::swap(by_input, by_output);
                match activation {
                    Activation::Relu => {
                        by_input.zip_mut_with(output, |by, &y| *by *= f32::from(y > 0.0));
                    }
                    Activation::Tanh => by_input.zip_mut_with(output, |by, &y| *by *= 1.0 - y * y),
                }
            }
        }
    }

    /// Appends the same computation to a model.
    pub fn export(&self, parameters: &[f32], model: &mut Model) {
        let input = model.output();
        match self {
            Layer::Filters(filters) => {
                model.push(filters.export(parameters, model));
            }
            Layer::Pool { window, kind } => {
                let input = model.push(Op::Pool { input, window: window.clone(), kind: *kind });
                if *kind == Pooling::Sum {
                    let scale = vec![1.0 / (window.kernel[0] * window.kernel[1]) as f64];
                    model.push(Op::Affine { input, scale, shift: vec![0.0] });
                }
            }
            Layer::Activation(Activation::Relu) => {
                model.push(Op::Apply { input, function: Function::Relu });
            }
            Layer::Activation(Activation::Tanh) => {
                model.push(Op::Apply { input, function: Function::Tanh });
            }
        }
    }
}

/// Visits each input of a pool with the output that it goes to, and its share of a mean.
fn for_each_tap(window: &Window, mut visit: impl FnMut(usize, usize, f32)) {
    let channels = window.channels;
    let share = 1.0 / (window.kernel[0] * window.kernel[1]) as f32;
    for position in 0..window.positions() {
        for (_, pixel) in window.taps(position) {
            (0..channels).for_each(|c| visit(pixel * channels + c, position * channels + c, share));
        }
    }
}

impl Filters {
    pub fn new(window: Window, count: usize) -> Self {
        let runs_at = |position| {
            let mut runs: Vec<Run> = vec![];
            for (tap, pixel) in window.taps(position) {
                let (weight, first) = (tap * window.channels, pixel * window.channels);
                let end = first + window.channels;
                match runs.last_mut() {
                    Some(run) if run.inputs.end == first && run.weights().end == weight => {
                        run.inputs.end = end;
                    }
                    _ => runs.push(Run { weight, inputs: first..end }),
                }
            }
            runs
        };
        Filters { runs: (0..window.positions()).map(runs_at).collect(), window, count }
    }

    /// The length of a row of parameters.
    pub fn stride(&self) -> usize {
        self.count.next_multiple_of(LANES)
    }

    /// The number of parameters that come before the biases.
    pub fn weights(&self) -> usize {
        self.window.filter_len() * self.stride()
    }

    fn forward(&self, parameters: &[f32], input: &Array2<f32>, output: &mut Array2<f32>) {
        let (events, stride) = (input.ncols(), self.stride());
        for (runs, sums) in self.runs.iter().zip(flat_mut(output).chunks_mut(self.count * events)) {
            let biases = &parameters[self.weights()..];
            sums.chunks_mut(events).zip(biases).for_each(|(sums, &bias)| sums.fill(bias));
            for run in runs {
                let weights =
                    Strided { values: &parameters[run.weight * stride..], steps: [1, stride] };
                accumulate(sums, weights, &flat(input)[scaled(&run.inputs, events)], events);
            }
        }
    }

    fn backward(&self, parameters: &[f32], by_output: &Array2<f32>, by_input: &mut Array2<f32>) {
        let (events, stride) = (by_input.ncols(), self.stride());
        by_input.fill(0.0);
        for (runs, by_sums) in self.runs.iter().zip(flat(by_output).chunks(self.count * events)) {
            for run in runs {
                let weights =
                    Strided { values: &parameters[run.weight * stride..], steps: [stride, 1] };
                let by_inputs = &mut flat_mut(by_input)[scaled(&run.inputs, events)];
                accumulate(by_inputs, weights, by_sums, events);
            }
        }
    }

    /// Adds the loss's derivatives by the parameters to `gradient`.
    pub fn add_gradient(&self, input: &Array2<f32>, by_output: &Array2<f32>, gradient: &mut [f32]) {
        let (events, stride) = (input.ncols(), self.stride());
        let (by_weights, by_biases) = gradient.split_at_mut(self.weights());
        let mut by_event = Array2::zeros((events, stride));
        for (runs, by_sums) in self.runs.iter().zip(flat(by_output).chunks(self.count * events)) {
            for (filter, by_sums) in by_sums.chunks(events).enumerate() {
                let rows = flat_mut(&mut by_event).chunks_exact_mut(stride);
                rows.zip(by_sums).for_each(|(row, &by_sum)| row[filter] = by_sum);
            }
            let by_event = flat(&by_event);
            accumulate(by_biases, Strided { values: &[1.0], steps: [0, 0] }, by_event, stride);
            for run in runs {
                let values = &flat(input)[run.inputs.start * events..];
                let by_weights = &mut by_weights[scaled(&run.weights(), stride)];
                accumulate(by_weights, Strided { values, steps: [events, 1] }, by_event, stride);
            }
        }
    }

    fn export(&self, parameters: &[f32], model: &Model) -> Op {
        let (input, window, inputs) = (model.output(), &self.window, self.window.filter_len());
        let matrix = ArrayView2::from_shape((inputs + 1, self.stride()), parameters)
            .expect("a layer is given its own parameters");
        let weights = matrix.slice(s![..inputs, ..self.count]).t().iter().copied().collect();
        let bias = matrix.slice(s![inputs, ..self.count]).iter().map(|&b| f64::from(b)).collect();
        if window.image == [1, 1] && window.kernel == [1, 1] {
            Op::Dense { input, weights, bias }
        } else {
            Op::Convolution { input, window: window.clone(), weights, bias }
        }
    }
}

impl Run {
    fn weights(&self) -> Range<usize> {
        self.weight..self.weight + self.inputs.len()
    }
}

fn scaled(rows: &Range<usize>, row_len: usize) -> Range<usize> {
    rows.start * row_len..rows.end * row_len
}

pub(super) fn flat(batch: &Array2<f32>) -> &[f32] {
    batch.as_slice().expect("batches are stored row by row")
}

pub(super) fn flat_mut(batch: &mut Array2<f32>) -> &mut [f32] {
    batch.as_slice_mut().expect("batches are stored row by row")
}
