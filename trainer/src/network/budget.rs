//! Training for a number of LUTs.
//!
//! Float networks learn the labels first. A table network then learns from the real events, and
//! from many made ones that those networks score, which keeps it from fitting the labels' noise.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_data::{Cancelled, Progress};
use trigsmith_model::{Format, Model, Task};

use super::imitation::{more_rows, multiplies};
use super::inlet::Inlet;
use super::loss::Objective;
use super::scaling::Scaling;
use super::tables::{Course, Goal, Lessons, MAX_FEATURES, MAX_OUTPUTS, Plan};
use super::{Kind, Options};
use crate::error::require;
use crate::{Result, Sample, Targets};

/// The most hidden levels.
pub const MAX_DEPTH: usize = 2;
/// How many float networks are averaged, and how many table networks compete.
const TEACHERS: u64 = 4;
const RIVALS: u64 = 4;
/// This many events need no teacher.
const PLENTY: usize = 1 << 18;

/// Gives the targets of any events, such as a trusted model's probabilities.
pub type Teach<'a> = &'a (dyn Fn(&Sample) -> Result<Sample> + Sync);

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
        require(sample.width() <= MAX_FEATURES && sample.outputs() <= MAX_OUTPUTS, || {
            format!("--luts takes at most {MAX_FEATURES} features and {MAX_OUTPUTS} outputs")
        })?;
        let objective = Objective::chosen(sample, options)?;
        let taught = match teacher {
            _ if sample.len() >= PLENTY => sample.clone(),
            Some(teach) => teach(&enlarge(sample, 1, options.seed)?)?,
            None => self_taught(sample, options, progress)?,
        };
        let means = Scaling::of_features(sample, sample.width()).means;
        let inlet = |(feature, (&declared, fill)): (usize, (_, f64))| {
            let may_be_missing = sample.rows().any(|row| row[feature].is_nan());
            Inlet { declared, may_be_missing, fill }
        };
        let inlets: Vec<Inlet> = declared.iter().zip(means).enumerate().map(inlet).collect();
        for (inlet, name) in inlets.iter().zip(sample.names()) {
            require(
                !inlet.may_be_missing || inlet.declared.is_none_or(|p| p.missing.is_some()),
                || format!("{name:?} has missing values, but its port has no `missing` code"),
            )?;
        }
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

/// The sample and made events like it, whose targets are yet to be given.
fn enlarge(sample: &Sample, multiplies: usize, seed: u64) -> Result<Sample> {
    let rows: Vec<f64> = sample.rows().flatten().map(|&x| f64::from(x)).collect();
    let rows = more_rows(&rows, sample.width(), multiplies, seed);
    let events = rows.len() / sample.width();
    // A teacher's targets have taken the negative weights into account.
    let weights: Vec<f64> =
        sample.weights().iter().cycle().take(events).map(|w| f64::from(w.abs())).collect();
    let blank = Targets::Quantities { outputs: 1, values: vec![0.0; events] };
    Sample::new(
        sample.names().to_vec(),
        rows.into_iter().map(|x| x as f32).collect(),
        blank,
        Some(&weights),
    )
}

/// The real events with their own targets, and made ones with the mean of some float networks'.
fn self_taught(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Sample> {
    progress.start("Training float networks to learn from", None);
    let teacher = |number: u64| {
        let seed = options.seed.wrapping_mul(TEACHERS).wrapping_add(number);
        let hidden = options.hidden.clone().or(Some(vec![128, 64]));
        super::fit(
            Kind::Mlp,
            sample,
            &Options { seed, hidden, ..options.clone() },
            &Unseen(progress),
        )
    };
    let teachers = (0..TEACHERS).into_par_iter().map(teacher).collect::<Result<Vec<_>>>()?;
    let large = enlarge(sample, teachers.iter().map(multiplies).sum(), options.seed)?;
    let outputs = sample.outputs();
    let mut scores = vec![0.0; large.len() * outputs];
    for teacher in &teachers {
        scores
            .iter_mut()
            .zip(large.scores(teacher))
            .for_each(|(sum, s)| *sum += s / TEACHERS as f64);
        progress.advance(0)?;
    }
    scores.chunks_mut(outputs).for_each(|event| teachers[0].link.apply(event));
    let mut values: Vec<f32> = scores.into_iter().map(|score| score as f32).collect();
    // Without the negative weights that correct them, the real targets would be biased.
    if sample.weights().iter().all(|&weight| weight >= 0.0) {
        let real = values[..sample.len() * outputs].iter_mut().enumerate();
        real.for_each(|(at, value)| *value = sample.target(at / outputs, at % outputs));
    }
    large.with_targets(match sample.task() {
        Task::Regression => Targets::Quantities { outputs, values },
        _ => Targets::Probabilities { classes: sample.classes().to_vec(), values },
    })
}

/// The progress of a step that is not shown, but can be cancelled.
pub(crate) struct Unseen<'a>(pub &'a dyn Progress);

impl Progress for Unseen<'_> {
    fn advance(&self, _steps: u64) -> std::result::Result<(), Cancelled> {
        self.0.advance(0)
    }
}
