//! Networks of tables as optimisers: for a score error, and for a number of LUTs.
//!
//! Several networks compete for the first aim. The best one's draft is then finished anew for each.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_common::require;
use trigsmith_data::{Progress, Unseen};
use trigsmith_trainer::network::{Objective, Scaling};

use super::super::{distillation_sample, header, input_quantisers};
use super::training::{Goal, Plan, Training};
use super::{MAX_FEATURES, MAX_OUTPUTS, TrainingSet};
use crate::controller::{Fitted, Optimiser};
use crate::job::Job;
use crate::{Error, Result};

/// The sizes of the students that compete: the later pair only if neither of the first is enough.
const SIZES: [[usize; 2]; 2] = [[1, 2], [3, 4]];
/// The price goes about as the error to minus this power.
const STEEPNESS: f64 = 2.5;
/// A student has reached an aim within the first factor, and is given up past the second.
const REACHED: f64 = 1.1;
const HOPELESS: f64 = 1.6;
/// The first loss is this much looser than the aim, which leaves room for the other rules.
const FIRST_SLACK: f64 = 1.2;
/// The share of the tolerance that the mean error of high probes may take in training.
const FREE_BIAS: f64 = 0.5;
/// The most drafts of the best student.
const DRAFTS: usize = 6;
/// How many networks compete for a number of LUTs.
const RIVALS: u64 = 4;

/// One network's start and draft, and the draft when it is finished.
struct Rival {
    start: Training,
    draft: Training,
    finished: Training,
}

impl Rival {
    fn train(start: Training, goal: Goal, progress: &dyn Progress) -> Result<Self> {
        let draft = start.clone().draft(goal, progress)?;
        Ok(Rival { finished: draft.finish(goal, progress)?, start, draft })
    }

    fn fitted(&self) -> Fitted {
        Fitted { model: self.finished.model(), loss: self.finished.loss() }
    }
}

/// The cheapest table network that follows a teacher closely enough.
pub(in crate::network) struct TableStudent<'a> {
    job: &'a Job<'a>,
    /// The best rival, with the first aim and the price that it had there.
    best: Option<(Rival, f64, f64)>,
    drafts: usize,
}

impl<'a> TableStudent<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        TableStudent { job, best: None, drafts: 1 }
    }

    fn compete(&self, aim: f64) -> Result<Rival> {
        let (job, request) = (self.job, &self.job.request);
        let outputs = request.model.outputs();
        require(2 * job.given.len() <= MAX_FEATURES && outputs <= MAX_OUTPUTS, || {
            format!("it takes at most {} inputs and {MAX_OUTPUTS} outputs", MAX_FEATURES / 2)
        })?;
        let (events, sample) = distillation_sample(job)?;
        let mut scaling = Scaling::of_targets(&sample, outputs);
        scaling.spreads = events.units.clone();
        let (probes, fabric) = (Some((&events, &job.ranges[..])), request.prices.fabric());
        let set = TrainingSet::new(
            header(job),
            &input_quantisers(job),
            &sample,
            probes,
            (Objective::SQUARES, scaling),
            fabric,
        );
        let set = TrainingSet { free_bias: (FREE_BIAS * request.tolerance) as f32, ..set };
        let (set, loss) = (Arc::new(set), 0.5 * (FIRST_SLACK * aim).powi(2) * outputs as f64);
        let node_bits = if request.tolerance < 0.08 { 6 } else { 5 };
        let excess = |rival: &Rival| (f64::from(rival.finished.loss()) / loss).sqrt();
        let mut rivals: Vec<Rival> = vec![];
        for sizes in SIZES {
            let train = |size| {
                let start =
                    Training::new(Arc::clone(&set), Plan { size, depth: 2, node_bits, seed: 0 });
                Rival::train(start, Goal::Loss(loss as f32), &Unseen(request.progress))
            };
            rivals.extend(sizes.into_par_iter().map(train).collect::<Result<Vec<_>>>()?);
            let least = rivals.iter().map(excess).fold(f64::INFINITY, f64::min);
            if !(REACHED..HOPELESS).contains(&least) {
                break;
            }
        }
        let merit = |rival: &Rival| (excess(rival).max(REACHED), rival.finished.price());
        let best = rivals.into_iter().filter(|rival| excess(rival) < HOPELESS);
        let best = best.min_by(|a, b| merit(a).partial_cmp(&merit(b)).expect("both are finite"));
        best.ok_or_else(|| Error::invalid("none came near the tolerance"))
    }
}

impl Optimiser for TableStudent<'_> {
    fn fit(&mut self, aim: f64) -> Result<Fitted> {
        let progress = &Unseen(self.job.request.progress);
        let Some((rival, first_aim, first_price)) = &mut self.best else {
            let rival = self.compete(aim)?;
            let (fitted, price) = (rival.fitted(), rival.finished.price().into());
            self.best = Some((rival, aim, price));
            return Ok(fitted);
        };
        let price = (*first_price * libm::pow(*first_aim / aim, STEEPNESS)).max(4.0) as f32;
        // Tables that a draft has dropped do not come back, nor do its ports change.
        if !(0.75..1.05).contains(&(price / rival.draft.price())) && self.drafts < DRAFTS {
            rival.draft = rival.start.clone().draft(Goal::Price(price), progress)?;
            self.drafts += 1;
        }
        rival.finished = rival.draft.finish(Goal::Price(price), progress)?;
        Ok(rival.fitted())
    }
}

/// The best table network of about a number of LUTs, with up to `depth` hidden levels.
pub(crate) struct TableLearner<'a> {
    set: Arc<TrainingSet>,
    depth: usize,
    seed: u64,
    progress: &'a dyn Progress,
    best: Option<Rival>,
}

impl<'a> TableLearner<'a> {
    pub fn new(set: Arc<TrainingSet>, depth: usize, seed: u64, progress: &'a dyn Progress) -> Self {
        TableLearner { set, depth, seed, progress, best: None }
    }
}

impl Optimiser for TableLearner<'_> {
    fn fit(&mut self, luts: f64) -> Result<Fitted> {
        let goal = Goal::Price(luts as f32);
        if let Some(rival) = &mut self.best {
            rival.finished = rival.draft.finish(goal, &Unseen(self.progress))?;
            return Ok(rival.fitted());
        }
        self.progress.start("Training table networks", Some(RIVALS * Training::ROUNDS as u64));
        let train = |number: u64| {
            // Half of the rivals start larger. Nodes take some 50 LUTs each.
            let size = (luts / 800.0 + 0.4 * (number % 2) as f64).ceil().clamp(1.0, 6.0) as usize;
            let seed = self.seed.wrapping_mul(RIVALS).wrapping_add(number);
            let plan = Plan { size, depth: self.depth, node_bits: 5, seed };
            Rival::train(Training::new(Arc::clone(&self.set), plan), goal, self.progress)
        };
        let rivals = (0..RIVALS).into_par_iter().map(train).collect::<Result<Vec<_>>>()?;
        let best =
            rivals.into_iter().min_by(|a, b| a.finished.loss().total_cmp(&b.finished.loss()));
        let best = best.filter(|best| best.finished.loss().is_finite());
        Ok(self
            .best
            .insert(best.ok_or_else(|| Error::invalid("training diverged: the loss overflowed"))?)
            .fitted())
    }
}
