//! Weighs rows and probes so that one sum of squared errors stands for all the rules. Whatever
//! lowers that sum, by rounding or by fitting, then meets the rules by design.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use trigsmith_codegen::quantise::{CalibrationSet, InputRange, Weighted};
use trigsmith_trainer::random;

use super::probes::clamped;
use super::{Distinct, ProbeKind, Probes};
use crate::judge::{Rule, Scale};

/// The weight of the probes in which one input is missing, and the most for all of those. No row
/// may show what a missing value does, so they count for more than other probes.
const MISSING: [f64; 2] = [0.04, 0.5];
/// The least weight of the probes in one octave of high scores, and the most that this may
/// multiply a probe's weight by.
const OCTAVE: [f64; 2] = [0.02, 32.0];

/// What the rules allow each score.
pub(crate) struct Weigher<'a> {
    /// For each output, without the events' weights and with them, if there are any.
    pub scales: &'a [Vec<Scale>; 2],
    pub ranges: &'a [InputRange],
}

/// Events with their teacher's scores. The score error squared is about the weighted mean over the
/// events, times their number over `typical`, of the mean square of their errors in `units`.
pub(crate) struct DistillationSet {
    /// The typical events, and then the probes.
    pub rows: Vec<f64>,
    pub scores: Vec<f64>,
    /// Those of the typical events have a mean of 1.
    pub weights: Vec<f64>,
    pub typical: usize,
    /// For each score of each probe that is above the rows' highest 1%, its octave and its distance
    /// from the median.
    pub high: Vec<Option<(usize, f64)>>,
    /// For each probe, how much its relative error counts.
    pub shares: Vec<f64>,
    /// For each output, the error that counts as 1.
    pub units: Vec<f64>,
}

impl Weigher<'_> {
    /// `rows` has the `real` ones and any made from each in turn, with their `scores`. The probes
    /// that move inputs weigh `probe_weight` in all, where the rows weigh 1.
    pub fn weigh(
        &self,
        real: &Distinct,
        [rows, scores]: [Vec<f64>; 2],
        probes: &Probes,
        probe_weight: f64,
    ) -> DistillationSet {
        let (plain, outputs) = (&self.scales[0], self.scales[0].len());
        let mean = |all: &[f64]| all.iter().sum::<f64>() / all.len() as f64;
        let kinds =
            [Some(&real.counts), real.weights.as_ref()].map(|all| all.map(|all| (all, mean(all))));
        // The strictest rule on a row sets its weight.
        let weight = |(row, scores): (usize, &[f64])| {
            let each = kinds.iter().zip(self.scales).filter_map(|(kind, scales)| {
                let (weights, mean) = kind.filter(|(_, mean)| *mean > 0.0)?;
                let precision = |((scale, plain), score): ((&Scale, &Scale), &f64)| {
                    let bulk = scale.bulk.filter(|([low, high], _)| (low..=high).contains(&score));
                    let allowed = bulk.map_or(f64::MAX, |(_, spread)| Rule::Bulk.factor() * spread);
                    if scale.spread > 0.0 {
                        (plain.spread / allowed.min(scale.spread)).powi(2)
                    } else {
                        1.0
                    }
                };
                let precisions = scales.iter().zip(plain).zip(scores).map(precision);
                Some(weights[row % weights.len()] / mean * precisions.sum::<f64>() / outputs as f64)
            });
            each.fold(0.0, f64::max)
        };
        let mut weights: Vec<f64> = scores.chunks(outputs).enumerate().map(weight).collect();
        let (typical, strictness) = (weights.len(), mean(&weights));

        let is_missing = |group: usize| probes.groups[group].kind == ProbeKind::Missing;
        let lacking = probes.group_of.iter().filter(|&&group| is_missing(group)).count();
        let missing_groups = (0..probes.groups.len()).filter(|&group| is_missing(group)).count();
        let shares = [
            probe_weight / (probes.group_of.len() - lacking) as f64,
            (MISSING[0] * missing_groups as f64).min(MISSING[1]) / lacking as f64,
        ];
        let scales = || probes.scores.iter().zip(plain.iter().cycle());
        let high = scales().map(|(&x, s)| s.octave(x).map(|octave| (octave, s.unit_at(x))));
        let high: Vec<Option<(usize, f64)>> = high.collect();
        let mut members = BTreeMap::new();
        for (at, high) in high.iter().enumerate() {
            high.inspect(|(octave, _)| {
                *members.entry((at % outputs, *octave)).or_insert(0.0) += 1.0
            });
        }
        let mut shares_of_probes = vec![];
        for (probe, scores) in probes.scores.chunks(outputs).enumerate() {
            let least = shares[usize::from(is_missing(probes.group_of[probe]))];
            let of_octave = |at: usize| {
                high[probe * outputs + at].map(|(octave, _)| OCTAVE[0] / members[&(at, octave)])
            };
            let share = (0..outputs).filter_map(of_octave).sum::<f64>() / outputs as f64;
            let share = share.clamp(least, OCTAVE[1] * least);
            let precisions =
                plain.iter().zip(scores).map(|(s, &x)| (s.spread / s.unit_at(x)).powi(2));
            weights.push(share * typical as f64 * precisions.sum::<f64>() / outputs as f64);
            shares_of_probes.push(share);
        }
        DistillationSet {
            rows: [rows, clamped(&probes.rows, self.ranges)].concat(),
            scores: [scores, probes.scores.clone()].concat(),
            weights: weights.into_iter().map(|weight| weight / strictness).collect(),
            typical,
            high,
            shares: shares_of_probes,
            units: plain.iter().map(|scale| scale.spread / strictness.sqrt()).collect(),
        }
    }
}

impl DistillationSet {
    /// The same events for a calibration, with weights of 1 in all. An error that is alike on rows
    /// and probes then counts once. Probes are drawn by their shares, as only the first may be used.
    pub fn for_calibration(&self, seeded: bool) -> CalibrationSet {
        let (width, total) =
            (self.rows.len() / self.weights.len(), self.weights.iter().sum::<f64>());
        let part = |events: Vec<(usize, f64)>| Weighted {
            rows: events
                .iter()
                .flat_map(|(event, _)| &self.rows[event * width..][..width])
                .copied()
                .collect(),
            weights: events
                .iter()
                .map(|&(event, factor)| self.weights[event] * factor / total)
                .collect(),
        };
        let (count, all_shares) = (self.shares.len(), self.shares.iter().sum::<f64>());
        let drawn = draw_by_weight(&self.shares, count).into_iter().map(|probe| probe as usize);
        let probes =
            part(drawn.map(|at| (self.typical + at, all_shares / self.shares[at])).collect());
        let typical = part((0..self.typical).map(|event| (event, self.typical as f64)).collect());
        CalibrationSet { typical, probes, units: self.units.clone(), seeded, orders: 1 }
    }
}

/// `count` events in a random order, each as often as its weight asks: systematic resampling.
pub(crate) fn draw_by_weight(weights: &[f64], count: usize) -> Vec<u32> {
    let mut random = random::stream(0, 3);
    let mut order: Vec<u32> = (0..weights.len() as u32).collect();
    order.shuffle(&mut random);
    let total: f64 = weights.iter().sum();
    let (mut drawn, mut owed) = (Vec::with_capacity(count + 1), 0.5);
    for event in order {
        owed += weights[event as usize] * count as f64 / total;
        drawn.resize((owed as usize).min(count), event);
    }
    drawn.shuffle(&mut random);
    drawn
}
