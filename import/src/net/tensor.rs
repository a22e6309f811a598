//! Tensors of symbols. Reshaping, transposing and slicing move only the symbols, so they cost
//! nothing in the model and treat weights and activations alike.

use std::rc::Rc;

use crate::Result;
use crate::limits::{MAX_AXES, count_values};
use trigsmith_model::Value;

/// What one element of a tensor is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// A number that is known now.
    Constant(f64),
    /// The number `code * step`, from a quantised weight.
    Coded { code: i32, step: f64 },
    /// An element of one of the model's values.
    Live(Value, u32),
    /// An element of the softmax of one of the model's values.
    Softmax(Value, u32),
}

impl Cell {
    pub fn constant(self) -> Option<f64> {
        match self {
            Cell::Constant(number) => Some(number),
            Cell::Coded { code, step } => Some(f64::from(code) * step),
            Cell::Live(..) | Cell::Softmax(..) => None,
        }
    }
}

/// Cells in row-major order. An activation is that of one event, so its batch axis has length 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    shape: Vec<usize>,
    cells: Rc<Vec<Cell>>,
    /// What Keras hands on beside a layer's result. Every operation here gives a tensor without.
    pub mask: Option<Rc<Mask>>,
}

/// Which steps of a sequence, or particles of a set, are there.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// 1 or 0 for each place along all axes but the last.
    pub keep: Tensor,
    /// Whether the values that it hides differ between releases of the source, and must stay hidden.
    pub hides_unknown: bool,
}

impl Tensor {
    pub fn new(shape: &[usize], cells: impl IntoIterator<Item = Cell>) -> Result<Self> {
        Tensor::list(cells).reshape(shape)
    }

    pub fn list(cells: impl IntoIterator<Item = Cell>) -> Self {
        let cells: Vec<_> = cells.into_iter().collect();
        Tensor { shape: vec![cells.len()], cells: Rc::new(cells), mask: None }
    }

    pub fn of(numbers: impl IntoIterator<Item = f64>) -> Self {
        Tensor::list(numbers.into_iter().map(Cell::Constant))
    }

    pub fn scalar(number: f64) -> Self {
        Tensor { shape: vec![], cells: Rc::new(vec![Cell::Constant(number)]), mask: None }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is_constant(&self) -> bool {
        self.cells.iter().all(|cell| cell.constant().is_some())
    }

    /// The values of a tensor that must not depend on the event.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match self.cells.iter().map(|cell| cell.constant()).collect() {
            Some(numbers) => Ok(numbers),
            None => unsupported!("an operand that must be a constant depends on the event"),
        }
    }

    /// The one number of a constant whose elements are all equal.
    pub fn uniform(&self) -> Option<f64> {
        let first = self.cells.first()?.constant()?;
        self.cells.iter().all(|cell| cell.constant() == Some(first)).then_some(first)
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Result<Tensor> {
        Tensor::of(self.numbers()?.into_iter().map(change)).reshape(&self.shape)
    }

    /// Combines two constants element by element, with broadcasting.
    pub fn zip(&self, other: &Tensor, combine: impl Fn(f64, f64) -> f64) -> Result<Tensor> {
        let [left, right] = Tensor::aligned([self, other])?;
        let pairs = left.numbers()?.into_iter().zip(right.numbers()?);
        Tensor::of(pairs.map(|(a, b)| combine(a, b))).reshape(&left.shape)
    }

    /// An axis's number; a negative one counts from the end.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        wrap(axis, self.rank(), "axis")
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Tensor> {
        if shape.len() > MAX_AXES {
            unsupported!("a tensor has {} axes, past the limit of {MAX_AXES}", shape.len());
        }
        if count_values(shape)? != self.len() {
            invalid!("{} values cannot take the shape {shape:?}", self.len());
        }
        Ok(Tensor { shape: shape.into(), cells: self.cells.clone(), mask: None })
    }

    /// Reshapes to `sizes`, of which one may be -1 for whatever is left.
    pub fn reshape_open(&self, sizes: &[i64]) -> Result<Tensor> {
        let stated: Vec<_> = sizes.iter().filter(|&&n| n != -1).map(|&n| n as usize).collect();
        let left = self.len() / count_values(&stated)?.max(1);
        let shape: Vec<_> =
            sizes.iter().map(|&n| if n == -1 { left } else { n as usize }).collect();
        self.reshape(&shape)
    }

    pub fn transpose(&self, order: &[usize]) -> Result<Tensor> {
        if order.len() != self.rank() || !(0..self.rank()).all(|axis| order.contains(&axis)) {
            invalid!("{order:?} is not an order of the axes of the shape {:?}", self.shape);
        }
        let offsets = self.offsets();
        self.pick(&order.iter().map(|&axis| offsets[axis].clone()).collect::<Vec<_>>())
    }

    pub fn move_axis(&self, from: i64, to: i64) -> Result<Tensor> {
        let (from, to) = (self.axis(from)?, self.axis(to)?);
        let mut order: Vec<_> = (0..self.rank()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.transpose(&order)
    }

    /// Keeps, repeats or reorders the slices along one axis.
    pub fn select(&self, axis: usize, indices: impl Iterator<Item = i64>) -> Result<Tensor> {
        let mut offsets = self.offsets();
        let all = &offsets[axis];
        offsets[axis] =
            indices.map(|i| Ok(all[wrap(i, all.len(), "index")?])).collect::<Result<_>>()?;
        self.pick(&offsets)
    }

    /// Python's `start:end:step` along one axis.
    pub fn slice(&self, axis: usize, [start, end, step]: [i64; 3]) -> Result<Tensor> {
        let size = self.shape[axis] as i64;
        let [start, end] = [start, end].map(|index| if index < 0 { index + size } else { index });
        let stride = step.unsigned_abs() as usize;
        match step {
            0 => invalid!("its step is 0"),
            1.. => self.select(axis, (start.max(0)..end.min(size)).step_by(stride)),
            _ => {
                let places = end.clamp(-1, size) + 1..=start.max(0).min(size - 1);
                self.select(axis, places.rev().step_by(stride))
            }
        }
    }

    /// With a new axis of length 1, which is `axis` of the result.
    pub fn expand(&self, axis: i64) -> Result<Tensor> {
        let mut shape = self.shape.clone();
        shape.insert(wrap(axis, self.rank() + 1, "axis")?, 1);
        self.reshape(&shape)
    }

    /// Repeats each slice along one axis.
    pub fn stretch(&self, axis: usize, times: usize) -> Result<Tensor> {
        let len = count_values(&[self.shape[axis], times])?;
        self.select(axis, (0..len).map(|index| (index / times) as i64))
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Tensor> {
        if shape == self.shape {
            return Ok(self.clone());
        }
        count_values(shape)?;
        let mut own = self.offsets();
        let mut offsets = vec![];
        for &size in shape.iter().rev() {
            offsets.push(own.pop().filter(|o| o.len() != 1).unwrap_or_else(|| vec![0; size]));
        }
        offsets.reverse();
        if !own.is_empty() || !offsets.iter().map(Vec::len).eq(shape.iter().copied()) {
            invalid!("the shape {:?} does not broadcast to {shape:?}", self.shape);
        }
        self.pick(&offsets)
    }

    /// The tensors, broadcast to one shape.
    pub fn aligned<const N: usize>(tensors: [&Tensor; N]) -> Result<[Tensor; N]> {
        let shape = common_shape(tensors.map(Tensor::shape));
        let mut result = tensors.map(Tensor::clone);
        for tensor in &mut result {
            *tensor = tensor.broadcast(&shape)?;
        }
        Ok(result)
    }

    pub fn concat(parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let Some(first) = parts.first() else { invalid!("there is nothing to join") };
        let axis = first.axis(axis)?;
        let mut shape = first.shape.clone();
        shape[axis] = 0;
        for part in parts {
            let fits = |other: usize| other == axis || part.shape[other] == first.shape[other];
            if part.rank() != first.rank() || !(0..first.rank()).all(fits) {
                invalid!("the shapes {:?} and {:?} cannot be joined", first.shape, part.shape);
            }
            shape[axis] += part.shape[axis];
        }
        let mut cells = Vec::with_capacity(count_values(&shape)?);
        let blocks: usize = shape[..axis].iter().product();
        for block in 0..blocks {
            for part in parts.iter().filter(|part| part.len() > 0) {
                let len = part.len() / blocks;
                cells.extend_from_slice(&part.cells[block * len..][..len]);
            }
        }
        Tensor::new(&shape, cells)
    }

    /// Adds slices of `number` before and after, along one axis.
    pub fn pad(&self, axis: usize, amounts: [usize; 2], number: f64) -> Result<Tensor> {
        let [before, after] = amounts.map(|amount| {
            let mut shape = self.shape.clone();
            shape[axis] = amount;
            Tensor::scalar(number).broadcast(&shape)
        });
        Tensor::concat(&[before?, self.clone(), after?], axis as i64)
    }

    /// For each axis, how far into the cells each of its indices moves.
    fn offsets(&self) -> Vec<Vec<usize>> {
        let along = |axis: usize| {
            let stride: usize = self.shape[axis + 1..].iter().product();
            (0..self.shape[axis]).map(|index| index * stride).collect()
        };
        (0..self.rank()).map(along).collect()
    }

    /// The tensor whose element at an index is found by adding that index's offsets.
    fn pick(&self, offsets: &[Vec<usize>]) -> Result<Tensor> {
        let shape: Vec<_> = offsets.iter().map(Vec::len).collect();
        count_values(&shape)?;
        let places = offsets.iter().fold(vec![0], |starts: Vec<usize>, steps| {
            starts.iter().flat_map(|start| steps.iter().map(move |step| start + step)).collect()
        });
        Tensor::new(&shape, places.into_iter().map(|place| self.cells[place]))
    }
}

/// The shape that NumPy's rules give, if the shapes broadcast at all.
pub fn common_shape<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Vec<usize> {
    let mut reversed = vec![];
    for shape in shapes {
        reversed.resize(reversed.len().max(shape.len()), 1);
        for (common, &size) in reversed.iter_mut().zip(shape.iter().rev()) {
            if *common == 1 {
                *common = size;
            }
        }
    }
    reversed.into_iter().rev().collect()
}

/// An index below `len`; a negative one counts from the end.
pub fn wrap(index: i64, len: usize, what: &str) -> Result<usize> {
    match usize::try_from(if index < 0 { index + len as i64 } else { index }) {
        Ok(wrapped) if wrapped < len => Ok(wrapped),
        _ => invalid!("there is no {what} {index} among {len}"),
    }
}
