//! The rules that are measured on rows: overall, tails, each output and bulk.

use super::sums::{Groups, Sums, uncertainty};
use super::{Figure, Promise, Rule};

/// The share of an output's scores at each end that counts as a tail, and its fewest rows.
const TAIL: f64 = 0.01;
const TAIL_ROWS: f64 = 20.0;
/// The share at each end that is not in the bulk.
const OUTSKIRTS: f64 = 0.05;
/// The most groups of rows that are kept over all outputs.
const GROUPS: usize = 1 << 19;

/// Where one output's float scores lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub median: f64,
    /// Its own, or the one that competing classes share. It is 0 if the scores do not vary.
    pub spread: f64,
    /// Where the highest 1% begin.
    pub top: f64,
    /// The ends of the middle 90%, and their spread, if the bulk has a rule.
    pub bulk: Option<([f64; 2], f64)>,
}

/// Scores and errors with one kind of weight, gathered block by block.
pub(super) struct RowErrors(Vec<Groups>);

/// One output, summed up.
struct Output {
    all: Sums,
    tails: [Sums; 2],
    middle: Sums,
    scale: Scale,
    /// The squares of each row's part in `all.scores.squared_deviations`.
    squared_deviations: f64,
}

impl RowErrors {
    pub fn new(outputs: usize) -> Self {
        RowErrors(vec![Groups::default(); outputs])
    }

    pub fn add(&mut self, float: &[f64], fixed: &[f64], weight: impl Fn(usize) -> f64) {
        let (width, limit) = (self.0.len(), (GROUPS / self.0.len()).max(4096));
        for (at, (score, other)) in float.iter().zip(fixed).enumerate() {
            let weight = weight(at / width);
            if weight > 0.0 {
                self.0[at % width].add(Sums::of_row(*score, other - score, weight), limit);
            }
        }
    }

    /// The figures, and each output's scale. There are neither without rows.
    pub fn finish(mut self, promise: &Promise, weighted: bool) -> (Vec<Figure>, Vec<Scale>) {
        let outputs = self.0.iter_mut().map(|groups| Output::new(groups.sorted(), promise));
        let Some(mut outputs) = outputs.collect::<Option<Vec<_>>>() else {
            return (vec![], vec![]);
        };
        let all = Sums::pooled(outputs.iter().map(|output| output.all));
        let varies = outputs.iter().any(|output| output.scale.spread > 0.0);
        let pooled = if varies { all.spread() } else { 0.0 };
        let pooled_doubt = uncertainty(
            all.scores.squared_deviations,
            outputs.iter().map(|o| o.squared_deviations).sum(),
        );
        if promise.classes_compete {
            let middle = Sums::pooled(outputs.iter().map(|output| output.middle)).spread();
            for Output { scale, .. } in &mut outputs {
                (scale.spread, scale.bulk) = (pooled, scale.bulk.map(|(ends, _)| (ends, middle)));
            }
        }

        let mut figures = vec![];
        let mut measure = |rule, place: String, sums: &Sums, spread: f64, spread_uncertainty| {
            let (error, uncertainty) = sums.error();
            let value = error / spread;
            if spread > 0.0 {
                figures.push(Figure {
                    rule,
                    weighted,
                    place,
                    value,
                    uncertainty,
                    spread_uncertainty,
                });
            }
        };
        measure(Rule::Overall, "over all rows".into(), &all, pooled, pooled_doubt);
        for (index, Output { all, tails, middle, scale, squared_deviations }) in
            outputs.iter().enumerate()
        {
            let has_own = !promise.first_release && scale.spread > 0.0;
            let least = if has_own { scale.spread.min(pooled) } else { pooled };
            for (end, tail) in ["lowest", "highest"].into_iter().zip(tails) {
                measure(Rule::Tails, format!("in the {end} 1% of out{index}"), tail, least, 0.0);
            }
            if has_own {
                let own_doubt = uncertainty(all.scores.squared_deviations, *squared_deviations);
                let (rule, doubt) = match promise.classes_compete {
                    true => (Rule::EachClass, pooled_doubt),
                    false => (Rule::EachOutput, own_doubt),
                };
                measure(rule, format!("on out{index} alone"), all, scale.spread, doubt);
            }
            if let Some((_, spread)) = scale.bulk.filter(|_| has_own) {
                measure(
                    Rule::Bulk,
                    format!("in the middle 90% of out{index}"),
                    middle,
                    spread,
                    0.0,
                );
            }
        }
        (figures, outputs.iter().map(|output| output.scale).collect())
    }
}

impl Output {
    fn new(groups: &[Sums], promise: &Promise) -> Option<Self> {
        groups.first()?;
        let all = Sums::between(groups, [0.0, f64::INFINITY]);
        let quantile = |share: f64| {
            let mut below = 0.0;
            let reaches = |group: &&Sums| {
                below += group.scores.weight;
                below >= share * all.scores.weight
            };
            groups.iter().find(reaches).map_or(all.scores.mean, |group| group.scores.mean)
        };
        let tail = |groups: &mut dyn Iterator<Item = &Sums>| {
            let mut tail = Sums::default();
            let rows = if promise.first_release { (TAIL * all.rows).ceil() } else { TAIL_ROWS };
            for group in groups {
                let lacking = ((rows - tail.rows) / group.rows)
                    .max((TAIL * all.scores.weight - tail.scores.weight) / group.scores.weight);
                if lacking <= 1e-9 {
                    break;
                }
                tail.absorb(group, lacking.min(1.0));
            }
            tail
        };
        let (median, edges) = (quantile(0.5), [OUTSKIRTS, 1.0 - OUTSKIRTS]);
        let middle = Sums::between(groups, edges.map(|share| share * all.scores.weight));
        let heap: f64 =
            groups.iter().filter(|g| g.scores.mean == median).map(|g| g.scores.weight).sum();
        let has_bulk =
            !promise.is_bounded && heap < all.scores.weight / 2.0 && middle.spread() > 0.0;
        let bulk = has_bulk.then(|| (edges.map(quantile), middle.spread()));
        let deviation = |g: &Sums| {
            g.scores.squared_deviations
                + g.scores.weight * (g.scores.mean - all.scores.mean).powi(2)
        };
        Some(Output {
            tails: [tail(&mut groups.iter()), tail(&mut groups.iter().rev())],
            scale: Scale { median, spread: all.spread(), top: quantile(1.0 - TAIL), bulk },
            squared_deviations: groups.iter().map(|g| deviation(g).powi(2) / g.rows).sum(),
            all,
            middle,
        })
    }
}
