//! Discriminant analysis: each class is taken to be a Gaussian, and the score is its log-likelihood.
//!
//! With a covariance for each class the model whitens, squares and sums. With a shared one the
//! squares cancel, which leaves Fisher's linear discriminant.

mod gaussian;

use rayon::prelude::*;
use trigsmith_data::Progress;
use trigsmith_model::{Model, Op, Task, Value};

use self::gaussian::Gaussian;
use crate::{Error, Result, Sample};
use trigsmith_common::Cholesky;
use trigsmith_common::require;

/// The most entries of all covariance matrices together.
const MAX_ENTRIES: usize = 1 << 24;

/// The settings of discriminant analysis.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The share of each covariance that is replaced by the features' overall variances.
    pub regularisation: f64,
    /// Whether the classes share one covariance.
    pub shared: bool,
}

/// Fits a Gaussian to each class. No event may have a missing value.
pub fn fit(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Model> {
    check(sample, options)?;
    progress.start("Measuring covariances", None);
    let units = Units::new(sample, progress)?;
    let classes = (0..sample.classes().len()).into_par_iter();
    let moments: Vec<Gaussian> = classes.map(|class| Gaussian::of(sample, class, &units)).collect();
    progress.advance(0)?;
    let whiten = |moments: &Gaussian, whose: &str| {
        moments
            .whitener(options.regularisation)
            .map_err(|features| singular(sample, &units, &features, whose))
    };
    if options.shared {
        let mut model = sample.model("trigsmith qda, shared covariance");
        model.push(linear(
            sample,
            &units,
            &moments,
            &whiten(&Gaussian::pooled(&moments), "the classes")?,
        ));
        return Ok(model);
    }
    let of_class = |(moments, name)| whiten(moments, &format!("class {name:?}"));
    let whiteners: Vec<_> =
        moments.iter().zip(sample.classes()).map(of_class).collect::<Result<_>>()?;
    Ok(quadratic(sample, &units, &moments, &whiteners))
}

fn check(sample: &Sample, options: &Options) -> Result<()> {
    sample.require_classes("qda")?;
    sample.require_complete("qda")?;
    require((0.0..=1.0).contains(&options.regularisation), || {
        "[[regularisation]] must be from 0 to 1".into()
    })?;
    require(sample.classes().len() * sample.width().pow(2) <= MAX_ENTRIES, || {
        format!("qda is limited to {MAX_ENTRIES} for the classes times the square of the features")
    })
}

/// The features that vary, and what gives them a mean of 0 and a variance of 1.
struct Units {
    width: usize,
    features: Vec<usize>,
    means: Vec<f64>,
    scales: Vec<f64>,
}

impl Units {
    fn new(sample: &Sample, progress: &dyn Progress) -> Result<Self> {
        let (means, deviations) = sample.spread();
        let (features, constant): (Vec<_>, Vec<_>) =
            (0..sample.width()).partition(|&feature| deviations[feature] > 0.0);
        require(!features.is_empty(), || "every column is constant".into())?;
        if !constant.is_empty() {
            progress.note(&format!("constant columns play no part: {}", quoted(sample, constant)));
        }
        let means = features.iter().map(|&feature| means[feature]).collect();
        let scales = features.iter().map(|&feature| 1.0 / deviations[feature]).collect();
        Ok(Units { width: sample.width(), features, means, scales })
    }

    /// The layer on raw features that gives `row · (x - origin) + offset` for each row, where all
    /// three are in these units.
    fn layer<'a>(&self, rows: impl Iterator<Item = (&'a [f64], &'a [f64], f64)>) -> Op {
        let (mut weights, mut bias) = (vec![], vec![]);
        for (row, origin, mut offset) in rows {
            let mut raw = vec![0.0; self.width];
            for (index, &feature) in self.features.iter().enumerate() {
                raw[feature] = (row[index] * self.scales[index]) as f32;
                // From the rounded weight, or a feature's offset would magnify the rounding.
                offset -= f64::from(raw[feature])
                    * (self.means[index] + origin[index] / self.scales[index]);
            }
            weights.extend(raw);
            bias.push(offset);
        }
        Op::Dense { input: Value::INPUTS, weights, bias }
    }
}

fn quoted(sample: &Sample, features: impl IntoIterator<Item = usize>) -> String {
    let names: Vec<_> = features.into_iter().map(|f| format!("{:?}", sample.names()[f])).collect();
    names.join(", ")
}

fn singular(sample: &Sample, units: &Units, involved: &[usize], whose: &str) -> Error {
    let columns = quoted(sample, involved.iter().map(|&index| units.features[index]));
    let cause = match involved {
        _ if sample.weights().iter().any(|&weight| weight < 0.0) => {
            format!("with the negative weights, no variance is left in {columns}")
        }
        [_] => format!("column {columns} is constant there"),
        _ => format!("columns {columns} are linearly dependent there"),
    };
    Error::invalid(format!(
        "the covariance of {whose} is singular: {cause}; use [[exclude]], or raise [[regularisation]], \
         to 0.1 for example"
    ))
}

/// Each output's sum from each class's: with two classes, the signal's less the background's.
fn by_output(sample: &Sample, mut classes: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    if sample.task() == Task::Binary {
        let background = classes.remove(0);
        classes[0].iter_mut().zip(background).for_each(|(signal, other)| *signal -= other);
    }
    classes
}

fn linear(sample: &Sample, units: &Units, moments: &[Gaussian], shared: &Cholesky) -> Op {
    // Each class's direction, and then its constant term.
    let terms = |class: &Gaussian| {
        let mut terms = shared.solve(&class.mean);
        let square: f64 = terms.iter().zip(&class.mean).map(|(a, b)| a * b).sum();
        terms.push(libm::log(class.weight / sample.len() as f64) - square / 2.0);
        terms
    };
    let outputs = by_output(sample, moments.iter().map(terms).collect());
    let origin = vec![0.0; units.features.len()];
    units.layer(outputs.iter().map(|terms| (&terms[..], &origin[..], terms[origin.len()])))
}

fn quadratic(
    sample: &Sample,
    units: &Units,
    moments: &[Gaussian],
    whiteners: &[Cholesky],
) -> Model {
    let mut model = sample.model("trigsmith qda");
    let rows = moments
        .iter()
        .zip(whiteners)
        .flat_map(|(class, whitener)| whitener.rows().map(|row| (row, &class.mean[..], 0.0)));
    let white = model.push(units.layer(rows));
    let squares = model.push(Op::Multiply { left: white, right: white });

    // Each class's weights on the squares, and then its constant term.
    let (size, count) = (units.features.len(), moments.len() * units.features.len());
    let terms = |class: usize| {
        let mut terms = vec![0.0; count];
        terms[class * size..][..size].fill(-0.5);
        let prior = libm::log(moments[class].weight / sample.len() as f64);
        terms.push(prior + whiteners[class].log_determinant());
        terms
    };
    let outputs = by_output(sample, (0..moments.len()).map(terms).collect());
    let weights = outputs.iter().flat_map(|terms| &terms[..count]).map(|&x| x as f32).collect();
    let bias = outputs.iter().map(|terms| terms[count]).collect();
    model.push(Op::Dense { input: squares, weights, bias });
    model
}
