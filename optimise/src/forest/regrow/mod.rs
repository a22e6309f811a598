//! Regrows a forest as small trees whose cuts are cheap and shared, and whose leaves have few bits.
//!
//! The search lowers `squared error + multiplier × cost`, one tree at a time, against what the other
//! trees leave unexplained. It starts from the teacher's trees, or from none if those are too many.
//! After each sweep the Lagrange multiplier is moved toward that at which the design meets its aim.

mod boost;
mod costs;
mod design;
mod edit;
mod encoding;
mod gradient;
mod grid;
mod levels;
mod scan;
mod shape;

use std::sync::Arc;

use trigsmith_common::require;
use trigsmith_data::Progress;

pub(crate) use self::boost::Booster;
use self::design::{Design, Terms};
use self::encoding::Encoding;
use super::teacher::{FULL_WEIGHT, Teacher};
use crate::controller::{Fitted, Optimiser};
use crate::{Error, Result};

/// The most sweeps toward one limit.
const MAX_SWEEPS: usize = 80;
/// The most edits of a table in one fit, and the most edits times rows. All fits together may take
/// so many times that, and one needs a few sweeps.
const MAX_EDITS: usize = 15_000;
const WORK: usize = 5000 << 16;
const FULL_FITS: usize = 3;
const FEWEST_EDITS: usize = 400;
/// A new table takes as long as this many edits.
const PLANTING_EDITS: usize = 8;
/// It gives up halfway if the squared error is still this many times its limit.
const HOPELESS: f64 = 3.0;
/// It goes on for this many sweeps once the error has come up or down to its limit.
const FINAL_SWEEPS: usize = 4;
/// The most that the multiplier changes from one sweep to the next.
const MULTIPLIER_STEP: f64 = 1.3;
/// While the error is past its limit, each sweep tries to add this share of tables.
const GROWTH: f64 = 0.2;
/// The first fit grows past its aim this many times, by these factors on its terms.
const CYCLES: usize = 2;
const OVERGROWN: Terms = Terms { multiplier: 0.5, limit: 0.8 };

/// The optimiser for a score error.
pub(super) struct Regrower<'a> {
    teacher: Arc<Teacher>,
    /// The design so far, and its multiplier.
    state: Option<(Design, f64)>,
    turn: usize,
    /// The work of this fit so far, the most that it may do, and what is left for all fits.
    edits: usize,
    most_edits: usize,
    edits_left: usize,
    progress: &'a dyn Progress,
}

impl<'a> Regrower<'a> {
    pub fn new(teacher: Arc<Teacher>, progress: &'a dyn Progress) -> Self {
        let most_edits = (WORK / teacher.scores[0].len()).min(MAX_EDITS);
        let edits_left = FULL_FITS * most_edits;
        Regrower { teacher, state: None, turn: 0, edits: 0, most_edits, edits_left, progress }
    }
}

impl Regrower<'_> {
    /// Sweeps until the squared error has stood at its limit for `rest` sweeps, or the work runs out.
    fn settle(&mut self, design: &mut Design, terms: &mut Terms, rest: usize) -> Result<()> {
        let (outputs, limit, mut rested) = (design.errors.len(), terms.limit, 0);
        for _ in 0..MAX_SWEEPS {
            self.progress.advance(1)?;
            design.sweep(|_| *terms, self.turn);
            self.turn += 1;
            let each = (GROWTH * design.tables.len() as f64 / outputs as f64) as usize + 1;
            for output in (0..outputs).map(|at| (at + self.turn) % outputs) {
                let mut plant = || {
                    design.squared_error > limit && {
                        self.edits += PLANTING_EDITS;
                        design.plant(output, *terms)
                    }
                };
                (0..each).take_while(|_| plant()).count();
            }
            let room = limit / design.squared_error.max(1.0);
            rested += usize::from((1.0..1.05).contains(&room) || design.tables.is_empty());
            self.edits += design.tables.len();
            let most_edits =
                if room * HOPELESS < 1.0 { self.most_edits / 2 } else { self.most_edits };
            if rested >= rest || self.edits > most_edits {
                break;
            }
            terms.multiplier *= (room * room).clamp(MULTIPLIER_STEP.recip(), MULTIPLIER_STEP);
        }
        Ok(())
    }
}

impl Optimiser for Regrower<'_> {
    fn fit(&mut self, aim: f64) -> Result<Fitted> {
        let (mut design, multiplier) = match self.state.take() {
            Some((design, multiplier)) => (design, Some(multiplier)),
            None => (Design::new(Encoding::new(Arc::clone(&self.teacher))?, usize::MAX), None),
        };
        let weight = FULL_WEIGHT * design.errors[0].len() as f64;
        let limit = self.teacher.budget(aim) * weight / design.encoding.unit.powi(2);
        let cycles = if multiplier.is_some() { 0 } else { CYCLES };
        let multiplier = multiplier.unwrap_or(match design.tables.len() {
            0 => design.squared_error / (design.errors.len() * shape::LEAVES) as f64 / 8.0,
            _ => limit / design.cost().max(1.0),
        });
        let mut terms = Terms { multiplier, limit };
        self.edits_left = self.edits_left.saturating_sub(std::mem::take(&mut self.edits));
        self.most_edits = self.most_edits.min(self.edits_left);
        require(self.edits_left >= FEWEST_EDITS, || "its limit on work is spent".into())?;
        self.settle(&mut design, &mut terms, FINAL_SWEEPS)?;
        let reached = aim * (design.squared_error / limit).sqrt();
        if reached > 1.1 * aim.max(self.teacher.tolerance) {
            return Err(Error::invalid(format!(
                "within its limit on work, the error came down only to {reached:.4}"
            )));
        }
        // Growing a forest past its aim and cutting it back gets it out of a local minimum.
        let (mut current, mut moving) = (design.clone(), terms);
        for _ in 0..cycles {
            if self.edits > self.most_edits * 3 / 4 {
                break;
            }
            moving = Terms {
                multiplier: moving.multiplier * OVERGROWN.multiplier,
                limit: limit * OVERGROWN.limit,
            };
            self.settle(&mut current, &mut moving, 1)?;
            moving.limit = limit;
            self.settle(&mut current, &mut moving, FINAL_SWEEPS)?;
            if current.squared_error <= limit && current.cost() < design.cost() {
                (design, terms) = (current.clone(), moving);
            }
        }
        let model = design.model();
        self.state = Some((design, terms.multiplier));
        Ok(model.into())
    }
}
