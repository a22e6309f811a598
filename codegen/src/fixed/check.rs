//! The checker. It enforces that:
//! - each operation reads only earlier values, of the lengths that it needs;
//! - no value, and no partial sum in any order, can pass [`Range::LIMIT`];
//! - each table covers every code that can reach it;
//! - each output's format holds every code that can reach it.

use trigsmith_model::MAX_WIDTH;

use super::{
    Forest, Graph, Headroom, Op, Pooling, Port, Range, Rescale, Table, Value, Window, repeating,
};

type Checked<T> = Result<T, String>;

const OVERFLOW: &str = "a value could need more than 62 bits";

fn require(holds: bool, complaint: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

/// Checks a graph, and gives the range of each element of each value.
pub(super) fn ranges(graph: &Graph) -> Checked<Vec<Vec<Range>>> {
    graph.inputs.iter().try_for_each(check_format)?;
    require(!graph.inputs.is_empty(), "there are no inputs")?;
    require(graph.ops.first() == Some(&Op::Inputs), "the first operation must be the inputs")?;
    let mut ranges = vec![graph.inputs.iter().map(|port| Range::of_format(&port.format)).collect()];
    for (index, op) in graph.ops.iter().enumerate().skip(1) {
        ranges.push(op.ranges(&ranges).map_err(|cause| format!("operation {index}: {cause}"))?);
    }
    check_results(&graph.outputs, &ranges[ranges.len() - 1])?;
    let scores = ranges.get(graph.scores.0).ok_or("the scores are not one of its values")?;
    check_results(&Port::numbered("score", graph.score_formats.iter().copied()), scores)?;
    let requantises = |limits: &Headroom| {
        matches!(graph.ops.get(limits.value().0), Some(Op::Requantise { .. }))
            && !matches!(limits, Headroom::Sides { sides, .. } if sides.is_empty())
    };
    require(graph.headroom.iter().all(requantises), "headroom is not that of a requantisation")?;
    Ok(ranges)
}

fn check_format(port: &Port) -> Checked<()> {
    port.format.check().map_err(|cause| format!("port {:?}: {cause}", port.name))
}

fn check_results(ports: &[Port], ranges: &[Range]) -> Checked<()> {
    require(ports.len() == ranges.len(), "the results are not one per output")?;
    for (port, range) in ports.iter().zip(ranges) {
        check_format(port)?;
        if !Range::of_format(&port.format).covers(*range) {
            let (name, bits, Range { low, high }) = (&port.name, port.format.bits, range);
            return Err(format!("output {name:?} has {bits} bits, but can be {low} to {high}"));
        }
    }
    Ok(())
}

impl Op {
    /// Checks the operation against the ranges of the values before it, and gives its own.
    pub fn ranges(&self, before: &[Vec<Range>]) -> Checked<Vec<Range>> {
        let known = self.operands().iter().all(|value| value.0 < before.len());
        require(known, "it reads a value that does not come before it")?;
        let ranges = result_ranges(self, |value| &before[value.0])?;
        require((1..=MAX_WIDTH).contains(&ranges.len()), "it gives no values, or too many")?;
        require(ranges.iter().all(|range| range.magnitude() <= Range::LIMIT as u64), OVERFLOW)?;
        Ok(ranges)
    }
}

fn result_ranges<'a>(op: &Op, of: impl Fn(&Value) -> &'a [Range]) -> Checked<Vec<Range>> {
    match op {
        Op::Inputs => Err("only the first operation may be the inputs".into()),
        Op::Gather { input, indices } => {
            let picked: Option<_> = indices.iter().map(|&i| of(input).get(i).copied()).collect();
            picked.ok_or("an index is past its input's end".into())
        }
        Op::Concat { inputs } => {
            let width: usize = inputs.iter().map(|input| of(input).len()).sum();
            require(width <= MAX_WIDTH, "it gives too many values")?;
            Ok(inputs.iter().flat_map(&of).copied().collect())
        }
        Op::Replace { input, replacements } => each(of(input), replacements, |range, replace| {
            let Some(replace) = replace else { return Ok(range) };
            let low = range.low + i64::from(range.low == replace.code);
            let high = range.high - i64::from(range.high == replace.code);
            let kept = (low <= high).then_some(Range { low, high });
            Ok(Range::hull(kept.into_iter().chain([Range::point(replace.with)])))
        }),
        Op::Forest { input, missing, forest } => {
            require(missing.len() == of(input).len(), "it needs a missing entry per feature")?;
            forest.check(missing.len())?;
            let mut bounds = forest.splits().flat_map(|split| split.test.bounds());
            require(bounds.all(|bound| bound.unsigned_abs() <= Range::LIMIT as u64), OVERFLOW)?;
            forest_ranges(forest)
        }
        Op::Matrix { input, weights, bias } => {
            let inputs = of(input);
            require(weights.len() == bias.len() * inputs.len(), "its weights do not fit")?;
            let rows = weights.chunks_exact(inputs.len()).zip(bias);
            rows.map(|(row, &bias)| weighted_sum(bias, row.iter().zip(inputs))).collect()
        }
        Op::Convolution { input, window, weights, bias } => {
            convolution_ranges(of(input), window, weights, bias)
        }
        Op::Pool { input, window, kind } => pool_ranges(of(input), window, *kind),
        Op::Add { left, right } => pairs(of(left), of(right), |a, b| sum([a, b])),
        Op::Multiply { left, right } => pairs(of(left), of(right), |a, b| {
            let product = a.times(b);
            let is_square = left == right;
            Ok(if is_square { Range::new(product.low.max(0), product.high) } else { product })
        }),
        Op::Requantise { input, rescales } => each(of(input), rescales, rescaled),
        Op::Wrap { input, widths } => each(of(input), widths, |range, width| {
            require((1..=62).contains(&width.bits), "it must keep from 1 to 62 bits")?;
            Ok(width.range(range))
        }),
        Op::Table { input, tables } => each(of(input), tables, looked_up),
        Op::Compare { left, right } => pairs(of(left), of(right), |_, _| Ok(Range::new(0, 1))),
        Op::Argmax { input } => Ok(vec![Range::new(0, of(input).len() as i64 - 1)]),
    }
}

fn sum(terms: impl IntoIterator<Item = Range>) -> Checked<Range> {
    Range::sum(terms).ok_or_else(|| OVERFLOW.into())
}

fn weighted_sum<'a>(
    bias: i64,
    terms: impl Iterator<Item = (&'a i32, &'a Range)>,
) -> Checked<Range> {
    sum(terms.map(|(&weight, range)| range.scaled(weight.into())).chain([Range::point(bias)]))
}

fn each<T>(
    inputs: &[Range],
    list: &[T],
    result: impl Fn(Range, &T) -> Checked<Range>,
) -> Checked<Vec<Range>> {
    let repeats = !list.is_empty() && inputs.len().is_multiple_of(list.len());
    require(repeats, "a list's length does not divide its input's")?;
    inputs.iter().zip(list.iter().cycle()).map(|(&range, entry)| result(range, entry)).collect()
}

fn pairs(
    left: &[Range],
    right: &[Range],
    result: impl Fn(Range, Range) -> Checked<Range>,
) -> Checked<Vec<Range>> {
    require(left.len() == right.len(), "its two inputs differ in length")?;
    left.iter().zip(right).map(|(&a, &b)| result(a, b)).collect()
}

fn forest_ranges(forest: &Forest<i64>) -> Checked<Vec<Range>> {
    let mut terms: Vec<Vec<Range>> = forest.base.iter().map(|&b| vec![Range::point(b)]).collect();
    for tree in &forest.trees {
        for lane in 0..tree.width {
            let leaves = tree.leaves[lane..].iter().step_by(tree.width);
            terms[tree.output + lane].push(Range::of(leaves.copied()));
        }
    }
    terms.into_iter().map(sum).collect()
}

fn convolution_ranges(
    inputs: &[Range],
    window: &Window,
    weights: &[i32],
    bias: &[i64],
) -> Checked<Vec<Range>> {
    window.check(inputs.len())?;
    let (channels, filters) = (window.channels, weights.len() / window.filter_len());
    require(
        filters > 0 && weights.len() == filters * window.filter_len(),
        "its weights do not fit",
    )?;
    let width = filters * window.positions();
    require(width <= MAX_WIDTH, "it gives too many values")?;
    require([filters, width].contains(&bias.len()), "it needs a bias per filter or per result")?;
    let range_of = |result: usize| {
        let filter = &weights[result % filters * window.filter_len()..];
        let terms = window.taps(result / filters).flat_map(|(tap, pixel)| {
            filter[tap * channels..].iter().zip(&inputs[pixel * channels..][..channels])
        });
        weighted_sum(*repeating(bias, result), terms)
    };
    (0..width).map(range_of).collect()
}

fn pool_ranges(inputs: &[Range], window: &Window, kind: Pooling) -> Checked<Vec<Range>> {
    window.check(inputs.len())?;
    let channels = window.channels;
    require(window.positions() * channels <= MAX_WIDTH, "it gives too many values")?;
    require(!window.has_empty_position(), "a pooling window holds nothing but padding")?;
    let range_of = |result: usize| {
        let taps = window.taps(result / channels);
        let members = taps.map(|(_, pixel)| inputs[pixel * channels + result % channels]);
        let larger = |a: Range, b: Range| Range::new(a.low.max(b.low), a.high.max(b.high));
        match kind {
            Pooling::Max => Ok(members.fold(Range::point(i64::MIN), larger)),
            Pooling::Sum => sum(members),
        }
    };
    (0..window.positions() * channels).map(range_of).collect()
}

fn rescaled(range: Range, rescale: &Rescale) -> Checked<Range> {
    require(rescale.min <= rescale.max, "its minimum is above its maximum")?;
    require(rescale.shift <= 62, "it shifts by more than 62 bits")?;
    require(rescale.shift > 0 || !rescale.to_even, "it rounds to even, but drops no bits")?;
    sum([range.scaled(rescale.multiplier), Range::point(rescale.addend)])?;
    Ok(Range::new(rescale.apply(range.low), rescale.apply(range.high)))
}

fn looked_up(range: Range, table: &Table) -> Checked<Range> {
    let last = table.first.saturating_add(table.values.len() as i64).saturating_sub(1);
    let covered = table.first <= range.low && range.high <= last;
    require(covered, "a table does not cover every code that can reach it")?;
    Ok(Range::of((range.low..=range.high).map(|code| table.at(code))))
}
