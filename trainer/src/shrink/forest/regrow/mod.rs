//! Regrows a forest as small trees whose cuts are cheap and shared, and whose leaves have few bits.
//!
//! The search lowers `squared error + price × cost`, one tree at a time, against what the other
//! trees leave unexplained. It starts from the teacher's trees, or from none if those are too many.
//! After each sweep the price is moved toward that at which the error just meets the tolerance.

mod boost;
mod convert;
mod costs;
mod design;
mod edit;
mod grid;
mod levels;
mod pull;
mod scan;
mod shape;

use std::sync::Arc;

use trigsmith_data::Cancelled;
use trigsmith_model::Model;

pub(crate) use self::boost::Booster;
pub use self::boost::Draft;
use self::convert::Meaning;
use self::design::{Design, Terms};
use super::teacher::Teacher;
use crate::shrink::Job;

/// The search ends after this many sweeps, or edits of a table, at the latest.
const MAX_SWEEPS: usize = 80;
const MAX_EDITS: usize = 5000;
/// A new table takes as long as this many edits.
const PLANTING_EDITS: usize = 8;
/// It gives up halfway if the squared error is still this many times its limit.
const HOPELESS: f64 = 3.0;
/// It goes on for this many sweeps once the error has come up or down to its limit.
const FINAL_SWEEPS: usize = 6;
/// The most that the price changes from one sweep to the next.
const PRICE_STEP: f64 = 1.3;
/// While the error is past its limit, each sweep tries to add this share of tables.
const GROWTH: f64 = 0.2;
/// The excess that the search aims at, so that most of its last designs pass.
const AIM: f64 = 0.997;

pub(super) fn shrink(job: &Job, teacher: &Arc<Teacher>) -> Result<Option<Model>, Cancelled> {
    let is_free = job.model.monotonic.iter().all(|&way| way == 0);
    match is_free.then(|| Meaning::new(Arc::clone(teacher))).flatten() {
        Some(meaning) => search(job, &meaning, meaning.design(job.target, usize::MAX)),
        None => Ok(None),
    }
}

/// The cheapest design on the way that passes the check.
fn search(job: &Job, meaning: &Meaning, mut design: Design) -> Result<Option<Model>, Cancelled> {
    let (teacher, outputs) = (&meaning.teacher, design.errors.len());
    let limit = teacher.budget() * design.errors[0].len() as f64 / meaning.unit.powi(2);
    let price = match design.tables.len() {
        0 => design.squared_error / (outputs * shape::LEAVES) as f64 / 8.0,
        _ => limit / design.cost().max(1.0),
    };
    let mut terms = Terms { price, limit };
    let mut best: Option<(f64, Model)> = None;
    let (mut edits, mut final_sweeps) = (0, 0);
    for turn in 0..MAX_SWEEPS {
        job.progress.advance(1)?;
        design.sweep(|_| terms, turn);
        if design.squared_error > terms.limit {
            let each = (GROWTH * design.tables.len() as f64 / outputs as f64) as usize + 1;
            for output in 0..outputs {
                let planted = (0..each).take_while(|_| design.plant(output, terms)).count();
                edits += PLANTING_EDITS * (planted + 1);
            }
        }
        let error = design.squared_error;
        if error < 2.0 * terms.limit {
            // The held-out rows say how far the error on the fitted ones may go.
            let model = meaning.model(&design);
            let excess = job.excess(&model);
            terms.limit = (error * (AIM / excess).powi(2)).min(2.0 * limit);
            if excess <= 1.0 && best.as_ref().is_none_or(|(cost, _)| design.cost() < *cost) {
                best = Some((design.cost(), model));
            }
        }
        let room = terms.limit / error.max(1.0);
        final_sweeps += usize::from(best.is_some() && (room < 1.05 || design.tables.is_empty()));
        edits += design.tables.len();
        let most_edits = if room * HOPELESS < 1.0 { MAX_EDITS / 2 } else { MAX_EDITS };
        if final_sweeps > FINAL_SWEEPS || edits > most_edits {
            break;
        }
        terms.price *= (room * room).clamp(PRICE_STEP.recip(), PRICE_STEP);
    }
    Ok(best.map(|(_, model)| model))
}
