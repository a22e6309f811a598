//! Reproduces the formats that a model pins, code for code.

use super::regrid::{Grid, nearest};
use super::{Lowering, Quantisation, Signal};
use crate::fixed::{
    Format, Op, Range, Rescale, Rounding, Table, Value, Width, repeating, shortest_repeat,
};
use crate::quantise::grid::{exact_step, first_failing, is_power, is_whole, log2};
use crate::{Error, Result};

/// The most result codes whose edges are each checked when a multiplier is searched for.
const MOST_LEVELS: i64 = 1 << 16;
/// The most codes that are rounded by a table.
const MOST_TABULATED: i64 = 1 << 12;

impl Lowering<'_> {
    pub(super) fn quantise(&mut self, input: Value, formats: &[Format]) -> Result<Signal> {
        let x = self.signals[input.0].clone();
        let is_port =
            |(i, port): (usize, &crate::fixed::Port)| port.format == *repeating(formats, i);
        if input == Value::INPUTS && self.builder.inputs().iter().enumerate().all(is_port) {
            return Ok(x);
        }
        self.round_to(&x, formats).or_else(|refusal| {
            // Rounding toward or away from zero is a plain rounding on each side of it.
            let zero = |i| repeating(formats, i).offset;
            let above = x.clone().map(|i, element| element.clip(zero(i), f64::INFINITY));
            let below = x.clone().map(|i, element| element.clip(f64::NEG_INFINITY, zero(i)));
            let (Ok(above), Ok(below)) =
                (self.round_to(&above, formats), self.round_to(&below, formats))
            else {
                return self.round_otherwise(&x, formats).unwrap_or(Err(refusal));
            };
            let value = self.builder.push(Op::Add { left: above.value, right: below.value })?;
            Ok(Signal { value, ..above })
        })
    }

    /// Rounds to formats so wide that nothing saturates, and then drops the bits that are too many.
    pub(super) fn wrap(&mut self, input: Value, formats: &[Format]) -> Result<Signal> {
        let widened = |(i, ends): (usize, [f64; 2])| {
            let format = *repeating(formats, i);
            let [low, high] = ends.map(|x| ((x - format.offset) / format.step).clamp(-1e18, 1e18));
            let Format { bits, signed, .. } =
                Format::covering(low as i64 - 1, high as i64 + 1, 1.0, 0.0);
            if format.bits == 0 { format } else { Format { bits, signed, ..format } }
        };
        let extents = self.extents(&self.signals[input.0]).into_iter().enumerate();
        let x = self.quantise(input, &extents.map(widened).collect::<Vec<_>>())?;
        let width = |format: &Format| Width { bits: format.bits.max(1), signed: format.signed };
        let can_wrap: Vec<bool> = (self.ranges(&x).iter().zip(formats.iter().cycle()))
            .map(|(&range, format)| !width(format).codes().covers(range))
            .collect();
        if !can_wrap.contains(&true) {
            return Ok(x);
        }
        let widths = shortest_repeat(formats.iter().map(width).collect());
        let value = self.builder.push(Op::Wrap { input: x.value, widths })?;
        // A value that is only approximate may be on the other side of a wrap.
        let jump = |i: usize, element: Quantisation| {
            let [low, high] = repeating(formats, i).limits();
            let is_in_doubt = element.error_bound > 0.0;
            let error_bound = if is_in_doubt { element.error_bound.max(high - low) } else { 0.0 };
            Quantisation { error_bound, ..element }
        };
        Ok(Signal { value, ..x }.map(jump))
    }

    pub(super) fn truncate(&mut self, input: Value) -> Result<Signal> {
        let x = &self.signals[input.0];
        let stays = |e: &Quantisation| {
            [e.scale, e.shift, e.min, e.max].into_iter().all(|x| is_whole(x) || x.is_infinite())
        };
        if x.is_exact() && x.elements.iter().all(stays) {
            return Ok(x.clone());
        }
        let reach =
            self.extents(x).into_iter().flatten().map(f64::abs).fold(0.0, f64::max).min(1e15);
        let codes = Format::covering(-reach as i64, reach as i64, 1.0, 0.0);
        self.quantise(input, &[Format { rounding: Rounding::TowardZero, ..codes }])
    }

    /// Where no rescale is exact: by a table if the codes are few, and else without the source's
    /// single precision, which may be a code off.
    fn round_otherwise(&mut self, x: &Signal, formats: &[Format]) -> Option<Result<Signal>> {
        let elements = || x.elements.iter().zip(self.builder.ranges(x.value)).enumerate();
        if elements().all(|(_, (e, r))| e.missing.is_none() && r.high - r.low < MOST_TABULATED) {
            let table = |(i, (element, range)): (usize, (&Quantisation, &Range))| {
                let format = repeating(formats, i);
                let codes =
                    (range.low..=range.high).flat_map(|code| format.encode(element.at(code)));
                (Table { first: range.low, values: codes.collect() }, rounded(element, format))
            };
            let (tables, elements) = elements().map(table).unzip();
            let value =
                self.builder.push(Op::Table { input: x.value, tables: shortest_repeat(tables) });
            return Some(value.map(|value| Signal { value, elements, pinned: x.pinned }));
        }
        let plain: Vec<Format> =
            formats.iter().map(|f| Format { single_precision: false, ..*f }).collect();
        let widen = |_, element: Quantisation| Quantisation {
            error_bound: element.error_bound + element.scale,
            ..element
        };
        (plain != formats).then(|| Ok(self.round_to(x, &plain)?.map(widen)))
    }

    /// Rounds with one requantisation: exactly, unless the signal is itself approximate.
    fn round_to(&mut self, x: &Signal, formats: &[Format]) -> Result<Signal> {
        let hull = Range::hull(self.ranges(x).iter().copied());
        let rescale = |(i, (element, &range)): (usize, (&Quantisation, &Range))| {
            let format = repeating(formats, i);
            if let Some(rescale) = exact(element, range, format) {
                return Ok((rescale, rounded(element, format)));
            }
            // A source scales by a real number, as in batch norm, in floating point.
            let is_float_step = exact_step([element.scale / format.step], 12).is_none()
                && is_power(format.step)
                && format.bits > MOST_LEVELS.ilog2();
            let must_be_exact = x.pinned && element.error_bound == 0.0 && !is_float_step;
            let lean = lean(element, format).filter(|_| !must_be_exact);
            let Some(lean) = lean else {
                let Format { bits, step, rounding, .. } = format;
                return Err(Error::invalid(format!(
                    "element {i} is pinned to {bits} bits with step {step} and rounding {rounding:?}, \
                     which no multiplication and shift of its input reproduces exactly"
                )));
            };
            let [low, high] = format.ordinary();
            let grid =
                Grid { step: format.step, anchor: format.offset, codes: Range::new(low, high) };
            let (rescale, _) = nearest(
                &Quantisation { shift: element.shift + lean * format.step, ..*element },
                range,
                hull,
                grid,
            );
            Ok((
                rescale,
                Quantisation::new(
                    format.step,
                    format.offset,
                    element.error_bound + 2.0 * format.step,
                ),
            ))
        };
        let pairs = x.elements.iter().zip(self.ranges(x)).enumerate();
        let (rescales, elements) = pairs.map(rescale).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        self.requantise(x, rescales, elements)
    }
}

/// An element after the format's own rounding. One that was approximate may now be a step further off.
fn rounded(element: &Quantisation, format: &Format) -> Quantisation {
    let widening = if element.error_bound == 0.0 { 0.0 } else { format.step };
    Quantisation::new(format.step, format.offset, element.error_bound + widening)
}

/// The part of a step to add so that rounding to nearest acts as the format's rounding does, ties
/// aside. There is none where that depends on a sign that is not known.
fn lean(element: &Quantisation, format: &Format) -> Option<f64> {
    let outward = if element.min >= format.offset {
        Some(0.5)
    } else {
        (element.max <= format.offset).then_some(-0.5)
    };
    match format.rounding {
        Rounding::Floor => Some(-0.5),
        Rounding::Ceil => Some(0.5),
        Rounding::AwayFromZero => outward,
        Rounding::TowardZero => outward.map(|lean| -lean),
        _ => Some(0.0),
    }
}

/// A rescale that gives the format's code for every code of an element, if one can be found.
fn exact(element: &Quantisation, range: Range, format: &Format) -> Option<Rescale> {
    if element.scale < 0.0 {
        let mirrored = Quantisation { scale: -element.scale, ..*element };
        let rescale = exact(&mirrored, range.scaled(-1), format)?;
        return Some(Rescale { multiplier: -rescale.multiplier, ..rescale });
    }
    let code_of = |x: f64| format.encode(x).unwrap_or_default();
    let limits = Rescale::clamp(code_of(element.min), code_of(element.max));
    let results = Range::new(code_of(element.at(range.low)), code_of(element.at(range.high)));
    if results.low == results.high {
        return Some(Rescale::clamp(results.low, results.low));
    }
    let ratio = element.scale / format.step;
    let offset = (element.shift - format.offset) / format.step;
    let shifted = by_shifting(ratio, offset, range, results, format.rounding, limits);
    if shifted.is_some() && !format.single_precision {
        return shifted;
    }
    let first_giving =
        |level| first_failing(range.low, range.high, |code| code_of(element.at(code)) < level);
    let levels =
        (results.high - results.low <= MOST_LEVELS).then_some(results.low + 1..=results.high)?;
    let edges: Vec<(i64, i64)> = levels.map(|level| (first_giving(level), level)).collect();
    let meets_edges = |rescale: &Rescale| {
        edges
            .iter()
            .all(|&(code, level)| rescale.apply(code - 1) < level && level <= rescale.apply(code))
    };
    let limits = Rescale::clamp(results.low, results.high);
    shifted.filter(meets_edges).or_else(|| by_searching(ratio, range, &edges, limits))
}

/// The rescale where the ratio of the steps is a small integer times a power of two.
fn by_shifting(
    ratio: f64,
    offset: f64,
    range: Range,
    results: Range,
    rounding: Rounding,
    limits: Rescale,
) -> Option<Rescale> {
    let unit = exact_step([ratio], 12)?.min(1.0);
    // A rounding that depends on the sign is a plain one where all results have the same sign.
    let (is_above, is_below) = (results.low >= 0, results.high <= 0);
    let (added, is_strict) = match rounding {
        Rounding::HalfEven | Rounding::HalfUp => (0.5, false),
        Rounding::Floor => (0.0, false),
        Rounding::HalfAwayFromZero if is_above || is_below => (0.5, !is_above),
        Rounding::HalfTowardZero if is_above || is_below => (0.5, is_above),
        Rounding::TowardZero if is_above => (0.0, false),
        Rounding::TowardZero if is_below => (1.0, true),
        _ => return None,
    };
    let limits = match rounding {
        Rounding::HalfEven | Rounding::HalfUp | Rounding::Floor => limits,
        _ if is_above => Rescale { min: limits.min.max(0), ..limits },
        _ => Rescale { max: limits.max.min(0), ..limits },
    };
    let addend = (offset + added) / unit;
    // Only a sum that can land exactly halfway has ties.
    let to_even = rounding == Rounding::HalfEven && addend.fract() == 0.0;
    let unit = if to_even { unit.min(0.5) } else { unit };
    let fits = (ratio * range.magnitude() as f64 + offset.abs() + 1.0) / unit < 2f64.powi(60);
    // A strict rounding takes a sum that lands on a whole number to the one below.
    let addend = (offset + added) / unit;
    let addend = if is_strict { addend.ceil() - 1.0 } else { addend.floor() } as i64;
    let multiplier = (ratio / unit) as i64;
    fits.then_some(Rescale { multiplier, addend, shift: -log2(unit) as u32, to_even, ..limits })
}

/// The rescale with the shortest multiplier that steps up at each `(code, result)` of `edges`.
fn by_searching(
    ratio: f64,
    range: Range,
    edges: &[(i64, i64)],
    limits: Rescale,
) -> Option<Rescale> {
    let longest = 59
        - log2(
            ratio * range.magnitude() as f64 + limits.max.abs().max(limits.min.abs()) as f64 + 1.0,
        );
    (0..=longest).find_map(|shift| {
        let nearest = (ratio * 2f64.powi(shift)).round() as i64;
        // A neighbour of the true multiplier breaks ties away from zero or toward it.
        [nearest, nearest + 1, nearest - 1].into_iter().filter(|&m| m > 0).find_map(|multiplier| {
            let (mut least, mut most) = (i128::MIN, i128::MAX);
            for &(code, level) in edges {
                let needed =
                    (i128::from(level) << shift) - i128::from(code) * i128::from(multiplier);
                (least, most) = (least.max(needed), most.min(needed + i128::from(multiplier) - 1));
                if least > most {
                    return None;
                }
            }
            Some(Rescale {
                multiplier,
                addend: least.try_into().ok()?,
                shift: shift as u32,
                ..limits
            })
        })
    })
}
