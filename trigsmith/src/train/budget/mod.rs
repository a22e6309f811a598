//! `--luts`: the best model that fits in a number of LUTs, and a latency.
//!
//! A method only aims at a size. Its model is then built as `compile` will build it, and measured,
//! and the aim is corrected until the model fits and leaves little over.

mod front;
mod options;
mod pupil;
mod ruler;

use trigsmith_codegen::quantise::Declared;
use trigsmith_model::Op;
use trigsmith_trainer::{Error, Result, Sample};

pub use self::front::Front;
pub use self::options::BudgetOptions;
use self::pupil::Pupil;
pub use self::ruler::Size;
use self::ruler::{Built, can_count};
use super::Job;
use super::method::Method;
use crate::{Model, Progress};

/// Without Yosys, the estimate must be this share under the budget. On networks of tables it has
/// been 11 to 24% under Yosys's count, the more so the larger they are.
const MARGIN: f64 = 0.3;
/// A model that takes this share of its budget is not worth fitting again.
const FULL: f64 = 0.92;
/// The share of the budget that a correction aims at.
const AIM: f64 = 0.97;
/// The most times that one draft is finished, and that a model which fits is tried to be bettered.
const FINISHES: usize = 8;
const IMPROVEMENTS: usize = 3;

/// One fit within a budget.
pub(super) struct Search<'a> {
    pub job: &'a Job<'a>,
    pub method: &'a Method,
    pub sample: &'a Sample,
    pub luts: u64,
    /// Whether the model is to be kept. One that only judges the method need not be synthesised.
    pub is_kept: bool,
    pub progress: &'a dyn Progress,
}

struct Fitted {
    model: Model,
    size: Size,
    loss: f32,
}

impl Search<'_> {
    pub fn run(&self) -> Result<(Model, Size)> {
        let declared = self.declared()?;
        let pupil =
            Pupil::new(self.job, self.method, self.sample, &declared.inputs, self.progress)?;
        if let Some(Fitted { model, size, .. }) = self.best(&pupil, &declared)? {
            return Ok((model, size));
        }
        // The last resort does not depend on the budget, so the one that its error names works.
        let aim = pupil.fewest_luts();
        let (model, built) = self.build(pupil.draft(aim, 0, self.progress)?(aim)?.0, &declared)?;
        let size = self.size(&built, true)?;
        match (self.fits(&size), self.is_in_time(&size)) {
            (true, true) => Ok((model, size)),
            (false, _) => Err(Error::Invalid(format!(
                "--luts {} is too small for any model: the smallest budget that works is {}",
                self.luts,
                self.needed(&size).ceil()
            ))),
            (_, false) => Err(Error::Invalid(format!(
                "--max-latency is too short for any model: the shortest that works at this clock \
                 is {:.1}ns",
                size.timing.latency_ns + 0.05
            ))),
        }
    }

    /// The best model within the limits. Where the deepest is too slow, a shallow one of the full
    /// size competes with deeper and smaller ones, as some functions need the depth.
    fn best(&self, pupil: &Pupil, declared: &Declared) -> Result<Option<Fitted>> {
        let mut found = vec![];
        for depth in (0..=pupil.depth()).rev() {
            let (mut aim, mut was_slow) = (AIM * self.luts as f64 / self.caution(), false);
            while aim > pupil.fewest_luts() {
                let fitted = self.fill(pupil, aim, depth, declared)?;
                let is_in_time = self.is_in_time(&fitted.size);
                was_slow |= !is_in_time;
                if is_in_time && self.fits(&fitted.size) {
                    found.push(fitted);
                    break;
                }
                if was_slow && depth > 1 {
                    break;
                }
                aim /= 2.0;
            }
            if !was_slow {
                break;
            }
        }
        Ok(found.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)))
    }

    /// The largest model of a draft that fits, or else the last that was tried.
    fn fill(
        &self,
        pupil: &Pupil,
        first_aim: f64,
        depth: usize,
        declared: &Declared,
    ) -> Result<Fitted> {
        let finish = pupil.draft(first_aim, depth, self.progress)?;
        self.progress.start("Fitting the budget", None);
        let budget = self.luts as f64;
        // What the budget must be for each LUT of the estimate.
        let (mut aim, mut ratio) = (first_aim, self.caution());
        let mut tried = vec![];
        for attempt in 1..=FINISHES {
            let (model, loss) = finish(aim)?;
            let (model, built) = self.build(model, declared)?;
            let mut needed = ratio * built.estimate as f64;
            let may_grow = attempt < IMPROVEMENTS;
            let is_slow = !self.is_in_time(&self.size(&built, false)?);
            let is_promising = needed <= budget && (needed >= FULL * budget || !may_grow);
            if is_promising || is_slow || attempt == FINISHES {
                let size = self.size(&built, self.is_kept && !is_slow)?;
                needed = self.needed(&size);
                ratio = needed / (built.estimate as f64).max(1.0);
                tried.push(Fitted { model, size, loss });
                let is_full = needed >= FULL * budget || attempt > IMPROVEMENTS;
                if is_slow || (needed <= budget && is_full) {
                    break;
                }
            }
            // Each correction aims lower, as sizes scatter about their aim.
            let share = AIM - 0.01 * attempt as f64 + 0.02;
            aim = (aim * share * budget / needed.max(1.0)).min(pupil.stretch() * first_aim);
        }
        let merit = |size: &Size| (self.fits(size) && self.is_in_time(size)).then_some(size.luts);
        Ok(tried
            .into_iter()
            .max_by_key(|fitted| merit(&fitted.size))
            .expect("the last is measured"))
    }

    fn declared(&self) -> Result<Declared> {
        // A model of the right shape, whose ports' names are known.
        let mut shape = self.sample.model("");
        shape.push(Op::Gather { input: shape.output(), indices: vec![0; self.sample.outputs()] });
        let Some(path) = &self.job.options.budget.ports else {
            return Ok(Declared::nothing(&shape));
        };
        crate::compile::read_ports(path, &shape).map_err(|error| Error::Invalid(error.to_string()))
    }

    fn build(&self, mut model: Model, declared: &Declared) -> Result<(Model, Built)> {
        if let Some(formats) = declared.outputs.iter().copied().collect() {
            model.push(Op::Quantise { input: model.output(), formats });
        }
        let model = self.job.finish(model)?;
        let built = Built::new(&model, self.sample, declared, &self.job.options.budget.hardware())?;
        Ok((model, built))
    }

    fn size(&self, built: &Built, synthesise: bool) -> Result<Size> {
        let count = if synthesise { built.count()? } else { None };
        let (luts, counted) = (count.unwrap_or(built.estimate), count.is_some());
        Ok(Size { budget: self.luts, luts, counted, timing: built.timing })
    }

    /// The least budget that a model of this size is sure to keep.
    fn needed(&self, size: &Size) -> f64 {
        size.luts as f64 * self.caution()
    }

    /// The budget that each measured LUT takes.
    fn caution(&self) -> f64 {
        if self.is_kept && !can_count() { 1.0 / (1.0 - MARGIN) } else { 1.0 }
    }

    fn fits(&self, size: &Size) -> bool {
        self.needed(size) <= self.luts as f64
    }

    fn is_in_time(&self, size: &Size) -> bool {
        self.job
            .options
            .budget
            .max_latency
            .is_none_or(|most| size.timing.latency_ns <= most.ns + 1e-6)
    }
}
