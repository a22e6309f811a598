//! Functions of one number. They use `libm`, so they give the same bits on every platform.

use serde::{Deserialize, Serialize};

/// An activation, or one stage of a link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Function {
    /// `max(x, 0)`.
    Relu,
    /// `x` where it is positive, and `slope * x` elsewhere.
    LeakyRelu { slope: f64 },
    /// `x` kept between `min` and `max`. An open end is `f64::MIN` or `f64::MAX`.
    Clip { min: f64, max: f64 },
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
    Elu { alpha: f64 },
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `x / (1 + |x|)`.
    Softsign,
    /// `x * sigmoid(x)`.
    Silu,
    /// `x` times the normal distribution function of `x`.
    Gelu,
    /// The approximation of [`Function::Gelu`] by a hyperbolic tangent.
    GeluTanh,
    /// The exponential.
    Exp,
    /// `x * |x|`.
    SignedSquare,
    /// 1 where `x` is positive, and 0 elsewhere.
    Step,
    /// The whole part.
    Truncate,
    /// `x` to a power, such as -1 or 1/2.
    Power { exponent: f64 },
}

impl Function {
    /// The function's value at `x`.
    pub fn at(self, x: f64) -> f64 {
        match self {
            Function::Relu => x.clamp(0.0, f64::INFINITY),
            Function::LeakyRelu { .. } | Function::Elu { .. } if x > 0.0 => x,
            Function::LeakyRelu { slope } => slope * x,
            Function::Elu { alpha } => alpha * libm::expm1(x),
            Function::Clip { min, max } => x.clamp(min, max),
            Function::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
            Function::Tanh => libm::tanh(x),
            Function::Softplus => x.max(0.0) + libm::log1p(libm::exp(-x.abs())),
            Function::Softsign => x / (1.0 + x.abs()),
            Function::Silu => x * Function::Sigmoid.at(x),
            Function::Gelu => 0.5 * x * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2),
            Function::GeluTanh => {
                let inner = std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x);
                0.5 * x * (1.0 + libm::tanh(inner))
            }
            Function::Exp => libm::exp(x),
            Function::SignedSquare => x * x.abs(),
            Function::Step => f64::from(x > 0.0),
            Function::Truncate => x.trunc(),
            Function::Power { exponent } => libm::pow(x, exponent),
        }
    }

    /// Whether the parameters are finite and in order.
    pub(crate) fn is_sound(self) -> bool {
        match self {
            Function::LeakyRelu { slope: value }
            | Function::Elu { alpha: value }
            | Function::Power { exponent: value } => value.is_finite(),
            Function::Clip { min, max } => min.is_finite() && max.is_finite() && min <= max,
            _ => true,
        }
    }
}
