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
            .map(|format| format.missing.map_or(f64::NAN, |code| code as f64))
            .collect(),
        biases: formats().filter(|_| !plain).map(|format| biases(format.rounding)).collect(),
        single: formats().filter(|_| !plain).map(|format| format.single_precision.into()).collect(),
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
        reserves: formats().any(|format| format.missing.is_some()),
        scale: formats().map(|format| format.step.recip() as f32).collect(),
        zero: formats()
            .map(|format| (Narrow::MIDDLE + steps(format, 0) as f32).to_bits())
            .collect(),
        low: formats().map(|format| steps(format, format.ordinary()[0]) as f32).collect(),
        high: formats().map(|format| steps(format, format.ordinary()[1]) as f32).collect(),
        reserved: formats()
            .map(|format| format.missing.map_or(f32::NAN, |code| steps(format, code) as f32))
            .collect(),
    })
}

fn is_plain(format: &Format) -> bool {
    let is_power_of_two = format.step.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    let reserves_an_end = format.missing.is_none_or(|code| format.codes().contains(&code));
    is_power_of_two
        && !format.single_precision
        && format.bits <= 50
        && reserves_an_end
        && format.rounding == Rounding::HalfEven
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

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn f32_arithmetic_is_chosen_only_where_it_gives_the_same_codes() {
        let (rng, mut chosen) = (&mut ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..4000 {
            let step = 2f64.powi([-140, -126, -7, 0, 104, 130][rng.random_range(0..6)]);
            let steps = [0, 1, -6, 1 << 21, -1 << 22, 1 << 30][rng.random_range(0..6)];
            let (bits, signed) = (rng.random_range(1..=24), rng.random());
            let mut format =
                Format { bits, signed, ..Format::covering(0, 0, step, f64::from(steps) * step) };
            let [low, high] = format.codes();
            format.missing = [None, Some(low), Some(high)][rng.random_range(0..3)];
            let Some(encoder) = narrow_encoder(&Port::numbered("x", [format])) else { continue };
            chosen += 1;
            let codes = [low, high, -i64::from(steps), rng.random_range(low..=high)];
            let marks = codes
                .map(|code| [-0.5, 0.0, 0.5].map(|part| (format.value(code) + part * step) as f32));
            let marks = marks.into_iter().flatten().chain([f32::MIN, f32::MAX, f32::NAN]);
            for x in marks.flat_map(|x| [x.next_down(), x, x.next_up()]) {
                let mut code = [0i32];
                let found = encoder.encode(&[x], &mut code).then_some(code[0].into());
                assert_eq!(found, format.encode(x.into()), "{x:?} in {format:?}");
            }
        }
        assert!(chosen > 1000);
    }
}
