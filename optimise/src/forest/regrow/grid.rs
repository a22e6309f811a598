//! The tests that regrown trees may use, and each row's answers to them.

use trigsmith_cost::{Fabric, Prices};
use trigsmith_model::{Format, Split, Test};

use super::super::ports::{Feature, edge, first_above, low_part};
use super::super::teacher::Teacher;

/// The most cuts in a grid, so that a row's bin is a byte.
const MAX_CUTS: usize = 255;
/// The most grids that are made for one input's sets.
const MAX_SETS: usize = 64;

/// Nested tests on one input: the rows that one sends left, the later ones send left too.
pub(super) struct Grid {
    pub input: usize,
    pub missing_left: bool,
    pub cuts: Vec<Cut>,
    /// For each row, how many of the cuts send it right.
    pub bins: Vec<u8>,
}

pub(super) struct Cut {
    pub test: Test<f64>,
    /// The first code that goes right, if the test is a threshold between two codes.
    pub code: Option<i64>,
    /// The price of its own comparator.
    pub price: f64,
    /// Which comparison of low bits that shares, and the price of that.
    pub low: (usize, f64),
}

/// An input's grids on a port: thresholds that send a missing value right, the same that send it
/// left if the teacher ever does, and one for each set that the teacher tests.
pub(super) fn grids(teacher: &Teacher, input: usize, port: &Format) -> Vec<Grid> {
    let encode = |x: f64| port.encode(x).filter(|_| !x.is_nan());
    let codes: Vec<Option<i64>> = teacher.column(input).map(encode).collect();
    let splits = || teacher.forest.splits().filter(|split| split.feature == input);
    let negligible =
        teacher.budget(teacher.tolerance) / teacher.forest.splits().count() as f64 / 8.0;
    let (prices, fabric) = (&teacher.prices, teacher.prices.fabric());
    let cuts =
        distinct(candidates(&teacher.features[input], port, negligible, fabric), &codes, port);

    let mut grids = vec![];
    for missing_left in [false, true] {
        let side = |split: &Split<f64>| split.missing_left && port.missing.is_some();
        if splits().any(|split| side(split) == missing_left) {
            grids.push(Grid::of_thresholds(input, port, &cuts, &codes, missing_left, prices));
        }
    }
    let most = grids.len() + MAX_SETS;
    for split in splits().filter(|split| matches!(split.test, Test::Within(_))) {
        if grids.len() < most && !grids.iter().any(|grid| grid.is_set_of(split)) {
            let value = |code: &Option<i64>| code.map(|code| port.value(code));
            let bins = codes.iter().map(|code| u8::from(split.child(value(code)) == split.right));
            let cuts = vec![Cut {
                test: split.test.clone(),
                code: None,
                price: prices.threshold(true),
                low: (0, 0.0),
            }];
            grids.push(Grid {
                input,
                missing_left: split.missing_left,
                cuts,
                bins: bins.collect(),
            });
        }
    }
    grids
}

impl Grid {
    fn of_thresholds(
        input: usize,
        port: &Format,
        cuts: &[i64],
        codes: &[Option<i64>],
        missing_left: bool,
        prices: &Prices,
    ) -> Self {
        let fabric = prices.fabric();
        let cut = |&code: &i64| {
            let (low, bits) = low_part(port, code, fabric);
            let first_alike =
                cuts.iter().take_while(|&&other| low_part(port, other, fabric).0 != low);
            let test = Test::AtMost(edge(port, code));
            Cut {
                test,
                code: Some(code),
                price: prices.threshold(bits > 0),
                low: (first_alike.count(), prices.low_bits(bits)),
            }
        };
        let mut all: Vec<Cut> = cuts.iter().map(cut).collect();
        if port.missing.is_some() && !missing_left {
            let (price, low) =
                (prices.threshold(true), (cuts.len(), prices.low_bits(port.bits / 2)));
            all.push(Cut { test: Test::AtMost(f64::MAX), code: None, price, low });
        }
        let missing = if missing_left { 0 } else { all.len() };
        let bin = |code: i64| cuts.partition_point(|&cut| cut <= code);
        let bins = codes.iter().map(|code| code.map_or(missing, bin) as u8).collect();
        Grid { input, missing_left, cuts: all, bins }
    }

    pub fn is_set_of(&self, split: &Split<f64>) -> bool {
        (self.input, self.missing_left) == (split.feature, split.missing_left)
            && matches!(&self.cuts[..], [only] if only.test == split.test)
    }
}

/// The cuts that one LUT makes, and then each threshold rounded to more and more bits for as long
/// as that matters. Where there are too many, those that help most are kept.
fn candidates(feature: &Feature, port: &Format, negligible: f64, fabric: &Fabric) -> Vec<i64> {
    let ([first, _], [low, high]) = (port.codes(), port.ordinary());
    let coarse = port.bits.saturating_sub(fabric.lut_inputs as u32);
    let mut offers: Vec<(f64, i64)> = vec![];
    for threshold in &feature.thresholds {
        let exact = first_above(port, threshold.at).min(high + 1).max(low) - first;
        let mut loss = f64::INFINITY;
        for dropped in (0..=coarse).rev() {
            let cut = first + ((exact + (1 << dropped >> 1)) >> dropped << dropped);
            let finer = feature.loss(threshold, port, cut);
            if finer < loss && loss > negligible {
                offers.push((loss - finer, cut));
                loss = finer;
            }
        }
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let plain = (first..=high).step_by(1 << coarse);
    let mut cuts = vec![];
    for cut in plain.chain(offers.into_iter().map(|(_, cut)| cut)) {
        if cuts.len() < MAX_CUTS - 1 && low < cut && cut <= high && !cuts.contains(&cut) {
            cuts.push(cut);
        }
    }
    cuts
}

/// The cuts in ascending order. Of those that part the rows alike, only the roundest is kept.
fn distinct(cuts: Vec<i64>, codes: &[Option<i64>], port: &Format) -> Vec<i64> {
    let mut sorted: Vec<i64> = codes.iter().flatten().copied().collect();
    sorted.sort_unstable();
    let keyed = cuts.into_iter().map(|cut| {
        let below = sorted.partition_point(|&code| code < cut);
        (below, u64::BITS - (cut - port.codes()[0]).trailing_zeros(), cut)
    });
    let mut keyed: Vec<_> = keyed.filter(|(below, ..)| (1..sorted.len()).contains(below)).collect();
    keyed.sort_unstable();
    keyed.dedup_by_key(|(below, ..)| *below);
    keyed.into_iter().map(|(.., cut)| cut).collect()
}
