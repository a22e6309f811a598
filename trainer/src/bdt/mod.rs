//! Gradient boosting (Friedman, 2001), in the second-order form of XGBoost: each tree takes a Newton
//! step on the loss that the others leave.

pub(crate) mod loss;

use rand::Rng;
use trigsmith_data::Progress;
use trigsmith_model::{Forest, Model, Task, Tree};

use self::loss::Scores;
use crate::grow::{self, Bins, Gradients, Grower, Rules};
use crate::{Result, Sample, random};
use trigsmith_common::require;

/// The share of the events that early stopping watches, and does not fit.
const WATCHED: f64 = 0.1;

/// The settings of boosting.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of rounds. Each adds one tree for each output.
    pub trees: usize,
    /// The most splits on a path.
    pub depth: usize,
    /// The share of its step that each tree takes.
    pub learning_rate: f64,
    /// The fewest events in a leaf.
    pub min_leaf: usize,
    /// The penalty on the squares of the leaves.
    pub l2: f64,
    /// The share of the events that each round fits.
    pub subsample: f64,
    /// The share of the features that each split tries.
    pub feature_fraction: f64,
    /// Stop once this many rounds have not improved the loss of events that are not fitted.
    pub early_stopping: Option<usize>,
    /// For each feature, 1 if the score may only rise with it, -1 if only fall, or 0. May be empty.
    pub monotonic: Vec<i8>,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            trees: 100,
            depth: 4,
            learning_rate: 0.1,
            min_leaf: 1,
            l2: 1.0,
            subsample: 1.0,
            feature_fraction: 1.0,
            early_stopping: None,
            monotonic: vec![],
            seed: 0,
        }
    }
}

impl Options {
    /// Refuses settings that are out of range, or that do not suit the sample.
    pub fn check(&self, sample: &Sample) -> Result<()> {
        self.rules(sample).map(drop)
    }

    fn rules(&self, sample: &Sample) -> Result<Rules<'_>> {
        grow::check_share("[[learning_rate]]", self.learning_rate)?;
        grow::check_share("[[subsample]]", self.subsample)?;
        require((0.0..f64::INFINITY).contains(&self.l2), || "[[l2]] must be 0 or more".into())?;
        require(self.early_stopping != Some(0), || "[[early_stopping]] must be at least 1".into())?;
        require(self.monotonic.is_empty() || sample.task() != Task::Multiclass, || {
            "a monotonic constraint has no meaning with more than two classes".into()
        })?;
        let tried = grow::features_per_split(self.feature_fraction, sample.width())?;
        let limit = loss::step_limit(sample);
        let rules = Rules {
            depth: self.depth,
            min_events: self.min_leaf,
            // The curvature of one ordinary event in a regression, or four on a class boundary.
            min_weight: 0.999,
            l2: self.l2,
            bounds: [-limit, limit],
            pure_at_bounds: false,
            features_per_split: Some(tried).filter(|&tried| tried < sample.width()),
            monotonic: &self.monotonic,
        };
        rules.check(self.trees).map(|()| rules)
    }
}

/// Boosts trees on all cores.
pub fn fit(sample: &Sample, options: &Options, progress: &dyn Progress) -> Result<Model> {
    let rules = options.rules(sample)?;
    // Inside the pool, the many short parallel steps need not wake a thread each.
    let forest = rayon::scope(|_| boost(sample, options, &rules, progress))?;
    let mut model = grow::forest_model(sample, "trigsmith bdt", forest);
    model.monotonic = options.monotonic.clone();
    Ok(model)
}

fn boost(
    sample: &Sample,
    options: &Options,
    rules: &Rules,
    progress: &dyn Progress,
) -> Result<Forest<f64>> {
    progress.start("Boosting", Some(options.trees as u64));
    let mut watch =
        options.early_stopping.map(|n| Watch::new(sample, n, options.seed)).transpose()?;
    let mut usable: Vec<bool> = sample.weights().iter().map(|&weight| weight != 0.0).collect();
    watch.iter().flat_map(|watch| &watch.events).for_each(|&event| usable[event as usize] = false);

    let bins = Bins::new(sample);
    let mut grower = Grower::new(&bins, rayon::current_num_threads());
    let mut gradients = Gradients::new(sample.len(), 1);
    let mut forest = Forest { base: loss::base(sample), trees: vec![] };
    let mut scores = Scores::new(sample, &forest.base);
    let mut random = random::stream(options.seed, 0);
    for _ in 0..options.trees {
        let round = random.next_u64();
        let fitted = |event: usize| usable[event] & random::picks(round, event, options.subsample);
        scores.start_round();
        for output in 0..sample.outputs() {
            scores.derive(output, gradients.first_mut());
            let step = grower.grow(&gradients, fitted, rules, &mut random);
            let tree = Tree { output, ..step.map_leaves(|_, value| value * options.learning_rate) };
            scores.add(&tree, grower.leaves());
            forest.trees.push(tree);
        }
        progress.advance(1)?;
        if watch.as_mut().is_some_and(|watch| watch.gives_up(&scores)) {
            break;
        }
    }
    if let Some(Watch { best_round, .. }) = watch {
        forest.trees.truncate(best_round * sample.outputs());
        progress.note(&format!("early stopping kept {best_round} of {} rounds", options.trees));
    }
    Ok(forest)
}

/// Early stopping: follows the loss of events that are not fitted.
struct Watch {
    events: Vec<u32>,
    patience: usize,
    round: usize,
    best_round: usize,
    best_loss: f64,
}

impl Watch {
    fn new(sample: &Sample, patience: usize, seed: u64) -> Result<Self> {
        let (_, events) = sample.fold(0.0..WATCHED, seed);
        require(!events.is_empty(), || "there are too few events for [[early_stopping]]".into())?;
        Ok(Watch { events, patience, round: 0, best_round: 1, best_loss: f64::INFINITY })
    }

    fn gives_up(&mut self, scores: &Scores) -> bool {
        self.round += 1;
        let loss = scores.loss(&self.events);
        if loss < self.best_loss {
            (self.best_round, self.best_loss) = (self.round, loss);
        }
        self.round - self.best_round >= self.patience
    }
}
