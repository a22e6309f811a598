//! Appends a model's link to its fixed model, as integer tables.

use trigsmith_model::{Function, Head, Link};

use super::grid::{first_failing, log2};
use super::lower::conversion;
use crate::fixed::{
    Builder, Format, Op, Pooling, Port, Program, Range, Rescale, Table, Value, Window,
};
use crate::{Error, Result};

/// The fractional bits of a probability.
const FRACTION: u32 = 12;
/// The most index bits of a table.
const INDEX_BITS: u32 = 12;
/// The fractional bits of the exponentials and the reciprocal inside a softmax.
const INNER: u32 = 14;
/// The step of a softmax's exponent, and the distance from the winner at which it reaches 0.
const EXPONENT_STEP: f64 = 1.0 / 128.0;
const FURTHEST: f64 = 10.5;

/// The program with the link's results on its outputs, in the formats that are `declared`. In
/// derived ones the highest score stays the only winner.
pub fn add_link(program: Program, link: &Link, declared: &[Option<Format>]) -> Result<Program> {
    if *link == Link::Identity {
        return Err(Error::invalid(
            "[[link]] has nothing to add: the model's raw scores are its predictions",
        ));
    }
    let (scores, formats) = (program.scores, program.score_formats.clone());
    let names: Vec<String> = program.outputs.iter().map(|port| port.name.clone()).collect();
    let mut builder = Builder::resume(program);
    let (mut value, mut formats) = linked(&mut builder, scores, &formats, link)?;
    if declared.iter().any(Option::is_some) {
        let wanted = formats.iter().zip(declared).map(|(own, declared)| declared.unwrap_or(*own));
        let wanted: Vec<Format> = wanted.collect();
        let each = formats.iter().zip(&wanted).zip(builder.ranges(value));
        let rescales = each.map(|((from, to), &range)| conversion(from, range, to)).collect();
        (value, formats) = (builder.push(Op::Requantise { input: value, rescales })?, wanted);
    }
    let ports = names.into_iter().zip(formats).map(|(name, format)| Port { name, format });
    builder.finish_with(value, ports.collect())
}

fn linked(
    builder: &mut Builder,
    scores: Value,
    formats: &[Format],
    link: &Link,
) -> Result<(Value, Vec<Format>)> {
    let Format { step, offset, .. } = formats[0];
    let (value, step, offset) = match link {
        Link::Identity => return Ok((scores, formats.into())),
        Link::Heads(heads) => {
            let (mut inputs, mut all) = (vec![], vec![]);
            for Head { outputs, link } in heads {
                let own = all.len()..all.len() + outputs;
                let head =
                    builder.push(Op::Gather { input: scores, indices: own.clone().collect() })?;
                let (value, formats) = linked(builder, head, &formats[own], link)?;
                inputs.push(value);
                all.extend(formats);
            }
            return Ok((builder.push(Op::Concat { inputs })?, all));
        }
        _ if formats.iter().any(|format| (format.step, format.offset) != (step, offset)) => {
            return Err(Error::invalid("[[link]] needs one step and offset for all outputs"));
        }
        Link::Sort => (sorted(builder, scores)?, step, offset),
        Link::Softmax => softmax(builder, scores, step).map(|(value, step)| (value, step, 0.0))?,
        Link::Each { function, scale } => each(builder, scores, &formats[0], *function, *scale)
            .map(|(value, step)| (value, step, 0.0))?,
    };
    let hull = Range::hull(builder.ranges(value).iter().copied());
    Ok((
        value,
        vec![Format::covering(hull.low.min(0), hull.high.max(1), step, offset); formats.len()],
    ))
}

/// An odd-even transposition sort. Each place takes the larger of its pair, or minus the larger of
/// their negatives.
fn sorted(builder: &mut Builder, mut value: Value) -> Result<Value> {
    let count = builder.ranges(value).len();
    for round in 0..count {
        let is_lower = |at: usize| (at + round).is_multiple_of(2);
        let partner =
            |at: usize| if is_lower(at) { (at + 1).min(count - 1) } else { at.saturating_sub(1) };
        let sign = |at| Rescale {
            multiplier: if is_lower(at) { -1 } else { 1 },
            ..Rescale::clamp(-Range::LIMIT, Range::LIMIT)
        };
        let rescales: Vec<Rescale> = (0..count).map(sign).collect();
        let indices = (0..count).chain((0..count).map(partner)).collect();
        let input = builder.push(Op::Gather { input: value, indices })?;
        let input = builder.push(Op::Requantise { input, rescales: rescales.clone() })?;
        let window = Window::new([1, 2], count, [1, 2]);
        let input = builder.push(Op::Pool { input, window, kind: Pooling::Max })?;
        value = builder.push(Op::Requantise { input, rescales })?;
    }
    Ok(value)
}

fn each(
    builder: &mut Builder,
    scores: Value,
    format: &Format,
    function: Function,
    scale: f64,
) -> Result<(Value, f64)> {
    let hull = Range::hull(builder.ranges(scores).iter().copied());
    let real = |code: i64| function.at(scale * format.value(code));
    let bounded = matches!(function, Function::Sigmoid | Function::Tanh | Function::Step);
    let size = if bounded { 1.0 } else { real(hull.low).abs().max(real(hull.high).abs()) };
    if !size.is_finite() {
        return Err(Error::invalid(format!(
            "[[link]] cannot tabulate {function:?} over every score that the model can give"
        )));
    }
    // An unbounded link has results of many sizes, so it gets more bits.
    let step = 2f64.powi(log2(size) - if bounded { FRACTION as i32 } else { 30 });
    let middle = function.at(0.0) / step;
    // A negative score stays below the middle, so a cut there is the same as a cut at 0.
    let centred = bounded && function != Function::Step;
    let entry = |code: i64| {
        let ceiling = if centred && format.value(code) < 0.0 { middle - 1.0 } else { f64::MAX };
        (real(code) / step).round().min(ceiling) as i64
    };
    let low = first_failing(hull.low, hull.high, |code| entry(code) == entry(hull.low)) - 1;
    let high = first_failing(hull.low, hull.high, |code| entry(code) < entry(hull.high)).max(low);
    let shift =
        Range::new(0, high - low).bits().saturating_sub(if bounded { INDEX_BITS } else { 16 });
    let zero = first_failing(low, high, |code| format.value(code) < 0.0);
    let (min, max) = (((low - zero) >> shift) - 1, ((high - zero) >> shift) + 1);
    let rescale = Rescale { addend: -zero, shift, ..Rescale::clamp(min, max) };
    let input = builder.push(Op::Requantise { input: scores, rescales: vec![rescale] })?;
    let centre =
        |index: i64| (zero + (index << shift) + (1 << shift) / 2).clamp(hull.low, hull.high);
    let table =
        Table { first: min, values: (min..=max).map(|index| entry(centre(index))).collect() };
    let value = builder.push(Op::Table { input, tables: vec![table] })?;
    if builder.ranges(value).len() == 1 {
        return Ok((value, step));
    }
    // Close scores can share an entry, so the winners are lifted by one code.
    let largest = largest(builder, scores)?;
    let winners = builder.push(Op::Compare { left: scores, right: largest })?;
    Ok((builder.push(Op::Add { left: value, right: winners })?, step))
}

/// The largest element, once for each element.
fn largest(builder: &mut Builder, input: Value) -> Result<Value> {
    reduce(builder, input, Pooling::Max).and_then(|largest| spread(builder, largest, input))
}

pub(super) fn reduce(builder: &mut Builder, input: Value, kind: Pooling) -> Result<Value> {
    let row = [1, builder.ranges(input).len()];
    builder.push(Op::Pool { input, window: Window::new(row, 1, row), kind })
}

/// One element, once for each element of `like`.
fn spread(builder: &mut Builder, input: Value, like: Value) -> Result<Value> {
    builder.push(Op::Gather { input, indices: vec![0; builder.ranges(like).len()] })
}

fn softmax(builder: &mut Builder, scores: Value, score_step: f64) -> Result<(Value, f64)> {
    let classes = builder.ranges(scores).len() as i64;
    let largest = largest(builder, scores)?;
    let negate = Rescale { multiplier: -1, ..Rescale::clamp(-Range::LIMIT, Range::LIMIT) };
    let negated = builder.push(Op::Requantise { input: scores, rescales: vec![negate] })?;
    let behind = builder.push(Op::Add { left: largest, right: negated })?;

    // Rounding up keeps index 0 for the winners alone.
    let shift = log2(EXPONENT_STEP / score_step).clamp(0, 60) as u32;
    let width = score_step * 2f64.powi(shift as i32);
    let last = (FURTHEST / width).ceil() as i64;
    let round_up = Rescale { addend: (1 << shift) - 1, shift, ..Rescale::clamp(0, last) };
    let input = builder.push(Op::Requantise { input: behind, rescales: vec![round_up] })?;
    // The others stay far enough below a winner that the division cannot close the gap.
    let fraction = FRACTION.max(Range::point(classes).bits() + 8);
    let one = 1i64 << INNER;
    let runner_up = one - ((2 * classes) << INNER >> fraction).max(2);
    let exponential = |index: i64| {
        let distance = (index as f64) * width - (width - score_step) / 2.0;
        let entry = (Function::Exp.at(-distance) * one as f64).round() as i64;
        if index == 0 { one } else { entry.min(runner_up) }
    };
    let tables = vec![Table { first: 0, values: (0..=last).map(exponential).collect() }];
    let exponentials = builder.push(Op::Table { input, tables })?;

    let total = reduce(builder, exponentials, Pooling::Sum)?;
    let shift =
        Range::point((classes - 1).max(1) * one).bits().saturating_sub(INDEX_BITS).min(INNER - 8);
    let (min, max) = (one >> shift, (classes * one) >> shift);
    let rescales = vec![Rescale { addend: (1 << shift) / 2, shift, ..Rescale::clamp(min, max) }];
    let input = builder.push(Op::Requantise { input: total, rescales })?;
    let reciprocal =
        |index: i64| ((one << (fraction + 2)) as f64 / (index << shift) as f64).round() as i64;
    let tables = vec![Table { first: min, values: (min..=max).map(reciprocal).collect() }];
    let reciprocals = builder.push(Op::Table { input, tables })?;
    let right = spread(builder, reciprocals, scores)?;
    let input = builder.push(Op::Multiply { left: exponentials, right })?;
    let rescales =
        vec![Rescale { addend: 2 * one, shift: INNER + 2, ..Rescale::clamp(0, 1 << fraction) }];
    Ok((builder.push(Op::Requantise { input, rescales })?, 2f64.powi(-(fraction as i32))))
}
