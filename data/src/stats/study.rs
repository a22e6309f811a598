//! A study goes over the events in rounds, since no one pass in bounded memory can find a cut
//! exactly and also count what it keeps.
//!
//! The first round finds the distribution of the scores. If they had to be binned, another looks closely around the
//! cut. The last counts at the cut. In each round the events may be shared out in any way and the
//! statistics merged in any order: the findings are the same to the last bit.

use serde::{Deserialize, Serialize};

use super::curves::central_range;
use super::detail::Plan;
use super::distribution::{Distribution, RANGE_VALUES};
use super::spectrum::{EVERYTHING, Spectrum, Window};
use super::{Axis, Curves, Detail, Fraction, each_weight};
use crate::Result;
use trigsmith_common::{ensure, invalid};

const MAX_ROUNDS: usize = 16;

/// A block of events that have been scored. A column that does not apply is empty.
#[derive(Clone, Debug, Default)]
pub struct Scored {
    /// The float model's finite scores.
    pub float: Vec<f64>,
    /// The fixed model's.
    pub fixed: Vec<f64>,
    /// 1 for signal and 0 for background, or the quantity that a regression should give.
    pub truth: Vec<f64>,
    /// The weights.
    pub weights: Vec<f64>,
    /// What the turn-on curve or the profile is drawn against. It may be NaN.
    pub versus: Vec<f64>,
}

/// What a study is to find.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// Whether the truth is a quantity.
    pub is_regression: bool,
    /// Whether there is a fixed model beside the float one.
    pub has_fixed: bool,
    /// The fraction of the background that may pass, if a cut is wanted.
    pub budget: Option<f64>,
    /// The crossings that the background stands for, if some gave no event. Those never pass.
    pub crossings: Option<u64>,
    /// How many distinct scores are kept before they are binned. Signal, background and
    /// background of negative weight are counted apart.
    pub distinct_scores: usize,
}

/// A study between two rounds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Study {
    goal: Goal,
    rounds: usize,
    curves: Vec<Curves>,
    searches: Vec<Search>,
    plan: Plan,
    largest_difference: f64,
    /// The crossings for each background event.
    dilution: f64,
}

/// How far the search for one model's cut has come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Search {
    Within(Window),
    /// The lowest score that passes, and the highest that fails.
    Found(Option<f64>, Option<f64>),
}

/// One round's counts over some of the events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statistics {
    goal: Goal,
    round: usize,
    counts: Counts,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Counts {
    Distribution(Box<Distribution>),
    Detail(Box<Detail>),
}

/// What a study found. Model 0 is the float one, and model 1 the fixed.
#[derive(Clone, Debug, PartialEq)]
pub struct Findings {
    /// Each model's scores in brief.
    pub curves: Vec<Curves>,
    /// For each model, the lowest score that passes the loosest cut within the budget, and the
    /// highest that fails it, where there are such scores.
    pub cuts: Vec<(Option<f64>, Option<f64>)>,
    /// What those cuts keep.
    pub detail: Detail,
    /// The largest distance between an event's fixed and float scores.
    pub largest_difference: f64,
    crossings: Option<u64>,
}

impl Findings {
    /// The background's crossings, by whether a model passes them.
    pub fn crossings(&self, model: usize) -> Fraction {
        let mut crossings = self.detail.passing(model, false);
        let events = crossings.all();
        if let Some(all) = self.crossings.filter(|_| events.count > 0) {
            crossings.failed += &events.alike(all.saturating_sub(events.count));
        }
        crossings
    }
}

impl Goal {
    /// The usual limit on distinct scores. It takes 130 MB for each model.
    pub const DISTINCT_SCORES: usize = 3_000_000;
}

impl Scored {
    pub(super) fn each_weight(&self) -> impl Iterator<Item = f64> {
        each_weight(Some(&self.weights[..]).filter(|weights| !weights.is_empty()))
    }
}

impl Study {
    /// A study before its first round.
    pub fn new(goal: Goal) -> Self {
        let searches = vec![Search::Within(EVERYTHING); 1 + usize::from(goal.has_fixed)];
        let plan =
            Plan { is_regression: goal.is_regression, cuts: Vec::new(), versus: None, grid: None };
        Self {
            goal,
            rounds: 0,
            curves: Vec::new(),
            searches,
            plan,
            largest_difference: 0.0,
            dilution: 1.0,
        }
    }

    /// The statistics of no events, for the next round.
    pub fn empty_statistics(&self) -> Statistics {
        let limit = if self.goal.is_regression { RANGE_VALUES } else { self.goal.distinct_scores };
        let spectrum = |search: &Search| match *search {
            Search::Within(window) => Some(Spectrum::new(limit, window)),
            Search::Found(..) => None,
        };
        let spectra: Vec<_> = self.searches.iter().map(spectrum).collect();
        let counts = if spectra.iter().all(Option::is_none) {
            Counts::Detail(Box::new(Detail::new(self.plan.clone())))
        } else {
            Counts::Distribution(Box::new(Distribution::new(spectra)))
        };
        Statistics { goal: self.goal, round: self.rounds, counts }
    }

    /// Ends a round with the statistics of all the events. `None` asks for another round.
    pub fn absorb(&mut self, statistics: Statistics) -> Result<Option<Findings>> {
        ensure!((statistics.goal, statistics.round) == (self.goal, self.rounds), "{MISMATCH}");
        match statistics.counts {
            Counts::Distribution(distribution) => {
                self.absorb_distribution(*distribution).map(|()| None)
            }
            Counts::Detail(detail) => Ok(Some(Findings {
                curves: self.curves.clone(),
                cuts: self.searches.iter().map(Search::found).collect(),
                detail: *detail,
                largest_difference: self.largest_difference,
                crossings: self.goal.crossings,
            })),
        }
    }

    fn absorb_distribution(&mut self, mut distribution: Distribution) -> Result<()> {
        ensure!(self.rounds < MAX_ROUNDS, "the weights cancel so nearly that no cut can be found");
        if self.rounds == 0 {
            distribution.check_weights()?;
            let events = distribution.background_events();
            if let Some(crossings) = self.goal.crossings.filter(|_| events > 0) {
                ensure!(
                    events <= crossings,
                    "[[background_events]] is {crossings}, but the rows alone have {events} background events"
                );
                self.dilution = crossings as f64 / events as f64;
            }
        }
        for (model, spectrum) in std::mem::take(&mut distribution.spectra).into_iter().enumerate() {
            if let Some(spectrum) = spectrum {
                self.searches[model] = self.search(spectrum)?;
            }
        }
        if self.rounds == 0 {
            self.choose_axes(distribution);
        }
        self.plan.cuts = self.searches.iter().map(|search| search.found().0).collect();
        self.rounds += 1;
        Ok(())
    }

    fn search(&mut self, mut spectrum: Spectrum) -> Result<Search> {
        spectrum.settle();
        let roc = spectrum.roc();
        if self.rounds == 0 {
            let tail = if self.goal.is_regression { 0.002 } else { 0.0 };
            let mut curves = Curves::new(&roc, spectrum.is_exact(), tail);
            curves.points.iter_mut().for_each(|point| point.background /= self.dilution);
            self.curves.push(curves);
        }
        let Some(mut budget) = self.goal.budget else { return Ok(Search::Found(None, None)) };
        if self.dilution > 1.0 {
            // Rounding must not rule out a rate that equals the target.
            budget *= self.dilution * (1.0 + 4.0 * f64::EPSILON);
        }
        ensure!(
            roc.totals()[0] > 0.0,
            "a rate needs background events, whose weights sum above zero"
        );
        if !spectrum.is_exact() {
            return Ok(Search::Within(spectrum.window_around(&roc, budget)));
        }
        let passing = roc.loosest(budget);
        let score = |level: usize| Some(roc.levels.get(level)?.0);
        Ok(Search::Found(passing.and_then(score), score(passing.map_or(0, |level| level + 1))))
    }

    fn choose_axes(&mut self, mut distribution: Distribution) {
        distribution.versus.settle();
        let versus = distribution.versus.roc();
        let has_versus = !versus.levels.is_empty();
        self.plan.versus = has_versus.then(|| Axis::covering(central_range(&versus, 0.02), 40));
        self.largest_difference = distribution.largest_difference;
        let reach = distribution.largest_difference;
        let grid =
            [Axis::covering(distribution.float_range, 80), Axis::covering([-reach, reach], 50)];
        self.plan.grid = self.goal.has_fixed.then_some(grid);
    }
}

const MISMATCH: &str = "the parts are not of the same study and round";

impl Search {
    fn found(&self) -> (Option<f64>, Option<f64>) {
        if let Self::Found(passing, failing) = *self { (passing, failing) } else { (None, None) }
    }
}

impl Statistics {
    /// Counts a block of events.
    pub fn add(&mut self, events: &Scored) {
        match &mut self.counts {
            Counts::Distribution(distribution) => {
                distribution.add_scores(events, self.goal.is_regression);
                if self.round == 0 {
                    distribution.add_ranges(events, self.goal.is_regression);
                }
            }
            Counts::Detail(detail) => detail.add(events),
        }
    }

    /// Adds the same round's statistics of other events.
    pub fn merge(&mut self, other: Statistics) -> Result<()> {
        ensure!((other.goal, other.round) == (self.goal, self.round), "{MISMATCH}");
        match (&mut self.counts, other.counts) {
            (Counts::Distribution(own), Counts::Distribution(other)) => own.merge(*other),
            (Counts::Detail(own), Counts::Detail(other)) if own.plan == other.plan => {
                own.merge(&other)
            }
            _ => return Err(invalid!("{MISMATCH}")),
        }
        Ok(())
    }
}
