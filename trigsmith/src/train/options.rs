//! What users can choose about training, and which kinds of model each choice applies to.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use trigsmith_trainer::network;

use super::BudgetOptions;
use crate::{CheckedModel, Error, Given, Result};

/// A kind of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Kind {
    /// Gradient-boosted trees
    #[default]
    Bdt,
    /// Boosted trees that vote
    Adaboost,
    /// A random forest
    Forest,
    /// The average of trees fitted to bootstrap samples
    Bagging,
    /// One decision tree
    Tree,
    /// Logistic regression
    Logistic,
    /// Least squares
    Linear,
    /// Quadratic discriminant analysis, or Fisher's linear discriminant
    Qda,
    /// Nearest neighbours
    Knn,
    /// A network of dense layers
    Mlp,
    /// A convolutional network
    Cnn,
    /// A network over a set of particles, whose order does not matter
    Deepset,
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What the label is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Task {
    /// A class, of two or more
    Classification,
    /// A quantity
    Regression,
}

/// The settings of training. Those left out take the kind's default.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "training"))]
pub struct Options {
    /// The kind of model
    pub kind: Kind,
    /// What the label is [default: classification, or the teacher's task]
    #[cfg_attr(feature = "cli", arg(long))]
    pub task: Option<Task>,
    /// The seed of every random choice
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
    /// A file of signal events, in place of --data and --label. May be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub signal: Vec<PathBuf>,
    /// A file of background events. May be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub background: Vec<PathBuf>,
    /// Which of two labels is the signal [default: "s", "sig" or "signal", else the later in order]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LABEL", allow_hyphen_values = true))]
    pub signal_label: Option<String>,
    /// The columns of a regression with several outputs, in place of --label. `out_*` names all
    /// that start with `out_`
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL,..", value_delimiter = ','))]
    pub targets: Vec<String>,
    /// Give every class the same total weight
    #[cfg_attr(feature = "cli", arg(long))]
    pub balance: bool,
    /// Follow this model's scores in place of the labels
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub teacher: Option<Given<CheckedModel>>,
    /// The share of the rows that a second fit leaves out, to judge the method; 0 skips the checks
    /// [default: 0.2]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub hold_out: Option<f64>,
    /// Judge the method by cross-validation in K parts
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub folds: Option<usize>,
    /// Scales each step [bdt: 0.1; adaboost: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "X"))]
    pub learning_rate: Option<f64>,
    /// The size to train for.
    #[cfg_attr(
        feature = "cli",
        command(flatten, next_help_heading = "Training for an FPGA (bdt, mlp)")
    )]
    pub budget: BudgetOptions,
    /// The settings of trees.
    #[cfg_attr(feature = "cli", command(flatten, next_help_heading = "Trees"))]
    pub trees: TreeOptions,
    /// The settings of linear models and networks. Their learning rate and seed are those above.
    #[cfg_attr(
        feature = "cli",
        command(flatten, next_help_heading = "Linear models and networks")
    )]
    pub network: network::Options,
    /// The settings of `qda` and `knn`.
    #[cfg_attr(
        feature = "cli",
        command(flatten, next_help_heading = "Discriminants and neighbours")
    )]
    pub classic: ClassicOptions,
}

/// The settings of the kinds that are made of trees.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct TreeOptions {
    /// The number of trees; for bdt, of each class [bdt, forest: 100; adaboost: 50; bagging: 10]
    #[cfg_attr(feature = "cli", arg(long = "trees", value_name = "N"))]
    pub count: Option<usize>,
    /// The most splits on a path [bdt: 4; adaboost: 1; forest, bagging, tree: 6]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub depth: Option<usize>,
    /// The fewest rows in a leaf [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub min_leaf: Option<usize>,
    /// The share of the features that a split tries [default: 1; forest: a classifier tries the
    /// square root of their number]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub feature_fraction: Option<f64>,
    /// bdt: the share of the rows that each tree fits [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub subsample: Option<f64>,
    /// bdt: the penalty on the squares of the leaves [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "X"))]
    pub l2: Option<f64>,
    /// bdt: watch a tenth of the rows, and stop when N trees have not improved their loss
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub early_stopping: Option<usize>,
    /// bdt: features with which the score may only rise
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL,..", value_delimiter = ','))]
    pub increasing: Vec<String>,
    /// bdt: features with which the score may only fall
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL,..", value_delimiter = ','))]
    pub decreasing: Vec<String>,
}

/// The settings of discriminant analysis and nearest neighbours.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ClassicOptions {
    /// qda: the share of each covariance that the features' overall variances replace [default: 0]
    #[cfg_attr(feature = "cli", arg(long, alias = "regularization", value_name = "SHARE"))]
    pub regularisation: Option<f64>,
    /// qda: one covariance for all classes, which gives Fisher's linear discriminant
    #[cfg_attr(feature = "cli", arg(long))]
    pub shared_covariance: bool,
    /// knn: how many neighbours count [default: 5]
    #[cfg_attr(feature = "cli", arg(long, alias = "neighbors", value_name = "K"))]
    pub neighbours: Option<usize>,
    /// knn: what near means [default: minkowski]
    #[cfg_attr(feature = "cli", arg(long))]
    pub distance: Option<Distance>,
    /// knn: the power of the Minkowski distance, from 1 to 8 [default: 2]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P"))]
    pub power: Option<f32>,
    /// knn: divide each neighbour's weight by its distance
    #[cfg_attr(feature = "cli", arg(long))]
    pub distance_weights: bool,
    /// knn: take the features as they are, and not with a mean of 0 and a deviation of 1
    #[cfg_attr(feature = "cli", arg(long))]
    pub unscaled: bool,
}

/// A distance between events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Distance {
    /// The root of the sum of powers of the differences
    Minkowski,
    /// The sum of |x - y| / (|x| + |y|)
    Canberra,
    /// One less the cosine of the angle
    Cosine,
}

impl Options {
    /// Refuses options that the kind does not take, or that contradict each other.
    pub(super) fn check(&self) -> Result<()> {
        for (flag, given, kinds) in self.particular() {
            if given && !kinds.contains(&self.kind) {
                let kinds: Vec<_> = kinds.iter().map(Kind::to_string).collect();
                let (kind, kinds) = (self.kind, kinds.join(", "));
                return Err(Error::invalid(format!(
                    "{flag} does not apply to {kind}, only to {kinds}"
                )));
            }
        }
        self.budget.check()?;
        let complaint = match (self.hold_out, self.folds) {
            (Some(0.0), _) if self.budget.sweep => {
                "[[sweep]] needs the figures that [[hold_out=0]] skips"
            }
            (Some(_), Some(_)) => "give [[hold_out]] or [[folds]], not both",
            (Some(share), _) if !(0.0..=0.9).contains(&share) => {
                "[[hold_out]] must be from 0 to 0.9"
            }
            (_, Some(folds)) if !(2..=100).contains(&folds) => "[[folds]] must be from 2 to 100",
            _ => return Ok(()),
        };
        Err(Error::invalid(complaint))
    }

    /// Whether the fit depends on the features' sizes, and not only on their order.
    pub(super) fn scales_features(&self) -> bool {
        use Kind::*;
        !matches!(self.kind, Bdt | Adaboost | Forest | Bagging | Tree)
            || !self.budget.budgets().is_empty()
    }

    /// Each option that only some kinds take: its flag, whether it is given, and those kinds.
    fn particular(&self) -> Vec<(&str, bool, &[Kind])> {
        use Kind::*;
        const TREES: &[Kind] = &[Bdt, Adaboost, Forest, Bagging, Tree];
        const NETWORKS: &[Kind] = &[Logistic, Linear, Mlp, Cnn, Deepset];
        let (trees, network, classic) = (&self.trees, &self.network, &self.classic);
        vec![
            (
                "[[learning_rate]]",
                self.learning_rate.is_some(),
                &[Bdt, Adaboost, Logistic, Linear, Mlp, Cnn],
            ),
            ("[[trees]]", trees.count.is_some(), &[Bdt, Adaboost, Forest, Bagging]),
            ("[[depth]]", trees.depth.is_some(), TREES),
            ("[[min_leaf]]", trees.min_leaf.is_some(), TREES),
            ("[[feature_fraction]]", trees.feature_fraction.is_some(), &[Bdt, Forest]),
            ("[[subsample]]", trees.subsample.is_some(), &[Bdt]),
            ("[[l2]]", trees.l2.is_some(), &[Bdt]),
            ("[[early_stopping]]", trees.early_stopping.is_some(), &[Bdt]),
            ("[[increasing]]", !trees.increasing.is_empty(), &[Bdt]),
            ("[[decreasing]]", !trees.decreasing.is_empty(), &[Bdt]),
            ("[[regularisation]]", classic.regularisation.is_some(), &[Qda]),
            ("[[shared_covariance]]", classic.shared_covariance, &[Qda]),
            ("[[neighbours]]", classic.neighbours.is_some(), &[Knn]),
            ("[[distance]]", classic.distance.is_some(), &[Knn]),
            ("[[power]]", classic.power.is_some(), &[Knn]),
            ("[[distance_weights]]", classic.distance_weights, &[Knn]),
            ("[[unscaled]]", classic.unscaled, &[Knn]),
            ("[[luts]]", self.budget.luts.is_some(), &[Bdt, Mlp]),
            ("[[sweep]]", self.budget.sweep, &[Bdt, Mlp]),
            ("[[targets]]", !self.targets.is_empty(), NETWORKS),
            ("[[hidden]]", network.hidden.is_some(), &[Mlp, Cnn, Deepset]),
            ("[[activation]]", network.activation.is_some(), &[Mlp, Cnn, Deepset]),
            ("[[output_function]]", network.output.is_some(), NETWORKS),
            ("[[loss]]", network.loss.is_some(), NETWORKS),
            ("[[optimizer]]", network.optimizer.is_some(), NETWORKS),
            ("[[epochs]]", network.epochs.is_some(), NETWORKS),
            ("[[batch_size]]", network.batch_size.is_some(), NETWORKS),
            ("[[weight_decay]]", network.weight_decay.is_some(), NETWORKS),
            ("[[validation]]", network.validation.is_some(), NETWORKS),
            ("[[image]]", network.image.is_some(), &[Cnn]),
            ("[[filters]]", network.filters.is_some(), &[Cnn, Deepset]),
            ("[[particles]]", network.particles.is_some(), &[Deepset]),
            ("[[kernel]]", network.kernel.is_some(), &[Cnn]),
            ("[[pool]]", network.pool.is_some(), &[Cnn, Deepset]),
            ("[[print_loss]]", network.print_loss, NETWORKS),
        ]
    }
}
