//! A student for a processor: the narrowest dense network that follows the teacher closely enough.

use std::collections::BTreeMap;

use trigsmith_cost::mcu::{self, Cost};
use trigsmith_data::Unseen;
use trigsmith_model::{Model, Op};
use trigsmith_trainer::Sample;
use trigsmith_trainer::network::{self, Kind, Options};

use super::{distillation_sample, header};
use crate::controller::{Fitted, Optimiser};
use crate::job::Job;
use crate::sample::DistillationSet;
use crate::{Error, Result};

/// The hidden layers that are tried, the cheapest first.
const SHAPES: [&[usize]; 16] = [
    &[2],
    &[4],
    &[6],
    &[6, 4],
    &[8, 6],
    &[10, 8],
    &[12, 10],
    &[16, 10],
    &[20, 12],
    &[24, 14],
    &[28, 18],
    &[32, 24],
    &[40, 28],
    &[48, 32],
    &[64, 40],
    &[80, 48],
];
/// The most events, and the most multiplications, that training one student goes through.
const EVENTS_SEEN: usize = 1 << 24;
const MULTIPLIES: usize = 1 << 34;

/// The optimiser.
pub(super) struct NarrowStudent<'a> {
    job: &'a Job<'a>,
    events: Option<(DistillationSet, Sample)>,
    /// The students so far, by shape, each with its score error on the typical events.
    trained: BTreeMap<usize, (Model, f64)>,
}

impl<'a> NarrowStudent<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        NarrowStudent { job, events: None, trained: BTreeMap::new() }
    }

    fn layers(&self, shape: usize) -> Vec<[usize; 2]> {
        let widths =
            [&[self.job.given.len()], SHAPES[shape], &[self.job.request.model.outputs()]].concat();
        widths.windows(2).map(|pair| [pair[0], pair[1]]).collect()
    }

    fn train(&mut self, shape: usize) -> Result<(Model, f64)> {
        let multiplies: usize = self.layers(shape).iter().map(|[from, to]| from * to).sum();
        let events = self.events.take().map_or_else(|| distillation_sample(self.job), Ok)?;
        let (set, sample) = self.events.insert(events);
        let options = Options {
            hidden: Some(SHAPES[shape].to_vec()),
            epochs: Some(EVENTS_SEEN.min(MULTIPLIES / multiplies).div_ceil(sample.len())),
            batch_size: Some(256),
            validation: Some(0.03),
            ..Options::default()
        };
        let fitted = network::fit(Kind::Mlp, sample, &options, &Unseen(self.job.request.progress))?;
        let student =
            Model { ops: fitted.ops, accepts_missing: fitted.accepts_missing, ..header(self.job) };
        let errors =
            sample.scores(&student).into_iter().zip(&set.scores).zip(set.units.iter().cycle());
        let weights = set.weights[..set.typical].iter().flat_map(|w| vec![w; set.units.len()]);
        let squares = errors.zip(weights).map(|(((a, b), unit), w)| w * ((a - b) / unit).powi(2));
        Ok((student, (squares.sum::<f64>() / (set.typical * set.units.len()) as f64).sqrt()))
    }
}

impl Optimiser for NarrowStudent<'_> {
    fn fit(&mut self, aim: f64) -> Result<Fitted> {
        let is_cheaper = |&shape: &usize| {
            let cost: Cost =
                self.layers(shape).iter().map(|&[from, to]| mcu::layer(from, to, 1)).sum();
            cost.price() < price(self.job.request.model)
        };
        let (mut open, mut best) = (0..(0..SHAPES.len()).take_while(is_cheaper).count(), None);
        while !open.is_empty() {
            let shape = open.start.midpoint(open.end);
            if !self.trained.contains_key(&shape) {
                let student = self.train(shape)?;
                self.trained.insert(shape, student);
            }
            match self.trained[&shape].1 <= aim {
                true => (open.end, best) = (shape, Some(shape)),
                false => open.start = shape + 1,
            }
        }
        // The aim is only a guess, so the widest student is worth judging even if it misses that.
        let shape = best.or(self.trained.keys().next_back().copied());
        let shape = shape.ok_or_else(|| Error::invalid("no student is cheaper than the model"))?;
        Ok(self.trained[&shape].0.clone().into())
    }
}

fn price(model: &Model) -> f64 {
    let layers = model.ops.iter().map(|op| match op {
        Op::Dense { weights, bias, .. } => mcu::layer(weights.len() / bias.len(), bias.len(), 1),
        Op::Convolution { window, bias, .. } => {
            mcu::layer(window.filter_len(), bias.len(), window.positions())
        }
        _ => Cost::default(),
    });
    layers.sum::<Cost>().price()
}
