//! A source's own quantisers, for weights and for activations.

use super::elementwise::clip;
use super::{Cell, Net, Tensor};
use crate::boundary::single;
use crate::{Error, Result};
use trigsmith_model::{Format, Lookup, Op, Overflow, Rounding, Value, shortest_repeat};

/// `(round(clamp(x / step + zero)) - zero) * step`. One signed bit gives `-step` or `step`.
#[derive(Clone, Copy)]
pub struct Quantiser {
    pub bits: u32,
    pub signed: bool,
    /// Whether the lowest signed code, or the highest unsigned one, is left out.
    pub narrow: bool,
    pub rounding: Rounding,
}

impl Quantiser {
    fn is_bipolar(self) -> bool {
        self.bits == 1 && self.signed
    }

    fn format(self, step: f64, zero: f64) -> Result<Format> {
        let Quantiser { bits, signed, rounding, .. } = self;
        // Scaling by a power of two is exact in any precision.
        let single_precision = libm::frexp(step).0 != 0.5;
        let grid = Format::covering(0, 0, step, 0.0 - zero * step);
        let mut format = Format { bits, signed, rounding, single_precision, ..grid };
        if zero.fract() != 0.0 || self.is_bipolar() && zero != 0.0 {
            unsupported!("a zero point of {zero} is not supported for {bits} bits");
        }
        if self.is_bipolar() {
            format = Format {
                signed: false,
                step: 2.0 * step,
                offset: -step,
                rounding: Rounding::HalfUp,
                single_precision: false,
                ..format
            };
        }
        format.check().map_err(Error::invalid)?;
        Ok(format)
    }

    /// The lowest and highest codes in use.
    fn codes(self, format: Format) -> [i64; 2] {
        match format.codes() {
            [low, high] if self.narrow && format.signed => [low + 1, high],
            [low, high] if self.narrow && !self.signed => [low, high - 1],
            all => all,
        }
    }

    /// One weight, with the division in single precision as in the source.
    fn weight(self, x: f64, step: f64, zero: f64) -> Result<Cell> {
        let [low, high] = self.codes(self.format(step, zero)?);
        let code = match single(single(x / step) + zero) {
            exact if exact.is_nan() => invalid!("a weight is NaN"),
            exact if self.is_bipolar() => {
                if exact >= 0.0 {
                    1.0
                } else {
                    -1.0
                }
            }
            exact => self.rounding.apply(exact.clamp(low as f64, high as f64)) - zero,
        };
        Ok(Cell::Coded { code: code as i32, step })
    }
}

impl Net {
    /// Rounds each element of `x` to its format, in the order of the cells.
    pub fn cast(&mut self, x: &Tensor, formats: &[Format], overflow: Overflow) -> Result<Tensor> {
        formats.iter().try_for_each(Format::check)?;
        if let Ok(numbers) = x.numbers() {
            let numbers = numbers.into_iter().zip(formats.iter().cycle());
            return Tensor::of(numbers.map(|(x, format)| format.cast(x, overflow)))
                .reshape(x.shape());
        }
        let rounded = self.each_with(x, formats, |input, formats| match overflow {
            Overflow::Wrap => Ok(Op::Wrap { input, formats }),
            _ => Ok(Op::Quantise { input, formats }),
        })?;
        if overflow != Overflow::Symmetric || !formats.iter().any(|format| format.signed) {
            return Ok(rounded);
        }
        let limits: Vec<_> = formats.iter().map(|format| overflow.limits(format)).collect();
        self.each_with(&rounded, &limits, clip)
    }

    /// Looks each element of `x` up in its table.
    pub fn look_up(&mut self, x: &Tensor, tables: &[Lookup]) -> Result<Tensor> {
        let entries = tables.iter().map(|table| table.values.len()).max().unwrap_or(0);
        self.budget.spend(entries.saturating_mul(x.len()))?;
        self.each_with(x, tables, |input, tables| Ok(Op::Table { input, tables }))
    }

    /// The row of a constant matrix that each of `ids` picks, along a new last axis.
    pub fn embed(&mut self, ids: &Tensor, rows: &Tensor) -> Result<Tensor> {
        let (&[(1..), width @ (1..)], numbers) = (rows.shape(), rows.numbers()?) else {
            unsupported!("an embedding of shape {:?} is not a matrix", rows.shape());
        };
        let column = |at: usize| Lookup {
            first: 0.0,
            step: 1.0,
            values: numbers[at..].iter().step_by(width).copied().collect(),
        };
        let ids = self.integer_input(ids)?.expand(-1)?.stretch(ids.rank(), width)?;
        self.look_up(&ids, &Vec::from_iter((0..width).map(column)))
    }

    /// Appends the operation that `make` gives for `x` and a list that repeats over its cells.
    fn each_with<T: Clone + PartialEq>(
        &mut self,
        x: &Tensor,
        list: &[T],
        make: impl FnOnce(Value, Vec<T>) -> Result<Op>,
    ) -> Result<Tensor> {
        let entries = Tensor::of((0..x.len()).map(|cell| (cell % list.len()) as f64));
        self.each(x, [&entries.reshape(x.shape())?], |input, [entries]| {
            let entries =
                shortest_repeat(entries.into_iter().map(|at| &list[at as usize]).collect());
            make(input, entries.into_iter().cloned().collect())
        })
    }

    pub fn quantise(
        &mut self,
        x: &Tensor,
        steps: &Tensor,
        zeros: &Tensor,
        quantiser: Quantiser,
    ) -> Result<Tensor> {
        if x.is_constant() {
            let [x, steps, zeros] = Tensor::aligned([x, steps, zeros])?;
            let weights = x.numbers()?.into_iter().zip(steps.numbers()?).zip(zeros.numbers()?);
            let cells = weights.map(|((x, step), zero)| quantiser.weight(x, step, zero));
            return Tensor::new(x.shape(), cells.collect::<Result<Vec<_>>>()?);
        }
        let rounded = self.each(x, [steps, zeros], |input, [steps, zeros]| {
            let formats = steps.into_iter().zip(zeros).map(|(step, zero)| {
                let mut format = quantiser.format(step, zero)?;
                // A zero point rounds away a feature's low bits, which a sum of codes does not have.
                format.single_precision |= zero != 0.0 && input == Value::INPUTS;
                Ok(format)
            });
            Ok(Op::Quantise { input, formats: shortest_repeat(formats.collect::<Result<_>>()?) })
        })?;
        if !quantiser.narrow || quantiser.is_bipolar() {
            return Ok(rounded);
        }
        self.each(&rounded, [steps, zeros], |input, [steps, zeros]| {
            let limits = steps.into_iter().zip(zeros).map(|(step, zero)| {
                let format = quantiser.format(step, zero)?;
                Ok(quantiser.codes(format).map(|code| format.value(code)))
            });
            clip(input, limits.collect::<Result<_>>()?)
        })
    }
}
