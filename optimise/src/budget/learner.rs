//! The kinds of model that can be trained for a budget.
//!
//! Float models learn the labels first. The small model then learns from many made events that
//! those score, which keeps it from fitting the labels' noise.

use std::sync::Arc;

use trigsmith_common::require;
use trigsmith_cost::Prices;
use trigsmith_data::{Progress, Unseen};
use trigsmith_model::{Format, Model};
use trigsmith_trainer::network::{self, Objective, Scaling};
use trigsmith_trainer::{Sample, bdt};

use super::teachers::{self, Teach};
use crate::Result;
use crate::controller::Optimiser;
use crate::forest::{Booster, Port, rows_to_fit};
use crate::input::InputQuantiser;
use crate::network::tables::{MAX_FEATURES, MAX_OUTPUTS, TableLearner, TrainingSet};
use crate::sample::draw_by_weight;

/// This many events need no teacher.
const PLENTY: usize = 1 << 18;
/// Among the teachers of trees, the float forest counts as this many networks.
const FOREST_VOTES: f64 = 2.0;

/// A kind of model, with the options of the float models that stand in for a teacher.
#[derive(Clone, Copy)]
pub enum Method<'a> {
    /// A network of tables.
    Network(&'a network::Options),
    /// Boosted trees. Ordinary boosting first shows where the thresholds that matter lie.
    Trees(&'a bdt::Options),
}

/// A method that is ready to fit one sample at any size.
pub(super) struct Learner<'a> {
    /// Starts an optimiser with so many hidden levels. Each fewer gives a shorter latency.
    pub start: Box<dyn Fn(usize) -> Box<dyn Optimiser + 'a> + 'a>,
    pub depth: usize,
    /// The fewest LUTs that are worth aiming at: a small tree, or a table or two, for each output.
    pub fewest_luts: f64,
    /// How many times larger than its first a model can be made.
    pub stretch: f64,
}

impl<'a> Learner<'a> {
    /// `declared` has each feature's port, where that is fixed.
    pub fn new(
        method: Method,
        sample: &Sample,
        teacher: Option<Teach>,
        (declared, prices): (&[Option<Format>], Prices),
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        require(sample.width() <= MAX_FEATURES && sample.outputs() <= MAX_OUTPUTS, || {
            format!("[[luts]] takes at most {MAX_FEATURES} features and {MAX_OUTPUTS} outputs")
        })?;
        let means = Scaling::of_features(sample, sample.width()).means;
        let mut quantisers = vec![];
        for (feature, (&declared, fill)) in declared.iter().zip(means).enumerate() {
            let may_be_missing = sample.has_missing(feature);
            require(declared.is_none_or(|port| port.missing.is_some() || !may_be_missing), || {
                format!(
                    "{:?} has missing values, but its port has no `missing` code",
                    sample.names()[feature]
                )
            })?;
            quantisers.push(InputQuantiser { declared, may_be_missing, fill });
        }
        let fewest_luts = 6.0 * sample.outputs() as f64;
        match method {
            Method::Network(options) => {
                options.check()?;
                let (objective, seed) = (Objective::chosen(sample, options)?, options.seed);
                let taught = match teacher {
                    _ if sample.len() >= PLENTY => sample.clone(),
                    Some(teach) => teachers::by(teach, sample, seed)?,
                    None => {
                        let networks = teachers::networks(sample, options, progress)?;
                        teachers::with_real_targets(
                            &teachers::by_mean_of(&networks, sample, seed, progress)?,
                            sample,
                        )?
                    }
                };
                let header =
                    Model { link: objective.link(), ..sample.model("trigsmith mlp, of tables") };
                let objective = (objective, objective.scaling(sample, sample.outputs()));
                let set = Arc::new(TrainingSet::new(
                    header,
                    &quantisers,
                    &taught,
                    None,
                    objective,
                    prices.fabric(),
                ));
                let start = Box::new(move |depth| {
                    Box::new(TableLearner::new(Arc::clone(&set), depth, seed, progress)) as _
                });
                Ok(Learner { start, depth: 2, fewest_luts: fewest_luts + 4.0, stretch: 1.4 })
            }
            Method::Trees(options) => {
                let events = for_trees(options, sample, teacher, progress)?;
                let guide = bdt::fit(&events, options, progress)?;
                let ports: Vec<Port> = quantisers.iter().map(Port::of).collect();
                let booster = Booster::new(&guide, &events, &ports, prices, progress)?;
                Ok(Learner {
                    start: Box::new(move |_| Box::new(booster.clone())),
                    depth: 0,
                    fewest_luts,
                    stretch: 2.0,
                })
            }
        }
    }
}

/// The events that trees learn from, with equal weights.
fn for_trees(
    options: &bdt::Options,
    sample: &Sample,
    teacher: Option<Teach>,
    progress: &dyn Progress,
) -> Result<Sample> {
    require(options.monotonic.is_empty(), || {
        "[[luts]] does not keep [[increasing]] or [[decreasing]]: train without a budget, and compile with [[tolerance]]".into()
    })?;
    options.check(sample)?;
    let taught = match teacher {
        Some(teach) => teachers::by(teach, sample, options.seed)?,
        None => {
            let settings = network::Options { seed: options.seed, ..Default::default() };
            let mut models = teachers::networks(sample, &settings, progress)?;
            models.push((bdt::fit(sample, options, &Unseen(progress))?, FOREST_VOTES));
            teachers::by_mean_of(&models, sample, options.seed, progress)?
        }
    };
    let weights: Vec<f64> = taught.weights().iter().map(|&weight| weight.into()).collect();
    let drawn = draw_by_weight(&weights, rows_to_fit(taught.width(), taught.outputs()));
    taught.subset(&drawn).with_weights(&vec![1.0; drawn.len()])
}
