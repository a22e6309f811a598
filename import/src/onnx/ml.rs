//! The operators of ONNX-ML.

use super::ensembles;
use super::layout::gather;
use super::links::{both_probabilities, post_transform};
use super::node::Node;
use crate::Result;
use crate::net::{Net, Tensor};

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    let x = node.operand(0)?;
    let list = |name, default| -> Result<Tensor> {
        let numbers = node.reals(name)?;
        Ok(if numbers.is_empty() { Tensor::scalar(default) } else { Tensor::of(numbers) })
    };
    Ok(Some(match node.op() {
        "ZipMap" => x.clone(),
        "Scaler" => {
            let centred = net.subtract(x, &list("offset", 0.0)?)?;
            net.multiply(&centred, &list("scale", 1.0)?)?
        }
        "Imputer" if node.float("replaced_value_float").is_some_and(f64::is_nan) => {
            net.fill(x, &list("imputed_value_floats", 0.0)?)?
        }
        "Imputer" => unsupported!("only NaN can be imputed: mark missing values with NaN"),
        "ArrayFeatureExtractor" => gather(x, x.axis(-1)?, &node.operand(1)?.reshape_open(&[-1])?)?,
        "FeatureVectorizer" => {
            let parts = node.all_operands();
            if !parts
                .iter()
                .map(|part| part.len() as i64)
                .eq(node.ints("inputdimensions").iter().copied())
            {
                unsupported!("its `inputdimensions` must be the sizes of its operands");
            }
            Tensor::list(parts.iter().flat_map(Tensor::cells).copied()).reshape_open(&[1, -1])?
        }
        "Normalizer" if node.text("norm") == Some("L1") => net.normalise(x)?,
        "Normalizer" => unsupported!("only the norm L1 is supported"),
        "SVMClassifier" | "SVMRegressor" => support_vectors(net, node, x)?,
        "LinearClassifier" | "LinearRegressor" => linear(net, node, x, &list("intercepts", 0.0)?)?,
        "TreeEnsembleClassifier" | "TreeEnsembleRegressor" => ensembles::by_ids(net, node, x)?,
        "TreeEnsemble" => ensembles::by_roots(net, node, x)?,
        _ => return Ok(None),
    }))
}

fn linear(net: &mut Net, node: &Node, x: &Tensor, intercepts: &Tensor) -> Result<Tensor> {
    let rows = Tensor::of(node.reals("coefficients")?).reshape_open(&[-1, x.len() as i64])?;
    let transform = node.text("post_transform").unwrap_or("NONE");
    let count = rows.shape()[0];
    if node.op() == "LinearClassifier" && count == 1 {
        unsupported!("a classifier needs one row of coefficients for each class");
    }
    let mut scores = |rows: &Tensor, intercepts: &Tensor| {
        let sums = net.dense(&x.reshape(&[1, x.len()])?, rows)?;
        net.add(&sums, intercepts)
    };
    let intercepts = intercepts.broadcast(&[count])?;
    if transform == "LOGISTIC" && count == 2 && mirrored(&rows)? && mirrored(&intercepts)? {
        let signal = scores(&rows.select(0, 1..2)?, &intercepts.select(0, 1..2)?)?;
        return both_probabilities(net, &signal);
    }
    let scores = scores(&rows, &intercepts)?;
    post_transform(net, &scores, transform)
}

/// A linear kernel makes the support vectors one row of weights.
fn support_vectors(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    let (factors, vectors) = (node.reals("coefficients")?, node.reals("support_vectors")?);
    let is_classifier = node.op() == "SVMClassifier";
    let obstacle = if node.text("kernel_type").is_some_and(|kernel| kernel != "LINEAR") {
        "its kernel is not linear"
    } else if is_classifier && node.ints("vectors_per_class").len() != 2 {
        "it votes between pairs of classes"
    } else if !node.reals("prob_a")?.is_empty() || node.flag("one_class", false) {
        "it turns its margin into a probability or a decision"
    } else {
        if vectors.len() != factors.len() * x.len() || factors.is_empty() {
            invalid!("its `support_vectors` do not fit its `coefficients` and its input");
        }
        let column = |at: usize| {
            vectors[at..].iter().step_by(x.len()).zip(&factors).map(|(v, f)| v * f).sum()
        };
        let weights = Tensor::of((0..x.len()).map(column)).reshape(&[1, x.len()])?;
        let sum = net.dense(&x.reshape(&[1, x.len()])?, &weights)?;
        let sum = net.add(&sum, &Tensor::of(node.reals("rho")?).reshape(&[1])?)?;
        // A positive sum votes for the first class.
        let margin = net.rescale(&sum, if is_classifier { -1.0 } else { 1.0 }, 0.0)?;
        return post_transform(net, &margin, node.text("post_transform").unwrap_or("NONE"));
    };
    unsupported!("{obstacle}, and only a plain linear SVM is read: {}", super::REFIT)
}

/// Whether the second half of a constant is the negative of the first.
fn mirrored(tensor: &Tensor) -> Result<bool> {
    let numbers = tensor.numbers()?;
    let (first, second) = numbers.split_at(numbers.len() / 2);
    Ok(first.iter().zip(second).all(|(a, b)| *a == -b))
}
