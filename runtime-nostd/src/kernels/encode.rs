//! Rounds and saturates real numbers to codes, with no branch so that it runs in vectors.

use super::isa::{Isa, Job, Level};
use super::memory::Store;
use super::number::Code;

/// Adding this to a number below it leaves no bits for a fraction.
const WHOLE: f64 = (1u64 << 52) as f64;

/// The formats of a row of ports, as one list for each property.
pub struct Encoder<S: Store> {
    /// Whether all steps are powers of two, all widths are at most 50 bits, no rounding depends on
    /// the sign, and no reserved code lies between ordinary ones.
    pub plain: bool,
    /// The value of code 0.
    pub offset: S::List<f64>,
    /// The step, or if `plain` its reciprocal.
    pub step: S::List<f64>,
    /// The lowest ordinary code.
    pub low: S::List<f64>,
    /// The highest ordinary code.
    pub high: S::List<f64>,
    /// A value that is more than this above the nearest code, ties to even, takes the one above.
    pub up: S::List<f64>,
    /// A value that is more than this below the nearest code takes the one below.
    pub down: S::List<f64>,
    /// 1 if `up` and `down` change places for negative values, and otherwise 0.
    pub mirrored: S::List<u8>,
    /// The reserved code, or NaN.
    pub reserved: S::List<f64>,
}

impl<S: Store> Encoder<S> {
    /// Encodes as many values as there are ports, or fewer. Says whether each had a code: NaN has
    /// none unless one is reserved.
    #[inline(always)]
    pub fn encode<F: Copy + Into<f64>, C: Code>(&self, values: &[F], codes: &mut [C]) -> bool {
        if self.plain {
            self.encode_as::<true, F, C>(values, codes)
        } else {
            self.encode_as::<false, F, C>(values, codes)
        }
    }

    /// The place of the first value that has no code, in any number of whole rows.
    #[cold]
    pub fn first_without_code<F: Copy + Into<f64>>(&self, values: &[F]) -> usize {
        let has_code = |&(&value, code): &(&F, &f64)| !(value.into().is_nan() && code.is_nan());
        values.iter().zip(self.reserved.iter().cycle()).take_while(has_code).count()
    }

    /// [`Self::encode`], on the fastest instruction set up to `level`.
    #[inline(always)]
    pub fn encode_on<F: Copy + Into<f64>, C: Code>(
        &self,
        level: Level,
        values: &[F],
        codes: &mut [C],
    ) -> bool {
        level.run(Encode(self, values, codes))
    }

    #[inline(always)]
    fn encode_as<const PLAIN: bool, F: Copy + Into<f64>, C: Code>(
        &self,
        values: &[F],
        codes: &mut [C],
    ) -> bool {
        let len = values.len();
        let (offset, step) = (&self.offset[..len], &self.step[..len]);
        let (low, high) = (&self.low[..len], &self.high[..len]);
        let (up, down, mirrored) = (&self.up[..len], &self.down[..len], &self.mirrored[..len]);
        let (reserved, codes) = (&self.reserved[..len], &mut codes[..len]);
        let mut lacks_code = false;
        for i in 0..len {
            let value: f64 = values[i].into();
            let exact =
                if PLAIN { (value - offset[i]) * step[i] } else { (value - offset[i]) / step[i] };
            let held = if exact > low[i] { exact } else { low[i] };
            let held = if held < high[i] { held } else { high[i] };
            let flips = !PLAIN && mirrored[i] == 1 && held < 0.0;
            let mut code =
                if flips { round(held, down[i], up[i]) } else { round(held, up[i], down[i]) };
            if !PLAIN && code == reserved[i] {
                code += if held < code { -1.0 } else { 1.0 };
            }
            let code = if value.is_nan() { reserved[i] } else { code };
            lacks_code |= code.is_nan();
            codes[i] = C::wrap(if PLAIN { small_integer(code) } else { code as i64 });
        }
        !lacks_code
    }
}

#[inline(always)]
fn round(x: f64, up: f64, down: f64) -> f64 {
    let nearest = (x.abs() + WHOLE - WHOLE).copysign(x);
    let raised = if x - nearest > up { nearest + 1.0 } else { nearest };
    if nearest - x > down { nearest - 1.0 } else { raised }
}

/// `whole as i64` for a magnitude below 2^51, without the checks that keep a cast out of vectors.
#[inline(always)]
fn small_integer(whole: f64) -> i64 {
    const MIDDLE: f64 = 1.5 * WHOLE;
    (whole + MIDDLE).to_bits().wrapping_sub(MIDDLE.to_bits()) as i64
}

struct Encode<'a, S: Store, F, C>(&'a Encoder<S>, &'a [F], &'a mut [C]);

impl<S: Store, F: Copy + Into<f64>, C: Code> Job for Encode<'_, S, F, C> {
    type Output = bool;

    #[inline(always)]
    fn run<I: Isa>(self, _: I) -> bool {
        self.0.encode(self.1, self.2)
    }
}

/// A type that stands for an encoder, so that the compiler sees its tables wherever it is used.
pub trait Ports {
    /// How the tables are kept.
    type Store: Store;

    /// The encoder.
    fn encoder(&self) -> &Encoder<Self::Store>;
}

/// The codes of one event, or else the place of the first value that has none.
#[inline(always)]
pub fn encode_one<P: Ports, C: Code, const N: usize>(
    level: Level,
    ports: &P,
    values: &[f32; N],
) -> Result<[C; N], usize> {
    let mut codes = [C::wrap(0); N];
    if level.run(EncodeOne(ports, values, &mut codes)) {
        Ok(codes)
    } else {
        Err(ports.encoder().first_without_code(values))
    }
}

struct EncodeOne<'a, P, C, const N: usize>(&'a P, &'a [f32; N], &'a mut [C; N]);

impl<P: Ports, C: Code, const N: usize> Job for EncodeOne<'_, P, C, N> {
    type Output = bool;

    #[inline(always)]
    fn run<I: Isa>(self, _: I) -> bool {
        self.0.encoder().encode(self.1, self.2)
    }
}
