//! Operations on each element. On constants they are worked out at once.

use super::{Net, Reduction, Tensor, common_shape, placed, scatter};
use crate::Result;
use trigsmith_model::{Function, Op, Value, shortest_repeat};

impl Net {
    /// Appends the operation that `make` gives for `x` and for constants in the value's order.
    pub(super) fn each<const N: usize>(
        &mut self,
        x: &Tensor,
        constants: [&Tensor; N],
        make: impl FnOnce(Value, [Vec<f64>; N]) -> Result<Op>,
    ) -> Result<Tensor> {
        let shape = common_shape(constants.iter().chain([&x]).map(|tensor| tensor.shape()));
        let (input, places) = self.unordered(x.broadcast(&shape)?.cells())?;
        let mut lists = [const { vec![] }; N];
        for (list, constant) in lists.iter_mut().zip(constants) {
            *list = scatter(&constant.broadcast(&shape)?.numbers()?, &places);
        }
        placed(self.push(make(input, lists)?)?, places, &shape)
    }

    /// `x * scale + shift`, for constant `scale` and `shift`.
    pub fn affine(&mut self, x: &Tensor, scale: &Tensor, shift: &Tensor) -> Result<Tensor> {
        if x.is_constant() {
            return x.zip(scale, |a, b| a * b)?.zip(shift, |a, b| a + b);
        }
        if self.is_from_forests(x) {
            let [x, scale, shift] = Tensor::aligned([x, scale, shift])?;
            let sum = self.mix_forests(x.cells(), &scale.numbers()?, shift.numbers()?)?;
            return sum.reshape(x.shape());
        }
        self.each(x, [scale, shift], |input, [scale, shift]| {
            Ok(Op::Affine { input, scale: shortest_repeat(scale), shift: shortest_repeat(shift) })
        })
    }

    /// `x * scale + shift`, with one scale and one shift.
    pub fn rescale(&mut self, x: &Tensor, scale: f64, shift: f64) -> Result<Tensor> {
        self.affine(x, &Tensor::scalar(scale), &Tensor::scalar(shift))
    }

    /// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`.
    pub fn batch_norm(
        &mut self,
        x: &Tensor,
        [gamma, beta, mean, variance]: &[Tensor; 4],
        epsilon: f64,
    ) -> Result<Tensor> {
        let scale = gamma.zip(variance, |gamma, variance| gamma / (variance + epsilon).sqrt())?;
        let shift = beta.zip(&mean.zip(&scale, |a, b| a * b)?, |a, b| a - b)?;
        self.affine(x, &scale, &shift)
    }

    /// `(x - mean) / sqrt(variance + epsilon)`, with the mean and variance of `x` along `axes`.
    pub fn layer_norm(&mut self, x: &Tensor, axes: &[usize], epsilon: f64) -> Result<Tensor> {
        let mean = self.reduce(x, axes, true, Reduction::Mean)?;
        let centred = self.subtract(x, &mean)?;
        let squares = self.multiply(&centred, &centred)?;
        let variance = self.reduce(&squares, axes, true, Reduction::Mean)?;
        let variance = self.rescale(&variance, 1.0, epsilon)?;
        let factor = self.apply(&variance, Function::Power { exponent: -0.5 })?;
        self.multiply(&centred, &factor)
    }

    pub fn add(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        match (left.is_constant(), right.is_constant()) {
            (_, true) => self.affine(left, &Tensor::scalar(1.0), right),
            (true, false) => self.add(right, left),
            _ => self.sum(&[left.clone(), right.clone()]),
        }
    }

    pub fn sum(&mut self, terms: &[Tensor]) -> Result<Tensor> {
        let Some((first, rest)) = terms.split_first() else { invalid!("there is nothing to add") };
        let shape = common_shape(terms.iter().map(Tensor::shape));
        let mut stacked = vec![];
        for term in terms {
            let term = term.broadcast(&shape)?;
            self.budget.spend(term.len())?;
            stacked.extend_from_slice(term.cells());
        }
        if self.is_from_forests(&Tensor::list(stacked.iter().copied())) {
            let base = vec![0.0; stacked.len() / terms.len()];
            return self.mix_forests(&stacked, &vec![1.0; stacked.len()], base)?.reshape(&shape);
        }
        rest.iter().try_fold(first.clone(), |sum, term| {
            if sum.is_constant() || term.is_constant() {
                return self.add(&sum, term);
            }
            self.pair(&sum, term, |left, right| Op::Add { left, right })
        })
    }

    pub fn subtract(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        if left.is_constant() {
            return self.affine(right, &Tensor::scalar(-1.0), left);
        }
        let negated = self.rescale(right, -1.0, 0.0)?;
        self.add(left, &negated)
    }

    pub fn multiply(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        match (left.is_constant(), right.is_constant()) {
            (_, true) => self.affine(left, right, &Tensor::scalar(0.0)),
            (true, false) => self.multiply(right, left),
            _ => self.pair(left, right, |left, right| Op::Multiply { left, right }),
        }
    }

    /// The larger of each pair for `sign` 1, and the smaller for -1.
    pub fn extreme(&mut self, left: &Tensor, right: &Tensor, sign: f64) -> Result<Tensor> {
        if left.is_constant() && right.is_constant() {
            return left.zip(right, |a, b| sign * f64::max(sign * a, sign * b));
        }
        let (x, ends) = if left.is_constant() { (right, left) } else { (left, right) };
        if ends.is_constant() {
            let open = Tensor::scalar(sign * f64::MAX);
            return if sign > 0.0 {
                self.clamp(x, ends, &open)
            } else {
                self.clamp(x, &open, ends)
            };
        }
        // A pool is exact, where a sum would lose the smaller beside a huge one.
        let pair = Tensor::aligned([left, right])?;
        let both = Tensor::list(pair.iter().flat_map(Tensor::cells).copied());
        let both = self.rescale(&both.reshape_open(&[2, -1])?, sign, 0.0)?;
        let larger = self.reduce(&both, &[0], false, Reduction::Max)?;
        self.rescale(&larger, sign, 0.0)?.reshape(pair[0].shape())
    }

    pub fn divide(&mut self, x: &Tensor, divisor: &Tensor) -> Result<Tensor> {
        if x.is_constant() && divisor.is_constant() {
            return x.zip(divisor, |a, b| a / b);
        }
        let reciprocal = self.apply(divisor, Function::Power { exponent: -1.0 })?;
        self.multiply(x, &reciprocal)
    }

    pub fn power(&mut self, x: &Tensor, exponent: &Tensor) -> Result<Tensor> {
        match exponent.uniform() {
            _ if x.is_constant() && exponent.is_constant() => x.zip(exponent, libm::pow),
            Some(times @ (1.0 | 2.0 | 3.0 | 4.0)) => {
                (1..times as u8).try_fold(x.clone(), |product, _| self.multiply(&product, x))
            }
            Some(exponent @ (-1.0 | -0.5 | 0.5)) => self.apply(x, Function::Power { exponent }),
            _ => unsupported!("only the powers -1, -1/2, 1/2, 1, 2, 3 and 4 are supported"),
        }
    }

    fn pair(&mut self, a: &Tensor, b: &Tensor, make: fn(Value, Value) -> Op) -> Result<Tensor> {
        let [a, b] = Tensor::aligned([a, b])?;
        let (left, places) = self.unordered(a.cells())?;
        let right = if a == b { left } else { self.ordered(&scatter(b.cells(), &places))? };
        placed(self.push(make(left, right))?, places, a.shape())
    }

    pub fn apply(&mut self, x: &Tensor, function: Function) -> Result<Tensor> {
        if x.is_constant() {
            return x.map(|number| function.at(number));
        }
        self.each(x, [], |input, []| Ok(Op::Apply { input, function }))
    }

    pub fn clip(&mut self, x: &Tensor, min: f64, max: f64) -> Result<Tensor> {
        self.clamp(x, &Tensor::scalar(min), &Tensor::scalar(max))
    }

    /// Keeps each element between its constant limits.
    pub fn clamp(&mut self, x: &Tensor, min: &Tensor, max: &Tensor) -> Result<Tensor> {
        if x.is_constant() {
            return x.zip(min, f64::max)?.zip(max, f64::min);
        }
        self.each(x, [min, max], |input, [min, max]| {
            clip(input, min.into_iter().zip(max).map(Into::into).collect())
        })
    }

    /// `x * slope + middle`, kept from 0 to 1.
    pub fn hard_sigmoid(&mut self, x: &Tensor, slope: f64, middle: f64) -> Result<Tensor> {
        let line = self.rescale(x, slope, middle)?;
        self.clip(&line, 0.0, 1.0)
    }

    pub fn hard_swish(&mut self, x: &Tensor) -> Result<Tensor> {
        let gate = self.hard_sigmoid(x, 1.0 / 6.0, 0.5)?;
        self.multiply(x, &gate)
    }

    /// The scaled exponential linear unit; each constant has its usual value unless given.
    pub fn selu(&mut self, x: &Tensor, alpha: Option<f64>, gamma: Option<f64>) -> Result<Tensor> {
        let unit =
            self.apply(x, Function::Elu { alpha: alpha.unwrap_or(1.673_263_242_354_377) })?;
        self.rescale(&unit, gamma.unwrap_or(1.050_700_987_355_48), 0.0)
    }

    /// A leaky ReLU whose slope may differ between elements.
    pub fn parametric_relu(&mut self, x: &Tensor, slopes: &Tensor) -> Result<Tensor> {
        if let Some(slope) = slopes.uniform() {
            return self.apply(x, Function::LeakyRelu { slope });
        }
        let above = self.apply(x, Function::Relu)?;
        let below = self.clip(x, f64::MIN, 0.0)?;
        let leak = self.multiply(&below, slopes)?;
        self.add(&above, &leak)
    }

    /// Replaces NaN with `values`.
    pub fn fill(&mut self, x: &Tensor, values: &Tensor) -> Result<Tensor> {
        self.each(x, [values], |input, [values]| {
            Ok(Op::Fill { input, values: shortest_repeat(values) })
        })
    }
}

/// An end that single precision cannot pass is open.
pub(super) fn clip(input: Value, limits: Vec<[f64; 2]>) -> Result<Op> {
    let open = |end: f64| if end.abs() >= f32::MAX.into() { f64::MAX.copysign(end) } else { end };
    let limits = shortest_repeat(limits.into_iter().map(|ends| ends.map(open)).collect());
    if let Some([min, max]) = limits.iter().find(|[min, max]| min > max) {
        invalid!("it clips to the empty range from {min} to {max}");
    }
    Ok(match limits[..] {
        [[0.0, f64::MAX]] => Op::Apply { input, function: Function::Relu },
        [[min, max]] => Op::Apply { input, function: Function::Clip { min, max } },
        _ => Op::Clip { input, limits },
    })
}
