//! `--luts`: puts the user's terms to the optimisers.

mod front;
mod options;

use trigsmith_model::Op;
pub use trigsmith_optimise::budget::Size;
use trigsmith_optimise::budget::{self, Budget, Teach};
use trigsmith_trainer::{Error, Result, Sample};

pub use self::front::Front;
pub use self::options::BudgetOptions;
use super::Job;
use super::method::Method;
use crate::{CheckedModel, Progress, Silent};

/// The best model in `luts`.
pub(super) fn fit(
    job: &Job,
    method: &Method,
    sample: &Sample,
    luts: u64,
    progress: &dyn Progress,
) -> Result<(CheckedModel, Size)> {
    let options = &job.options.budget;
    let method = match method {
        Method::Network(_, options) => budget::Method::Network(options),
        Method::Bdt(options) => budget::Method::Trees(options),
        _ => return Err(Error::invalid("this kind of model cannot be trained for a budget")),
    };
    // A model of the right shape, whose ports' names are known.
    let mut shape = sample.model("");
    shape.push(Op::Gather { input: shape.output(), indices: vec![0; sample.outputs()] });
    let budget = Budget {
        luts,
        latency: options.max_latency.map(|most| most.ns),
        declared: &crate::compile::declared(&options.ports, &shape, false)?,
        hardware: options.hardware(),
        progress,
    };
    let teach =
        job.teacher.as_ref().map(|teacher| |events: &Sample| teacher.teach(events, &Silent));
    let (model, size) = budget.train(method, sample, teach.as_ref().map(|teach| teach as Teach))?;
    Ok((job.finish(model)?, size))
}
