//! Boosting for a number of LUTs: the same search, on a learner's loss and toward a cost.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_data::{Cancelled, Progress};
use trigsmith_model::Model;

use super::super::teacher::{Port, Teacher};
use super::convert::Meaning;
use super::design::{Design, Terms};
use super::pull::Pull;
use super::{GROWTH, PRICE_STEP};
use crate::Sample;
use crate::shrink::Target;

/// Ports and leaves can be as fine as this score error needs.
const FINEST: f64 = 0.05;
/// An error is cut off at this many units, so that weighted sums cannot overflow.
const MAX_ERROR: f32 = (1 << 14) as f32;
/// A small forest has little to learn, and so needs only some of the rows.
const ROWS_PER_LUT: f64 = 600.0;
const FEWEST_ROWS: usize = 1 << 13;
/// A draft takes this many sweeps. Over the first of them its size falls from a multiple of the
/// budget, as pruning a good forest gives more than growing a small one.
const SWEEPS: usize = 60;
const FALLING_SWEEPS: usize = 48;
const SURPLUS: f64 = 2.0;
/// At the first price, the budget is worth this share of the squared error.
const FIRST_PRICE: f64 = 0.1;
/// A finish shrinks by at most this factor in a sweep, and then picks among so many that fit.
const SHRINKING: f64 = 1.03;
const FINALISTS: usize = 10;
/// The share of its size that a sweep aims at, so that most end within it.
const AIM: f64 = 0.99;

/// Events with the targets to learn, and the ports and cuts that trees may use.
pub(crate) struct Booster {
    meaning: Meaning,
    /// For each row, each output's probability or quantity.
    targets: Vec<f32>,
}

/// A forest whose size can still be changed.
#[derive(Clone)]
pub struct Draft<'a> {
    booster: &'a Booster,
    design: Design<'a>,
    /// For each output and row, the score in units at which the design's error would be 0.
    aims: Vec<Vec<i32>>,
    loss: f32,
    price: f64,
    turn: usize,
}

impl Booster {
    /// `guide` is a forest that was fitted to the `lessons`, whose events have equal weights.
    /// Gives `None` if its scores do not vary.
    pub fn new(guide: &Model, lessons: &Sample, ports: &[Port]) -> Option<Self> {
        let rows = lessons.rows().flatten().map(|&x| f64::from(x)).collect();
        let meaning = Meaning::new(Arc::new(Teacher::new(guide, rows, ports, FINEST)?))?;
        let targets = |event| (0..lessons.outputs()).map(move |at| lessons.target(event, at));
        Some(Booster { meaning, targets: (0..lessons.len()).flat_map(targets).collect() })
    }

    pub fn outputs(&self) -> usize {
        self.meaning.teacher.scores.len()
    }

    /// A forest of about `luts` LUTs.
    pub fn draft(&self, luts: f64, progress: &dyn Progress) -> Result<Draft<'_>, Cancelled> {
        progress.start("Growing trees against their cost", Some(SWEEPS as u64));
        let rows = FEWEST_ROWS.max((ROWS_PER_LUT * luts) as usize);
        let (aims, design) = (self.meaning.scores(rows), self.meaning.design(Target::Fpga, rows));
        let mut draft = Draft { booster: self, design, aims, loss: 0.0, price: 0.0, turn: 0 };
        draft.reweigh();
        draft.price = FIRST_PRICE * draft.design.squared_error.max(1.0) / luts;
        for sweep in 0..SWEEPS {
            progress.advance(1)?;
            let left = FALLING_SWEEPS.saturating_sub(sweep) as f64 / FALLING_SWEEPS as f64;
            draft.sweep(luts * libm::pow(SURPLUS, left));
        }
        Ok(draft)
    }
}

impl Draft<'_> {
    /// The best forest of at most `luts` LUTs that is near this one, and its loss.
    pub fn finish(&self, luts: f64, progress: &dyn Progress) -> Result<(Model, f32), Cancelled> {
        let (mut draft, mut finalists) = (self.clone(), vec![]);
        let mut aim = draft.design.cost();
        // The price rises for as long as the forest is too large, and no trees cost nothing.
        while finalists.len() < FINALISTS {
            progress.advance(0)?;
            aim = luts.max(aim / SHRINKING);
            draft.sweep(aim);
            if draft.design.cost() <= luts {
                finalists.push((self.booster.meaning.model(&draft.design), draft.loss));
            }
        }
        Ok(finalists.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are finalists"))
    }

    /// Improves each tree, plants more if there is room, and moves the price toward that at which
    /// the forest takes `luts`.
    fn sweep(&mut self, luts: f64) {
        let (price, outputs) = (self.price, self.aims.len());
        let excess = |design: &Design| design.cost() / (AIM * luts);
        // A price that only moved between sweeps would fell many trees at once, and overshoot.
        let terms = |design: &Design| Terms {
            price: price * excess(design).powi(4).clamp(0.5, 2.0),
            limit: f64::INFINITY,
        };
        self.design.sweep(terms, self.turn);
        self.turn += 1;
        self.reweigh();
        let design = &mut self.design;
        let mut growing: Vec<usize> = (0..outputs).map(|at| (at + self.turn) % outputs).collect();
        for _ in 0..=(GROWTH * design.tables.len() as f64 / outputs as f64) as usize {
            growing.retain(|&output| design.cost() < luts && design.plant(output, terms(design)));
        }
        self.reweigh();
        self.price *= excess(&self.design).powi(2).clamp(PRICE_STEP.recip(), PRICE_STEP);
    }

    /// Sets each row's errors and weights from its present scores, and measures the loss.
    fn reweigh(&mut self) {
        let Draft { booster, design, aims, .. } = self;
        let (teacher, unit, outputs) = (&booster.meaning.teacher, booster.meaning.unit, aims.len());
        let mut pulls = vec![Pull::default(); aims[0].len() * outputs];
        let rows = pulls.par_chunks_mut(outputs).zip(booster.targets.par_chunks(outputs));
        rows.enumerate().with_min_len(1024).for_each_init(
            Vec::new,
            |scores, (row, (pulls, targets))| {
                let above_base =
                    |at: usize| f64::from(aims[at][row] - design.errors[at][row]) * unit;
                scores.clear();
                scores.extend((0..outputs).map(|at| teacher.forest.base[at] + above_base(at)));
                teacher.header.link.apply(scores);
                for ((pull, &predicted), &target) in pulls.iter_mut().zip(&*scores).zip(targets) {
                    *pull = Pull::new(teacher.header.task, predicted as f32, target);
                }
            },
        );
        design.squared_error = 0.0;
        for (row, pulls) in pulls.chunks(outputs).enumerate() {
            for (at, pull) in pulls.iter().enumerate() {
                let error = (pull.error / unit as f32).clamp(-MAX_ERROR, MAX_ERROR).round() as i32;
                aims[at][row] += error - design.errors[at][row];
                (design.errors[at][row], design.weights[at][row]) = (error, pull.weight);
                design.squared_error += f64::from(pull.weight) * f64::from(error).powi(2);
            }
        }
        let loss: f64 = pulls.iter().map(|pull| f64::from(pull.loss)).sum();
        self.loss = (loss / pulls.len() as f64) as f32;
    }
}
