//! Probes: real rows in which one input, alone or with a few others, is moved within its range or is
//! missing. They stand for the events that no sample holds.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_codegen::quantise::InputRange;
use trigsmith_model::{Format, Model};
use trigsmith_trainer::random;

use super::sorted_column;
use super::tails::REACH;

/// The fewest and the most probes in a group. Where there are too many inputs, several share one.
const GROUP: [usize; 2] = [256, 1024];
/// The most values in all the probes, and the most work to score them.
const VALUES: usize = 1 << 22;
const WORK: usize = 1 << 30;
/// The most other inputs that move with one.
const OTHERS: u32 = 3;
/// The most rows that an input's median and reach are taken from.
const ROWS: usize = 1 << 13;
/// The most probes in all, unless that leaves too few in each group.
const PROBES: usize = 1 << 15;
/// A probe whose score is this many times as far out as any row's is not worth following.
const ABSURD: f64 = 1e9;

/// How an input is moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProbeKind {
    /// Over its range: half uniformly, and half evenly in the logarithm of the distance from the
    /// median. In half of them a few others move too.
    Anywhere,
    /// Alone and uniformly, up to three times as far as the rows. A wide range would hide those.
    Near,
    /// Past the part of its range that is followed.
    Beyond,
    Missing,
}

/// The probes that one figure is measured on.
#[derive(Clone)]
pub(crate) struct Group {
    pub kind: ProbeKind,
    /// What happens in them, such as `"pt" is missing`.
    pub name: String,
}

/// Probes in a random order, with their float scores.
pub struct Probes {
    /// The features, row after row.
    pub rows: Vec<f64>,
    /// With each input kept to the part of its range that is followed, and without that.
    pub(crate) scores: Vec<f64>,
    pub(crate) unclamped_scores: Vec<f64>,
    pub(crate) group_of: Vec<usize>,
    pub(crate) groups: Vec<Group>,
    /// The number of rows that they were made from.
    pub(crate) bases: usize,
}

/// The values that one input may be given.
struct Axis {
    range: InputRange,
    median: f64,
    near: [f64; 2],
    /// The least distance from the median that is worth a probe.
    closest: f64,
    /// The step and offset of the grid that all its rows are on, if they are.
    grid: Option<[f64; 2]>,
    /// Its port, if all its rows are on that. The code for a missing value is then no value.
    port: Option<Format>,
}

impl Axis {
    fn new(sorted: &[f64], range: InputRange, port: Option<Format>, is_category: bool) -> Self {
        let [low, high] = range.followed;
        let at =
            |share: f64| sorted.get((share * (sorted.len() as f64 - 1.0)).ceil() as usize).copied();
        let median = at(0.5).unwrap_or(0.0).clamp(low, high);
        let distance = |share| at(share).map_or(0.0, |x| x - median);
        let near = [0.0, 1.0].map(|end| (median + REACH[0] * distance(end)).clamp(low, high));
        let spreads = [distance(0.25), distance(0.75), distance(1.0) / 16.0, (high - low) / 256.0];
        let closest = spreads.into_iter().map(f64::abs).find(|&d| d > 0.0).unwrap_or(1.0) / 4.0;
        let holds = |&[step, offset]: &[f64; 2]| {
            sorted
                .iter()
                .map(|x| (x - offset) / step)
                .all(|code| (code - code.round()).abs() < 1e-3)
        };
        let is_whole = is_category || near[0] < near[1] && sorted.iter().all(|x| x.fract() == 0.0);
        let codes = port.map(|port| [port.step, port.offset]).filter(holds);
        let grid =
            codes.filter(|[step, _]| !is_whole || *step >= 1.0).or(is_whole.then_some([1.0, 0.0]));
        Axis { range, median, near, closest, grid, port: codes.and(port) }
    }

    fn draw(&self, kind: ProbeKind, random: &mut ChaCha8Rng) -> f64 {
        let InputRange { limits, followed } = self.range;
        let (side, share) = (random.random::<bool>() as usize, random.random::<f64>());
        let outward = |from: [f64; 2], to: [f64; 2]| {
            let side = if from[side] == to[side] { 1 - side } else { side };
            let (start, end) = (from[side] - self.median, to[side] - self.median);
            let start = start.abs().max(self.closest).min(end.abs()).max(f64::MIN_POSITIVE);
            self.median + (start * libm::pow(end.abs() / start, share)).copysign(end)
        };
        let uniform = |[low, high]: [f64; 2]| low + share * (high - low);
        let x = match kind {
            ProbeKind::Missing => return f64::NAN,
            ProbeKind::Near => uniform(self.near),
            ProbeKind::Beyond => outward(followed, limits),
            ProbeKind::Anywhere if random.random() => uniform(followed),
            ProbeKind::Anywhere => outward([self.median; 2], followed),
        };
        let Some([step, offset]) = self.grid else { return x };
        let [first, last] = limits.map(|end| (end - offset) / step);
        let code = ((x - offset) / step).round().min((last + 1e-6).floor());
        let x = offset + step * code.max((first - 1e-6).ceil());
        self.port.map_or(x, |port| {
            if (port.limits()[0]..=port.limits()[1]).contains(&x) { port.round(x) } else { x }
        })
    }
}

impl Probes {
    /// Draws probes from `rows`. `ports` has the format of each input, where
    /// that is known, and `missing` says which may be missing. There are `times` the usual number.
    pub fn draw(
        model: &Model,
        rows: &[f64],
        ranges: &[InputRange],
        ports: &[Option<Format>],
        missing: &[bool],
        [times, seed]: [usize; 2],
    ) -> Self {
        let (width, outputs, names) = (ranges.len(), model.outputs(), model.port_names());
        let first_rows = &rows[..rows.len().min(ROWS * width)];
        let axis = |input: usize| {
            let sorted = sorted_column(first_rows, input, width);
            Axis::new(&sorted, ranges[input], ports[input], model.inputs[input].categorical)
        };
        let axes: Vec<Axis> = (0..width).into_par_iter().map(axis).collect();
        let having = |kind| {
            let has = |&input: &usize| match (kind, &axes[input]) {
                (ProbeKind::Missing, _) => missing[input],
                (ProbeKind::Near, Axis { near, .. }) => near[0] < near[1],
                (ProbeKind::Beyond, Axis { range, .. }) => range.followed != range.limits,
                (ProbeKind::Anywhere, Axis { range, .. }) => range.followed[0] < range.followed[1],
            };
            (kind, (0..width).filter(has).collect::<Vec<usize>>())
        };
        let kinds = [ProbeKind::Anywhere, ProbeKind::Near, ProbeKind::Beyond, ProbeKind::Missing]
            .map(having);
        let cases = kinds.iter().map(|(_, inputs)| inputs.len()).sum::<usize>().max(1);
        let affordable = (VALUES / width).min(WORK / model.work()).max(GROUP[0]);
        let size = (affordable.min(PROBES) / cases).clamp(GROUP[0], GROUP[1]);
        let sharing = (size * cases).div_ceil(affordable);

        let (mut groups, mut moves) = (vec![], vec![]);
        for (kind, inputs) in &kinds {
            for inputs in inputs.chunks(sharing) {
                let count = times * (size * inputs.len()).div_ceil(sharing);
                moves.extend(inputs.iter().cycle().take(count).map(|&input| (groups.len(), input)));
                groups.push(Group { kind: *kind, name: describe(*kind, inputs, &names) });
            }
        }
        let (mut random, bases) = (random::stream(seed as u64, 5), rows.len() / width);
        moves.shuffle(&mut random);
        let (mut made, movable) = (Vec::with_capacity(moves.len() * width), &kinds[0].1);
        for &(group, input) in &moves {
            let (kind, start) = (groups[group].kind, made.len());
            made.extend(&rows[random.random_range(0..bases as u32) as usize * width..][..width]);
            let has_company = kind == ProbeKind::Anywhere && random.random_bool(0.5);
            for _ in 0..if has_company { random.random_range(1..=OTHERS) } else { 0 } {
                let other = movable[random.random_range(0..movable.len() as u32) as usize];
                made[start + other] = axes[other].draw(kind, &mut random);
            }
            made[start + input] = axes[input].draw(kind, &mut random);
        }

        let unclamped_scores = model.scores(&made);
        let scores = if kinds[2].1.is_empty() {
            unclamped_scores.clone()
        } else {
            model.scores(&clamped(&made, ranges))
        };
        let usual = model.scores(&first_rows[..first_rows.len().min(GROUP[0] * width)]);
        let absurd = ABSURD * usual.iter().fold(1e-30f64, |most, score| most.max(score.abs()));
        let is_kept =
            |probe: usize| scores[probe * outputs..][..outputs].iter().all(|s| s.abs() < absurd);
        let kept = |all: &[f64], width: usize| -> Vec<f64> {
            all.chunks(width)
                .enumerate()
                .filter(|(at, _)| is_kept(*at))
                .flat_map(|(_, row)| row)
                .copied()
                .collect()
        };
        Probes {
            rows: kept(&made, width),
            scores: kept(&scores, outputs),
            unclamped_scores: kept(&unclamped_scores, outputs),
            group_of: (0..moves.len()).filter(|&at| is_kept(at)).map(|at| moves[at].0).collect(),
            groups,
            bases,
        }
    }

    pub(crate) fn without_rows(&self) -> Self {
        let (group_of, groups) = (self.group_of.clone(), self.groups.clone());
        Probes {
            rows: vec![],
            scores: vec![],
            unclamped_scores: vec![],
            group_of,
            groups,
            bases: self.bases,
        }
    }
}

/// Rows with each input kept to the part of its range that is followed, where that is not all of it.
pub(super) fn clamped(rows: &[f64], ranges: &[InputRange]) -> Vec<f64> {
    let clamp = |(&x, range): (&f64, &InputRange)| match range.followed {
        [low, high] if range.followed != range.limits => x.clamp(low, high),
        _ => x,
    };
    rows.iter().zip(ranges.iter().cycle()).map(clamp).collect()
}

fn describe(kind: ProbeKind, inputs: &[usize], names: &[String]) -> String {
    let which = match inputs {
        [first, .., last] => format!("one of {:?} to {:?}", names[*first], names[*last]),
        _ => format!("{:?}", names[inputs[0]]),
    };
    let what = match kind {
        ProbeKind::Anywhere => "moves within its range",
        ProbeKind::Near => "moves up to three times as far as in the rows",
        ProbeKind::Beyond => "moves to the far end of its range",
        ProbeKind::Missing => "is missing",
    };
    format!("{which} {what}")
}
