//! The rows that the quantiser works from: the user's, or seeded ones.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_model::{Format, Model, Op, ScoreError, Value};

use super::Request;
use super::study::{landmarks, port_value};
use crate::{Error, Result};

const SEEDED_ROWS: usize = 8192;
/// The most multiplications and tests that one pass over the rows should take.
const WORK: usize = 6_000_000_000;
const FEWEST_ROWS: usize = 256;
/// One row in this many is held out, if there are enough to measure anything on those.
const HOLD_OUT: usize = 4;
const FEWEST_HELD_OUT: usize = 16;

pub(super) struct Rows {
    /// The rows that may be fitted, and then those that are held out, each in a seeded order.
    pub values: Vec<f64>,
    /// Rows that count for ranges alone.
    pub extremes: Vec<f64>,
    pub width: usize,
    pub fitted: usize,
    pub seeded: bool,
}

impl Rows {
    pub fn new(request: &Request, given: &[Option<Format>]) -> Result<Self> {
        let (width, seeded) = (request.model.inputs.len(), request.rows.is_empty());
        let affordable = (WORK / work(request.model)).max(FEWEST_ROWS);
        let drawn;
        let source = if seeded {
            drawn = seeded_rows(request.model, given, SEEDED_ROWS.min(affordable))?;
            &drawn
        } else {
            request.rows
        };
        let mut order: Vec<&[f64]> = source.chunks_exact(width).collect();
        rand::seq::SliceRandom::shuffle(order.as_mut_slice(), &mut ChaCha8Rng::seed_from_u64(0));
        order.truncate(affordable);
        let held_out = Some(order.len() / HOLD_OUT).filter(|&rows| rows >= FEWEST_HELD_OUT);
        let fitted = order.len() - held_out.unwrap_or(0);
        Ok(Rows {
            values: order.concat(),
            extremes: request.extremes.to_vec(),
            width,
            fitted,
            seeded,
        })
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// The score error on all rows, and on those that are held out.
    pub fn errors(&self, float: &[f64], fixed: &[f64]) -> [Option<ScoreError>; 2] {
        let outputs = float.len() / self.len();
        [0, self.fitted * outputs]
            .map(|start| ScoreError::between(&float[start..], &fixed[start..], outputs))
    }
}

/// Roughly the multiplications and tests that one event takes.
fn work(model: &Model) -> usize {
    let cost = |(op, width): (&Op, usize)| match op {
        Op::Dense { weights, .. } => weights.len(),
        Op::Convolution { weights, window, .. } => 4 * weights.len() * window.positions(),
        Op::Forest { forest, .. } => forest.trees.iter().map(|tree| 20 * (tree.depth() + 1)).sum(),
        _ => 20 * width,
    };
    model.ops.iter().zip(model.widths()).map(cost).sum::<usize>().max(1)
}

/// Seeded rows for a model that comes without data: between the thresholds for an input that only
/// trees read, and else anywhere in its format. Inputs that have a format take values of its codes.
pub fn seeded_rows(model: &Model, formats: &[Option<Format>], count: usize) -> Result<Vec<f64>> {
    let ports = port_value(model);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let readers = || model.ops.iter().filter(|op| op.operands().contains(&ports));
    let mut rows = if readers().all(|op| matches!(op, Op::Forest { .. })) && ports != model.output()
    {
        between_thresholds(model, ports, count, &mut rng)
    } else if let Some(formats) = formats.iter().copied().collect::<Option<Vec<Format>>>() {
        let draw = |format: &Format| {
            let [low, high] = format.ordinary();
            format.value(rng.random_range(low..=high))
        };
        formats.iter().cycle().take(count * formats.len()).map(draw).collect()
    } else {
        behind_a_matrix(model, count, &mut rng).ok_or_else(|| {
            Error(
                "the ranges of this model's inputs are unknown: give typical events with --data \
                 FILE, or the format of every input with --ports FILE"
                    .into(),
            )
        })?
    };
    for (x, format) in rows.iter_mut().zip(formats.iter().cycle()) {
        *x = format.and_then(|format| Some(format.value(format.encode(*x)?))).unwrap_or(*x);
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
        let categorical = input == port_value(model) && model.inputs[feature].categorical;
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
    // Each equation holds one element's coefficients, and then its target in every row.
    let equation = |element: usize| {
        let numbers = columns.iter().chain(&targets).skip(element).step_by(width);
        numbers.map(|x| x - origin[element]).collect::<Vec<f64>>()
    };
    let solved = eliminate((0..width).map(equation).collect())?;
    Some((0..count).flat_map(|row| solved.iter().map(move |line| line[width + row])).collect())
}

/// Gauss-Jordan elimination, or `None` if the equations are singular.
fn eliminate(mut lines: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    for column in 0..lines.len() {
        let size = |line: &usize| lines[*line][column].abs();
        let largest = (column..lines.len()).max_by(|a, b| size(a).total_cmp(&size(b)))?;
        lines.swap(column, largest);
        let leading = Some(lines[column][column]).filter(|x| x.is_normal())?;
        let pivot: Vec<f64> = lines[column].iter().map(|x| x / leading).collect();
        for line in &mut lines {
            let factor = line[column];
            line.iter_mut().zip(&pivot).for_each(|(x, p)| *x -= factor * p);
        }
        lines[column] = pivot;
    }
    Some(lines)
}
