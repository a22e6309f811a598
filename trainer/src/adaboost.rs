//! AdaBoost: each tree votes for a class, and the events that it gets wrong gain weight.
//!
//! With two classes the score is the weighted vote F of trees with leaves of ±1, and the signal's
//! probability is logistic(2F). With more it is SAMME, and the softmax of the votes.

use std::convert::Infallible;

use trigsmith_data::Progress;
use trigsmith_model::{Child, Forest, Function, Growth, Link, Model, Split, Task, Tree};

use crate::grow::{self, Bins, Gradients, Grower, Rules};
use crate::{Result, Sample, random};
use trigsmith_common::require;

/// How many times the noise of negative weights a tree's odds allow for.
const CAUTION: f64 = 10.0;

/// The settings of AdaBoost.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most trees.
    pub trees: usize,
    /// The most splits on a path.
    pub depth: usize,
    /// Scales each tree's vote.
    pub learning_rate: f64,
    /// The fewest events in a leaf.
    pub min_leaf: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options { trees: 50, depth: 1, learning_rate: 1.0, min_leaf: 1 }
    }
}

/// Boosts voting trees.
pub fn fit(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Model> {
    sample.require_classes("adaboost")?;
    let rules = Rules::averaging(options.depth, options.min_leaf, [0.0, 1.0]);
    rules.check(options.trees)?;
    require(options.learning_rate > 0.0 && options.learning_rate <= 2.0, || {
        format!("[[learning_rate]] is {}, but must be above 0 and at most 2", options.learning_rate)
    })?;
    let trees = rayon::scope(|_| boost(sample, options, &rules, progress))?;
    let forest = Forest { base: vec![0.0; sample.outputs()], trees };
    let mut model = grow::forest_model(sample, "trigsmith adaboost", forest);
    if sample.task() == Task::Binary {
        model.link = Link::Each { function: Function::Sigmoid, scale: 2.0 };
    }
    Ok(model)
}

fn boost(
    sample: &Sample,
    options: &Options,
    rules: &Rules,
    progress: &dyn Progress,
) -> Result<Vec<Tree<f64>>> {
    /// The odds that a faultless tree is taken to have, which keeps its vote finite.
    const BEST_ODDS: f64 = 1e10;
    progress.start("Boosting", Some(options.trees as u64));
    let bins = Bins::new(sample);
    let mut grower = Grower::new(&bins, rayon::current_num_threads());
    let mut masses = Masses::new(sample);
    let mut random = random::stream(0, 0);
    let mut trees = vec![];
    while trees.len() < options.trees {
        let fitted = |event: usize| sample.weights()[event] != 0.0;
        let tree = grower.grow(&masses.gradients, fitted, rules, &mut random);
        let votes: Vec<usize> = tree.leaves.chunks(tree.width).map(favourite).collect();
        let vote = |event: usize| votes[grower.leaves()[event] as usize];
        let outcome = masses.outcome(vote);
        let odds = outcome.odds(masses.classes).min(BEST_ODDS);
        if odds <= 1.0 + 1e-9 {
            progress.note(&format!("stopped at {} trees: the next is only chance", trees.len()));
            break;
        }
        let say = options.learning_rate * libm::log(odds);
        trees.push(voting_tree(&tree, &votes, say));
        if odds == BEST_ODDS {
            progress.note(&format!("stopped at {} trees: the last makes no error", trees.len()));
            break;
        }
        let factor = libm::exp(say);
        let scale = sample.len() as f64 / (outcome.right + factor * outcome.wrong);
        masses.scale(vote, [scale * factor, scale]);
        progress.advance(1)?;
    }
    Ok(trees)
}

/// The class with the most weight in a leaf.
fn favourite(shares: &[f64]) -> usize {
    match shares {
        [signal] => usize::from(*signal > 0.5),
        _ => crate::highest(shares),
    }
}

/// The tree with votes of this weight for leaves, less the splits that do not change the vote.
fn voting_tree(tree: &Tree<f64>, votes: &[usize], say: f64) -> Tree<f64> {
    let vote_of = |node, agreed: &[Option<usize>]| match node {
        Child::Leaf(leaf) => Some(votes[leaf as usize]),
        Child::Split(index) => agreed[index as usize],
    };
    let mut agreed = vec![None; tree.splits.len()];
    for (index, split) in tree.splits.iter().enumerate().rev() {
        let (left, right) = (vote_of(split.left, &agreed), vote_of(split.right, &agreed));
        agreed[index] = left.filter(|_| left == right);
    }
    let leaf = |vote: usize| match tree.width {
        1 => vec![(vote as f64 - 0.5) * say],
        classes => (0..classes).map(|class| f64::from(class == vote) * say).collect(),
    };
    let Ok(voting) = Tree::grow(0, tree.width, tree.root(), |node| {
        Ok::<_, Infallible>(match (node, vote_of(node, &agreed)) {
            (Child::Split(index), None) => {
                let Split { feature, test, missing_left, left, right } =
                    tree.splits[index as usize].clone();
                Growth::Split { feature, test, missing_left, left, right }
            }
            (_, vote) => Growth::Leaf(leaf(vote.expect("a leaf has a vote"))),
        })
    });
    voting
}

/// The net weight that a tree's votes get right and wrong.
struct Outcome {
    right: f64,
    wrong: f64,
    /// The statistical error that the negative weights bring.
    noise: f64,
}

impl Outcome {
    /// How much better than chance the votes are.
    fn odds(&self, classes: usize) -> f64 {
        // Boosting a negative weight lowers the error, which boosts it further. Adding some noise
        // to both sides makes the votes timid before that runs away.
        let caution = CAUTION * self.noise;
        let (right, wrong) = (self.right + caution, self.wrong / (classes - 1) as f64 + caution);
        match (self.wrong > 0.0, self.noise > 0.0) {
            (true, _) => right / wrong,
            (false, true) => 1.0,
            (false, false) => f64::INFINITY,
        }
    }
}

/// Each event's weight in each class. A label puts it all in one; a teacher spreads it.
struct Masses {
    classes: usize,
    masses: Vec<f64>,
    gradients: Gradients,
}

impl Masses {
    fn new(sample: &Sample) -> Self {
        let classes = sample.classes().len();
        let of_event = |(event, &weight): (usize, &f32)| {
            (0..classes).map(move |class| f64::from(weight * sample.membership(event, class)))
        };
        let masses = sample.weights().iter().enumerate().flat_map(of_event).collect();
        let mut new =
            Masses { classes, masses, gradients: Gradients::new(sample.len(), sample.outputs()) };
        new.scale(|_| 0, [1.0; 2]);
        new
    }

    fn outcome(&self, vote: impl Fn(usize) -> usize) -> Outcome {
        let (mut right, mut total, mut squares) = (0.0, 0.0, 0.0);
        for (event, masses) in self.masses.chunks_exact(self.classes).enumerate() {
            let weight: f64 = masses.iter().sum();
            right += masses[vote(event)];
            total += weight;
            squares += if weight < 0.0 { weight * weight } else { 0.0 };
        }
        Outcome { right, wrong: total - right, noise: f64::sqrt(squares) }
    }

    /// Multiplies what the votes get wrong by the first factor, and the rest by the second.
    fn scale(&mut self, vote: impl Fn(usize) -> usize, factors: [f64; 2]) {
        // Two classes have one output, the signal's.
        let skipped = self.classes - self.gradients.outputs();
        for (event, masses) in self.masses.chunks_exact_mut(self.classes).enumerate() {
            let vote = vote(event);
            for (class, mass) in masses.iter_mut().enumerate() {
                *mass = (*mass * factors[usize::from(class == vote)]).clamp(-1e20, 1e20);
            }
            let weight = masses.iter().sum::<f64>() as f32;
            self.gradients.set(event, weight, |output| masses[skipped + output] as f32);
        }
    }
}
