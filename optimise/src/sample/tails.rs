//! The tails of each input, as power laws fitted by Hill's estimator, and the events that a larger
//! sample would have in them.

use rand::RngExt;
use rayon::prelude::*;
use trigsmith_codegen::quantise::InputRange;
use trigsmith_model::{Format, Model};
use trigsmith_trainer::random;

use super::{Distinct, sorted_column};

/// A derived range is at least the first, and at most the second, of these times as far from the
/// median as any row.
pub(super) const REACH: [f64; 2] = [3.0, 64.0];
/// A tail is extrapolated to a sample of this many events, and at least this many times the rows.
const RARER: [f64; 2] = [1e7, 100.0];
/// The fewest values that a tail is fitted to, if there are twice as many.
const FITTED: usize = 10;
/// Unseen events are made until they stand for a sample this large, and hold at most so many values.
const UNSEEN_SAMPLE: usize = 20_000;
const UNSEEN_VALUES: usize = 1 << 20;

/// What the rows show of one input. Each pair is for the side below the median, and that above.
pub(crate) struct Column {
    pub(super) median: f64,
    /// How far the rows reach from the median, and how far the tails suggest.
    pub(super) reach: [f64; 2],
    pub(super) tails: [f64; 2],
    /// The number of rows that are off the median.
    pub(super) varied: usize,
    /// The exponents of the tails' power laws, and the distances at which those start.
    exponents: [f64; 2],
    starts: [f64; 2],
    is_whole: bool,
}

impl Column {
    /// Every input of some rows. `extremes` may hold those of a larger sample.
    pub fn all(rows: &[f64], width: usize, extremes: &[[f64; 2]]) -> Vec<Column> {
        let column = |input| Column::new(&sorted_column(rows, input, width), extremes.get(input));
        (0..width).into_par_iter().map(column).collect()
    }

    fn new(sorted: &[f64], extremes: Option<&[f64; 2]>) -> Self {
        let median = sorted.get(sorted.len() / 2).copied().unwrap_or(0.0);
        let below = sorted.iter().map(|x| median - x).take_while(|&d| d > 0.0).collect();
        let above = sorted.iter().rev().map(|x| x - median).take_while(|&d| d > 0.0).collect();
        let sides: [Vec<f64>; 2] = [below, above];
        let [low, high] = extremes.copied().unwrap_or([median; 2]);
        let reach = [(0, median - low), (1, high - median)]
            .map(|(side, extreme)| sides[side].first().copied().unwrap_or(0.0).max(extreme));
        let fits = sides.each_ref().map(|distances| power_law(distances));
        // Weissman's extrapolation.
        let rarer = (RARER[0] / sorted.len().max(1) as f64).max(RARER[1]);
        let tail =
            |side: usize| reach[side] * libm::pow(rarer, fits[side].0).clamp(REACH[0], REACH[1]);
        Column {
            median,
            reach,
            tails: [0, 1].map(tail),
            varied: sides[0].len() + sides[1].len(),
            exponents: fits.map(|fit| fit.0),
            starts: fits.map(|fit| fit.1),
            is_whole: sorted.iter().all(|x| x.fract() == 0.0),
        }
    }

    /// The values at these distances below and above the median.
    pub(super) fn around(&self, [below, above]: [f64; 2]) -> [f64; 2] {
        [(self.median - below).max(f64::MIN / 4.0), (self.median + above).min(f64::MAX / 4.0)]
    }
}

/// Hill's estimate of the exponent of some distances in descending order, plus its standard error,
/// and the least distance that it is fitted to. A few values could hide any tail.
fn power_law(distances: &[f64]) -> (f64, f64) {
    let count = ((distances.len() as f64).sqrt() as usize).max(FITTED).min(distances.len() / 2);
    let Some(&start) = distances.get(count) else { return (0.0, 0.0) };
    let (logs, count) =
        (distances[..count].iter().map(|d| libm::log(d / start)), count.max(1) as f64);
    let hill = logs.sum::<f64>() / count * (1.0 + count.sqrt().recip());
    (hill.max((distances.len() as f64).sqrt().recip()), start)
}

/// The events that a small sample lacks. On each side of each input, about one row's worth lies past
/// the furthest that was seen, and is made here from the rows in that tail. Where errors grow with
/// the score, those decide the error in a large sample's highest and lowest 1%.
pub(crate) fn unseen_rows(
    model: &Model,
    seen: &Distinct,
    columns: &[Column],
    (ranges, ports): (&[InputRange], &[Option<Format>]),
) -> Distinct {
    let (width, mut random) = (columns.len(), random::stream(0, 7));
    let copies = (UNSEEN_SAMPLE / seen.len()).min(UNSEEN_VALUES / (2 * width * width));
    // With many inputs those events would be most of the sample, and no tail of it.
    let share = (seen.len() as f64 / (20 * width) as f64).min(1.0) / copies as f64;
    let mut unseen =
        Distinct { weights: seen.weights.as_ref().map(|_| vec![]), ..Distinct::default() };
    let sides = (0..width).flat_map(|input| [(input, 0), (input, 1)]);
    for (input, side) in sides.filter(|&(input, _)| copies > 1 && !model.inputs[input].categorical)
    {
        let (column, [low, high]) = (&columns[input], ranges[input].followed);
        let distance =
            |row: usize| (seen.rows[row * width + input] - column.median) * [-1.0, 1.0][side];
        let tail: Vec<usize> = (0..seen.len())
            .filter(|&row| distance(row) >= column.starts[side].max(f64::MIN_POSITIVE))
            .collect();
        for copy in (0..copies).filter(|_| !tail.is_empty()) {
            let row = tail[random.random_range(0..tail.len() as u32) as usize];
            let further = libm::pow(copies as f64 / (copy as f64 + 0.5), column.exponents[side]);
            let x = column.around([column.reach[side] * further; 2])[side].clamp(low, high);
            let x = ports[input]
                .map_or(if column.is_whole { x.trunc() } else { x }, |port| port.round(x));
            let values = seen.rows[row * width..][..width].iter().enumerate();
            unseen.rows.extend(values.map(|(at, &own)| if at == input { x } else { own }));
            unseen.counts.push(share * seen.counts[row]);
            unseen
                .weights
                .iter_mut()
                .zip(&seen.weights)
                .for_each(|(new, old)| new.push(share * old[row]));
        }
    }
    unseen
}
