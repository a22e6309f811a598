//! Finds a number, such as -999, that probably stands for a missing value though nobody said so.

use rayon::prelude::*;
use trigsmith_model::{Model, Op, Split, Value};

use super::{hull, sorted_column};
use crate::{Error, Result};

/// The share of the rows that makes a heap of a number which does not look like a sentinel.
const HEAP: f64 = 0.01;
/// With this many splits on an input, learned directions for its missing values would differ.
const MANY_SPLITS: usize = 16;
/// A network was not trained on a value that takes its scores this many times as far as the rest.
const WILD: f64 = 3.0;
/// The most rows that are scored, with the value and without.
const SCORED: usize = 512;

/// Refuses rows with such a number where it matters, by the column, the value and the option.
pub fn check_sentinels(model: &Model, rows: &[f64]) -> Result<()> {
    let width = model.inputs.len();
    let suspects = |input: usize| {
        let sorted = sorted_column(rows, input, width);
        let is_complete = sorted.len() == rows.len() / width;
        let ends = [isolated(&sorted), isolated(&sorted.iter().rev().copied().collect::<Vec<_>>())];
        ends.into_iter().flatten().map(move |(value, next)| (input, value, next, is_complete))
    };
    let suspects: Vec<_> = (0..width).into_par_iter().flat_map_iter(suspects).collect();
    for (input, value, next, is_complete) in suspects {
        let (with, without): (Vec<&[f64]>, Vec<_>) =
            rows.chunks(width).partition(|row| row[input] == value);
        let [marked, others] =
            [&with, &without].map(|rows| rows[..rows.len().min(SCORED)].concat());
        let (why, what) = if model.reads_only_by_trees() {
            let as_missing: Vec<f64> =
                marked.iter().map(|&x| if x == value { f64::NAN } else { x }).collect();
            let is_doubtful = (is_complete || is_nines(value))
                && learned_missing(model, input, [value, next])
                && model.scores(&marked) != model.scores(&as_missing);
            if !is_doubtful {
                continue;
            }
            (
                "the model has learned what to do with missing values, and its file names no number for them",
                None,
            )
        } else if is_nines(value) && is_wild(model, &marked, &others) {
            let fill = "leave those events out or fill it in, as this model takes no missing value";
            ("that takes the scores far from all others", (!model.accepts_missing).then_some(fill))
        } else {
            continue;
        };
        let value = value as f32;
        let what = what.map_or(format!("give [[missing={value}]]"), String::from);
        return Err(Error::invalid(format!(
            "{:?} is {value} in {} of {} events, far from its other values, and {why}. If {value} \
             stands for a missing value, {what}. If it is an ordinary value, give [[missing=none]]",
            model.port_names()[input],
            with.len(),
            rows.len() / width
        )));
    }
    Ok(())
}

/// The first of some sorted values and the next that differs, if the first stands apart.
fn isolated(sorted: &[f64]) -> Option<(f64, f64)> {
    let (&value, &last) = (sorted.first()?, sorted.last()?);
    let count = sorted.iter().take_while(|&&x| x == value).count();
    let next = *sorted.get(count)?;
    let gap = (next - value).abs();
    let is_heap = count as f64 >= (HEAP * sorted.len() as f64).max(5.0) && value != 0.0;
    let varies = sorted[count..].chunk_by(|a, b| a == b).nth(2).is_some();
    let is_apart = if is_nines(value) {
        gap >= value.abs() / 2.0
    } else {
        is_heap && varies && gap > (last - next).abs()
    };
    is_apart.then_some((value, next))
}

/// Whether a number is 99, -999, -999.9 or the like.
fn is_nines(value: f64) -> bool {
    value.abs() >= 99.0 && (value as f32).abs().to_string().chars().all(|c| "9.".contains(c))
}

/// Whether the trees chose sides for an input's missing values, and never set `value` apart from
/// the `next` as they would have if they had been trained on it.
fn learned_missing(model: &Model, input: usize, [value, next]: [f64; 2]) -> bool {
    let forests = model.readers(Value::INPUTS).filter_map(|(_, op)| match op {
        Op::Forest { forest, .. } => Some(forest),
        _ => None,
    });
    let splits: Vec<&Split<f64>> =
        forests.flat_map(|f| f.splits()).filter(|s| s.feature == input).collect();
    let parts =
        |a: f64, b: f64| splits.iter().any(|split| split.test.holds(a) != split.test.holds(b));
    // Trainers that saw no missing value send it one way throughout, or wherever 0 goes.
    let rules: [fn(&Split<f64>) -> bool; 3] = [|_| false, |_| true, |split| split.test.holds(0.0)];
    let is_by_rule = rules.iter().any(|rule| splits.iter().all(|s| s.missing_left == rule(s)));
    let is_ordinary = is_by_rule && (splits.len() >= MANY_SPLITS || parts(value, next))
        || parts(value + 0.1 * (next - value), value + 0.9 * (next - value));
    // trigsmith's own files name the number that they were trained with.
    model.accepts_missing && !model.origin.starts_with("trigsmith") && !is_ordinary
}

fn is_wild(model: &Model, marked: &[f64], others: &[f64]) -> bool {
    let (outputs, scores) = (model.outputs(), [marked, others].map(|rows| model.scores(rows)));
    (0..outputs).any(|output| {
        let [marked, others] = scores
            .each_ref()
            .map(|all| hull(all.iter().skip(output).step_by(outputs).map(|&s| [s; 2])));
        let [low, high] = hull([marked, others]);
        high - low > WILD * (others[1] - others[0])
    })
}
