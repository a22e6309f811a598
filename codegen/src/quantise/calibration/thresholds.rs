//! What forests need of each feature: how fine a step, and which side of a threshold a cell is on.
//!
//! Rounding a feature sends some events to the wrong side of a threshold. The squared error that
//! this causes is the jump in the scores there, times the share of events between the threshold and
//! the edge of its cell. Values that repeat in the rows are counted exactly, and the others stand
//! for a smooth density.

use rayon::prelude::*;
use trigsmith_model::{Child, Model, Op, Test, Tree, Value};

use crate::quantise::grid::{is_whole, power_below};

/// Thresholds past this stand for infinity.
const INFINITE: f64 = 1e30;
/// Thresholds closer to zero than this stand for zero.
const NEGLIGIBLE: f64 = 1e-30;
/// Thresholds within this share of each other count as one landmark.
const CLOSE: f64 = 1e-3;
/// The values on each side of a threshold that measure its jump and its density.
const NEIGHBOURS: usize = 6;
/// The weight of what the trees alone suggest, so that a split which the rows miss still counts.
const PRIOR: f64 = 0.2;
/// The significant digits up to which a number looks typed or measured, and not computed.
const LONGEST_PLAIN_DECIMAL: usize = 6;

/// One element of a value that forests read.
pub(in crate::quantise) struct Feature {
    thresholds: Vec<Threshold>,
    /// The distinct values in the fitted rows, and the values that thresholds were probably set
    /// on, in order.
    points: Vec<Point>,
    rows: f64,
}

struct Threshold {
    /// The last value on the lower side.
    at: f64,
    /// The mean squared change of the scores across it.
    jump: f64,
    /// The share of events per unit near it, without the values that repeat.
    density: f64,
}

#[derive(Clone, Copy)]
struct Point {
    value: f64,
    /// The rows that have this value, and half a row if a threshold points to it.
    weight: f64,
    /// The weight of the points before this one.
    before: f64,
}

/// A tree that tests a feature at some value, and a guess at the squared jump that it makes there.
struct Use<'a> {
    at: f64,
    tree: &'a Tree<f64>,
    tree_index: usize,
    sensitivities: &'a [f64],
    guess: f64,
}

impl Feature {
    /// The lowest and highest finite thresholds.
    pub fn span(&self) -> Option<[f64; 2]> {
        Some([self.thresholds.first()?.at, self.thresholds.last()?.at])
    }

    /// The largest power of two as step that keeps the squared error within `share`.
    pub fn step(&self, share: f64) -> Option<f64> {
        let [low, high] = self.span()?;
        let rate: f64 = self.thresholds.iter().map(|t| t.jump * t.density / 2.0).sum();
        let (reach, gaps) = (low.abs().max(high.abs()), self.thresholds.len() as f64);
        let coarsest = outer_gap(low, high, gaps) / 8.0;
        // Any finer, and the widest format could not cover the thresholds.
        let finest = (reach * 2f64.powi(-48)).min(coarsest);
        let mut step = power_below((share / rate).min(coarsest).max(finest));
        while step > finest && self.repeated_error(step) > share {
            step /= 2.0;
        }
        Some(step)
    }

    /// Whether whole numbers are all that the thresholds tell apart.
    pub fn splits_whole_numbers(&self) -> bool {
        self.thresholds.iter().all(|threshold| is_whole(2.0 * nominal(threshold.at)))
    }

    /// The value that stands for the cell of width `step` around `centre`: the median of the
    /// points in it.
    pub fn representative(&self, centre: f64, step: f64) -> f64 {
        let cell = self.cell(centre, step);
        let (Some(first), Some(last)) = (cell.first(), cell.last()) else { return centre };
        let half = (first.before + last.before + last.weight) / 2.0;
        cell[cell.partition_point(|point| point.before + point.weight < half)].value
    }

    fn cell(&self, centre: f64, step: f64) -> &[Point] {
        // Ties go to the even code, so the cell keeps its parity as it is moved to the origin.
        let own = (centre / step).round().rem_euclid(2.0);
        let code = |point: &Point| ((point.value - centre) / step + own).round_ties_even();
        let start = self.points.partition_point(|point| code(point) < own);
        &self.points[start..self.points.partition_point(|point| code(point) <= own)]
    }

    /// The squared error from the values that repeat and land on the wrong side.
    fn repeated_error(&self, step: f64) -> f64 {
        let error = |threshold: &Threshold| {
            let centre = (threshold.at / step).round_ties_even() * step;
            let lower = self.representative(centre, step) <= threshold.at;
            let wrong =
                |point: &&Point| point.weight >= 2.0 && (point.value <= threshold.at) != lower;
            threshold.jump
                * self.cell(centre, step).iter().filter(wrong).map(|p| p.weight).sum::<f64>()
        };
        self.thresholds.iter().map(error).sum::<f64>() / self.rows
    }
}

/// Each element of `input`, if forests read that value, from its `rows` and their `weights`. The
/// sensitivities of the forests' results must be known.
pub(super) fn features(
    model: &Model,
    input: Value,
    rows: &[f64],
    weights: &[f64],
    sensitivities: &[Vec<f64>],
) -> Option<Vec<Feature>> {
    let uses = uses(model, input, sensitivities)?;
    // The sensitivities hold the mean weight already.
    let mean = weights.iter().sum::<f64>() / weights.len() as f64;
    let rows: Vec<Row> =
        rows.chunks_exact(uses.len()).zip(weights.iter().map(|w| w / mean)).collect();
    Some(uses.par_iter().enumerate().map(|(index, uses)| feature(index, uses, &rows)).collect())
}

/// An event, and its weight.
type Row<'a> = (&'a [f64], f64);

fn feature(index: usize, uses: &[Use], rows: &[Row]) -> Feature {
    if uses.is_empty() {
        return Feature { thresholds: vec![], points: vec![], rows: rows.len() as f64 };
    }
    let present = rows.iter().map(|row| (row.0[index], *row)).filter(|(x, _)| x.is_finite());
    let mut sorted: Vec<(f64, Row)> = present.collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let runs: Vec<&[(f64, Row)]> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
    let singles: Vec<f64> = runs.iter().filter(|run| run.len() == 1).map(|run| run[0].0).collect();
    let marks = spaced(uses);

    let threshold = |uses: &[Use]| {
        let at = uses[0].at;
        let near = around(&sorted, sorted.partition_point(|(x, _)| *x <= at));
        let measured: f64 =
            near.iter().map(|(_, (row, weight))| weight * jump(uses, row, index)).sum();
        let guess: f64 = uses.iter().map(|one| one.guess).sum();
        let seen = match around(&singles, singles.partition_point(|x| *x <= at)) {
            near @ [first, .., last] => {
                (near.len() - 1) as f64 / (last - first) / rows.len() as f64
            }
            _ => 0.0,
        };
        let mark = marks.partition_point(|mark| *mark <= at).clamp(2, marks.len() - 1) - 1;
        let suggested = 2.0 / (marks[mark + 1] - marks[mark - 1]) / marks.len() as f64;
        let jump = (measured / near.len().max(1) as f64).max(PRIOR * guess);
        Threshold { at, jump, density: seen.max(PRIOR * suggested) }
    };
    let thresholds: Vec<Threshold> = uses.chunk_by(|a, b| a.at == b.at).map(threshold).collect();

    let seen = runs.iter().map(|run| (run[0].0, run.len() as f64));
    let mut weighted: Vec<(f64, f64)> =
        seen.chain(thresholds.iter().map(|t| (nominal(t.at), 0.5))).collect();
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let point = |total: &mut f64, (value, weight)| {
        *total += weight;
        Some(Point { value, weight, before: *total - weight })
    };
    Feature {
        thresholds,
        points: weighted.into_iter().scan(0.0, point).collect(),
        rows: rows.len() as f64,
    }
}

fn around<T>(sorted: &[T], place: usize) -> &[T] {
    &sorted[place.saturating_sub(NEIGHBOURS)..(place + NEIGHBOURS).min(sorted.len())]
}

/// The squared change of an event's scores as one feature crosses the threshold of `uses`.
fn jump(uses: &[Use], row: &[f64], feature: usize) -> f64 {
    let mut changes: Vec<(usize, f64)> = vec![];
    for same_tree in uses.chunk_by(|a, b| a.tree_index == b.tree_index) {
        let Use { at, tree, sensitivities, .. } = same_tree[0];
        let leaf = |x: f64| {
            tree.reach(|i| Some(if i == feature { x } else { row[i] }).filter(|x| !x.is_nan()))
        };
        let (below, above) = (leaf(at), leaf(at.next_up()));
        if below != above {
            let pairs = (tree.output..).zip(tree.leaf(below).iter().zip(tree.leaf(above)));
            changes.extend(pairs.map(|(output, (a, b))| (output, (b - a) * sensitivities[output])));
        }
    }
    changes.sort_by_key(|change| change.0);
    let total = |same: &[(usize, f64)]| same.iter().map(|change| change.1).sum::<f64>();
    changes.chunk_by(|a, b| a.0 == b.0).map(|same| total(same).powi(2)).sum()
}

/// For each element of `input`, the finite thresholds that forests put on it, in order.
fn uses<'a>(
    model: &'a Model,
    input: Value,
    sensitivities: &'a [Vec<f64>],
) -> Option<Vec<Vec<Use<'a>>>> {
    let forests = model.ops.iter().zip(sensitivities).filter_map(|(op, sensitivities)| match op {
        Op::Forest { input: read, forest } if *read == input => Some((forest, sensitivities)),
        _ => None,
    });
    forests.clone().next()?;
    let trees =
        forests.flat_map(|(forest, each)| forest.trees.iter().map(move |tree| (tree, each)));
    let mut uses: Vec<Vec<Use>> = (0..model.widths()[input.0]).map(|_| vec![]).collect();
    for (tree_index, (tree, sensitivities)) in trees.enumerate() {
        for (split, guess) in tree.splits.iter().zip(guesses(tree, &sensitivities[tree.output..])) {
            let ends = match &split.test {
                Test::AtMost(threshold) => vec![*threshold],
                Test::Within(intervals) => {
                    intervals.iter().flat_map(|[a, b]| [a.next_down(), *b]).collect()
                }
            };
            let finite = ends.into_iter().filter(|at| at.abs() < INFINITE);
            uses[split.feature].extend(finite.map(|at| Use {
                at,
                tree,
                tree_index,
                sensitivities,
                guess,
            }));
        }
    }
    uses.par_iter_mut().for_each(|uses| uses.sort_by(|a, b| a.at.total_cmp(&b.at)));
    Some(uses)
}

/// For each split, a guess at the squared jump, as if every leaf held the same share of the events.
fn guesses(tree: &Tree<f64>, sensitivities: &[f64]) -> Vec<f64> {
    let mut guesses = vec![0.0; tree.splits.len()];
    for (lane, sensitivity) in sensitivities.iter().enumerate().take(tree.width) {
        // The mean and mean square of the leaves under each split.
        let mut moments = vec![[0.0; 2]; tree.splits.len()];
        for (index, split) in tree.splits.iter().enumerate().rev() {
            let [a, b] = [split.left, split.right].map(|child| match child {
                Child::Split(below) => moments[below as usize],
                Child::Leaf(leaf) => [1, 2].map(|power| tree.leaf(leaf)[lane].powi(power)),
            });
            moments[index] = [(a[0] + b[0]) / 2.0, (a[1] + b[1]) / 2.0];
            guesses[index] += (a[1] + b[1] - 2.0 * a[0] * b[0]).max(0.0) * sensitivity.powi(2);
        }
    }
    let mut leaves = vec![0.0; tree.splits.len()];
    for (index, split) in tree.splits.iter().enumerate().rev() {
        let under =
            |child| if let Child::Split(below) = child { leaves[below as usize] } else { 1.0 };
        leaves[index] = under(split.left) + under(split.right);
        guesses[index] *= leaves[index] / (tree.splits.len() + 1) as f64;
    }
    guesses
}

/// For each element of a value that forests read: its distinct thresholds, and a point beyond each
/// end.
pub fn landmarks(model: &Model, input: Value) -> Vec<Vec<f64>> {
    let indifferent: Vec<Vec<f64>> =
        model.widths().into_iter().map(|width| vec![0.0; width]).collect();
    uses(model, input, &indifferent).unwrap_or_default().iter().map(|uses| spaced(uses)).collect()
}

fn spaced(uses: &[Use]) -> Vec<f64> {
    let mut marks: Vec<f64> = uses.iter().map(|one| one.at).collect();
    let (Some(&low), Some(&high)) = (marks.first(), marks.last()) else { return vec![0.0, 1.0] };
    marks.dedup_by(|next, kept| {
        *next - *kept <= (CLOSE * kept.abs().min(high - low)).max(NEGLIGIBLE)
    });
    let gap = outer_gap(low, high, marks.len() as f64);
    [&[low - gap], marks.as_slice(), &[high + gap]].concat()
}

/// How far the values are taken to reach past the outermost of `count` thresholds.
fn outer_gap(low: f64, high: f64, count: f64) -> f64 {
    let size = low.abs().max(high.abs());
    match size {
        _ if size < NEGLIGIBLE => 1e-2,
        _ if high - low < size * 1e-6 => size / 16.0,
        _ => (high - low) / count,
    }
}

/// The value that a threshold was probably set on or next to: trainers that compare in `f32` leave
/// it one rounding away, and the data often repeat it.
fn nominal(at: f64) -> f64 {
    if at.abs() < NEGLIGIBLE {
        return 0.0;
    }
    let [below, above] = [at as f32, at.next_up() as f32];
    let short: f64 = format!("{at:.*e}", LONGEST_PLAIN_DECIMAL - 1).parse().unwrap_or(at);
    if [below, above].contains(&(short as f32)) {
        short
    } else if below != above {
        // Those that set thresholds on data values send the value itself to the upper side.
        above.into()
    } else {
        at
    }
}
