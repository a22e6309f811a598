//! What users can choose about a network and its training.

use std::str::FromStr;

use crate::Result;
use trigsmith_common::require;

/// The settings of `logistic`, `linear`, `mlp`, `cnn` and `deepset`. Those left out suit the sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "network"))]
pub struct Options {
    /// The widths of the hidden dense layers [mlp: 64,32; cnn: 64; deepset: 32]
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "N,N"))]
    pub hidden: Option<Vec<usize>>,
    /// The function between layers [default: relu]
    #[cfg_attr(feature = "cli", arg(long))]
    pub activation: Option<Activation>,
    /// What turns scores into predictions [default: by the task]
    #[cfg_attr(feature = "cli", arg(id = "output-function", long, value_name = "FUNCTION"))]
    pub output: Option<Output>,
    /// What is minimised [default: quadratic for identity outputs, else cross-entropy]
    #[cfg_attr(feature = "cli", arg(long))]
    pub loss: Option<Loss>,
    /// How it is minimised [logistic, linear: lbfgs; others: adam]
    #[cfg_attr(feature = "cli", arg(long))]
    pub optimizer: Option<Optimizer>,
    /// The most passes over the events [default: 500]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub epochs: Option<usize>,
    /// The events in one step [default: 32 to 512, by the sample's size]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub batch_size: Option<usize>,
    /// The mean loss gains X/2 times the sum of the squared weights [default: by the sample's size]
    #[cfg_attr(feature = "cli", arg(long, value_name = "X"))]
    pub weight_decay: Option<f64>,
    /// Print the loss after every epoch
    #[cfg_attr(feature = "cli", arg(long))]
    pub print_loss: bool,
    /// cnn: the shape of the features, with channels last; a 1D signal has one row [default: a
    /// square if they make one, else a row]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ROWSxCOLUMNS[xCHANNELS]"))]
    pub image: Option<Image>,
    /// deepset: the number of particles. The features are those of one particle after another
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub particles: Option<usize>,
    /// The filters in each convolution, or each layer that particles share [cnn: 16,32; deepset: 32,32]
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "N,N"))]
    pub filters: Option<Vec<usize>>,
    /// cnn: the side of each filter [default: 3]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub kernel: Option<usize>,
    /// What halves an image after each convolution, or joins the particles [cnn: max; deepset: average]
    #[cfg_attr(feature = "cli", arg(long))]
    pub pool: Option<Pool>,
    /// The size of the first steps.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub learning_rate: Option<f64>,
    /// The fraction of events that is held out to decide when to stop; 0 trains for every epoch
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub validation: Option<f64>,
    /// The seed of the first weights and of the events' order.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub seed: u64,
}

/// The function between layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Activation {
    /// max(x, 0)
    #[default]
    Relu,
    /// The hyperbolic tangent
    Tanh,
}

/// What turns scores into predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Output {
    /// The scores themselves
    Identity,
    /// A probability for each score
    Logistic,
    /// Probabilities that sum to 1
    Softmax,
}

/// How predictions are compared with targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Loss {
    /// The negative log-likelihood
    CrossEntropy,
    /// Half the squared difference
    Quadratic,
}

/// How the loss is minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Optimizer {
    /// Adam on mini-batches
    Adam,
    /// Gradient descent with momentum on mini-batches
    Sgd,
    /// L-BFGS on all events at once, to the minimum
    Lbfgs,
}

/// What halves an image after a convolution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Pool {
    /// The largest of each 2x2 pixels, or of all particles
    #[default]
    Max,
    /// Their mean
    Average,
    /// Nothing: the image keeps its size
    None,
}

/// The shape of an image that is stored row by row, with the channels last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its rows and columns.
    pub size: [usize; 2],
    /// The number of values in a pixel.
    pub channels: usize,
}

impl FromStr for Image {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let sizes: Option<Vec<usize>> = text.split('x').map(|size| size.parse().ok()).collect();
        match sizes.as_deref() {
            Some(&[rows, columns]) => Ok(Image { size: [rows, columns], channels: 1 }),
            Some(&[rows, columns, channels]) => Ok(Image { size: [rows, columns], channels }),
            _ => Err("give ROWSxCOLUMNS or ROWSxCOLUMNSxCHANNELS, such as 8x8, 9x9x3 or 1x100"),
        }
    }
}

impl Options {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        let counts = [
            ("[[hidden]]", self.hidden.as_deref().unwrap_or_default()),
            ("[[filters]]", self.filters.as_deref().unwrap_or_default()),
            ("[[epochs]]", self.epochs.as_slice()),
            ("[[batch_size]]", self.batch_size.as_slice()),
            ("[[kernel]]", self.kernel.as_slice()),
        ];
        for (flag, counts) in counts {
            require(counts.iter().all(|count| (1..=MAX_COUNT).contains(count)), || {
                format!("{flag} must be from 1 to {MAX_COUNT}")
            })?;
        }
        require(self.learning_rate.is_none_or(|rate| rate > 0.0 && rate.is_finite()), || {
            "[[learning_rate]] must be a positive number".into()
        })?;
        require(self.weight_decay.is_none_or(|decay| decay >= 0.0 && decay.is_finite()), || {
            "[[weight_decay]] must be 0 or a positive number".into()
        })?;
        require(self.validation.is_none_or(|fraction| (0.0..=0.5).contains(&fraction)), || {
            "[[validation]] must be from 0 to 0.5".into()
        })
    }
}

const MAX_COUNT: usize = 1 << 20;
