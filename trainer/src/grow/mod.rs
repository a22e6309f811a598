//! Histogram-based growth of CART trees, for `bdt`, `adaboost` and `forest`. The trees of a
//! tolerance or a LUT budget are grown by the `optimise` crate instead, against their cost.
//!
//! Features are binned once. A large node finds its split from a histogram, which all threads fill
//! for the smaller child and which the larger gets by subtraction. A small node reads its events.

mod bins;
mod histogram;
mod node;
mod search;
mod shard;
mod sums;
mod thresholds;

use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::{Forest, MAX_TREE_DEPTH, Model, Op, Tree, Value};

pub use self::bins::Bins;
use self::node::Growing;
use self::shard::Shard;
pub use self::sums::Gradients;
use crate::{Result, Sample};
use trigsmith_common::require;

/// The fewest bin updates that are worth handing to another thread.
const SHARED_WORK: usize = 1 << 15;

/// What a tree may look like.
#[derive(Clone)]
pub struct Rules<'a> {
    /// The most splits on a path.
    pub depth: usize,
    /// The fewest fitted events in a leaf.
    pub min_events: usize,
    /// The net weight that a leaf must exceed.
    pub min_weight: f64,
    /// Added to each leaf's weight, which draws its value toward zero.
    pub l2: f64,
    /// The values that leaves stay between.
    pub bounds: [f64; 2],
    /// Whether the bounds are the targets' own, so that a node that reaches them is pure.
    pub pure_at_bounds: bool,
    /// How many features a split tries, drawn at random. `None` tries all, in order.
    pub features_per_split: Option<usize>,
    /// For each feature, 1 if the tree may only rise with it, -1 if only fall, or 0. May be empty.
    pub monotonic: &'a [i8],
}

impl Rules<'_> {
    /// The rules of a tree whose leaves are the weighted means of targets between `bounds`.
    pub fn averaging(depth: usize, min_events: usize, bounds: [f64; 2]) -> Self {
        Rules {
            depth,
            min_events,
            min_weight: 0.0,
            l2: 0.0,
            bounds,
            pure_at_bounds: true,
            features_per_split: None,
            monotonic: &[],
        }
    }

    /// Checks the settings that all tree methods take.
    pub fn check(&self, trees: usize) -> Result<()> {
        const MAX_TREES: usize = 1_000_000;
        require((1..=MAX_TREES).contains(&trees), || {
            format!("[[trees]] is {trees}, but must be from 1 to {MAX_TREES}")
        })?;
        require((1..=MAX_TREE_DEPTH).contains(&self.depth), || {
            format!("[[depth]] is {}, but must be from 1 to {MAX_TREE_DEPTH}", self.depth)
        })?;
        require(self.min_events > 0, || "[[min_leaf]] must be at least 1".into())
    }

    fn direction(&self, feature: usize) -> f64 {
        self.monotonic.get(feature).map_or(0.0, |&direction| direction.into())
    }
}

/// Grows one tree after another on the same binned events.
pub struct Grower<'a> {
    bins: &'a Bins,
    shard_len: usize,
    shards: Vec<Shard>,
    leaves: Vec<u32>,
}

impl<'a> Grower<'a> {
    /// A grower that uses up to this many threads. Its trees do not depend on how many.
    pub fn new(bins: &'a Bins, threads: usize) -> Self {
        let events = bins.events();
        let shard_len = events.div_ceil((events * bins.features() / SHARED_WORK).clamp(1, threads));
        let shard = |first: usize| Shard::new(first..events.min(first + shard_len));
        let shards = (0..events).step_by(shard_len).map(shard).collect();
        Grower { bins, shard_len, shards, leaves: vec![0; events] }
    }

    /// Fits a tree to the gradients of the events that are `fitted`.
    pub fn grow(
        &mut self,
        gradients: &Gradients,
        fitted: impl Fn(usize) -> bool + Sync,
        rules: &Rules,
        random: &mut ChaCha8Rng,
    ) -> Tree<f64> {
        let places = self.shards.par_iter_mut().map(|shard| shard.reset(&fitted)).collect();
        let (tree, ends) =
            Growing::new(self.bins, &mut self.shards, gradients, rules, random).run(places);
        let parts = self.shards.par_iter().zip(self.leaves.par_chunks_mut(self.shard_len));
        parts.enumerate().for_each(|(index, (shard, leaves))| {
            for end in &ends {
                let place = &end.places[index];
                match end.cut.map(|cut| shard::goes_left(self.bins, cut)) {
                    Some(left) => shard.mark(place, |e| end.leaf + u32::from(!left(e)), leaves),
                    None => shard.mark(place, |_| end.leaf, leaves),
                }
            }
        });
        tree
    }

    /// The leaf of the last tree that each event reaches, whether it was fitted or not.
    pub fn leaves(&self) -> &[u32] {
        &self.leaves
    }
}

/// The model that sums a forest's trees.
pub fn forest_model(sample: &Sample, origin: &str, forest: Forest<f64>) -> Model {
    let mut model = Model { accepts_missing: true, ..sample.model(origin) };
    model.push(Op::Forest { input: Value::INPUTS, forest });
    model
}

/// Checks an option that is a share of something.
pub fn check_share(option: &str, share: f64) -> Result<()> {
    require(share > 0.0 && share <= 1.0, || {
        format!("{option} is {share}, but must be above 0 and at most 1")
    })
}

/// How many of the features a share of them is.
pub fn features_per_split(share: f64, features: usize) -> Result<usize> {
    check_share("[[feature_fraction]]", share)?;
    Ok(((share * features as f64).round() as usize).max(1))
}
