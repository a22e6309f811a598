//! Boosted trees for a number of LUTs.
//!
//! Ordinary boosting first shows where the thresholds that matter lie, and the ports are placed
//! on those. The trees are then regrown with a price on each comparator and each bit of a leaf.

use rand::seq::SliceRandom;
use trigsmith_data::Progress;
use trigsmith_model::Format;

use super::teaching::{self, Teach};
use crate::error::require;
use crate::progress::Unseen;
use crate::shrink::forest::{Booster, Port, rows_to_fit};
use crate::{Error, Result, Sample, bdt, network, random};

pub use crate::shrink::forest::Draft;

/// Among the teachers, the float forest counts as this many networks.
const FOREST_VOTES: usize = 2;

/// Events that are ready to teach forests of any size.
pub struct Tutor(Booster);

impl Tutor {
    /// Prepares a sample. `declared` has each feature's port, where that is fixed. The float trees
    /// take the `options`.
    pub fn new(
        sample: &Sample,
        declared: &[Option<Format>],
        teacher: Option<Teach>,
        options: &bdt::Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        require(options.monotonic.is_empty(), || {
            "--luts does not keep --increasing or --decreasing: train without a budget, and use `compile --tolerance`".into()
        })?;
        options.rules(sample)?;
        super::check(sample, declared)?;
        let taught = match teacher {
            Some(teach) => teaching::by(teach, sample, options.seed)?,
            None => {
                let settings = network::Options { seed: options.seed, ..Default::default() };
                let mut teachers = teaching::networks(sample, &settings, progress)?;
                let trees = bdt::fit(sample, options, &Unseen(progress))?;
                teachers.extend(vec![trees; FOREST_VOTES]);
                teaching::by_mean_of(&teachers, sample, options.seed, progress)?
            }
        };
        let lessons = by_weight(&taught, rows_to_fit(taught.width(), taught.outputs()))?;
        let guide = bdt::fit(&lessons, options, progress)?;
        let port = |(feature, declared): (usize, &Option<Format>)| match *declared {
            Some(format) => Port { format, free: false },
            None => Port::free(sample.has_missing(feature)),
        };
        let ports: Vec<Port> = declared.iter().enumerate().map(port).collect();
        let booster = Booster::new(&guide, &lessons, &ports);
        booster.map(Tutor).ok_or_else(|| {
            Error::Invalid(
                "the features say nothing of the targets, so there is nothing to fit".into(),
            )
        })
    }

    /// The fewest LUTs that are worth aiming at: a small tree for each output.
    pub fn fewest_luts(&self) -> f64 {
        6.0 * self.0.outputs() as f64
    }

    /// A forest of about `luts` LUTs.
    pub fn draft(&self, luts: f64, progress: &dyn Progress) -> Result<Draft<'_>> {
        Ok(self.0.draft(luts, progress)?)
    }
}

/// `count` events of equal weight, in a random order. Each is drawn as often as its weight asks.
fn by_weight(sample: &Sample, count: usize) -> Result<Sample> {
    let mut random = random::stream(0, 3);
    let mut order: Vec<u32> = (0..sample.len() as u32).collect();
    order.shuffle(&mut random);
    let total: f64 = sample.weights().iter().map(|&weight| f64::from(weight)).sum();
    let (mut drawn, mut owed) = (Vec::with_capacity(count + 1), 0.5);
    for event in order {
        owed += f64::from(sample.weights()[event as usize]) * count as f64 / total;
        drawn.resize((owed as usize).min(count), event);
    }
    drawn.shuffle(&mut random);
    sample.subset(&drawn).with_weights(&vec![1.0; drawn.len()])
}
