//! The schedule of a student's training, in which the Lagrange multiplier of its price is steered
//! toward a goal.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use trigsmith_data::{Cancelled, Progress};
use trigsmith_trainer::random;

use super::bundle::{LANES, Pace};
use super::student::{Batch, Student};
use super::training_set::{BATCH, OCTAVES, TrainingSet};

// Training goes through these stages, counted in rounds.
/// Logic is free.
const WARM_UP: usize = 50;
/// The price comes down to its goal.
const SQUEEZE: usize = 450;
const CHOOSE_PORTS: [usize; 3] = [250, 450, 600];
const SETTLE_UNITS: usize = 620;
const DRAFT: usize = 700;
/// Widths become whole numbers, the nearest first, and the others make up for them.
const SETTLE_TABLES: RangeInclusive<usize> = 750..=850;

/// How far one high probe moves the lift of its octave.
const LIFT_RATE: f32 = 0.002;
/// How many batches the final loss is measured on.
const EXAM_BATCHES: usize = 128;

/// Where the trade between loss and logic is to end.
#[derive(Clone, Copy, Debug)]
pub(super) enum Goal {
    /// The lowest loss at this [`Training::price`].
    Price(f32),
    /// The lowest price at this mean loss.
    Loss(f32),
}

/// The network that training starts from, and how long it takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    /// About how many hidden nodes there are, in sixteens.
    pub size: usize,
    /// The number of hidden levels, from 0 to 2.
    pub depth: usize,
    /// The most bits in a hidden node's code.
    pub node_bits: u32,
    pub seed: u64,
}

/// A student part of the way through its training. A copy can be finished for another goal.
#[derive(Clone)]
pub(super) struct Training {
    pub(super) set: Arc<TrainingSet>,
    pub(super) student: Student,
    steps: usize,
    round: usize,
    random: ChaCha8Rng,
    /// What a LUT is worth in loss, and the slow part of its logarithm.
    multiplier: f32,
    log_multiplier: f32,
    loss: f32,
    first_price: f32,
    /// For each output and octave, the share that is added to high targets. It is the dual
    /// variable of the limit on their mean error.
    lifts: Vec<f32>,
}

impl Training {
    /// The steps of progress in the whole schedule.
    pub const ROUNDS: usize = 1000;
    /// The most bundles times batches in a round, which bounds the time.
    const ROUND_WORK: usize = 6000;

    pub fn new(set: Arc<TrainingSet>, plan: Plan) -> Self {
        // Nodes that fill up the last sixteen take no more time.
        let nodes = (plan.size * LANES + set.outputs / 2).next_multiple_of(LANES) - set.outputs;
        let nodes = nodes.max(LANES / 4);
        let hidden = match plan.depth {
            0 => vec![],
            1 => vec![nodes],
            _ => vec![nodes - nodes / 3, nodes / 3],
        };
        let mut random = random::stream(plan.seed, 3);
        let student = Student::new(&set, &hidden, plan.node_bits, &mut random);
        let bundles: usize = student.sources.iter().map(|source| source.bundles.len()).sum();
        let steps = (Self::ROUND_WORK / bundles).clamp(6, 30);
        let (multiplier, log_multiplier, loss, first_price) = (0.0, 0.0, 0.0, student.price());
        Training {
            lifts: vec![0.0; set.outputs * OCTAVES],
            set,
            student,
            steps,
            round: 0,
            random,
            multiplier,
            log_multiplier,
            loss,
            first_price,
        }
    }

    /// The smooth estimate of the LUTs.
    pub fn price(&self) -> f32 {
        self.student.price()
    }

    /// The recent mean loss.
    pub fn loss(&self) -> f32 {
        self.loss
    }

    /// Trains until the ports and units are chosen, and only the tables can still change.
    pub fn draft(mut self, goal: Goal, progress: &dyn Progress) -> Result<Self, Cancelled> {
        self.train_until(DRAFT, goal, progress).map(|()| self)
    }

    /// A copy that is trained to the end.
    pub fn finish(&self, goal: Goal, progress: &dyn Progress) -> Result<Self, Cancelled> {
        let mut training = self.clone();
        training.train_until(Self::ROUNDS, goal, progress)?;
        let mut batch = training.student.batch();
        let losses = (0..EXAM_BATCHES).map(|number| training.pass(&mut batch, number * BATCH));
        training.loss = losses.sum::<f32>() / EXAM_BATCHES as f32;
        Ok(training)
    }

    fn train_until(
        &mut self,
        end: usize,
        goal: Goal,
        progress: &dyn Progress,
    ) -> Result<(), Cancelled> {
        let mut batch = self.student.batch();
        while self.round < end {
            let (pace, mut sum) = (self.pace(), 0.0);
            for _ in 0..self.steps {
                let first = self.random.random_range(0..=(self.set.len() - BATCH) as u32);
                self.student.tabulate();
                sum += self.pass(&mut batch, first as usize);
                self.student.update(&batch, self.multiplier, pace);
            }
            self.loss += 0.3 * (sum / self.steps as f32 - self.loss);
            self.round += 1;
            self.steer(goal);
            self.settle();
            progress.advance(1)?;
        }
        self.student.tabulate();
        Ok(())
    }

    /// The rate rises quickly, holds, and falls to nothing. Curves get their detail last.
    fn pace(&self) -> Pace {
        let along = (self.round as f32 + 0.5) / Self::ROUNDS as f32;
        Pace {
            rate: 0.007 * (along / 0.01).min((1.0 - along) / 0.7).min(1.0),
            blur: (0.8 - along).max(0.2),
        }
    }

    /// Takes the batch from event `first` on forward and backward, and gives its mean loss.
    fn pass(&mut self, batch: &mut Batch, first: usize) -> f32 {
        let (set, mut loss) = (&self.set, 0.0);
        self.student.forward(batch, first);
        self.student.backward(batch, |event, scores| {
            let targets = &set.targets[event * scores.len()..][..scores.len()];
            let weight = set.weights[event] / BATCH as f32;
            let own = set.objective.differentiate(scores, targets);
            loss += own * set.loss_weights[event] / BATCH as f32;
            let high = set.high.get(event * scores.len()..).unwrap_or_default();
            for (error, high) in scores.iter_mut().zip(high) {
                let Some((octave, distance)) = *high else { continue };
                let (lift, shortfall) =
                    (&mut self.lifts[octave], (-*error / distance).clamp(-1.0, 1.0));
                let moved = *lift + LIFT_RATE * shortfall;
                *lift = (moved.abs() - LIFT_RATE * set.free_bias).clamp(0.0, 1.0).copysign(moved);
                *error -= *lift * distance;
            }
            scores.iter_mut().for_each(|slope| *slope *= weight);
        });
        loss
    }

    /// Raises the multiplier while the student is dearer, or better, than it should be by now.
    fn steer(&mut self, goal: Goal) {
        let price = self.price().max(1.0);
        // With this multiplier, all the logic would count as much as all the loss.
        let even = libm::logf(self.loss.abs().max(1e-9) / price);
        if self.round <= WARM_UP {
            (self.first_price, self.log_multiplier) = (price, even - 5.0);
            return;
        }
        let left = (1.0 - (self.round - WARM_UP) as f32 / SQUEEZE as f32).max(0.0);
        let excess = match goal {
            Goal::Price(goal) => {
                let allowed = left * left * left * libm::logf(self.first_price / goal).max(0.0);
                libm::logf(price / goal) - allowed
            }
            Goal::Loss(goal) => 0.5 * libm::logf(goal / self.loss.max(1e-12)),
        };
        let excess = excess.clamp(-0.2, 0.2);
        // A loss that is out of reach must not be chased with logic that buys next to nothing.
        let least = if matches!(goal, Goal::Loss(_)) { 0.25 } else { 8.0 };
        self.log_multiplier = (self.log_multiplier + 0.3 * excess).clamp(even - least, even + 2.0);
        self.multiplier = libm::expf((self.log_multiplier + 6.0 * excess).max(even - least - 1.0));
    }

    fn settle(&mut self) {
        if CHOOSE_PORTS.contains(&self.round) {
            self.student.choose_ports(&self.set, self.multiplier, &mut self.random);
        }
        if self.round == SETTLE_UNITS {
            self.student.settle_units();
        }
        if SETTLE_TABLES.contains(&self.round) {
            let (first, last) = SETTLE_TABLES.into_inner();
            self.student.settle_tables(0.5 * (self.round - first) as f32 / (last - first) as f32);
        }
        self.student.prune();
    }
}
