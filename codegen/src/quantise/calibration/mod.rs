//! What rows and probes show about a float model: how its values spread, and how much each one
//! matters. The quantiser and the optimisers of networks all work from this.

mod covariance;
mod sensitivity;
mod spread;
mod thresholds;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use trigsmith_model::{Model, Op, Value, Window};

pub use self::covariance::Block;
pub use self::spread::Spread;
pub(super) use self::thresholds::Feature;
pub use self::thresholds::landmarks;

/// The fewest and most events that gradients are taken on, and the most numbers and work for those.
const TRACED: [usize; 2] = [64, 8192];
const TRACED_VALUES: usize = 1 << 22;
const TRACED_WORK: usize = 1 << 29;
/// The share of the budget that goes to rounding inputs and activations, in a network. Widths up to
/// 16 bits cost a processor nothing, so most of it is left for the weights.
const VALUE_SHARE: f64 = 0.25;
/// The share that goes to events on the wrong side of a threshold. Those are rare and large, so
/// one of them can spoil a tail.
const SPLIT_SHARE: f64 = 0.04;

/// Events in a random order, and how much the error of each counts.
#[derive(Clone, Default)]
pub struct Weighted {
    /// The events, one after another.
    pub rows: Vec<f64>,
    /// One for each.
    pub weights: Vec<f64>,
}

/// The events to calibrate on. A squared score error is the mean over `typical` plus the mean over
/// `probes` of an event's weight times the mean square of its outputs' errors in `units`.
#[derive(Clone)]
pub struct CalibrationSet {
    /// The user's events, or seeded ones.
    pub typical: Weighted,
    /// Events with a few inputs moved far from those.
    pub probes: Weighted,
    /// For each output, the error that counts as 1.
    pub units: Vec<f64>,
    /// Whether the typical events are seeded, and so say nothing of real ones.
    pub seeded: bool,
    /// If above 1, events come in runs of this many that differ only in the order of their
    /// particles, and every particle's weights must be rounded alike.
    pub orders: usize,
}

/// The calibration statistics of one model.
pub struct Calibration {
    /// For each element of each value, how it spreads over typical events.
    pub spreads: Vec<Vec<Spread>>,
    /// The same over those and the probes.
    pub probed: Vec<Vec<Spread>>,
    /// For each element of each value, the score error per unit of RMS error in it.
    pub sensitivities: Vec<Vec<f64>>,
    /// For each value that forests read, what they do with each element.
    pub(super) features: BTreeMap<Value, Vec<Feature>>,
    pub(super) units: Vec<f64>,
    pub(super) seeded: bool,
    pub(super) is_symmetric: bool,
    /// Whether the rows are the user's, and enough to trust what they do not show.
    pub(super) plentiful: bool,
    /// Each value on some typical events and then some probes.
    trace: Vec<Vec<f64>>,
    /// For each layer, the gradients of the scores by its results in those events.
    gradients: Vec<Vec<f64>>,
    blocks: Vec<OnceLock<Vec<Block>>>,
    layers: usize,
}

impl Calibration {
    /// Calibrates a model that is to have a score error of about `planned`.
    pub fn new(model: &Model, set: &CalibrationSet, planned: f64) -> Self {
        let (widths, width) = (model.widths(), model.inputs.len());
        let mut spreads = spread::spreads(model, &set.typical.rows);
        let mut probed = spread::spreads(model, &set.probes.rows);
        for (typical, all) in spreads.iter_mut().flatten().zip(probed.iter_mut().flatten()) {
            (*typical, *all) = (Spread::pooled([*typical]), Spread::pooled([*typical, *all]));
        }

        let affordable =
            (TRACED_VALUES / widths.iter().sum::<usize>()).min(TRACED_WORK / model.work());
        let each = (affordable.clamp(TRACED[0], TRACED[1]) / 2).next_multiple_of(set.orders);
        let counts = [&set.typical, &set.probes].map(|part| part.weights.len().min(each));
        let mut traced = Weighted::default();
        for (part, count) in [&set.typical, &set.probes].into_iter().zip(counts) {
            let scale = (counts[0] + counts[1]) as f64 / count as f64;
            traced.rows.extend(&part.rows[..count * width]);
            traced.weights.extend(part.weights[..count].iter().map(|weight| weight * scale));
        }
        let is_layer = |op: &&Op| {
            matches!(
                op,
                Op::Dense { .. }
                    | Op::Convolution { .. }
                    | Op::Forest { .. }
                    | Op::Multiply { .. }
                    | Op::Add { .. }
                    | Op::Table { .. }
            )
        };
        let mut calibration = Calibration {
            spreads,
            probed,
            sensitivities: widths.iter().map(|&width| vec![0.0; width]).collect(),
            features: BTreeMap::new(),
            units: set.units.clone(),
            seeded: set.seeded,
            is_symmetric: set.orders > 1,
            plentiful: !set.seeded && set.typical.weights.len() >= 60,
            trace: model.trace(&traced.rows),
            gradients: vec![vec![]; widths.len()],
            blocks: widths.iter().map(|_| OnceLock::new()).collect(),
            layers: model.ops.iter().filter(is_layer).count().max(1),
        };
        calibration.propagate(model, &set.typical, &traced.weights, counts[0], planned);
        calibration
    }

    /// The covariance of the inputs of the layer `node`, which slides `window` over `input`.
    pub fn blocks(&self, node: Value, input: Value, window: &Window) -> &[Block] {
        self.blocks[node.0].get_or_init(|| {
            let (images, gradients) = (&self.trace[input.0], &self.gradients[node.0]);
            covariance::blocks(window, images, gradients, !self.is_symmetric)
        })
    }

    /// The step at which rounding some elements of a value uses their share of a score `error`.
    pub(super) fn step(&self, value: Value, elements: &[usize], error: f64) -> f64 {
        let sensitivities = &self.sensitivities[value.0];
        let squared =
            elements.iter().map(|&i| sensitivities[i].powi(2)).sum::<f64>() / elements.len() as f64;
        // However little it matters, a value is rounded and not dropped.
        let deviations = [&self.spreads, &self.probed]
            .map(|all| Spread::pooled(elements.iter().map(|&i| all[value.0][i])).deviation());
        let coarsest = deviations.into_iter().find(|&d| d > 0.0).map_or(1.0, |d| d / 4.0);
        (12.0 * self.value_share(value, error) / squared).sqrt().min(coarsest)
    }

    /// The squared error that rounding one element of a value may cause.
    fn value_share(&self, value: Value, error: f64) -> f64 {
        VALUE_SHARE * error * error / (self.layers * self.sensitivities[value.0].len()) as f64
    }

    /// The squared error that one layer's weights or leaves may cause.
    pub(super) fn constant_share(&self, error: f64) -> f64 {
        (1.0 - VALUE_SHARE) * error * error / self.layers as f64
    }

    /// The step that the forests on a value need of one element, if they test it.
    pub(super) fn split_step(&self, value: Value, element: usize, error: f64) -> Option<f64> {
        let features = self.features.get(&value)?;
        let tested = features.iter().filter(|feature| feature.span().is_some()).count();
        features[element].step(SPLIT_SHARE * error * error / tested as f64)
    }
}
