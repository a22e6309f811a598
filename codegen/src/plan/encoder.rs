//! The tables that encode as [`Format::encode`] does.

use trigsmith_runtime_nostd::kernels::Encoder;

use super::Owned;
use crate::fixed::{Format, Port, Rounding};

/// No value is this far from its nearest code.
const NEVER: f64 = 1.0;
/// Only a tie is further than this.
const AT_A_TIE: f64 = 0.5f64.next_down();

/// An encoder for `rows` events at a time.
pub fn encoder(ports: &[Port], rows: usize) -> Encoder<Owned<i32>> {
    let plain = ports.iter().all(|port| is_plain(&port.format));
    let formats = || ports.iter().cycle().take(ports.len() * rows).map(|port| &port.format);
    Encoder {
        plain,
        offset: formats().map(|format| format.offset).collect(),
        step: formats()
            .map(|format| if plain { format.step.recip() } else { format.step })
            .collect(),
        low: formats().map(|format| format.ordinary()[0] as f64).collect(),
        high: formats().map(|format| format.ordinary()[1] as f64).collect(),
        up: formats().map(|format| Bias::of(format).up).collect(),
        down: formats().map(|format| Bias::of(format).down).collect(),
        mirrored: formats().map(|format| Bias::of(format).mirrored.into()).collect(),
        reserved: formats()
            .map(|format| format.missing.map_or(f64::NAN, |code| code as f64))
            .collect(),
    }
}

fn is_plain(format: &Format) -> bool {
    let is_power_of_two = format.step.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    let reserves_an_end = format.missing.is_none_or(|code| format.codes().contains(&code));
    is_power_of_two && format.bits <= 50 && reserves_an_end && !Bias::of(format).mirrored
}

/// How a rounding departs from the nearest code, as [`Encoder`] describes.
struct Bias {
    up: f64,
    down: f64,
    mirrored: bool,
}

impl Bias {
    fn of(format: &Format) -> Self {
        let (up, down, mirrored) = match format.rounding {
            Rounding::HalfEven => (NEVER, NEVER, false),
            Rounding::HalfUp => (AT_A_TIE, NEVER, false),
            Rounding::HalfAwayFromZero => (AT_A_TIE, NEVER, true),
            Rounding::HalfTowardZero => (NEVER, AT_A_TIE, true),
            Rounding::Floor => (NEVER, 0.0, false),
            Rounding::Ceil => (0.0, NEVER, false),
            Rounding::TowardZero => (NEVER, 0.0, true),
            Rounding::AwayFromZero => (0.0, NEVER, true),
        };
        Bias { up, down, mirrored }
    }
}
