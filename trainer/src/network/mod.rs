//! Linear models and neural networks, fitted by following the gradient of their loss.

mod architecture;
mod descent;
mod layer;
mod lbfgs;
mod loss;
mod options;
mod particles;
mod problem;
mod scaling;
mod update;

use trigsmith_data::Progress;
use trigsmith_model::{Model, Task};

use self::architecture::Architecture;
pub use self::loss::Objective;
pub use self::options::{Activation, Image, Loss, Optimizer, Options, Output, Pool};
use self::problem::Problem;
pub use self::scaling::Scaling;
pub use self::update::Moments;
use crate::{Error, Result, Sample};
use trigsmith_common::require;

const DEFAULT_EPOCHS: usize = 500;

/// The kinds of network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Logistic regression, for two classes or more.
    Logistic,
    /// Least squares, on quantities or on 0 and 1 for classes.
    Linear,
    /// Dense layers.
    Mlp,
    /// Convolutions and pools, then dense layers; or convolutions alone, from image to image.
    Cnn,
    /// Dense layers that all particles share, a mean over the particles, then dense layers.
    DeepSet,
}

/// Fits a network that takes raw features. A missing value counts as its feature's mean.
pub fn fit(
    kind: Kind,
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Model> {
    options.check()?;
    require(kind != Kind::Logistic || sample.task() != Task::Regression, || {
        "logistic regression is a classifier: for a quantity, train `linear`".into()
    })?;
    let mut options = options.clone();
    let (name, optimizer, decay) = match kind {
        Kind::Logistic => ("logistic", Optimizer::Lbfgs, 1.0),
        Kind::Linear => ("linear", Optimizer::Lbfgs, 0.0),
        // Labels are noisier than quantities, as a rule.
        Kind::Mlp if sample.task() != Task::Regression => ("mlp", Optimizer::Adam, 3.0),
        Kind::Mlp => ("mlp", Optimizer::Adam, 0.5),
        Kind::Cnn => ("cnn", Optimizer::Adam, 0.5),
        Kind::DeepSet => ("deepset", Optimizer::Adam, 0.5),
    };
    let prepared;
    let mut model = sample.model(&format!("trigsmith {name}"));
    let sample = if kind == Kind::DeepSet {
        let count = options.particles.ok_or("a deep set needs [[particles]]")?;
        prepared = particles::prepare(sample, count, &mut model)?;
        &prepared
    } else {
        sample
    };
    if kind == Kind::Linear {
        options.output.get_or_insert(Output::Identity);
    }
    let objective = Objective::chosen(sample, &options)?;
    // A prior on the weights counts for less as events are added.
    let decay = options.weight_decay.unwrap_or(decay / sample.len() as f64);
    let problem =
        Problem::new(Architecture::new(kind, sample, &options)?, sample, objective, decay);

    let minimise = match options.optimizer.unwrap_or(optimizer) {
        Optimizer::Adam | Optimizer::Sgd => descent::minimise,
        Optimizer::Lbfgs => lbfgs::minimise,
    };
    let first = problem.first_parameters(options.seed);
    let parameters = minimise(&problem, first, sample, &options, progress)?;
    problem.export(&parameters, &mut model);
    model.check().map_err(|error| diverged(sample, &error.to_string()))?;
    Ok(model)
}

fn diverged(sample: &Sample, sign: &str) -> Error {
    let advice = if sample.weights().iter().any(|&weight| weight < 0.0) {
        "Negative weights may outweigh the others somewhere: raise [[weight_decay]], or lower \
         [[learning_rate]]"
    } else {
        "Lower [[learning_rate]]"
    };
    Error::invalid(format!("training diverged: {sign}. {advice}"))
}
