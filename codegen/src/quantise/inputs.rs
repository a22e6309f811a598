//! The formats of the input ports.

use trigsmith_model::{Format, Model, Op, Rounding, Value};

use super::grid::{coarsening_to_narrow, log2, power_below};
use super::{Request, Spread};
use crate::fixed::Port;
use crate::{Error, Result};

/// How far an input reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputRange {
    /// The lowest and highest values that it may take.
    pub limits: [f64; 2],
    /// The part of that in which the scores are followed. Past it they are so large that it is
    /// enough if they stay so.
    pub followed: [f64; 2],
}

/// Every input port: the given ones, and the others derived.
pub(super) fn derive(request: Request, given: &[Option<Format>]) -> Result<Vec<Port>> {
    let model = request.model;
    let ranges = if model.reads_only_by_trees() && model.port_value() == Value::INPUTS {
        (0..given.len()).map(|input| around_thresholds(request, input)).collect()
    } else {
        around_ranges(request)
    };
    let port = |(index, name): (usize, String)| {
        let reserve = request.missing[index] && model.accepts_missing;
        let format = given[index].unwrap_or_else(|| ranges[index].format(reserve));
        format.check().map_err(|cause| {
            let Needed { low, high, step, .. } = ranges[index];
            Error::invalid(format!(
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
fn around_thresholds(request: Request, input: usize) -> Needed {
    let Request { model, calibration, error, .. } = request;
    let feature = &calibration.features[&Value::INPUTS][input];
    let (Some([low, high]), Some(step)) =
        (feature.span(), calibration.split_step(Value::INPUTS, input, error))
    else {
        return Needed::new(0.0, 0.0, 1.0);
    };
    if model.inputs[input].categorical {
        let rounding = if truncates(model, input) { Rounding::TowardZero } else { Rounding::Floor };
        return Needed { rounding, ..Needed::new(low.round() - 1.0, high.round(), 1.0) };
    }
    let whole = calibration.plentiful
        && calibration.probed[0][input].grid >= 1.0
        && feature.splits_whole_numbers();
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

/// Each input's range, and never much less room than the other inputs have.
fn around_ranges(request: Request) -> Vec<Needed> {
    let Request { calibration, error, .. } = request;
    /// A grid that is more times finer than needed is that of floating point.
    const FINEST_GRID: f64 = 256.0;
    let (groups, is_pinned) = (shared_inputs(request.model), request.model.pins_formats());
    let need = |group: &Vec<usize>| {
        let spread = Spread::pooled(group.iter().map(|&input| calibration.probed[0][input]));
        let splits = group.iter().filter_map(|&i| calibration.split_step(Value::INPUTS, i, error));
        let step =
            power_below(splits.fold(calibration.step(Value::INPUTS, group, error), f64::min));
        let filled = group.iter().any(|&input| request.missing[input]);
        let whole =
            calibration.plentiful && spread.grid >= 1.0 && spread.low < spread.high && !filled;
        let step = if whole { step.max(1.0) } else { step };
        let ends = group.iter().map(|&input| request.ranges[input].limits);
        let [low, high] = ends.fold([f64::MAX, f64::MIN], |[a, b], [c, d]| [a.min(c), b.max(d)]);
        let step = step * coarsening_to_narrow((high - low) / 2.0 / step).unwrap_or(1.0);
        // A model with formats of its own keeps its bits if the events' grid is kept too.
        let grid = group.iter().map(|&i| calibration.spreads[0][i].grid).fold(step, f64::min);
        let keeps_grid = is_pinned && calibration.plentiful && grid * FINEST_GRID >= step;
        Needed::new(low, high, if keeps_grid { grid } else { step })
    };
    let needs: Vec<Needed> = groups.iter().map(need).collect();
    let mut sizes: Vec<i32> =
        needs.iter().map(|need| log2((need.high - need.low) / need.step)).collect();
    sizes.sort();
    let typical = 2f64.powi(sizes[sizes.len() / 2].clamp(6, 15));

    let mut ranges = vec![Needed::new(0.0, 0.0, 1.0); request.model.inputs.len()];
    for (group, need) in groups.iter().zip(needs) {
        let extra = (typical * need.step - (need.high - need.low)).max(0.0) / 2.0;
        for &input in group {
            ranges[input] = match request.model.inputs[input].integer {
                true => Needed { step: 1.0, rounding: Rounding::TowardZero, ..need },
                false => Needed::new(need.low - extra, need.high + extra, need.step),
            };
        }
    }
    ranges
}

/// The inputs that should share a format: those in one channel of an image, and else each alone.
pub fn shared_inputs(model: &Model) -> Vec<Vec<usize>> {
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
