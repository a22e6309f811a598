//! Networks of tables for a number of LUTs.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_data::Progress;
use trigsmith_model::{Format, Model};

use super::teaching::{self, Teach};
use crate::error::require;
use crate::network::Options;
use crate::network::inlet::Inlet;
use crate::network::loss::Objective;
use crate::network::scaling::Scaling;
use crate::network::tables::{Course, Goal, Lessons, Plan};
use crate::progress::Unseen;
use crate::{Result, Sample};

/// The most hidden levels.
pub const MAX_DEPTH: usize = 2;
/// How many networks compete.
const RIVALS: u64 = 4;
/// This many events need no teacher.
const PLENTY: usize = 1 << 18;

/// Events that are ready to teach table networks of any size.
pub struct Tutor {
    lessons: Arc<Lessons>,
    outputs: usize,
    seed: u64,
}

/// A table network whose last widths are still open.
pub struct Draft(Course);

impl Tutor {
    /// Prepares a sample. `declared` has each feature's port, where that is fixed. Without a
    /// `teacher`, float networks are trained with `options` to stand in for one.
    pub fn new(
        sample: &Sample,
        declared: &[Option<Format>],
        teacher: Option<Teach>,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        options.check()?;
        super::check(sample, declared)?;
        let objective = Objective::chosen(sample, options)?;
        let taught = match teacher {
            _ if sample.len() >= PLENTY => sample.clone(),
            Some(teach) => teaching::by(teach, sample, options.seed)?,
            None => {
                let teachers = teaching::networks(sample, options, progress)?;
                teaching::with_real_targets(
                    &teaching::by_mean_of(&teachers, sample, options.seed, progress)?,
                    sample,
                )?
            }
        };
        let means = Scaling::of_features(sample, sample.width()).means;
        let inlet = |(feature, (&declared, fill)): (usize, (_, f64))| Inlet {
            declared,
            may_be_missing: sample.has_missing(feature),
            fill,
        };
        let inlets: Vec<Inlet> = declared.iter().zip(means).enumerate().map(inlet).collect();
        let header = Model { link: objective.link(), ..sample.model("trigsmith mlp, of tables") };
        let scaling = objective.scaling(sample, sample.outputs());
        let lessons = Arc::new(Lessons::new(header, &inlets, &taught, objective, scaling));
        Ok(Tutor { lessons, outputs: sample.outputs(), seed: options.seed })
    }

    /// The fewest LUTs that are worth aiming at: a narrow table or two for each output.
    pub fn fewest_luts(&self) -> f64 {
        6.0 * self.outputs as f64 + 4.0
    }

    /// The best of several networks of about `luts` LUTs, with up to `depth` hidden levels.
    pub fn draft(&self, luts: f64, depth: usize, progress: &dyn Progress) -> Result<Draft> {
        let goal = Goal::Price(luts as f32);
        progress.start("Training table networks", Some(RIVALS * Course::ROUNDS as u64));
        let rival = |number: u64| {
            // Half of the rivals start larger. Nodes take some 50 LUTs each.
            let size = (luts / 800.0 + 0.4 * (number % 2) as f64).ceil().clamp(1.0, 6.0) as usize;
            let seed = self.seed.wrapping_mul(RIVALS).wrapping_add(number);
            let plan = Plan { size, depth, node_bits: 5, steps: 30, seed };
            let draft = Course::new(Arc::clone(&self.lessons), plan).draft(goal, progress)?;
            Ok((draft.finish(goal, progress)?.loss(), draft))
        };
        let rivals = (0..RIVALS).into_par_iter().map(rival).collect::<Result<Vec<_>>>()?;
        let best = rivals.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are rivals");
        require(best.0.is_finite(), || "training diverged: the loss overflowed".into())?;
        Ok(Draft(best.1))
    }
}

impl Draft {
    /// The finished network, of about `luts` LUTs, which should be within a third of the draft's.
    /// Its loss comes with it, to compare it with others of the same tutor.
    pub fn finish(&self, luts: f64, progress: &dyn Progress) -> Result<(Model, f32)> {
        let course = self.0.finish(Goal::Price(luts as f32), &Unseen(progress))?;
        Ok((course.model(), course.loss()))
    }
}
