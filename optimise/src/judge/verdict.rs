//! The rules of promise 2, and a design's figures under them.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// A limit on the score error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Over all rows and outputs.
    Overall,
    /// Among the highest, or the lowest, 1% of an output's scores.
    Tails,
    /// One output, on its own spread.
    EachOutput,
    /// One of several competing classes, on the spread that they share. They cannot all be below
    /// their mean, which `Overall` limits.
    EachClass,
    /// Among the middle 90% of an output's scores, on their own spread.
    Bulk,
    /// On the probes of one input.
    Probes,
    /// The mean error of the probes in one octave of score above the rows' highest 1%.
    ProbeBias,
}

impl Rule {
    /// How many times the tolerance its figure may be.
    pub fn factor(self) -> f64 {
        match self {
            Rule::Overall | Rule::EachOutput | Rule::ProbeBias => 1.0,
            Rule::EachClass => 1.25,
            Rule::Bulk => 2.0,
            Rule::Tails => 3.0,
            Rule::Probes => 4.0,
        }
    }
}

/// One measurement.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// What limits it.
    pub rule: Rule,
    /// Whether the rows counted by their weights.
    pub weighted: bool,
    /// Where it was measured, such as "in the highest 1% of out0".
    pub place: String,
    /// The error, as a share of the rule's spread.
    pub value: f64,
    /// Its standard error as a share of it. For an RMS that is at most 0.5, where one row holds
    /// all of the error.
    pub uncertainty: f64,
    /// The same for the spread.
    pub spread_uncertainty: f64,
}

/// What is made of sampling errors.
#[derive(Clone, Copy, Debug)]
pub enum Margin {
    /// Figures count as this many standard errors higher, so that new rows pass too.
    Safe(f64),
    /// Figures count as this many standard errors lower: the benefit of the doubt.
    Lenient(f64),
}

impl Margin {
    /// Figures count as they are.
    pub const NONE: Margin = Margin::Safe(0.0);
}

impl Figure {
    /// The lowest tolerance that it meets.
    pub fn tolerance_needed(&self, margin: Margin) -> f64 {
        let moved = match margin {
            Margin::Lenient(sigmas) => self.value / (1.0 + sigmas * self.uncertainty),
            Margin::Safe(sigmas) => {
                // Tails, classes and octaves are the worst of several, which is a margin in itself. So are
                // probes, but whoever draws others takes the worst again.
                let share = match self.rule {
                    Rule::Tails | Rule::EachClass | Rule::ProbeBias => 0.6,
                    Rule::Probes => 1.5,
                    _ => 1.0,
                };
                let uncertainty = self.uncertainty.hypot(self.spread_uncertainty);
                self.value * (1.0 + share * sigmas * uncertainty)
            }
        };
        if moved.is_nan() { f64::INFINITY } else { moved / self.rule.factor() }
    }

    /// The figure beside its limit, in words.
    pub fn against(&self, tolerance: f64) -> String {
        format!("{self}, where {:.4} is allowed", self.rule.factor() * tolerance)
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let weighted = if self.weighted { "weighted " } else { "" };
        let mean = if self.rule == Rule::ProbeBias { "mean " } else { "" };
        write!(f, "the {weighted}{mean}score error is {:.4} {}", self.value, self.place)
    }
}

/// All the figures of one design. It has none if the float scores do not vary.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The figures.
    pub figures: Vec<Figure>,
    /// The number of rows.
    pub rows: u64,
}

/// The worst figure under each rule, or `None` where the rule does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// At most the tolerance.
    pub overall: Option<f64>,
    /// At most 3 times the tolerance.
    pub tails: Option<f64>,
    /// At most the tolerance.
    pub each_output: Option<f64>,
    /// At most 1.25 times the tolerance. It takes the place of `each_output` where classes compete.
    pub each_class: Option<f64>,
    /// At most 2 times the tolerance.
    pub bulk: Option<f64>,
    /// The worst of those with the events' weights, each divided by its multiple.
    pub weights: Option<f64>,
    /// At most 4 times the tolerance.
    pub probes: Option<f64>,
    /// At most the tolerance.
    pub probe_bias: Option<f64>,
}

impl Verdict {
    /// The figure that needs the highest tolerance.
    pub fn worst(&self, margin: Margin) -> Option<&Figure> {
        let needed = |figure: &Figure| figure.tolerance_needed(margin);
        self.figures.iter().max_by(|a, b| needed(a).total_cmp(&needed(b)))
    }

    /// The lowest tolerance at which every rule holds.
    pub fn tolerance_needed(&self, margin: Margin) -> f64 {
        self.worst(margin).map_or(0.0, |figure| figure.tolerance_needed(margin))
    }

    /// The figures that are past their limits: the worst of each rule.
    pub fn failures(&self, tolerance: f64, margin: Margin) -> Vec<&Figure> {
        let needed = |figure: &Figure| figure.tolerance_needed(margin);
        let mut failed: Vec<&Figure> =
            self.figures.iter().filter(|f| needed(f) > tolerance).collect();
        let rule = |figure: &Figure| (figure.weighted, figure.rule as u8);
        failed.sort_by(|a, b| rule(a).cmp(&rule(b)).then(needed(b).total_cmp(&needed(a))));
        // With one output, two rules measure the same.
        failed.dedup_by(|next, kept| rule(next) == rule(kept) || next.value == kept.value);
        failed
    }

    /// One figure for each rule.
    pub fn rules(&self) -> Rules {
        let highest = |rule| {
            let figures = self.figures.iter().filter(|f| f.rule == rule && !f.weighted);
            figures.map(|figure| figure.value).reduce(f64::max)
        };
        let weighted = self.figures.iter().filter(|figure| figure.weighted);
        Rules {
            overall: highest(Rule::Overall),
            tails: highest(Rule::Tails),
            each_output: highest(Rule::EachOutput),
            each_class: highest(Rule::EachClass),
            bulk: highest(Rule::Bulk),
            weights: weighted.map(|f| f.tolerance_needed(Margin::NONE)).reduce(f64::max),
            probes: highest(Rule::Probes),
            probe_bias: highest(Rule::ProbeBias),
        }
    }
}
