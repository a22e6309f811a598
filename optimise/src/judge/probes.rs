//! The rules that are measured on probes.

use std::collections::BTreeMap;

use super::sums::Sums;
use super::{Figure, Rule, Scale};
use crate::sample::{ProbeKind, Probes};

/// The fewest probes in an octave that can show a bias.
const FEWEST_IN_OCTAVE: f64 = 20.0;

/// Gives each output that does not vary on the rows a spread, for probes to be measured on.
pub(crate) fn fill_spreads(scales: &mut [Scale], probe_scores: &[f64]) {
    let outputs = scales.len();
    for (output, scale) in scales.iter_mut().enumerate().filter(|(_, scale)| scale.spread == 0.0) {
        let scores = probe_scores.iter().skip(output).step_by(outputs);
        let distances = scores.map(|score| (score - scale.median).abs());
        let mut moved: Vec<f64> = distances.filter(|&d| d > 1e-9 * scale.median.abs()).collect();
        moved.sort_by(f64::total_cmp);
        let constant = if scale.median == 0.0 { 1e-3 } else { 1e-4 * scale.median.abs() };
        scale.spread = moved.get(moved.len() / 2).copied().unwrap_or(constant);
    }
}

impl Scale {
    /// What a probe's error is a share of. A large score may be off in proportion.
    pub(crate) fn unit_at(&self, score: f64) -> f64 {
        self.spread.max((score - self.median).abs())
    }

    /// The octave of a score that is above the rows' highest 1%, counted from there.
    pub(crate) fn octave(&self, score: f64) -> Option<usize> {
        (score > self.top)
            .then(|| libm::log2(self.unit_at(score) / self.unit_at(self.top)) as usize)
    }
}

/// The figures of the `fixed` scores of some probes.
pub(super) fn figures(probes: &Probes, fixed: &[f64], scales: &[Scale]) -> Vec<Figure> {
    let outputs = scales.len();
    let mut groups = vec![Sums::default(); probes.groups.len() * outputs];
    let mut octaves: BTreeMap<(usize, usize), Sums> = BTreeMap::new();
    for (at, (&score, &fixed)) in probes.scores.iter().zip(fixed).enumerate() {
        let (group, output) = (probes.group_of[at / outputs], at % outputs);
        let (scale, other) = (&scales[output], probes.unclamped_scores[at]);
        // Past the part of a range that is followed, anything up to the true score will do.
        let nearest = fixed.max(score.min(other)).min(score.max(other));
        let error = (fixed - nearest) / scale.unit_at(score);
        groups[group * outputs + output].absorb(&Sums::of_row(0.0, error, 1.0), 1.0);
        if let Some(octave) =
            scale.octave(score).filter(|_| probes.groups[group].kind != ProbeKind::Beyond)
        {
            octaves
                .entry((output, octave))
                .or_default()
                .absorb(&Sums::of_row(error, 0.0, 1.0), 1.0);
        }
    }

    let figure = |rule, place, (value, uncertainty)| Figure {
        rule,
        weighted: false,
        place,
        value,
        uncertainty,
        spread_uncertainty: 0.0,
    };
    let of_group = |(at, sums): (usize, &Sums)| {
        let place = format!("on out{} when {}", at % outputs, probes.groups[at / outputs].name);
        // Probes of one row share much of their error.
        let (error, uncertainty) = sums.error();
        figure(Rule::Probes, place, (error, uncertainty.max(0.5 / (probes.bases as f64).sqrt())))
    };
    let of_octave = |(&(output, octave), sums): (&(usize, usize), &Sums)| {
        let (scale, bias) = (&scales[output], sums.scores.mean.abs());
        let score = scale.median + libm::ldexp(scale.unit_at(scale.top), octave as i32);
        let standard_error = sums.spread() / sums.rows.min(probes.bases as f64).sqrt();
        let place = format!("on probes that take out{output} just past {score:.3e}");
        figure(Rule::ProbeBias, place, (bias, standard_error / bias.max(f64::MIN_POSITIVE)))
    };
    let groups = groups.iter().enumerate().filter(|(_, sums)| sums.rows > 0.0).map(of_group);
    groups
        .chain(octaves.iter().filter(|(_, sums)| sums.rows >= FEWEST_IN_OCTAVE).map(of_octave))
        .collect()
}
