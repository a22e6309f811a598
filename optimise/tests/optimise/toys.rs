//! Models, events and measurements that the tests share.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::quantise::Declared;
use trigsmith_data::Silent;
use trigsmith_model::{Input, Model, Op, Task};
use trigsmith_optimise::sample::Events;
use trigsmith_optimise::{DEFAULT_TOLERANCE, Fabric, Prices, Request};
use trigsmith_trainer::{Sample, Targets, bdt};

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

/// Rows of values that a 32-bit float holds, as those of a file do.
pub fn rows<const N: usize>(
    seed: u64,
    count: usize,
    row: impl Fn(&mut ChaCha8Rng) -> [f64; N],
) -> Vec<f64> {
    let rng = &mut rng(seed);
    (0..count).flat_map(|_| row(rng)).map(|x| f64::from(x as f32)).collect()
}

pub fn model(task: Task, inputs: usize, ops: impl IntoIterator<Item = Op>) -> Model {
    let mut model = Model::new("a test", task, vec![Input::default(); inputs]);
    model.ops.extend(ops);
    model.check().unwrap();
    model
}

/// Small boosted trees that learn some quantities from rows of `width` features.
pub fn boosted<const N: usize>(
    rows: &[f64],
    width: usize,
    monotonic: &[i8],
    targets: impl Fn(&[f64]) -> [f64; N],
) -> Model {
    let values = rows.chunks(width).flat_map(targets).map(|y| y as f32).collect();
    let names = (0..width).map(|input| format!("v{input}")).collect();
    let features = rows.iter().map(|&x| x as f32).collect();
    let sample = Sample::new(names, features, Targets::Quantities { outputs: N, values }, None);
    let options = bdt::Options {
        trees: 12,
        depth: 3,
        learning_rate: 0.3,
        monotonic: monotonic.into(),
        ..bdt::Options::default()
    };
    bdt::fit(&sample.unwrap(), &options, &Silent).unwrap()
}

pub fn events(rows: &[f64]) -> Events {
    Events { rows: rows.to_vec(), ..Events::default() }
}

pub fn request<'a>(model: &'a Model, events: &'a Events, declared: &'a Declared) -> Request<'a> {
    Request {
        model,
        events,
        declared,
        reserve_missing: false,
        shared_outputs: false,
        tolerance: DEFAULT_TOLERANCE,
        prices: Prices::Fpga(&Fabric::ULTRASCALE_PLUS),
        progress: &Silent,
    }
}
