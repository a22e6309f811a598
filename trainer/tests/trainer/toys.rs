//! Seeded samples whose truth is known.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use trigsmith_model::{Forest, Model, Op};
use trigsmith_trainer::{Sample, Targets};

/// Each class's share of the events, mean, and matrix from unit Gaussians (lower triangle).
const CLASSES: [(f64, [f64; 2], [f64; 3]); 2] =
    [(0.6, [0.0, 1000.0], [1.0, 30.0, 80.0]), (0.4, [1.0, 1060.0], [0.7, -40.0, 60.0])];

/// Two Gaussian classes in two features of very different scales.
pub struct Gaussians {
    pub features: Vec<f32>,
    pub labels: Vec<u32>,
}

impl Gaussians {
    pub fn draw(events: usize, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let labels: Vec<u32> =
            (0..events).map(|_| random.random_bool(CLASSES[1].0).into()).collect();
        let event = |&label: &u32| {
            let (_, mean, [a, b, c]) = CLASSES[label as usize];
            let [u, v]: [f64; 2] = [random.sample(StandardNormal), random.sample(StandardNormal)];
            [(mean[0] + a * u) as f32, (mean[1] + b * u + c * v) as f32]
        };
        Gaussians { features: labels.iter().flat_map(event).collect(), labels }
    }

    pub fn sample(&self) -> Sample {
        labelled(self.features.clone(), self.labels.clone(), None)
    }

    /// Each event's true probability of being signal.
    pub fn posteriors(&self) -> Vec<f64> {
        let posterior = |x: &[f32]| {
            let [background, signal] = CLASSES.map(|(prior, mean, [a, b, c])| {
                let u = (f64::from(x[0]) - mean[0]) / a;
                let v = (f64::from(x[1]) - mean[1] - b * u) / c;
                prior / (a * c) * (-(u * u + v * v) / 2.0).exp()
            });
            signal / (signal + background)
        };
        self.features.chunks(2).map(posterior).collect()
    }
}

/// Numbers between 0 and 1.
pub fn uniform(count: usize, seed: u64) -> Vec<f32> {
    ChaCha8Rng::seed_from_u64(seed).random_iter().take(count).collect()
}

fn names(width: usize) -> Vec<String> {
    (0..width).map(|feature| format!("x{feature}")).collect()
}

pub fn labelled(features: Vec<f32>, labels: Vec<u32>, weights: Option<&[f64]>) -> Sample {
    let classes = (0..=*labels.iter().max().unwrap()).map(|class| class.to_string()).collect();
    let names = names(features.len() / labels.len());
    Sample::new(names, features, Targets::Labels { classes, labels }, weights).unwrap()
}

pub fn measured(features: Vec<f32>, values: Vec<f32>, weights: Option<&[f64]>) -> Sample {
    let names = names(features.len() / values.len());
    Sample::new(names, features, Targets::Quantities { outputs: 1, values }, weights).unwrap()
}

pub fn predictions(model: &Model, sample: &Sample) -> Vec<f64> {
    model.check().unwrap();
    model.predict(&sample.rows().flatten().map(|&x| x.into()).collect::<Vec<_>>())
}

pub fn forest_of(model: &Model) -> &Forest<f64> {
    let Op::Forest { forest, .. } = &model.ops[1] else { panic!("not a forest") };
    forest
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}
