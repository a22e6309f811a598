//! Codes, and the real numbers that they stand for.

use crate::fixed::{Format, Range, Value};

/// A float value in the fixed model.
#[derive(Clone)]
pub(super) struct Signal {
    /// The codes.
    pub value: Value,
    pub elements: Vec<Quantisation>,
    /// Whether it descends from ports whose codes are all that the float model sees.
    pub pinned: bool,
}

/// The affine quantisation parameters of one element: its code stands for `clamp(scale * code + shift, min, max)`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Quantisation {
    pub scale: f64,
    pub shift: f64,
    pub min: f64,
    pub max: f64,
    pub missing: Option<i64>,
    /// A proven bound on the distance from the float model's value, if the input codes are exact.
    pub error_bound: f64,
}

impl Signal {
    pub fn map(mut self, change: impl Fn(usize, Quantisation) -> Quantisation) -> Signal {
        self.elements
            .iter_mut()
            .enumerate()
            .for_each(|(i, element)| *element = change(i, *element));
        self
    }

    /// Whether nothing has been rounded since the ports.
    pub fn is_exact(&self) -> bool {
        self.elements.iter().all(|element| element.error_bound == 0.0)
    }
}

impl Quantisation {
    pub fn new(scale: f64, shift: f64, error_bound: f64) -> Self {
        Quantisation {
            scale,
            shift,
            min: f64::NEG_INFINITY,
            max: f64::INFINITY,
            missing: None,
            error_bound,
        }
    }

    pub fn of(format: &Format) -> Self {
        Quantisation {
            missing: format.missing,
            ..Quantisation::new(format.step, format.offset, 0.0)
        }
    }

    pub fn at(&self, code: i64) -> f64 {
        self.unclipped(code).clamp(self.min, self.max)
    }

    fn unclipped(&self, code: i64) -> f64 {
        self.shift + self.scale * code as f64
    }

    /// The lowest and highest numbers that a range of codes stands for.
    pub fn extent(&self, range: Range) -> [f64; 2] {
        let (a, b) = (self.at(range.low), self.at(range.high));
        [a.min(b), a.max(b)]
    }

    /// The largest absolute value that the fixed or the float model can give.
    pub fn magnitude(&self, range: Range) -> f64 {
        let [low, high] = self.extent(range);
        low.abs().max(high.abs()) + self.error_bound
    }

    /// The limits that some code in the range passes.
    pub fn limits(&self, range: Range) -> impl Iterator<Item = f64> + use<> {
        let (a, b) = (self.unclipped(range.low), self.unclipped(range.high));
        let lower = (a.min(b) < self.min).then_some(self.min);
        lower.into_iter().chain((a.max(b) > self.max).then_some(self.max))
    }

    /// Whether a number is that of some whole code.
    pub fn has_code_for(&self, x: f64) -> bool {
        ((x - self.shift) / self.scale).fract() == 0.0
    }

    pub fn affine(self, scale: f64, shift: f64) -> Self {
        if scale == 0.0 {
            return Quantisation { missing: self.missing, ..Quantisation::new(0.0, shift, 0.0) };
        }
        let (a, b) = (self.min * scale + shift, self.max * scale + shift);
        Quantisation {
            scale: self.scale * scale,
            shift: self.shift * scale + shift,
            min: a.min(b),
            max: a.max(b),
            missing: self.missing,
            error_bound: self.error_bound * scale.abs(),
        }
    }

    pub fn clip(self, min: f64, max: f64) -> Self {
        Quantisation { min: self.min.clamp(min, max), max: self.max.clamp(min, max), ..self }
    }
}
