//! Integer formats: how a code stands for a real number.

use serde::{Deserialize, Serialize};

/// An integer of `bits` bits whose value is `offset + step * code`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Format {
    /// The width. With 0 bits the only code is 0.
    pub bits: u32,
    /// Whether codes are in two's complement.
    pub signed: bool,
    /// The distance between the values of adjacent codes.
    pub step: f64,
    /// The value of code 0.
    #[serde(default)]
    pub offset: f64,
    /// The code that is reserved for a missing value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<i64>,
    /// How a value between two codes is encoded.
    #[serde(default, skip_serializing_if = "Rounding::is_default")]
    pub rounding: Rounding,
    /// Whether a value is divided by the step, and the zero point added, in `f32`, as QONNX does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub single_precision: bool,
}

/// How a real number becomes a whole one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// To the nearest, and ties to the even one.
    #[default]
    HalfEven,
    /// To the nearest, and ties toward positive infinity.
    HalfUp,
    /// To the nearest, and ties away from zero.
    HalfAwayFromZero,
    /// To the nearest, and ties toward zero.
    HalfTowardZero,
    /// Toward negative infinity.
    Floor,
    /// Toward positive infinity.
    Ceil,
    /// Toward zero.
    TowardZero,
    /// Away from zero.
    AwayFromZero,
}

impl Rounding {
    /// Rounds `x` to a whole number.
    pub fn apply(self, x: f64) -> f64 {
        let tie = (x - x.trunc()).abs() == 0.5;
        match self {
            Rounding::HalfEven => x.round_ties_even(),
            Rounding::HalfUp if tie => x.ceil(),
            Rounding::HalfTowardZero if tie => x.trunc(),
            Rounding::HalfUp | Rounding::HalfTowardZero | Rounding::HalfAwayFromZero => x.round(),
            Rounding::Floor => x.floor(),
            Rounding::Ceil => x.ceil(),
            Rounding::TowardZero => x.trunc(),
            Rounding::AwayFromZero => x.abs().ceil().copysign(x),
        }
    }

    fn is_default(&self) -> bool {
        *self == Rounding::default()
    }
}

impl Format {
    /// The widest format. Every code of it is exact as an `f64`.
    pub const MAX_BITS: u32 = 52;

    /// The narrowest format that holds the codes from `low` to `high`.
    pub fn covering(low: i64, high: i64, step: f64, offset: f64) -> Self {
        let signed = low < 0;
        let magnitude = if signed { high.max(!low) } else { high };
        let bits = i64::BITS - magnitude.leading_zeros() + u32::from(signed);
        let rounding = Rounding::default();
        Format { bits, signed, step, offset, missing: None, rounding, single_precision: false }
    }

    /// The lowest and highest codes, a reserved one included.
    pub fn codes(&self) -> [i64; 2] {
        let count = 1 << self.bits;
        let low = if self.signed { -(count / 2) } else { 0 };
        [low, low + count - 1]
    }

    /// The lowest and highest codes that stand for numbers.
    pub fn ordinary(&self) -> [i64; 2] {
        let [low, high] = self.codes();
        let reserved = |code| i64::from(self.missing == Some(code));
        [low + reserved(low), high - reserved(high)]
    }

    /// The lowest and highest numbers that it holds.
    pub fn limits(&self) -> [f64; 2] {
        self.ordinary().map(|code| self.value(code))
    }

    /// The number that an ordinary code stands for.
    pub fn value(&self, code: i64) -> f64 {
        self.offset + self.step * code as f64
    }

    /// The number that a code stands for, or NaN for the reserved one.
    pub fn decode(&self, code: i64) -> f64 {
        if self.missing == Some(code) { f64::NAN } else { self.value(code) }
    }

    /// Rounds and saturates `x`. NaN takes the reserved code, and gives `None` if there is none.
    pub fn encode(&self, x: f64) -> Option<i64> {
        if x.is_nan() {
            return self.missing;
        }
        let [low, high] = self.ordinary();
        let exact = self.in_steps(x);
        let code = (self.rounding.apply(exact) as i64).clamp(low, high);
        Some(match self.missing {
            Some(reserved) if code == reserved && exact < code as f64 => code - 1,
            Some(reserved) if code == reserved => code + 1,
            _ => code,
        })
    }

    /// The code of `x` before it is rounded.
    pub(crate) fn in_steps(&self, x: f64) -> f64 {
        match self.single_precision {
            true => (x as f32 / self.step as f32 - (self.offset / self.step) as f32).into(),
            false => (x - self.offset) / self.step,
        }
    }

    /// The number that `x` is rounded and saturated to. NaN stays NaN.
    pub fn round(&self, x: f64) -> f64 {
        self.encode(x).map_or(f64::NAN, |code| self.decode(code))
    }

    /// A feature as this port is given it. Generated code takes `f32`, so a number from a file is
    /// rounded to that first, unless the format has codes that `f32` cannot tell apart.
    pub fn receive(&self, x: f64) -> f64 {
        if self.resolves_in_f32() { f64::from(x as f32) } else { x }
    }

    /// Whether `f32` tells the values of all codes apart.
    pub fn resolves_in_f32(&self) -> bool {
        let reach = self.codes().map(|code| self.value(code).abs() / self.step);
        reach[0].max(reach[1]) <= f64::from(1 << f32::MANTISSA_DIGITS)
    }

    /// Whether `x` is past the format's range, so that encoding it does more than round. A format
    /// of one value belongs to an input that is not used, and never saturates.
    pub fn saturates(&self, x: f64) -> bool {
        let [low, high] = self.ordinary();
        let code = self.rounding.apply(self.in_steps(x));
        low < high && (code < low as f64 || code > high as f64)
    }

    /// What software makes of any integer: one outside the format is the nearest ordinary code.
    pub fn admit(&self, code: i64) -> i64 {
        let [low, high] = self.ordinary();
        if self.missing == Some(code) { code } else { code.clamp(low, high) }
    }

    /// Says what is wrong, if the format cannot be used.
    pub fn check(&self) -> Result<(), String> {
        if self.bits > Self::MAX_BITS {
            return Err(format!("{} bits is past the limit of {}", self.bits, Self::MAX_BITS));
        }
        if !(self.step.is_normal() && self.step > 0.0) {
            return Err(format!("the step is {}, but must be a positive number", self.step));
        }
        if self.single_precision && !(self.step as f32).is_normal() {
            return Err(format!("a step of {} is out of reach of single precision", self.step));
        }
        let [low, high] = self.codes();
        if !(self.value(low).is_finite() && self.value(high).is_finite()) {
            return Err("the offset and step must give finite values".into());
        }
        match self.missing {
            Some(_) if self.bits == 0 => Err("0 bits leave no room for a missing code".into()),
            Some(code) if !(low..=high).contains(&code) => {
                Err(format!("the missing code {code} is outside the codes {low} to {high}"))
            }
            _ => Ok(()),
        }
    }
}
