//! Trees whose leaves are class shares or mean targets: one alone, or many averaged.
//!
//! Bagging fits each tree to a bootstrap sample. A random forest also draws the features that each
//! split may try.

use rand::RngExt;
use rayon::prelude::*;
use trigsmith_data::Progress;
use trigsmith_model::{Forest, Link, Model, Task, Tree};

use crate::grow::{self, Bins, Gradients, Grower, Rules};
use crate::{Result, Sample, random};

/// The settings of averaged trees.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of trees.
    pub trees: usize,
    /// The most splits on a path.
    pub depth: usize,
    /// The fewest events in a leaf.
    pub min_leaf: usize,
    /// Whether each tree is fitted to events drawn with replacement, and not to all of them.
    pub bootstrap: bool,
    /// The share of the features that each split tries. `None` is the square root of their number
    /// in a classifier, and all of them in a regression.
    pub feature_fraction: Option<f64>,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Options {
    /// A random forest.
    pub fn forest() -> Self {
        Options {
            trees: 100,
            depth: 6,
            min_leaf: 1,
            bootstrap: true,
            feature_fraction: None,
            seed: 0,
        }
    }

    /// Bagged trees.
    pub fn bagging() -> Self {
        Options { trees: 10, feature_fraction: Some(1.0), ..Self::forest() }
    }

    /// One decision tree.
    pub fn tree() -> Self {
        Options { trees: 1, bootstrap: false, ..Self::bagging() }
    }

    fn origin(&self) -> &str {
        match (self.bootstrap, self.feature_fraction) {
            (false, _) => "trigsmith tree",
            (true, Some(1.0)) => "trigsmith bagging",
            (true, _) => "trigsmith forest",
        }
    }
}

/// Grows the trees on all cores.
pub fn fit(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Model> {
    grow_all(sample, options, progress, |_, _| {})
}

/// Also gives each event's scores from the trees that did not draw it, or NaN if all did.
pub fn fit_out_of_bag(
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
) -> Result<(Model, Vec<f64>)> {
    let outputs = sample.outputs();
    let (mut sums, mut counts) = (vec![0.0; sample.len() * outputs], vec![0u32; sample.len()]);
    let model = grow_all(sample, options, progress, |tree, planter| {
        let events = planter.draws.iter().zip(planter.grower.leaves());
        for ((sums, count), (&draws, &leaf)) in
            sums.chunks_mut(outputs).zip(&mut counts).zip(events)
        {
            let out = u32::from(draws == 0);
            *count += out;
            sums.iter_mut().zip(tree.leaf(leaf)).for_each(|(sum, x)| *sum += x * f64::from(out));
        }
    })?;
    let centres = centres(sample);
    for (sums, &count) in sums.chunks_mut(outputs).zip(&counts) {
        sums.iter_mut().zip(&centres).for_each(|(sum, at)| *sum = at + *sum / f64::from(count));
    }
    Ok((model, sums))
}

/// What the leaves are measured from. An offset in a quantity would swamp its differences.
fn centres(sample: &Sample) -> Vec<f64> {
    match sample.task() {
        Task::Regression => sample.mean_targets(),
        Task::Binary | Task::Multiclass => vec![0.0; sample.outputs()],
    }
}

fn rules(sample: &Sample, options: &Options, centres: &[f64]) -> Result<Rules<'static>> {
    let [low, high] = sample.target_range();
    let bounds = centres.iter().fold([0.0f64; 2], |[a, b], at| [a.min(low - at), b.max(high - at)]);
    let tried = match (options.feature_fraction, sample.task()) {
        (Some(share), _) => grow::features_per_split(share, sample.width())?,
        (None, Task::Regression) => sample.width(),
        (None, _) => sample.width().isqrt(),
    };
    let rules = Rules::averaging(options.depth, options.min_leaf, bounds);
    rules.check(options.trees).map(|()| Rules { features_per_split: Some(tried), ..rules })
}

/// Grows one tree on each thread at a time, and shows them to `watch` in order.
fn grow_all(
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
    mut watch: impl FnMut(&Tree<f64>, &Planter) + Send,
) -> Result<Model> {
    let base = centres(sample);
    let rules = rules(sample, options, &base)?;
    progress.start("Growing trees", Some(options.trees as u64));
    let bins = Bins::new(sample);
    let threads = rayon::current_num_threads();
    let abreast = threads.min(options.trees);
    let planter = |_| Planter {
        grower: Grower::new(&bins, threads / abreast),
        gradients: Gradients::new(sample.len(), sample.outputs()),
        draws: vec![1; sample.len()],
    };
    let mut planters: Vec<Planter> = (0..abreast).map(planter).collect();
    let mut trees = vec![];
    rayon::scope(|_| -> Result<()> {
        while trees.len() < options.trees {
            let batch = planters.par_iter_mut().zip(trees.len()..options.trees);
            let grown: Vec<_> = batch
                .map(|(planter, n)| planter.plant(sample, options, &rules, &base, n))
                .collect();
            progress.advance(grown.len() as u64)?;
            for (tree, planter) in grown.into_iter().zip(&planters) {
                watch(&tree, planter);
                trees.push(tree.map_leaves(|_, value| value / options.trees as f64));
            }
        }
        Ok(())
    })?;
    let model = grow::forest_model(sample, options.origin(), Forest { base, trees });
    Ok(Model { link: Link::Identity, ..model })
}

/// What one thread needs to grow trees.
struct Planter<'a> {
    grower: Grower<'a>,
    gradients: Gradients,
    /// How often the last tree drew each event.
    draws: Vec<u8>,
}

impl Planter<'_> {
    fn plant(
        &mut self,
        sample: &Sample,
        options: &Options,
        rules: &Rules,
        centres: &[f64],
        number: usize,
    ) -> Tree<f64> {
        let mut random = random::stream(options.seed, number as u64);
        if options.bootstrap {
            self.draws.fill(0);
            for _ in 0..sample.len() {
                let draws = &mut self.draws[random.random_range(0..sample.len() as u32) as usize];
                *draws = draws.saturating_add(1);
            }
        }
        for (event, (&draws, weight)) in self.draws.iter().zip(sample.weights()).enumerate() {
            let weight = f32::from(draws) * weight;
            let target =
                |output| (f64::from(sample.target(event, output)) - centres[output]) as f32;
            self.gradients.set(event, weight, |output| weight * target(output));
        }
        let fitted = |event: usize| (self.draws[event] > 0) & (sample.weights()[event] != 0.0);
        self.grower.grow(&self.gradients, fitted, rules, &mut random)
    }
}
