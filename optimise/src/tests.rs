//! Each optimiser, called directly: a lower aim gives a closer model, and a higher one a cheaper.

use rand::RngExt;
use trigsmith_codegen::quantise::Declared;
use trigsmith_data::Silent;
use trigsmith_model::Model;
use trigsmith_trainer::network::{self, Kind};
use trigsmith_trainer::{Sample, Targets, bdt, random};

use crate::job::{Job, Part};
use crate::price::price;
use crate::rounding::round_to;
use crate::sample::Events;
use crate::shrink::lower;
use crate::{Fabric, Prices, Request, forest};

const FPGA: Prices = Prices::Fpga(&Fabric::ULTRASCALE_PLUS);

fn sample() -> Sample {
    let mut random = random::stream(1, 1);
    let features: Vec<f32> = (0..3 * 3000).map(|_| random.random_range(-2.0..2.0)).collect();
    let values = features.chunks(3).map(|x| x[0] * (1.0 + x[1] / 4.0) + x[2].abs()).collect();
    let names = ["a", "b", "c"].map(String::from).into();
    Sample::new(names, features, Targets::Quantities { outputs: 1, values }, None).unwrap()
}

fn trees() -> Model {
    let options = bdt::Options { trees: 20, depth: 3, learning_rate: 0.3, ..Default::default() };
    bdt::fit(&sample(), &options, &Silent).unwrap()
}

fn dense() -> Model {
    let options = network::Options { hidden: Some(vec![24, 12]), ..Default::default() };
    network::fit(Kind::Mlp, &sample(), &options, &Silent).unwrap()
}

#[track_caller]
fn check(model: &Model, prices: Prices, name: &str, aims: [f64; 2]) {
    let rows = sample().rows().flatten().map(|&x| f64::from(x)).collect();
    let (events, declared) = (&Events { rows, ..Events::default() }, &Declared::nothing(model));
    let job = Job::new(Request {
        model,
        events,
        declared,
        reserve_missing: false,
        shared_outputs: false,
        tolerance: aims[0],
        prices,
        progress: &Silent,
    });
    let job = job.unwrap();
    let plain = round_to(&job, 0.01).unwrap().quantised.program;
    let mut entrants =
        forest::entrants(&job, &plain).into_iter().chain(crate::network::entrants(&job));
    let mut optimiser = entrants.find(|entrant| entrant.name == name).unwrap().optimiser;
    let [close, loose] = aims.map(|aim| {
        let design = lower(&job, &optimiser.fit(aim).unwrap().model).unwrap();
        let error = job.judge_design(Part::Steering, &design)[0].rules().overall.unwrap();
        (error, price(&design.program, &prices))
    });
    // Later aims are the controller's corrections, and only their direction counts.
    assert!(close.0 < 1.5 * aims[0], "it aimed at {} and reached {}", aims[0], close.0);
    let plain = price(&plain, &prices);
    assert!(
        close.0 < loose.0 && plain > close.1 && close.1 > loose.1,
        "{plain:?} {close:?} {loose:?}"
    );
}

#[test]
fn pruning_trees() {
    check(&trees(), FPGA, "pruning", [0.05, 0.15]);
}

#[test]
fn regrowing_trees() {
    check(&trees(), FPGA, "regrowing", [0.07, 0.15]);
    check(&trees(), Prices::Mcu, "regrowing", [0.07, 0.15]);
}

#[test]
fn rounding_a_network() {
    check(&dense(), FPGA, "pruning and rounding", [0.04, 0.15]);
}

#[test]
fn a_student_of_tables() {
    check(&dense(), FPGA, "a network of tables", [0.06, 0.08]);
}

#[test]
fn a_narrower_student() {
    check(&dense(), Prices::Mcu, "a narrower network", [0.06, 0.3]);
}
