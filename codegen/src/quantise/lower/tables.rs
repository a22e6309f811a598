//! Lowers smooth functions and learned lookups to integer tables.

use trigsmith_model::{Function, Lookup};

use super::regrid::Grid;
use super::{Lowering, Quantisation, Signal};
use crate::fixed::{Format, Op, Range, Rescale, Table, Value, repeating, shortest_repeat};
use crate::quantise::grid::{exact_step, first_failing};
use crate::{Error, Result};

const MOST_ENTRIES: i64 = 1 << 16;
/// The widest table values that count as pinned.
const PINNED_BITS: i32 = 24;

impl Lowering<'_> {
    /// A function through one table that all elements share.
    pub(super) fn tabulate(
        &mut self,
        node: Value,
        input: Value,
        function: Function,
    ) -> Result<Signal> {
        // These tend to a ReLU, so the table holds the difference from one, and stays short.
        let ramp = matches!(
            function,
            Function::Elu { .. }
                | Function::Softplus
                | Function::Silu
                | Function::Gelu
                | Function::GeluTanh
        );
        let x = self.signals[input.0].clone();
        let all: Vec<usize> = (0..x.elements.len()).collect();
        let (mut step, mut result_step) = (self.step_for(input, &all), self.step_for(node, &all));
        if ramp {
            step = step.min(result_step);
        }
        let mut grid = [Grid::new(step, 0.0)];
        if !self.calibration.seeded {
            self.leave_headroom(input, &x, std::slice::from_ref(&all), &mut grid);
        }
        let [mut grid] = grid;
        let reach = self.extents(&x).into_iter().flatten().map(f64::abs).fold(0.0, f64::max);
        let proven = (reach / grid.step + 1.0).min(Range::LIMIT as f64) as i64;
        let mut domain = Range::new(grid.codes.low.max(-proven), grid.codes.high.min(proven));
        if matches!(function, Function::Exp | Function::Power { .. }) {
            // These grow without bound where their arguments never go.
            let ends =
                self.extents(&x).into_iter().flatten().map(|end| (end / grid.step).round() as i64);
            domain = Range::of(ends.map(|code| code.clamp(domain.low, domain.high)));
        }
        let entry = |step: f64, result_step: f64, code: i64| {
            let is_pole = code == 0 && function.at(0.0).is_infinite();
            let argument = step * if is_pole { 0.5 } else { code as f64 };
            let rounded = (function.at(argument) / result_step).round() as i64;
            rounded.saturating_sub(if ramp { code.max(0) } else { 0 })
        };
        let mut varying;
        loop {
            result_step = if ramp { grid.step } else { result_step };
            varying = trimmed(domain, grid.step, |code| entry(grid.step, result_step, code));
            if varying.high - varying.low < MOST_ENTRIES {
                break;
            }
            (grid.step, domain) = (2.0 * grid.step, Range::new(domain.low / 2, domain.high / 2));
            grid.codes = domain;
        }
        let values: Vec<i64> =
            (varying.low..=varying.high).map(|code| entry(grid.step, result_step, code)).collect();
        if values.iter().any(|value| value.unsigned_abs() > 1 << 48) {
            return Err(Error::invalid(format!(
                "{function:?} grows too large over the range of its input"
            )));
        }

        let flat = !ramp && varying.low > domain.low && varying.high < domain.high;
        let argument =
            self.regrid(&x, |_| if flat { Grid { codes: varying, ..grid } } else { grid })?;
        if !flat {
            self.count_clamps(&x, &argument);
        }
        let limited = |signal: &Signal, low, high| {
            (vec![Rescale::clamp(low, high); all.len()], signal.elements.clone())
        };
        let (rescales, elements) = limited(&argument, varying.low, varying.high);
        let index = self.requantise(&argument, rescales, elements)?;
        let mut value = self.builder.push(Op::Table {
            input: index.value,
            tables: vec![Table { first: varying.low, values }],
        })?;
        if ramp {
            let (rescales, elements) = limited(&argument, 0, grid.codes.high);
            let right = self.requantise(&argument, rescales, elements)?.value;
            value = self.builder.push(Op::Add { left: value, right })?;
        }
        let quantisation = |(element, &range): (&Quantisation, &Range)| {
            let [low, high] = element.extent(range);
            let ends = [low - element.error_bound, high + element.error_bound];
            let error_bound = deviation(function, ends, element.error_bound) + result_step;
            Quantisation::new(result_step, 0.0, error_bound)
        };
        let elements =
            argument.elements.iter().zip(self.ranges(&argument)).map(quantisation).collect();
        Ok(Signal { value, elements, pinned: x.pinned })
    }

    pub(super) fn look_up(
        &mut self,
        node: Value,
        input: Value,
        lookups: &[Lookup],
    ) -> Result<Signal> {
        let x = self.signals[input.0].clone();
        let on_grid = |(i, element): (usize, &Quantisation)| {
            let range = self.ranges(&x)[i];
            x.pinned
                && element.error_bound == 0.0
                && element.missing.is_none()
                && range.high - range.low <= 4 * repeating(lookups, i).values.len() as i64
        };
        // Codes that are already about as many as the entries index a table as they are.
        let index = if x.elements.iter().enumerate().all(on_grid) {
            x
        } else {
            let format = |lookup: &Lookup| {
                Format::covering(0, lookup.values.len() as i64 - 1, lookup.step, lookup.first)
            };
            self.quantise(input, &lookups.iter().map(format).collect::<Vec<_>>())?
        };
        let table = |(i, (element, range)): (usize, (&Quantisation, &Range))| {
            let lookup = repeating(lookups, i);
            let exact = exact_step(lookup.values.iter().copied(), PINNED_BITS);
            let step = exact.unwrap_or_else(|| self.step_for(node, &[i]));
            let values = (range.low..=range.high)
                .map(|code| (lookup.at(element.at(code)) / step).round() as i64);
            let steepest =
                lookup.values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max);
            let error_bound = steepest * (element.error_bound / lookup.step).ceil()
                + if exact.is_some() { 0.0 } else { step / 2.0 };
            (
                Table { first: range.low, values: values.collect() },
                Quantisation::new(step, 0.0, error_bound),
            )
        };
        let (tables, elements) =
            index.elements.iter().zip(self.ranges(&index)).enumerate().map(table).unzip();
        let value =
            self.builder.push(Op::Table { input: index.value, tables: shortest_repeat(tables) })?;
        Ok(Signal { value, elements, pinned: index.pinned })
    }
}

/// A range around 0, without the parts at its ends where `entry` has settled on its last value.
/// Past `TURNING` every function that is tabulated is monotonic, so there a bisection finds that.
fn trimmed(domain: Range, step: f64, entry: impl Fn(i64) -> i64) -> Range {
    const TURNING: f64 = 2.0;
    let settled_from = |end: i64| {
        let (nearest, last) = (((TURNING / step) as i64).min(end.abs()), entry(end));
        end.signum() * first_failing(nearest, end.abs(), |size| entry(end.signum() * size) != last)
    };
    let [low, high] = [domain.low.min(0), domain.high.max(0)].map(settled_from);
    Range::new(low.clamp(domain.low, domain.high), high.clamp(domain.low, domain.high))
}

/// The most that a function can change over `distance`, for arguments from `low` to `high`.
fn deviation(function: Function, [low, high]: [f64; 2], distance: f64) -> f64 {
    match function {
        Function::Power { exponent } if low > 0.0 => {
            distance * exponent.abs() * (function.at(low) / low).max(function.at(high) / high)
        }
        Function::Power { .. } => f64::INFINITY,
        Function::Sigmoid => (distance / 4.0).min(1.0),
        Function::Tanh | Function::Softsign => distance.min(2.0),
        Function::Elu { alpha } => distance * alpha.abs().max(1.0),
        Function::Exp => distance * function.at(high),
        Function::SignedSquare => distance * 2.0 * high.max(-low),
        // The steepest of the rest is GELU, at 1.129.
        _ => distance * 1.13,
    }
}
