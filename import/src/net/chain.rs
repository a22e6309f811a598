//! Joins a pipeline's preprocessing to the trees at its end, when the two were read apart.

use super::{Feature, Net, placed};
use crate::Result;
use crate::boundary::Set;
use crate::trees::{Grove, Node};
use trigsmith_model::{Child, Forest, Link, Model, Op, Test, Tree};

/// The model that gives the outputs of `front` to `trees`, which is one forest on its inputs.
/// Scalers and imputers fold into the thresholds.
pub fn chain(front: Model, trees: Model) -> Result<Model> {
    let ([Op::Inputs, Op::Forest { forest, .. }], Link::Identity) = (&trees.ops[..], &front.link)
    else {
        unsupported!("only plain preprocessing followed by trees can be joined");
    };
    let (output, width) = (front.output(), front.outputs());
    if width != trees.inputs.len() {
        invalid!(
            "the preprocessing gives {width} values, and the trees take {}",
            trees.inputs.len()
        );
    }
    if trees.missing_marker.is_some() {
        unsupported!("trees behind preprocessing must take NaN as their missing value");
    }
    let mut net = Net::after(front, false);
    let x = placed(output, 0..width, &[width])?;
    let scores = net.forest(&x, |features, width| on_features(forest, features, width))?;
    let Model { inputs, ops, accepts_missing, .. } = net.finish(&[scores], &[], vec![])?;
    let model = Model { inputs, ops, accepts_missing, ..trees };
    model.check().map(|()| model)
}

fn on_features(forest: &Forest<f64>, features: &[Feature], width: usize) -> Result<Forest<f64>> {
    let mut grove = Grove::new(width, forest.base.clone());
    for tree in &forest.trees {
        let read = |id: i64| Ok(node(tree, Child::from(id as i32), features));
        grove.add((tree.output, tree.width), i32::from(tree.root()).into(), read)?;
    }
    Ok(grove.forest)
}

fn node(tree: &Tree<f64>, child: Child, features: &[Feature]) -> Node {
    let split = match child {
        Child::Leaf(leaf) => return Node::Leaf(tree.leaf(leaf).into()),
        Child::Split(index) => &tree.splits[index as usize],
    };
    let feature = &features[split.feature];
    let seen = |x| feature.seen(x).clamp(f64::MIN, f64::MAX);
    let set = match &split.test {
        Test::AtMost(threshold) => Set::passing(|x| seen(x) <= *threshold),
        Test::Within(intervals) => {
            Set::union(intervals.iter().map(|&[low, high]| Set::between(seen, low, high)))
        }
    };
    let imputed = Some(seen(f64::NAN)).filter(|value| !value.is_nan());
    let [inside, outside] = [split.left, split.right].map(|child| i32::from(child).into());
    Node::Split {
        feature: feature.index,
        set,
        missing_inside: split.child(imputed) == split.left,
        inside,
        outside,
    }
}
