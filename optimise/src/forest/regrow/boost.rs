//! Boosting for a number of LUTs: the same search, on a learner's loss and toward a cost.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_cost::Prices;
use trigsmith_data::Progress;
use trigsmith_model::Model;
use trigsmith_trainer::Sample;

use super::super::teacher::{Port, Teacher};
use super::design::{Design, Terms};
use super::encoding::Encoding;
use super::gradient::Gradient;
use super::{GROWTH, MULTIPLIER_STEP};
use crate::controller::{Fitted, Optimiser};
use crate::sample::DistillationSet;
use crate::{Error, Result};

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
/// At the first multiplier, the budget is worth this share of the squared error.
const FIRST_SHARE: f64 = 0.1;
/// A finish shrinks by at most this factor in a sweep, and then picks among so many that fit.
const SHRINKING: f64 = 1.03;
const FINALISTS: usize = 10;
/// The share of its size that a sweep aims at, so that most end within it.
const AIM: f64 = 0.99;

/// The optimiser for a number of LUTs.
#[derive(Clone)]
pub(crate) struct Booster<'a> {
    encoding: Arc<Encoding>,
    /// For each row, each output's probability or quantity.
    targets: Arc<[f32]>,
    draft: Option<Draft>,
    progress: &'a dyn Progress,
}

/// A forest whose size can still be changed.
#[derive(Clone)]
struct Draft {
    design: Design,
    targets: Arc<[f32]>,
    /// For each output and row, the score in units at which the design's error would be 0.
    aims: Vec<Vec<i32>>,
    loss: f32,
    multiplier: f64,
    turn: usize,
}

impl<'a> Booster<'a> {
    /// `guide` is a forest that was fitted to the `events`, which have equal weights.
    pub fn new(
        guide: &Model,
        events: &Sample,
        ports: &[Port],
        prices: Prices,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let (count, outputs) = (events.len(), events.outputs());
        let (rows, scores) =
            (events.rows().flatten().map(|&x| f64::from(x)).collect(), events.scores(guide));
        let units = vec![crate::judge::pooled_spread(&scores, outputs); outputs];
        let set = DistillationSet {
            rows,
            scores,
            weights: vec![1.0; count],
            typical: count,
            high: vec![],
            shares: vec![],
            units,
        };
        let teacher = Teacher::new(guide, set, ports, FINEST, prices);
        let teacher = teacher.ok_or_else(|| {
            Error::invalid("the features say nothing of the targets, so there is nothing to fit")
        })?;
        let targets = (0..count)
            .flat_map(|event| (0..outputs).map(move |at| events.target(event, at)))
            .collect();
        Ok(Booster { encoding: Encoding::new(Arc::new(teacher))?, targets, draft: None, progress })
    }

    /// A forest of about `luts` LUTs.
    fn draft(&self, luts: f64) -> Result<Draft> {
        self.progress.start("Growing trees against their cost", Some(SWEEPS as u64));
        let rows = FEWEST_ROWS.max((ROWS_PER_LUT * luts) as usize);
        let (aims, design) =
            (self.encoding.scores(rows), Design::new(Arc::clone(&self.encoding), rows));
        let mut draft = Draft {
            design,
            targets: Arc::clone(&self.targets),
            aims,
            loss: 0.0,
            multiplier: 0.0,
            turn: 0,
        };
        draft.reweigh();
        draft.multiplier = FIRST_SHARE * draft.design.squared_error.max(1.0) / luts;
        for sweep in 0..SWEEPS {
            self.progress.advance(1)?;
            let left = FALLING_SWEEPS.saturating_sub(sweep) as f64 / FALLING_SWEEPS as f64;
            draft.sweep(luts * libm::pow(SURPLUS, left));
        }
        Ok(draft)
    }
}

impl Optimiser for Booster<'_> {
    /// The best forest of at most `luts` LUTs that is near the first one.
    fn fit(&mut self, luts: f64) -> Result<Fitted> {
        let draft = self.draft.take().map_or_else(|| self.draft(luts), Ok)?;
        let (mut draft, mut finalists) = (self.draft.insert(draft).clone(), vec![]);
        let mut aim = draft.design.cost();
        // The multiplier rises for as long as the forest is too large, and no trees cost nothing.
        while finalists.len() < FINALISTS {
            self.progress.advance(0)?;
            aim = luts.max(aim / SHRINKING);
            draft.sweep(aim);
            if draft.design.cost() <= luts {
                finalists.push(Fitted { model: draft.design.model(), loss: draft.loss });
            }
        }
        Ok(finalists
            .into_iter()
            .min_by(|a, b| a.loss.total_cmp(&b.loss))
            .expect("there are finalists"))
    }
}

impl Draft {
    /// Improves each tree, plants more if there is room, and moves the multiplier toward that at which
    /// the forest takes `luts`.
    fn sweep(&mut self, luts: f64) {
        let (multiplier, outputs) = (self.multiplier, self.aims.len());
        let excess = |design: &Design| design.cost() / (AIM * luts);
        // A multiplier that only moved between sweeps would fell many trees at once, and overshoot.
        let terms = |design: &Design| Terms {
            multiplier: multiplier * excess(design).powi(4).clamp(0.5, 2.0),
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
        self.multiplier *=
            excess(&self.design).powi(2).clamp(MULTIPLIER_STEP.recip(), MULTIPLIER_STEP);
    }

    /// Sets each row's errors and weights from its present scores, and measures the loss.
    fn reweigh(&mut self) {
        let Draft { design, targets, aims, .. } = self;
        let (teacher, unit, outputs) = (&design.encoding.teacher, design.encoding.unit, aims.len());
        let mut gradients = vec![Gradient::default(); aims[0].len() * outputs];
        let rows = gradients.par_chunks_mut(outputs).zip(targets.par_chunks(outputs));
        rows.enumerate().with_min_len(1024).for_each_init(
            Vec::new,
            |scores, (row, (gradients, targets))| {
                let above_base =
                    |at: usize| f64::from(aims[at][row] - design.errors[at][row]) * unit;
                scores.clear();
                scores.extend((0..outputs).map(|at| teacher.forest.base[at] + above_base(at)));
                teacher.header.link.apply(scores);
                for ((gradient, &predicted), &target) in
                    gradients.iter_mut().zip(&*scores).zip(targets)
                {
                    *gradient = Gradient::new(teacher.header.task, predicted as f32, target);
                }
            },
        );
        design.squared_error = 0.0;
        for (row, gradients) in gradients.chunks(outputs).enumerate() {
            for (at, gradient) in gradients.iter().enumerate() {
                let error =
                    (gradient.error / unit as f32).clamp(-MAX_ERROR, MAX_ERROR).round() as i32;
                aims[at][row] += error - design.errors[at][row];
                (design.errors[at][row], design.weights[at][row]) = (error, gradient.weight);
                design.squared_error += f64::from(gradient.weight) * f64::from(error).powi(2);
            }
        }
        let loss: f64 = gradients.iter().map(|gradient| f64::from(gradient.loss)).sum();
        self.loss = (loss / gradients.len() as f64) as f32;
    }
}
