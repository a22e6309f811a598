//! From events in memory to verified firmware: `cargo run --example firmware -- FOLDER`.

use std::path::Path;

use trigsmith::compile::{self, Language};
use trigsmith::{Columns, Error, Events, Given, Labels, Result, Silent, Source, train, verify};

fn main() -> Result<()> {
    run(std::env::args_os().nth(1).unwrap_or("firmware".into()).as_ref())
}

/// Trains a jet tagger, writes it to `folder` as Rust and Verilog, and checks both.
pub fn run(folder: &Path) -> Result<()> {
    // A grid of jets, of which the hard and central ones are the signal.
    let jets = (0..200).flat_map(|pt| (-25..25).map(move |eta| [pt.into(), f64::from(eta) / 10.0]));
    let is_signal = |[pt, eta]: [f64; 2]| f64::from(pt > 40.0 + 30.0 * eta.abs());
    let events = Events::new(vec!["pt".into(), "eta".into()], jets.clone().flatten().collect())?
        .with_labels(Labels::Numbers(jets.map(is_signal).collect()))?;

    let mut options = train::Options::default();
    options.trees.count = Some(20);
    let trained = train::train_events(&options, &Columns::default(), events.clone(), &Silent)?;

    let options = compile::Options {
        name: Some("jet_tag".into()),
        emit: vec![Language::Rust, Language::Verilog],
        ports: Some(Given::Value("inputs.pt.range = [0, 2048]".parse()?)),
        ..Default::default()
    };
    let source = Source::Memory(&events, None);
    compile::compile(trained.model, source, &options, &Silent)?.write(folder, &Silent)?;

    let report = verify::verify(folder, source, &verify::Options::default(), &Silent)?;
    println!("{report}");
    if report.passed { Ok(()) } else { Err(Error::failed("the firmware does not verify")) }
}
