//! Dense, convolution and pooling layers. Images are `[1, columns, channels]` or
//! `[1, rows, columns, channels]`.

use super::{Cell, Net, Tensor};
use crate::limits::count_values;
use crate::{Error, Result};
use trigsmith_model::{MAX_WIDTH, Op, Pooling, Window};

/// How a window moves. Each list has an entry for each of the image's one or two axes.
pub struct Slide {
    pub kernel: Vec<usize>,
    pub stride: Vec<usize>,
    pub dilation: Vec<usize>,
    pub padding: Padding,
}

pub enum Padding {
    /// The amounts before each axis, and then those after each.
    Stated(Vec<usize>),
    /// As `Stated`, and then enough more after each axis to finish a window that has begun.
    RoundedUp(Vec<usize>),
    /// Enough that the output has a pixel per stride. An odd pixel goes after, unless `early`.
    Same { early: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Max,
    Sum,
    /// The mean of what lies on the image.
    Mean,
    /// The mean, counting padding as zeros.
    PaddedMean,
}

impl Net {
    /// Multiplies the last axis of `x` by `matrix`, which is `[outputs, inputs]`.
    pub fn dense(&mut self, x: &Tensor, matrix: &Tensor) -> Result<Tensor> {
        let (&[outputs, inputs @ (1..)], [leading @ .., last]) = (matrix.shape(), x.shape()) else {
            unsupported!("weights of shape {:?} are not a matrix", matrix.shape());
        };
        if *last != inputs {
            invalid!("its weights take {inputs} values, and its input has shape {:?}", x.shape());
        }
        let (weights, steps) = split_steps(matrix, inputs)?;
        let bias = vec![0.0; outputs];
        let op = if x.len() == inputs {
            let (input, places) = self.locate(x.cells())?;
            let weights = self.spread(&weights, inputs, self.widths[input.0], |_, i| places[i])?;
            Op::Dense { input, weights, bias }
        } else {
            let window = Window::new([1, x.len() / inputs], inputs, [1, 1]);
            Op::Convolution { input: self.ordered(x.cells())?, window, weights, bias }
        };
        let sums = self.push_shaped(op, &[leading, &[outputs]].concat())?;
        self.multiply(&sums, &steps)
    }

    /// `filters` is `[filter, rows and columns as in the image, channel within the group]`.
    pub fn convolve(&mut self, x: &Tensor, filters: &Tensor, slide: &Slide) -> Result<Tensor> {
        let mut window = slide.window(x)?;
        let image = absorb_border(x, &mut window, |number| number == 0.0)?;
        let &[count @ (1..), ref kernel @ .., depth @ (1..)] = filters.shape() else {
            invalid!("weights of shape {:?} are not filters", filters.shape());
        };
        let (channels, groups) = (window.channels, window.channels / depth);
        if kernel != slide.kernel || channels % depth != 0 || count % groups != 0 {
            invalid!("filters of shape {:?} do not fit {channels} channels", filters.shape());
        }
        let per_filter = filters.len() / count;
        let (weights, steps) = split_steps(filters, per_filter)?;
        let place =
            |filter, i| i / depth * channels + filter / (count / groups) * depth + i % depth;
        let weights = self.spread(&weights, per_filter, window.filter_len(), place)?;
        let shape = output_shape(x, &window, count);
        let (input, bias) = (self.ordered(image.cells())?, vec![0.0; count]);
        let sums = self.push_shaped(Op::Convolution { input, window, weights, bias }, &shape)?;
        self.multiply(&sums, &steps)
    }

    /// Moves each row's weights to their `place` in a row of `width`.
    fn spread(
        &mut self,
        weights: &[f32],
        per_row: usize,
        width: usize,
        place: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<f32>> {
        let len = count_values(&[weights.len() / per_row, width])?;
        self.budget.spend(len)?;
        let mut spread = vec![0.0; len];
        for (row, weights) in weights.chunks(per_row).enumerate() {
            for (index, weight) in weights.iter().enumerate() {
                spread[row * width + place(row, index)] += weight;
            }
        }
        Ok(spread)
    }

    pub fn pool(&mut self, x: &Tensor, slide: &Slide, kind: Reduction) -> Result<Tensor> {
        let mut window = slide.window(x)?;
        let is_lowest = |number: f64| kind == Reduction::Max && number <= f32::MIN.into();
        let image = absorb_border(x, &mut window, is_lowest)?;
        self.budget.spend(window.positions() * window.kernel[0] * window.kernel[1])?;
        let shape = output_shape(x, &window, window.channels);
        let share = |position| match kind {
            Reduction::Max | Reduction::Sum => 1.0,
            Reduction::Mean => 1.0 / window.taps(position).count() as f64,
            Reduction::PaddedMean => 1.0 / (window.kernel[0] * window.kernel[1]) as f64,
        };
        let shares = Tensor::of((0..window.positions()).map(share));
        let shares = shares.reshape(&output_shape(x, &window, 1))?;
        let kind = if kind == Reduction::Max { Pooling::Max } else { Pooling::Sum };
        let input = self.ordered(image.cells())?;
        let pooled = self.push_shaped(Op::Pool { input, window, kind }, &shape)?;
        self.multiply(&pooled, &shares)
    }

    /// Reduces `x` along `axes`, which stay with length 1 if `keep`.
    pub fn reduce(
        &mut self,
        x: &Tensor,
        axes: &[usize],
        keep: bool,
        kind: Reduction,
    ) -> Result<Tensor> {
        let (mut order, kept): (Vec<_>, Vec<_>) = (0..x.rank()).partition(|a| axes.contains(a));
        let size =
            |axis| if axes.contains(&axis) { keep.then_some(1) } else { Some(x.shape()[axis]) };
        let shape: Vec<_> = (0..x.rank()).filter_map(size).collect();
        let (terms, results) =
            (order.iter().map(|&a| x.shape()[a]).product(), count_values(&shape)?);
        if x.len() == 0 {
            invalid!("there is nothing to reduce");
        }
        order.extend(kept);
        let x = x.transpose(&order)?.reshape(&[1, terms, results])?;
        let share = if kind == Reduction::Mean { 1.0 / terms as f64 } else { 1.0 };
        let reduced = if terms == 1 {
            x
        } else if let Ok(numbers) = x.numbers() {
            Tensor::of((0..results).map(|result| {
                let terms = numbers[result..].iter().step_by(results).copied();
                if kind == Reduction::Max {
                    terms.fold(f64::MIN, f64::max)
                } else {
                    terms.sum::<f64>() * share
                }
            }))
        } else if kind != Reduction::Max && self.is_from_forests(&x) {
            self.mix_forests(x.cells(), &vec![share; x.len()], vec![0.0; results])?
        } else {
            let (stride, dilation, padding) = (vec![1], vec![1], Padding::Stated(vec![0, 0]));
            self.pool(&x, &Slide { kernel: vec![terms], stride, dilation, padding }, kind)?
        };
        reduced.reshape(&shape)
    }
}

/// The weights and each row's factor. Quantised rows keep their whole-number codes as weights.
fn split_steps(tensor: &Tensor, per_row: usize) -> Result<(Vec<f32>, Tensor)> {
    let (mut weights, mut steps) = (Vec::with_capacity(tensor.len()), vec![]);
    for row in tensor.cells().chunks(per_row) {
        let step_of = |cell: &Cell| if let Cell::Coded { step, .. } = cell { *step } else { 1.0 };
        let shared = step_of(&row[0]);
        let step = if row.iter().all(|cell| step_of(cell) == shared) { shared } else { 1.0 };
        for cell in row {
            let Some(weight) = cell.constant() else {
                unsupported!("its weights depend on the event");
            };
            weights.push((weight / step) as f32);
        }
        steps.push(step);
    }
    if !weights.iter().all(|weight| weight.is_finite()) {
        invalid!("a weight is infinite or NaN");
    }
    if steps.iter().all(|&step| step == steps[0]) {
        steps.truncate(1);
    }
    Ok((weights, Tensor::of(steps)))
}

/// Takes a border that changes no result, from a padding layer, off the image and into the window's
/// padding.
fn absorb_border(x: &Tensor, window: &mut Window, is_idle: impl Fn(f64) -> bool) -> Result<Tensor> {
    let ([rows, columns], channels) = (window.image, window.channels);
    let mut image = x.reshape(&[rows, columns, channels])?;
    let is_content = |cell: &Cell| !matches!(*cell, Cell::Constant(number) if is_idle(number));
    let (first, last) =
        (x.cells().iter().position(is_content), x.cells().iter().rposition(is_content));
    let corner = |cell: usize| [cell / channels / columns, cell / channels % columns];
    let (Some(first), Some(last)) = (first.map(corner), last.map(corner)) else { return Ok(image) };
    for axis in 0..2 {
        image = image.select(axis, first[axis] as i64..=last[axis] as i64)?;
    }
    let content = |tensor: &Tensor| tensor.cells().iter().filter(|cell| is_content(cell)).count();
    if content(&image) != content(x) {
        return Ok(x.clone());
    }
    for axis in 0..2 {
        window.pad_before[axis] += first[axis];
        window.pad_after[axis] += window.image[axis] - 1 - last[axis];
        window.image[axis] = image.shape()[axis];
    }
    Ok(image)
}

fn output_shape(x: &Tensor, window: &Window, channels: usize) -> Vec<usize> {
    [&[1], &window.output()[4 - x.rank()..], &[channels]].concat()
}

impl Slide {
    fn window(&self, x: &Tensor) -> Result<Window> {
        let (&[1, ref image @ .., channels], 3 | 4) = (x.shape(), x.rank()) else {
            unsupported!("only 1D and 2D images are supported, and not the shape {:?}", x.shape());
        };
        let pair = |list: &[usize], absent: usize, what: &str| match *list {
            _ if list.len() != image.len() || list.iter().any(|&size| size > MAX_WIDTH) => {
                invalid!("the {what} {list:?} does not fit a {}D image", image.len())
            }
            [columns] => Ok([absent, columns]),
            _ => Ok([list[0], list[1]]),
        };
        let mut window =
            Window::new(pair(image, 1, "size")?, channels, pair(&self.kernel, 1, "kernel")?);
        window.stride = pair(&self.stride, 1, "stride")?;
        window.dilation = pair(&self.dilation, 1, "dilation")?;
        if let Padding::Stated(amounts) | Padding::RoundedUp(amounts) = &self.padding {
            let (before, after) = amounts.split_at(amounts.len() / 2);
            (window.pad_before, window.pad_after) =
                (pair(before, 0, "padding")?, pair(after, 0, "padding")?);
        }
        (0..2).for_each(|axis| self.padding.complete(&mut window, axis));
        window.check(x.len()).map_err(Error::invalid)?;
        Ok(window)
    }
}

impl Padding {
    /// Adds the padding that follows from the sizes.
    fn complete(&self, window: &mut Window, axis: usize) {
        let (size, stride) = (window.image[axis], window.stride[axis].max(1));
        let span = window.kernel[axis].saturating_sub(1) * window.dilation[axis] + 1;
        let (before, after) = (&mut window.pad_before[axis], &mut window.pad_after[axis]);
        match *self {
            Padding::Stated(_) => {}
            Padding::RoundedUp(_) => {
                let last_start =
                    (*before + size + *after).saturating_sub(span).next_multiple_of(stride);
                if last_start < *before + size {
                    *after = (last_start + span).saturating_sub(*before + size);
                }
            }
            Padding::Same { early } => {
                let total = (size.saturating_sub(1) / stride * stride + span).saturating_sub(size);
                *before = (total + usize::from(early)) / 2;
                *after = total - *before;
            }
        }
    }
}
