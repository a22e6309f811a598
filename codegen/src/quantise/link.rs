//! Appends a model's link to its fixed model, as integer tables.

use trigsmith_model::{Function, Link};

use super::grid::{first_failing, log2};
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

/// The program with the link's results on its outputs. The highest score stays the only winner.
pub fn add_link(program: Program, link: Link) -> Result<Program> {
    let (scores, formats) = (program.scores, program.score_formats.clone());
    let shared = formats.iter().all(|f| (f.step, f.offset) == (formats[0].step, formats[0].offset));
    let mut builder = Builder::resume(program);
    let (value, step) = match link {
        Link::Identity => {
            return Err(Error(
                "--link has nothing to add: the model's raw scores are its predictions".into(),
            ));
        }
        _ if !shared => {
            return Err(Error("--link needs one step and offset for all outputs".into()));
        }
        Link::Softmax => softmax(&mut builder, scores, formats[0].step)?,
        Link::Each { function, scale } => each(&mut builder, scores, &formats[0], function, scale)?,
    };
    let hull = Range::hull(builder.ranges(value).iter().copied());
    let format = Format::covering(hull.low.min(0), hull.high.max(1), step, 0.0);
    builder.finish_with(value, Port::numbered("out", vec![format; formats.len()]))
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
        return Err(Error(format!(
            "--link cannot tabulate {function:?} over every score that the model can give"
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
