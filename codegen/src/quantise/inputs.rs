//! The formats of the input ports.

use trigsmith_model::{Format, Model, Op, Rounding, Value, repeating};

use super::grid::{log2, power_below};
use super::lower::Headroom;
use super::study::{Spread, Study, port_value};
use super::{Budget, Declared, Request};
use crate::fixed::Port;
use crate::{Error, Result};

/// For each input, the format that the user declares, or else the one that the model pins.
pub(super) fn given_formats(model: &Model, declared: &Declared) -> Result<Vec<Option<Format>>> {
    let reserves = |format: &Option<Format>| format.is_some_and(|format| format.missing.is_some());
    if let Some(index) =
        declared.inputs.iter().position(reserves).filter(|_| !model.accepts_missing)
    {
        return Err(Error(format!(
            "the port {:?} has a code for missing values, but the model does not say what they do",
            model.port_names()[index]
        )));
    }
    let pinned = |index| match &model.ops[port_value(model).0] {
        Op::Quantise { formats, .. } => Some(*repeating(formats, index)),
        _ => None,
    };
    Ok(declared.inputs.iter().enumerate().map(|(index, format)| format.or(pinned(index))).collect())
}

/// Refuses events with a missing value that its given format has no code for.
pub(super) fn check_missing(request: &Request, given: &[Option<Format>]) -> Result<()> {
    let is_stranded = |&input: &usize| {
        let mut column = request.rows.iter().skip(input).step_by(given.len());
        given[input].is_some_and(|format| format.missing.is_none()) && column.any(|x| x.is_nan())
    };
    let Some(input) = (0..given.len()).find(is_stranded) else { return Ok(()) };
    let cause = match request.declared.inputs[input] {
        Some(_) => "its declared port has no `missing` code",
        None => "the model pins its format with no code for them: train on such events too",
    };
    Err(Error(format!("{:?} has missing values, but {cause}", request.model.port_names()[input])))
}

/// Every input port: the given ones, and the others derived within a budget.
pub(super) fn derive(
    request: &Request,
    given: &[Option<Format>],
    study: &Study,
    budget: Budget,
) -> Result<Vec<Port>> {
    let model = request.model;
    let readers: Vec<&Op> =
        model.ops.iter().filter(|op| op.operands().contains(&Value::INPUTS)).collect();
    let only_trees =
        !readers.is_empty() && readers.iter().all(|op| matches!(op, Op::Forest { .. }));
    let ranges = if only_trees {
        (0..given.len()).map(|input| around_thresholds(model, input, study, budget)).collect()
    } else {
        around_data(request, study, budget)
    };
    let port = |(index, name): (usize, String)| {
        let reserve = request.missing[index] && model.accepts_missing;
        let format = given[index].unwrap_or_else(|| ranges[index].format(reserve));
        format.check().map_err(|cause| {
            let Needed { low, high, step, .. } = ranges[index];
            Error(format!(
                "input {name:?} needs steps of {step:e} from {low:e} to {high:e}: {cause}"
            ))
        })?;
        Ok(Port { name, format })
    };
    model.port_names().into_iter().enumerate().map(port).collect()
}

/// The values that a derived port must carry.
#[derive(Clone, Copy)]
struct Needed {
    low: f64,
    high: f64,
    step: f64,
    rounding: Rounding,
}

impl Needed {
    fn new(low: f64, high: f64, step: f64) -> Self {
        Needed { low, high, step, rounding: Rounding::default() }
    }

    /// The narrowest format. It has no offset, unless one saves a bit.
    fn format(&self, reserve: bool) -> Format {
        let code = |x: f64| (x / self.step).clamp(-4e18, 4e18);
        let (low, high) =
            (code(self.low).floor() as i64, code(self.high).ceil() as i64 + i64::from(reserve));
        let plain = Format::covering(low.min(0), high.max(0), self.step, 0.0);
        let moved = |origin: i64| {
            // An even origin keeps ties rounding as they do without one.
            let origin = origin & !1;
            Format::covering(low - origin, high - origin, self.step, origin as f64 * self.step)
        };
        let shifted = moved(low.midpoint(high) + 1);
        let saves = shifted.bits < plain.bits && self.rounding == Rounding::default();
        let mut format = Format { rounding: self.rounding, ..if saves { shifted } else { plain } };
        if format.bits <= Format::MAX_BITS {
            format.missing = reserve.then_some(format.codes()[1]);
        }
        format
    }
}

/// Trees treat all values past their last threshold alike, so saturating there loses nothing.
fn around_thresholds(model: &Model, input: usize, study: &Study, budget: Budget) -> Needed {
    let feature = &study.features[&Value::INPUTS][input];
    let (Some([low, high]), Some(step)) =
        (feature.span(), study.split_step(Value::INPUTS, input, budget.variance))
    else {
        return Needed::new(0.0, 0.0, 1.0);
    };
    if model.inputs[input].categorical {
        let rounding = if truncates(model, input) { Rounding::TowardZero } else { Rounding::Floor };
        return Needed { rounding, ..Needed::new(low.round() - 1.0, high.round(), 1.0) };
    }
    let whole = study.plentiful && study.spreads[0][input].whole && feature.splits_whole_numbers();
    let step = if whole { step.max(1.0) } else { step };
    Needed::new(low - step, high + step, step)
}

/// Whether a category between -1 and 0 counts as 0, and not as negative.
fn truncates(model: &Model, input: usize) -> bool {
    model.ops.iter().any(|op| match op {
        Op::Forest { forest, .. } => forest.splits().any(|split| {
            split.feature == input && split.test.holds(-0.5) != split.test.holds(-1.0)
        }),
        _ => false,
    })
}

/// The range of the rows with headroom, and never much less than the other inputs have.
fn around_data(request: &Request, study: &Study, budget: Budget) -> Vec<Needed> {
    let groups = groups(request.model);
    let need = |group: &Vec<usize>| {
        let spread = Spread::pooled(group.iter().map(|&input| study.spreads[0][input]));
        let splits = group
            .iter()
            .filter_map(|&input| study.split_step(Value::INPUTS, input, budget.variance));
        let step =
            power_below(splits.fold(study.step(Value::INPUTS, group, budget.variance), f64::min));
        let filled = group.iter().any(|&input| request.missing[input]);
        let whole = study.plentiful && spread.whole && spread.low < spread.high && !filled;
        let step = if whole { step.max(1.0) } else { step };
        let headroom = Headroom::for_reach(|factor| {
            let [low, high] = spread.widened(factor);
            (high - low) / 2.0 / step
        });
        let [low, high] = spread.widened(headroom.factor);
        Needed::new(low, high, step * headroom.coarsening)
    };
    let needs: Vec<Needed> = groups.iter().map(need).collect();
    let mut sizes: Vec<i32> =
        needs.iter().map(|need| log2((need.high - need.low) / need.step)).collect();
    sizes.sort();
    let typical = 2f64.powi(sizes[sizes.len() / 2].clamp(6, 15));

    let mut ranges = vec![Needed::new(0.0, 0.0, 1.0); request.model.inputs.len()];
    for (group, need) in groups.iter().zip(needs) {
        let extra = (typical * need.step - (need.high - need.low)).max(0.0) / 2.0;
        group.iter().for_each(|&input| {
            ranges[input] = Needed::new(need.low - extra, need.high + extra, need.step)
        });
    }
    ranges
}

/// The inputs that should share a format: those in one channel of an image, and else each alone.
fn groups(model: &Model) -> Vec<Vec<usize>> {
    let mut sources: Vec<Option<Vec<usize>>> = vec![Some((0..model.inputs.len()).collect())];
    let mut leaders: Vec<usize> = (0..model.inputs.len()).collect();
    for op in &model.ops[1..] {
        let source = op.operands().first().and_then(|operand| sources[operand.0].clone());
        sources.push(match (op, source) {
            (Op::Gather { indices, .. }, Some(source)) => {
                Some(indices.iter().map(|&i| source[i]).collect())
            }
            (Op::Affine { .. } | Op::Fill { .. } | Op::Apply { .. }, source) => source,
            (Op::Convolution { window, .. } | Op::Pool { window, .. }, Some(source)) => {
                for (element, &input) in source.iter().enumerate() {
                    leaders[input] = source[element % window.channels];
                }
                None
            }
            _ => None,
        });
    }
    let mut inputs: Vec<usize> = (0..leaders.len()).collect();
    inputs.sort_by_key(|&input| leaders[input]);
    inputs.chunk_by(|&a, &b| leaders[a] == leaders[b]).map(<[usize]>::to_vec).collect()
}
