//! A student for an FPGA: the cheapest table network that follows the teacher closely enough.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_model::Model;

use super::{header, inlets, lessons};
use crate::Result;
use crate::network::loss::Objective;
use crate::network::tables::{Course, Goal, Lessons, MAX_FEATURES, MAX_OUTPUTS, Plan};
use crate::progress::Unseen;
use crate::shrink::Job;

/// The sizes of the students that compete: the later pair only if neither of the first passes.
const SIZES: [[usize; 2]; 2] = [[1, 2], [3, 4]];
/// How many times a student is finished anew, at a price that should bring it to the tolerance.
const CORRECTIONS: usize = 5;
/// The price goes about as the error to minus this power.
const STEEPNESS: f64 = 2.5;
/// A student that is further than this from the tolerance is given up.
const HOPELESS: f64 = 1.5;

pub(super) fn shrink(job: &Job) -> Result<Option<Model>> {
    if job.ports.len() > MAX_FEATURES || job.model.outputs() > MAX_OUTPUTS {
        return Ok(None);
    }
    job.progress.start("Fitting table networks", None);
    let (sample, scaling) = lessons(job)?;
    let lessons =
        Arc::new(Lessons::new(header(job), &inlets(job), &sample, Objective::SQUARES, scaling));
    for sizes in SIZES {
        let searches = sizes.into_par_iter().map(|size| search(job, &lessons, size));
        let mut tried: Vec<Trial> =
            searches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        tried.sort_by(|a, b| a.price.total_cmp(&b.price));
        if tried.iter().all(|trial| trial.excess > HOPELESS) {
            break;
        }
        if let Some(cheapest) = tried.into_iter().find(|trial| trial.excess <= 1.0) {
            return Ok(Some(cheapest.model));
        }
    }
    Ok(None)
}

struct Trial {
    model: Model,
    price: f64,
    excess: f64,
}

/// Trains toward the tolerance on the lessons, then corrects the price by the held-out error.
fn search(job: &Job, lessons: &Arc<Lessons>, size: usize) -> Result<Vec<Trial>> {
    let progress = &Unseen(job.progress);
    let node_bits = if job.tolerance < 0.08 { 6 } else { 5 };
    let start =
        Course::new(Arc::clone(lessons), Plan { size, depth: 2, node_bits, steps: 30, seed: 0 });
    let mut goal =
        Goal::Loss((0.5 * job.tolerance * job.tolerance * job.model.outputs() as f64) as f32);
    let mut draft = start.clone().draft(goal, progress)?;
    let (mut trials, mut is_redrafted) = (Vec::<Trial>::new(), false);
    for _ in 0..=CORRECTIONS {
        let course = draft.finish(goal, progress)?;
        let (model, price) = (course.model(), f64::from(course.price()));
        let excess = job.excess(&model);
        trials.push(Trial { model, price, excess });
        if excess > HOPELESS || (0.99..=1.0).contains(&excess) {
            break;
        }
        let wanted = (price * libm::pow(excess / 0.995, STEEPNESS)).max(4.0) as f32;
        goal = Goal::Price(wanted);
        // Tables that a draft has dropped do not come back, nor do its ports change.
        if !(0.8..1.1).contains(&(wanted / draft.price())) && !is_redrafted {
            (draft, is_redrafted) = (start.clone().draft(goal, progress)?, true);
        }
    }
    Ok(trials)
}
