//! Keeps a network's graph, and spends the tolerance on dropping its channels and rounding its
//! values and weights.
//!
//! One Lagrange multiplier, the squared score error that a LUT (or an instruction) is worth, decides
//! every choice.

mod fold;
mod weights;
mod widths;

use trigsmith_codegen::quantise::{Calibration, Spread};
use trigsmith_cost::Prices;
use trigsmith_model::{Format, Model, Op, Value};

use super::{header, input_quantisers};
use crate::Result;
use crate::controller::{Fitted, Optimiser};
use crate::input::{InputQuantiser, push_ports};
use crate::job::Job;

/// The optimiser.
pub(super) struct NetworkRounder<'a> {
    job: &'a Job<'a>,
    quantisers: Vec<InputQuantiser>,
    /// The job's model with its scales folded in, and what it takes for a missing value filled in.
    model: Model,
    calibration: Calibration,
}

/// What the calibration shows of some elements of a value.
#[derive(Clone, Copy)]
struct Element {
    low: f64,
    high: f64,
    variance: f64,
    /// The squared score error for each unit of squared error in the element.
    sensitivity: f64,
}

impl<'a> NetworkRounder<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (quantisers, mut set) = (input_quantisers(job), job.calibration_set.clone());
        for rows in [&mut set.typical.rows, &mut set.probes.rows] {
            let values = rows.iter_mut().zip(quantisers.iter().cycle());
            values.filter(|(x, _)| x.is_nan()).for_each(|(x, quantiser)| *x = quantiser.fill);
        }
        let model = fold::simplify(job.request.model);
        let calibration = Calibration::new(&model, &set, job.request.tolerance);
        NetworkRounder { job, quantisers, model, calibration }
    }
}

impl Optimiser for NetworkRounder<'_> {
    /// The model in which nothing costs more than it is worth.
    fn fit(&mut self, aim: f64) -> Result<Fitted> {
        let NetworkRounder { job, quantisers, model, calibration } = self;
        let (prices, mut ops) = (&job.request.prices, model.ops.clone());
        let multiplier = aim * aim / model.work() as f64;
        ops.iter_mut()
            .enumerate()
            .for_each(|(at, op)| weights::round(op, Value(at), calibration, prices, multiplier));
        let mut rounded = header(job);
        let Prices::Fpga(fabric) = prices else {
            // Widths are nearly free, so the quantiser chooses them.
            let fill = job.request.model.ops.get(1).filter(|op| matches!(op, Op::Fill { .. }));
            rounded.ops.extend(fill.cloned());
            return Ok(append(rounded, ops, &[]).into());
        };
        let mut formats = widths::choose(&ops, quantisers, calibration, fabric, multiplier);
        push_ports(
            &mut rounded,
            quantisers,
            &mut formats[0].take().expect("the inputs have formats"),
        );
        Ok(append(rounded, ops, &formats).into())
    }
}

/// A value's elements, taken together for each of `channels` that they take in turn.
fn channels(calibration: &Calibration, value: usize, channels: usize) -> Vec<Element> {
    let (spreads, sensitivities) = (&calibration.spreads[value], &calibration.sensitivities[value]);
    let channel = |first: usize| {
        let members = || (first..spreads.len()).step_by(channels);
        let probed = Spread::pooled(members().map(|at| calibration.probed[value][at]));
        let typical = members().map(|at| spreads[at].deviation()).fold(0.0, f64::max);
        Element {
            low: probed.low,
            high: probed.high,
            variance: typical.max(probed.deviation() / 8.0).powi(2),
            sensitivity: members().map(|at| sensitivities[at].powi(2)).sum(),
        }
    };
    (0..channels).map(channel).collect()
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
