//! Rounds and saturates real numbers to codes, with no branch so that it runs in vectors.
//!
//! Adding a large enough constant to a float leaves no bits for its fraction. That rounds it, ties
//! to even, and puts the integer in its low bits.

use super::isa::{Isa, Job, Level};
use super::memory::Store;
use super::number::Code;

/// The floats from here to twice this are the integers.
const WHOLE: f64 = (1u64 << 52) as f64;

/// Encodes any values for any ports. It has one list for each property of their formats.
pub struct Encoder<S: Store> {
    /// Whether all steps are powers of two, all widths are at most 50 bits, all ties go to the even
    /// code, and no reserved code lies between ordinary ones.
    pub plain: bool,
    /// The value of code 0.
    pub offset: S::List<f64>,
    /// The step, or if `plain` its reciprocal.
    pub step: S::List<f64>,
    /// The lowest ordinary code.
    pub low: S::List<f64>,
    /// The highest ordinary code.
    pub high: S::List<f64>,
    /// The code of a missing value, or NaN.
    pub reserved: S::List<f64>,
    /// `[up, down]` for a positive value, and for a negative one. A value that is more than `up`
    /// above the nearest code takes the next one, and likewise for `down`.
    pub biases: S::List<[[f64; 2]; 2]>,
    /// 1 where a value is divided by its step in f32. It is empty if `plain`.
    pub single: S::List<u8>,
}

impl<S: Store> Encoder<S> {
    /// Encodes as many values as there are ports, or fewer. Says whether each had a code: NaN has
    /// none unless one is reserved.
    #[inline(always)]
    pub fn encode<F: Copy + Into<f64>, C: Code>(&self, values: &[F], codes: &mut [C]) -> bool {
        const MIDDLE: f64 = 1.5 * WHOLE;
        let len = values.len();
        let (offset, step) = (&self.offset[..len], &self.step[..len]);
        let (low, high) = (&self.low[..len], &self.high[..len]);
        let (reserved, codes) = (&self.reserved[..len], &mut codes[..len]);
        let mut lacks_code = false;
        for i in 0..len {
            let (value, shifted) = (values[i].into(), values[i].into() - offset[i]);
            let exact = match self.plain {
                true => shifted * step[i],
                false if self.single[i] == 0 => shifted / step[i],
                false => (value as f32 / step[i] as f32 - (offset[i] / step[i]) as f32).into(),
            };
            let held = if exact > low[i] { exact } else { low[i] };
            let held = if held < high[i] { held } else { high[i] };
            let held = if self.plain { held } else { round(held, &self.biases[i], reserved[i]) };
            let code = if value.is_nan() { reserved[i] } else { held };
            lacks_code |= code.is_nan();
            let rounded = (code + MIDDLE).to_bits().wrapping_sub(MIDDLE.to_bits());
            codes[i] = C::wrap(if self.plain { rounded as i64 } else { code as i64 });
        }
        !lacks_code
    }

    /// The same, on the fastest instruction set up to `level`.
    pub fn encode_on<F: Copy + Into<f64>, C: Code>(
        &self,
        level: Level,
        values: &[F],
        codes: &mut [C],
    ) -> bool {
        level.run(Encode(self, values, codes))
    }

    /// The place of the first value that has no code, in any number of whole rows.
    pub fn first_without_code<F: Copy + Into<f64>>(&self, values: &[F]) -> usize {
        first_without_code(values, &self.reserved)
    }
}

#[inline(always)]
fn round(x: f64, biases: &[[f64; 2]; 2], reserved: f64) -> f64 {
    let [up, down] = biases[usize::from(x < 0.0)];
    let nearest = (x.abs() + WHOLE - WHOLE).copysign(x);
    let code = nearest + f64::from(i8::from(x - nearest > up) - i8::from(nearest - x > down));
    if code != reserved {
        code
    } else if x < code {
        code - 1.0
    } else {
        code + 1.0
    }
}

#[cold]
fn first_without_code<F: Copy + Into<f64>, R: Copy + Into<f64>>(
    values: &[F],
    reserved: &[R],
) -> usize {
    let has_code = |&(&value, &code): &(&F, &R)| !(value.into().is_nan() && code.into().is_nan());
    values.iter().zip(reserved.iter().cycle()).take_while(has_code).count()
}

struct Encode<'a, S: Store, F, C>(&'a Encoder<S>, &'a [F], &'a mut [C]);

impl<S: Store, F: Copy + Into<f64>, C: Code> Job for Encode<'_, S, F, C> {
    type Output = bool;

    #[inline(always)]
    fn run<I: Isa>(self, _: I) -> bool {
        self.0.encode(self.1, self.2)
    }
}

/// Gives the codes of a plain [`Encoder`] from f32 arithmetic alone. Each offset is an even number
/// of steps.
pub struct NarrowEncoder<S: Store> {
    /// Whether any port reserves a code.
    pub reserves: bool,
    /// The reciprocal of the step.
    pub scale: S::List<f32>,
    /// The bits of [`NarrowEncoder::MIDDLE`] plus the offset in steps.
    pub zero: S::List<u32>,
    /// The lowest ordinary value, in steps.
    pub low: S::List<f32>,
    /// The highest ordinary value, in steps.
    pub high: S::List<f32>,
    /// The code of a missing value plus the offset in steps, or NaN.
    pub reserved: S::List<f32>,
}

impl<S: Store> NarrowEncoder<S> {
    /// The most steps from 0 that a value may be.
    pub const LIMIT: i64 = 1 << 22;
    /// The floats within that limit of this one are the integers.
    pub const MIDDLE: f32 = (3 << 22) as f32;

    /// As [`Encoder::encode`].
    #[inline(always)]
    pub fn encode<C: Code>(&self, values: &[f32], codes: &mut [C]) -> bool {
        let len = values.len();
        let (scale, zero) = (&self.scale[..len], &self.zero[..len]);
        let (low, high) = (&self.low[..len], &self.high[..len]);
        let (reserved, codes) = (&self.reserved[..len], &mut codes[..len]);
        let mut lacks_code = false;
        for i in 0..len {
            let steps = values[i] * scale[i];
            // In this order, NaN passes through.
            let held = if steps < low[i] { low[i] } else { steps };
            let held = if held > high[i] { high[i] } else { held };
            let held = if self.reserves && held.is_nan() { reserved[i] } else { held };
            lacks_code |= held.is_nan();
            codes[i] =
                C::wrap(((held + Self::MIDDLE).to_bits().wrapping_sub(zero[i]) as i32).into());
        }
        !lacks_code
    }

    /// As [`Encoder::first_without_code`].
    pub fn first_without_code(&self, values: &[f32]) -> usize {
        first_without_code(values, &self.reserved)
    }
}
