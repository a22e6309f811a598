//! A student for a processor: the narrowest dense network that follows the teacher closely enough.

use trigsmith_cost::mcu::{self, Cost};
use trigsmith_model::{Model, Op};

use super::{header, lessons, room};
use crate::Result;
use crate::network::{self, Kind, Options};
use crate::progress::Unseen;
use crate::shrink::Job;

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

pub(super) fn shrink(job: &Job) -> Result<Option<Model>> {
    job.progress.start("Fitting narrower networks", None);
    let (sample, _) = lessons(job)?;
    let layers = |hidden: &[usize]| {
        let widths = [&[sample.width()], hidden, &[sample.outputs()]].concat();
        widths.windows(2).map(|pair| [pair[0], pair[1]]).collect::<Vec<_>>()
    };
    let is_cheaper = |hidden: &&[usize]| {
        let cost: Cost = layers(hidden).iter().map(|&[from, to]| mcu::layer(from, to, 1)).sum();
        cost.price() < price(job.model)
    };

    let (mut open, mut best) = (&SHAPES[..SHAPES.partition_point(is_cheaper)], None);
    while let Some(&hidden) = open.get(open.len() / 2) {
        let multiplies: usize = layers(hidden).iter().map(|[from, to]| from * to).sum();
        let options = Options {
            hidden: Some(hidden.to_vec()),
            epochs: Some(EVENTS_SEEN.min(MULTIPLIES / multiplies).div_ceil(sample.len())),
            batch_size: Some(256),
            validation: Some(0.03),
            ..Options::default()
        };
        let fitted = network::fit(Kind::Mlp, &sample, &options, &Unseen(job.progress))?;
        let student =
            Model { ops: fitted.ops, accepts_missing: fitted.accepts_missing, ..header(job) };
        let needs_missing = job.ports.iter().any(|port| port.missing.is_some());
        if job.excess(&student) <= room(job) && (student.accepts_missing || !needs_missing) {
            (open, best) = (&open[..open.len() / 2], Some(student));
        } else {
            open = &open[open.len() / 2 + 1..];
        }
    }
    Ok(best)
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
