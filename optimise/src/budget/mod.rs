//! The best model that fits in a number of LUTs, and a latency.
//!
//! Each model that an optimiser gives is built as `compile` will build it, and measured, and the
//! controller corrects the aim until the model fits and leaves little over.

mod learner;
mod size;
mod teachers;

use trigsmith_codegen::netlist::{self, Hardware};
use trigsmith_codegen::quantise::Declared;
use trigsmith_data::{Progress, Unseen};
use trigsmith_model::{Model, Op};
use trigsmith_trainer::Sample;

use self::learner::Learner;
pub use self::learner::Method;
pub use self::size::Size;
pub use self::teachers::Teach;
use crate::controller::{Controller, Fitted, Optimiser};
use crate::sample::Events;
use crate::{DEFAULT_TOLERANCE, Error, Prices, Request, Result};

/// The estimate of portable RTL must be this share under the budget, as synthesis may make more of it.
const MARGIN: f64 = 0.12;
/// A model that takes this share of its budget is not worth fitting again.
const FULL: f64 = 0.92;
/// The share of the budget that the first model aims at.
const AIM: f64 = 0.97;
/// The most models of one optimiser once one fits, and in all.
const PATIENCE: [usize; 2] = [4, 8];
/// A model whose formats are pinned gives the same design from any rows, so few are used.
const ROWS: usize = 256;

/// The terms of one fit.
pub struct Budget<'a> {
    /// The most LUTs.
    pub luts: u64,
    /// The longest latency, in nanoseconds.
    pub latency: Option<f64>,
    /// The ports that must be kept.
    pub declared: &'a Declared,
    /// How the RTL is built.
    pub hardware: netlist::Options,
    /// Who watches.
    pub progress: &'a dyn Progress,
}

struct Built {
    fitted: Fitted,
    size: Size,
}

impl Budget<'_> {
    /// Trains on a sample's targets, or on those that a `teacher` gives.
    pub fn train(
        &self,
        method: Method,
        sample: &Sample,
        teacher: Option<Teach>,
    ) -> Result<(Model, Size)> {
        let declared: Vec<_> = self.declared.inputs.iter().map(|port| port.format).collect();
        let learner =
            Learner::new(method, sample, teacher, (&declared, self.prices()), self.progress)?;
        let rows = sample.rows().take(ROWS).flatten().map(|&x| f64::from(x)).collect();
        let events = &Events { rows, ..Events::default() };
        if let Some(Built { fitted, size, .. }) = self.best(&learner, events)? {
            return Ok((fitted.model, size));
        }
        // The last resort does not depend on the budget, so the one that its error names works.
        let built = self.build((learner.start)(0).fit(learner.fewest_luts)?, events)?;
        let size = built.size;
        match (self.excess(&size) <= 1.0, self.is_in_time(&size)) {
            (true, true) => Ok((built.fitted.model, size)),
            (false, _) => Err(Error::failed(format!(
                "[[luts={}]] is too small for any model: the smallest budget that works is {}",
                self.luts,
                (size.luts as f64 * self.caution()).ceil()
            ))),
            (_, false) => Err(Error::failed(format!(
                "[[max_latency]] is too short for any model: the shortest that works at this clock \
                 is {:.1}ns",
                size.timing.latency_ns + 0.05
            ))),
        }
    }

    /// The best model within the limits. Where the deepest is too slow, a shallow one of the full
    /// size competes with deeper and smaller ones, as some functions need the depth.
    fn best(&self, learner: &Learner, events: &Events) -> Result<Option<Built>> {
        let mut found = vec![];
        for depth in (0..=learner.depth).rev() {
            let (mut aim, mut was_slow) = (AIM * self.luts as f64 / self.caution(), false);
            while aim > learner.fewest_luts {
                let limits = [aim, learner.stretch * aim];
                let (built, is_slow) = self.fill(&mut *(learner.start)(depth), limits, events)?;
                was_slow |= is_slow && built.is_none();
                if built.is_some() || was_slow && depth > 1 {
                    found.extend(built);
                    break;
                }
                aim /= 2.0;
            }
            if !was_slow {
                break;
            }
        }
        Ok(found.into_iter().min_by(|a, b| a.fitted.loss.total_cmp(&b.fitted.loss)))
    }

    /// The largest model of an optimiser that fits, from a first aim up to the highest, and whether
    /// one was too slow.
    fn fill(
        &self,
        optimiser: &mut dyn Optimiser,
        [first, highest]: [f64; 2],
        events: &Events,
    ) -> Result<(Option<Built>, bool)> {
        let (mut best, mut is_slow): (Option<Built>, _) = (None, false);
        Controller::new(first).steer([FULL, 1.0], PATIENCE, |aim| {
            let built = self.build(optimiser.fit(aim.min(highest))?, events)?;
            self.progress.start("Fitting the budget", None);
            let excess = self.excess(&built.size);
            is_slow = !self.is_in_time(&built.size);
            if !is_slow
                && excess <= 1.0
                && best.as_ref().is_none_or(|b| b.size.luts < built.size.luts)
            {
                best = Some(built);
            }
            Ok((!is_slow && (aim < highest || excess > 1.0)).then_some(excess))
        })?;
        Ok((best, is_slow))
    }

    fn build(&self, mut fitted: Fitted, events: &Events) -> Result<Built> {
        let (declared, prices) = (self.declared, self.prices());
        let model = &mut fitted.model;
        if let Some(formats) = declared.outputs.iter().map(|port| port.format).collect() {
            model.push(Op::Quantise { input: model.output(), formats });
        }
        model.check().map_err(|error| error.at("the fit failed"))?;
        let (tolerance, progress) = (DEFAULT_TOLERANCE, &Unseen(self.progress));
        let request = Request {
            model,
            events,
            declared,
            reserve_missing: false,
            shared_outputs: false,
            tolerance,
            prices,
            progress,
        };
        let program = crate::round(request)?.quantised.program;
        let hardware = Hardware::new(&program, &self.hardware)?;
        let pipeline = hardware.pipeline.as_ref().expect("multipliers are not reused");
        let size = Size {
            budget: self.luts,
            luts: pipeline.estimate.sites,
            counted: self.hardware.primitives,
            timing: pipeline.timing,
        };
        Ok(Built { fitted, size })
    }

    fn prices(&self) -> Prices {
        Prices::Fpga(self.hardware.fabric())
    }

    /// The budget that each measured LUT takes.
    fn caution(&self) -> f64 {
        if self.hardware.primitives { 1.0 } else { 1.0 / (1.0 - MARGIN) }
    }

    /// The share of the budget that a model of this size needs.
    fn excess(&self, size: &Size) -> f64 {
        size.luts as f64 * self.caution() / self.luts as f64
    }

    fn is_in_time(&self, size: &Size) -> bool {
        self.latency.is_none_or(|most| size.timing.latency_ns <= most + 1e-6)
    }
}
