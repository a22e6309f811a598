//! A toy collision sample: two jets from vector-boson fusion (signal) or gluon fusion (background).
//! The shapes are made up to look plausible. They are no simulation of any detector.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

use crate::Events;
use trigsmith_data::Labels;

const FEATURES: [&str; 6] = ["pt1", "pt2", "detajj", "dphijj", "massjj", "njets"];
/// The name of the label column.
pub const LABEL: &str = "target";

/// Seeded events, of which every `one_in`th is signal.
pub fn events(count: usize, one_in: usize, seed: u64) -> Events {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let labels: Vec<f64> = (0..count).map(|index| f64::from(index % one_in == 0)).collect();
    let features = labels.iter().flat_map(|&label| event(label == 1.0, &mut rng)).collect();
    let events = Events::new(FEATURES.map(String::from).to_vec(), features);
    events
        .and_then(|events| events.with_labels(Labels::Numbers(labels)))
        .expect("the rows are whole")
}

fn event(signal: bool, rng: &mut ChaCha8Rng) -> [f64; 6] {
    let (hardness, gap, radiation) = if signal { (55.0, 4.6, 0.3) } else { (22.0, 0.0, 1.1) };
    let [a, b] = [(); 2].map(|()| 25.0 + hardness * rng.sample::<f64, _>(Exp1));
    let (pt1, pt2) = (a.max(b), a.min(b));
    let detajj = (gap + 1.4 * rng.sample::<f64, _>(StandardNormal)).abs().min(9.4);
    let spread = if signal { 2.0 } else { 1.1 };
    let dphijj = std::f64::consts::PI
        - (spread * rng.sample::<f64, _>(StandardNormal)).abs() % std::f64::consts::PI;
    let massjj = (2.0 * pt1 * pt2 * (libm::cosh(detajj) - libm::cos(dphijj))).sqrt();
    let njets = 2.0 + (radiation * rng.sample::<f64, _>(Exp1)).round().min(10.0);
    // A detector gives only a few digits.
    let measured = |x: f64, per_unit: f64| (x * per_unit).round() / per_unit;
    [
        measured(pt1, 10.0),
        measured(pt2, 10.0),
        measured(detajj, 1e3),
        measured(dphijj, 1e3),
        measured(massjj, 10.0),
        njets,
    ]
}

/// Labelled events as a CSV file.
pub fn csv(events: &Events) -> String {
    let mut text = format!("{},{LABEL}\n", events.names.join(","));
    let Some(Labels::Numbers(labels)) = &events.labels else { return text };
    for (row, label) in events.features.chunks_exact(events.width()).zip(labels) {
        let cells = row.iter().try_for_each(|x| write!(text, "{x},"));
        cells.and_then(|()| writeln!(text, "{label}")).expect("a string takes any text");
    }
    text
}
