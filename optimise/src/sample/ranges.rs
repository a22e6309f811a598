//! How far each input may reach, allowing for what a small sample has not yet shown.

use rayon::prelude::*;
use trigsmith_codegen::quantise::{InputRange, landmarks};
use trigsmith_model::{Evaluator, Format, Model};

use super::hull;
use super::tails::{Column, REACH};
use crate::{Error, Request, Result};

/// An input that leaves its median in fewer rows than this is rare.
const RARE: usize = 30;
/// This many inputs that rest on one value are taken for the cells of an array.
const ARRAY: usize = 8;
/// With more inputs than this, no one of them is expected to carry the score.
const WIDE: usize = 128;
/// A score is large at this many times the distance between the rows' lowest and highest.
const LARGE: f64 = 16.0;
/// The rows in which an input is moved, to see what it does to the score.
const TRIED_ROWS: usize = 7;

/// Each input's range: the declared one, or else its `given` port's, or else one that follows from
/// the `rows` and their `scores`. The inputs in each of `shared` have one range.
pub(crate) fn ranges(
    request: &Request,
    given: &[Option<Format>],
    [rows, scores]: [&[f64]; 2],
    columns: &[Column],
    shared: &[Vec<usize>],
) -> Result<Vec<InputRange>> {
    let (model, width, is_seeded) = (request.model, given.len(), request.events.rows.is_empty());
    let response = Response::new(model, rows, scores);
    let (is_forest, thresholds) =
        (model.reads_only_by_trees(), landmarks(model, model.port_value()));
    let stated =
        |input: usize| request.declared.inputs[input].range.or(given[input].map(|f| f.limits()));

    let derive = |input: usize| {
        let own = &columns[input];
        let ends = |marks: &Vec<f64>| [marks[0], marks[marks.len() - 1]];
        let tested = thresholds.get(input).filter(|marks| marks.len() > 2).map(ends);
        let seen = |factor: f64| own.around(own.reach.map(|reach| factor * reach));
        match stated(input) {
            Some(limits) => limits,
            None if model.inputs[input].categorical => {
                let [low, high] = hull(tested.into_iter().chain([seen(1.0), [0.0; 2]]));
                [low.max(seen(1.0)[0].min(0.0)).ceil(), high.floor()]
            }
            None if is_seeded => tested.unwrap_or(seen(1.0)),
            // Trees are flat past their last threshold, so no tail can surprise them.
            None if is_forest => hull(tested.into_iter().chain([seen(REACH[0])])),
            None => hull(tested.into_iter().chain([open_ended(input, columns, &response)])),
        }
    };
    let mut limits: Vec<[f64; 2]> = (0..width).into_par_iter().map(derive).collect();
    for group in shared {
        let derived = || group.iter().filter(|&&input| stated(input).is_none());
        let all = hull(derived().map(|&input| limits[input]));
        derived().for_each(|&input| limits[input] = all);
    }
    let is_unknown = |&input: &usize| {
        let [low, high] = limits[input];
        let far = [1.0, -1.0, 1e4, -1e4].map(|step| low + step * (1.0 + low.abs()));
        low == high
            && stated(input).is_none()
            && !is_forest
            && far.iter().any(|&x| response.change(input, x) > 0.0)
    };
    if let Some(input) = (0..width).find(is_unknown) {
        let name = &model.port_names()[input];
        return Err(Error::invalid(format!(
            "{name:?} is {} in every event, and the model depends on it, so nothing shows how far \
             it may go. Give events in which it varies, or declare its limits in a [[ports]] file: \
             [inputs.{name:?}] range = [LOW, HIGH]",
            limits[input][0]
        )));
    }

    let is_exact = is_forest || is_seeded || model.port_value().0 > 0;
    let follow = |(input, &limits): (usize, &[f64; 2])| match is_exact {
        true => limits,
        false => followed(input, &columns[input], limits, &response),
    };
    let mut followed: Vec<[f64; 2]> = limits.par_iter().enumerate().map(follow).collect();
    for group in shared {
        let [low, high] = hull(group.iter().map(|&input| followed[input]));
        group.iter().for_each(|&i| followed[i] = [low.max(limits[i][0]), high.min(limits[i][1])]);
    }
    Ok(limits
        .into_iter()
        .zip(followed)
        .map(|(limits, followed)| InputRange { limits, followed })
        .collect())
}

/// The range of an input whose effect may grow without bound.
fn open_ended(input: usize, columns: &[Column], response: &Response) -> [f64; 2] {
    let own = &columns[input];
    let cells = || columns.iter().filter(|other| other.median == own.median);
    let is_cell = cells().count() >= ARRAY;
    if is_cell && own.varied < RARE {
        let busiest = cells().map(|cell| cell.varied).max().unwrap_or(0).min(RARE);
        let busy = || cells().filter(|cell| cell.varied >= busiest);
        // One that outreaches the others is no cell of theirs.
        if [0, 1].iter().all(|&side| busy().any(|cell| cell.reach[side] >= own.reach[side])) {
            return hull(busy().map(|cell| cell.around(cell.tails)));
        }
    }
    // An event that a trigger is for may owe its score to one input, so that must not be cut short.
    let carrying = |side: usize| {
        let is_positive = side == 0 && own.median >= own.reach[0];
        let furthest = if is_cell || is_positive || columns.len() > WIDE {
            0.0
        } else {
            REACH[1] * own.reach[side]
        };
        let distances =
            std::iter::successors(Some(own.tails[side]), |distance| Some(1.5 * distance));
        let mut distances = distances.take_while(|&d| d > 0.0 && d <= furthest);
        distances
            .find(|&d| response.passes_all(input, own.around([d; 2])[side]))
            .unwrap_or(own.tails[side])
    };
    own.around([0, 1].map(carrying))
}

/// The part of a range up to where the score is large, and the rows are far behind.
fn followed(input: usize, own: &Column, limits: [f64; 2], response: &Response) -> [f64; 2] {
    let least = (REACH[1] * own.reach[0].max(own.reach[1])).max((limits[1] - limits[0]) * 1e-12);
    [0, 1].map(|side| {
        let distances = std::iter::successors(Some(least), |distance| Some(2.0 * distance));
        let mut ends = distances
            .map(|d| own.around([d; 2])[side])
            .take_while(|&x| limits[0] < x && x < limits[1]);
        ends.find(|&x| response.change(input, x) >= LARGE).unwrap_or(limits[side])
    })
}

/// What moving one input does to the scores.
struct Response<'a> {
    model: Evaluator<&'a Model>,
    rows: &'a [f64],
    scores: &'a [f64],
    /// For each output, the lowest and highest score of any row.
    ends: Vec<[f64; 2]>,
}

impl<'a> Response<'a> {
    fn new(model: &'a Model, rows: &'a [f64], scores: &'a [f64]) -> Self {
        let (width, outputs) = (model.inputs.len(), model.outputs());
        let ends = |output| hull(scores.iter().skip(output).step_by(outputs).map(|&s| [s; 2]));
        let (count, ends) = (TRIED_ROWS.min(rows.len() / width), (0..outputs).map(ends).collect());
        Response { model: Evaluator::new(model), rows: &rows[..count * width], scores, ends }
    }

    /// By how many times their span the scores of most rows change when an input is set to `value`.
    fn change(&self, input: usize, value: f64) -> f64 {
        self.median(input, value, |moved, own, [low, high]| {
            (moved - own).abs() / (high - low).max(f64::MIN_POSITIVE)
        })
    }

    /// Whether most rows then score higher than any did.
    fn passes_all(&self, input: usize, value: f64) -> bool {
        self.median(input, value, |moved, _, [_, high]| moved - high) > 0.0
    }

    /// The median over the rows of the highest `measure` of an output's new score, its old one and
    /// its ends.
    fn median(&self, input: usize, value: f64, measure: fn(f64, f64, [f64; 2]) -> f64) -> f64 {
        let (mut rows, outputs) = (self.rows.to_vec(), self.ends.len());
        rows[input..].iter_mut().step_by(self.model.model().inputs.len()).for_each(|x| *x = value);
        let highest = |(moved, own): (&[f64], &[f64])| {
            let each =
                moved.iter().zip(own).zip(&self.ends).map(|((&a, &b), &ends)| measure(a, b, ends));
            each.map(|x| if x.is_nan() { f64::INFINITY } else { x }).fold(f64::MIN, f64::max)
        };
        let moved = self.model.scores(&rows);
        let mut all: Vec<f64> =
            moved.chunks(outputs).zip(self.scores.chunks(outputs)).map(highest).collect();
        all.sort_by(f64::total_cmp);
        all[all.len() / 2]
    }
}
