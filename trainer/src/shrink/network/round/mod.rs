//! Keeps a network's graph, and spends the tolerance on dropping its channels and rounding its
//! values and weights.
//!
//! One number, the squared score error that a LUT (or an instruction) is worth, decides every
//! choice. It is searched for on held-out rows.

mod fold;
mod survey;
mod weights;
mod widths;

use trigsmith_model::{Format, Model, Op, Value};

use self::survey::Survey;
use self::weights::Layer;
use super::{header, inlets, room};
use crate::Result;
use crate::network::imitation::multiplies;
use crate::network::inlet::{Inlet, push_ports};
use crate::shrink::{Job, Target};

/// The search halves this range of the worth's logarithm about a first guess, this many times.
const SEARCH_RANGE: f64 = 16.0;
const HALVINGS: u64 = 9;

pub(super) fn shrink(job: &Job) -> Result<Option<Model>> {
    job.progress.start("Rounding the network", Some(HALVINGS));
    let inlets = inlets(job);
    let filled = |(x, inlet): (&f64, &Inlet)| if x.is_nan() { inlet.fill } else { *x };
    let rows: Vec<f64> = job.rows.iter().zip(inlets.iter().cycle()).map(filled).collect();
    let model = fold::simplify(job.model);
    let survey = Survey::of(&model, &rows);

    let guess = job.tolerance.powi(2) * survey.variance / multiplies(&model) as f64;
    let (mut log_worth, mut best) = (libm::log(guess), None);
    for halving in 0..HALVINGS {
        let candidate = round(job, &model, &inlets, &survey, libm::exp(log_worth));
        let stride = SEARCH_RANGE / f64::from(4 << halving);
        if candidate.check().is_ok() && job.excess(&candidate) <= room(job) {
            (log_worth, best) = (log_worth + stride, Some(candidate));
        } else {
            log_worth -= stride;
        }
        job.progress.advance(1)?;
    }
    Ok(best)
}

/// The model in which nothing costs more than it is worth.
fn round(job: &Job, model: &Model, inlets: &[Inlet], survey: &Survey, worth: f64) -> Model {
    let mut ops = model.ops.clone();
    for (index, op) in ops.iter_mut().enumerate() {
        if let Some(layer) = Layer::of(op, index, survey) {
            layer.round(job.target, worth);
        }
    }
    let mut rounded = header(job);
    if job.target == Target::Mcu {
        // Widths are nearly free, so the quantiser chooses them.
        let fill = job.model.ops.get(1).filter(|op| matches!(op, Op::Fill { .. }));
        rounded.ops.extend(fill.cloned());
        return append(rounded, ops, &[]);
    }
    let mut formats = widths::choose(&ops, inlets, survey, worth);
    let ports = formats[0].take().expect("the inputs have formats");
    push_ports(&mut rounded, inlets, &ports);
    append(rounded, ops, &formats)
}

/// Appends operations whose inputs are the model's output, and pins the formats that are given.
fn append(mut model: Model, ops: Vec<Op>, formats: &[Option<Vec<Format>>]) -> Model {
    let mut names: Vec<Value> = vec![model.output()];
    for (index, mut op) in ops.into_iter().enumerate().skip(1) {
        op.operands_mut().into_iter().for_each(|value| *value = names[value.0]);
        let input = model.push(op);
        if let Some(Some(formats)) = formats.get(index) {
            model.push(Op::Quantise { input, formats: formats.clone() });
        }
        names.push(model.output());
    }
    model
}
