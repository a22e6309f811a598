//! Seeded rows, for a model that comes without data.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::quantise::{Declared, landmarks};
use trigsmith_common::Cholesky;
use trigsmith_model::{Model, Op, Value};

use crate::{Error, Result};

/// Rows between the thresholds for a model that only trees read, and else anywhere in each input's
/// range. Inputs that have a format take values of its codes.
pub(crate) fn seeded_rows(model: &Model, declared: &Declared, count: usize) -> Result<Vec<f64>> {
    let (formats, mut rng) = (declared.input_formats(model), ChaCha8Rng::seed_from_u64(1));
    let cells = formats
        .iter()
        .map(|f| f.map(|f| [f.limits()[0] - f.step / 2.0, f.limits()[1] + f.step / 2.0]));
    let ranges: Vec<_> =
        declared.inputs.iter().zip(cells).map(|(port, cells)| port.range.or(cells)).collect();
    let mut rows = if model.reads_only_by_trees() {
        between_thresholds(model, model.port_value(), count, &mut rng)
    } else if let Some(ranges) = ranges.iter().copied().collect::<Option<Vec<[f64; 2]>>>() {
        let draw = |[low, high]: &[f64; 2]| low + rng.random::<f64>() * (high - low);
        ranges.iter().cycle().take(count * ranges.len()).map(draw).collect()
    } else {
        behind_a_matrix(model, count, &mut rng).ok_or_else(|| {
            Error::invalid(
                "the ranges of this model's inputs are unknown: give typical events with [[data]], \
                 or the format or range of every input with [[ports]]",
            )
        })?
    };
    for (x, (format, port)) in rows.iter_mut().zip(formats.iter().zip(&declared.inputs).cycle()) {
        *x = port.range.map_or(*x, |[low, high]| x.clamp(low, high));
        *x = format.map_or(*x, |format| format.round(*x));
    }
    Ok(rows)
}

/// Values for the forests on `input`. Each gap between thresholds is as likely as any other, as
/// trainers put thresholds at quantiles.
fn between_thresholds(model: &Model, input: Value, count: usize, rng: &mut ChaCha8Rng) -> Vec<f64> {
    let landmarks = landmarks(model, input);
    let draw = |(feature, marks): (usize, &Vec<f64>)| {
        let gap = rng.random_range(1..marks.len());
        let x = marks[gap - 1] + rng.random::<f64>() * (marks[gap] - marks[gap - 1]);
        let categorical = input == model.port_value() && model.inputs[feature].categorical;
        if categorical { x.floor() } else { x }
    };
    landmarks.iter().enumerate().cycle().take(count * landmarks.len()).map(draw).collect()
}

/// Rows for a forest that reads an invertible linear map of the inputs, such as a decorrelation:
/// they are drawn between its thresholds, and mapped back.
fn behind_a_matrix(model: &Model, count: usize, rng: &mut ChaCha8Rng) -> Option<Vec<f64>> {
    let (width, forest) =
        (model.inputs.len(), model.ops.iter().position(|op| matches!(op, Op::Forest { .. }))?);
    let input = model.ops[forest].operands()[0];
    let linear = |op: &Op| matches!(op, Op::Dense { .. } | Op::Affine { .. } | Op::Gather { .. });
    if !model.ops[1..forest].iter().all(linear) || model.widths()[input.0] != width {
        return None;
    }
    let map = Model { ops: model.ops[..=input.0].to_vec(), ..model.clone() };
    let unit = |index: usize| f64::from(index / width == index % width);
    let images = map.scores(&(0..(width + 1) * width).map(unit).collect::<Vec<_>>());
    let (columns, origin) = images.split_at(width * width);
    let targets = between_thresholds(model, input, count, rng);
    // Least squares on the normal equations, with each element in units of its own coefficients.
    let coefficients = |element: usize| {
        let moves = columns.iter().skip(element).step_by(width).map(|x| x - origin[element]);
        let size = moves.clone().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max);
        (moves.map(|x| x / size).collect::<Vec<f64>>(), size)
    };
    let rows: Vec<_> = (0..width).map(coefficients).collect();
    let entry = |i: usize, j: usize| rows.iter().map(|(row, _)| row[i] * row[j]).sum();
    let solver = Cholesky::new(width, entry, 0.0).ok()?;
    let solve = |target: &[f64]| {
        let terms = |i: usize| {
            let elements = rows.iter().zip(target.iter().zip(origin));
            elements.map(|((row, size), (x, origin))| row[i] * (x - origin) / size).sum()
        };
        solver.solve(&Vec::from_iter((0..width).map(terms)))
    };
    Some(targets.chunks(width).flat_map(solve).collect())
}
