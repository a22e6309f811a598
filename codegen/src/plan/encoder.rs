//! The tables that encode as [`Format::encode`] does.

use trigsmith_runtime_nostd::kernels::{Encoder, NarrowEncoder};

use super::Owned;
use crate::fixed::{Format, Port, Rounding};

type Narrow = NarrowEncoder<Owned<i32>>;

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
        reserved: formats()
            .map(|format| format.encode(f64::NAN).map_or(f64::NAN, |code| code as f64))
            .collect(),
        biases: formats().filter(|_| !plain).map(|format| biases(format.rounding)).collect(),
    }
}

/// An encoder in f32 for one event, if it would give the same code for every f32.
///
/// Scaling by a power of two is exact. The definition then subtracts the offset in f64, which
/// loses bits only of a value too small to reach a tie. An even offset keeps the ties' sides.
pub fn narrow_encoder(ports: &[Port]) -> Option<Narrow> {
    let formats = || ports.iter().map(|port| &port.format);
    let steps = |format: &Format, code: i64| format.offset / format.step + code as f64;
    let is_narrow = |format: &Format| {
        let [low, high] = format.codes();
        is_plain(format)
            && (format.step.recip() as f32).is_normal()
            && format.offset % (2.0 * format.step) == 0.0
            && [low, 0, high].iter().all(|&code| steps(format, code).abs() <= Narrow::LIMIT as f64)
    };
    formats().all(is_narrow).then(|| NarrowEncoder {
        reserves: formats().any(|format| format.encode(f64::NAN).is_some()),
        scale: formats().map(|format| format.step.recip() as f32).collect(),
        zero: formats()
            .map(|format| (Narrow::MIDDLE + steps(format, 0) as f32).to_bits())
            .collect(),
        low: formats().map(|format| steps(format, format.ordinary()[0]) as f32).collect(),
        high: formats().map(|format| steps(format, format.ordinary()[1]) as f32).collect(),
        reserved: formats()
            .map(|format| {
                format.encode(f64::NAN).map_or(f32::NAN, |code| steps(format, code) as f32)
            })
            .collect(),
    })
}

fn is_plain(format: &Format) -> bool {
    let is_power_of_two = format.step.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    let reserves_an_end = format.missing.is_none_or(|code| format.codes().contains(&code));
    is_power_of_two && format.bits <= 50 && reserves_an_end && format.rounding == Rounding::HalfEven
}

/// How a rounding departs from the nearest code, as [`Encoder::biases`] describes.
fn biases(rounding: Rounding) -> [[f64; 2]; 2] {
    const NEVER: f64 = 1.0;
    const AT_A_TIE: f64 = 0.5f64.next_down();
    let [half_up, half_down, ceil, floor] =
        [[AT_A_TIE, NEVER], [NEVER, AT_A_TIE], [0.0, NEVER], [NEVER, 0.0]];
    match rounding {
        Rounding::HalfEven => [[NEVER; 2]; 2],
        Rounding::HalfUp => [half_up; 2],
        Rounding::HalfAwayFromZero => [half_up, half_down],
        Rounding::HalfTowardZero => [half_down, half_up],
        Rounding::Floor => [floor; 2],
        Rounding::Ceil => [ceil; 2],
        Rounding::TowardZero => [floor, ceil],
        Rounding::AwayFromZero => [ceil, floor],
    }
}
