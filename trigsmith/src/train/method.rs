//! From the user's options to a method of the trainer, with its own defaults.

use trigsmith_trainer::{Result, Sample, adaboost, bdt, forest, knn, network, qda};

use super::{ClassicOptions, Distance, Kind, Options};
use crate::{Model, Progress};

/// A method with all its settings.
pub(super) enum Method {
    Bdt(bdt::Options),
    Adaboost(adaboost::Options),
    Forest(forest::Options),
    Qda(qda::Options),
    Knn(knn::Options),
    Network(network::Kind, network::Options),
}

impl Method {
    /// The method that the options describe, for features with these names.
    pub fn new(options: &Options, features: &[String]) -> crate::Result<Self> {
        let network = |kind| {
            let (learning_rate, seed) = (options.learning_rate, options.seed);
            Method::Network(
                kind,
                network::Options { learning_rate, seed, ..options.network.clone() },
            )
        };
        Ok(match options.kind {
            Kind::Bdt => Method::Bdt(bdt_options(options, features)?),
            Kind::Adaboost => Method::Adaboost(adaboost_options(options)),
            Kind::Forest => Method::Forest(forest_options(options, forest::Options::forest())),
            Kind::Bagging => Method::Forest(forest_options(options, forest::Options::bagging())),
            Kind::Tree => Method::Forest(forest_options(options, forest::Options::tree())),
            Kind::Qda => Method::Qda(qda::Options {
                regularisation: options.classic.regularisation.unwrap_or_default(),
                shared: options.classic.shared_covariance,
            }),
            Kind::Knn => Method::Knn(knn_options(&options.classic)?),
            Kind::Logistic => network(network::Kind::Logistic),
            Kind::Linear => network(network::Kind::Linear),
            Kind::Mlp => network(network::Kind::Mlp),
            Kind::Cnn => network(network::Kind::Cnn),
            Kind::Deepset => network(network::Kind::DeepSet),
        })
    }

    pub fn fit(&self, sample: &Sample, progress: &dyn Progress) -> Result<Model> {
        match self {
            Method::Bdt(options) => bdt::fit(sample, options, progress),
            Method::Adaboost(options) => adaboost::fit(sample, options, progress),
            Method::Forest(options) => forest::fit(sample, options, progress),
            Method::Qda(options) => qda::fit(sample, options, progress),
            Method::Knn(options) => knn::fit(sample, options, progress),
            Method::Network(kind, options) => network::fit(*kind, sample, options, progress),
        }
    }

    /// About how many predictions each check of quality may make.
    pub fn effort(&self) -> usize {
        if matches!(self, Method::Knn(_)) { 5_000 } else { 100_000 }
    }
}

fn bdt_options(options: &Options, features: &[String]) -> crate::Result<bdt::Options> {
    let (given, default) = (&options.trees, bdt::Options::default());
    Ok(bdt::Options {
        trees: given.count.unwrap_or(default.trees),
        depth: given.depth.unwrap_or(default.depth),
        learning_rate: options.learning_rate.unwrap_or(default.learning_rate),
        min_leaf: given.min_leaf.unwrap_or(default.min_leaf),
        l2: given.l2.unwrap_or(default.l2),
        subsample: given.subsample.unwrap_or(default.subsample),
        feature_fraction: given.feature_fraction.unwrap_or(default.feature_fraction),
        early_stopping: given.early_stopping,
        monotonic: directions(options, features)?,
        seed: options.seed,
    })
}

fn directions(options: &Options, features: &[String]) -> crate::Result<Vec<i8>> {
    let mut directions = vec![];
    let lists = [
        ("[[increasing]]", &options.trees.increasing, 1),
        ("[[decreasing]]", &options.trees.decreasing, -1),
    ];
    for (flag, names, direction) in lists {
        for name in names {
            let refuse = |cause| crate::Error::invalid(format!("{name:?} ({flag}) {cause}"));
            let feature = features.iter().position(|feature| feature == name);
            let feature = feature.ok_or_else(|| refuse("is not one of the features"))?;
            directions.resize(features.len(), 0);
            if std::mem::replace(&mut directions[feature], direction) == -direction {
                return Err(refuse("is in [[increasing]] too"));
            }
        }
    }
    Ok(directions)
}

fn adaboost_options(options: &Options) -> adaboost::Options {
    let (given, default) = (&options.trees, adaboost::Options::default());
    adaboost::Options {
        trees: given.count.unwrap_or(default.trees),
        depth: given.depth.unwrap_or(default.depth),
        learning_rate: options.learning_rate.unwrap_or(default.learning_rate),
        min_leaf: given.min_leaf.unwrap_or(default.min_leaf),
    }
}

fn forest_options(options: &Options, default: forest::Options) -> forest::Options {
    let given = &options.trees;
    forest::Options {
        trees: given.count.unwrap_or(default.trees),
        depth: given.depth.unwrap_or(default.depth),
        min_leaf: given.min_leaf.unwrap_or(default.min_leaf),
        feature_fraction: given.feature_fraction.or(default.feature_fraction),
        seed: options.seed,
        ..default
    }
}

fn knn_options(given: &ClassicOptions) -> crate::Result<knn::Options> {
    let default = knn::Options::default();
    let distance = match (given.distance, given.power) {
        (None | Some(Distance::Minkowski), power) => {
            power.map_or(default.distance, knn::Distance::Minkowski)
        }
        (Some(Distance::Canberra), None) => knn::Distance::Canberra,
        (Some(Distance::Cosine), None) => knn::Distance::Cosine,
        (_, Some(_)) => {
            return Err(crate::Error::invalid("[[power]] applies only to [[distance=minkowski]]"));
        }
    };
    Ok(knn::Options {
        neighbours: given.neighbours.unwrap_or(default.neighbours),
        distance,
        by_distance: given.distance_weights,
        scaled: !given.unscaled,
    })
}
