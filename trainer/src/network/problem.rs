//! The loss of a network on a set of events, and its gradient.

use std::ops::Range;

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;
use trigsmith_model::Model;
use trigsmith_model::product::LANES;

use super::architecture::Architecture;
use super::layer::{Layer, flat, flat_mut};
use super::loss::Objective;
use super::scaling::Scaling;
use crate::{Sample, random};

/// The most events that pass through the layers together.
const MAX_COLUMNS: usize = 4 * LANES;
/// The most shares that a batch is split into. It does not depend on the number of cores, so
/// neither do the sums.
const MAX_SHARES: usize = 16;
/// The fewest multiplications that are worth a share of their own.
const SHARE_MULTIPLIES: usize = 1 << 19;
/// The most values that the shares' gradients may hold together.
const MAX_GRADIENT_VALUES: usize = 1 << 24;

/// A network without its parameters, which are one vector that the optimisers own.
pub(super) struct Problem {
    layers: Vec<(Layer, Range<usize>)>,
    widths: Vec<usize>,
    objective: Objective,
    features: Scaling,
    targets: Scaling,
    weight_decay: f32,
}

/// Working memory for batches of one size.
pub(super) struct Shares(Vec<Share>);

struct Share {
    /// The input, and each layer's result.
    values: Vec<Array2<f32>>,
    /// The loss's derivatives by those.
    slopes: Vec<Array2<f32>>,
    gradient: Vec<f32>,
}

impl Problem {
    pub fn new(built: Architecture, sample: &Sample, objective: Objective, decay: f64) -> Self {
        let (mut layers, mut widths, mut end) = (vec![], vec![sample.width()], 0);
        for layer in built.layers {
            widths.push(layer.width(widths[layers.len()]));
            let first = end;
            end += layer.parameters();
            layers.push((layer, first..end));
        }
        let targets = objective.scaling(sample, built.channels[1]);
        let features = Scaling::of_features(sample, built.channels[0]);
        Problem { layers, widths, objective, features, targets, weight_decay: decay as f32 }
    }

    /// Random weights that keep the values' spread from layer to layer. A single layer has no
    /// symmetry to break, and starts from zero.
    pub fn first_parameters(&self, seed: u64) -> Vec<f32> {
        let mut parameters = vec![0.0; self.parameters()];
        let mut random = random::stream(seed, 0);
        for (layer, place) in &self.layers {
            let Layer::Filters(filters) = layer else { continue };
            let gain = if self.layers.len() == 1 { 0.0 } else { 3.0 };
            let limit = (gain / filters.window.filter_len() as f32).sqrt();
            for row in parameters[place.start..][..filters.weights()].chunks_mut(filters.stride()) {
                row[..filters.count].fill_with(|| limit * random.random_range(-1.0..1.0));
            }
        }
        parameters
    }

    /// The most inputs that one neuron has.
    pub fn widest_fan_in(&self) -> usize {
        let fan_ins = self.layers.iter().filter_map(|(layer, _)| match layer {
            Layer::Filters(filters) => Some(filters.window.filter_len()),
            _ => None,
        });
        fan_ins.max().unwrap_or(1)
    }

    pub fn shares(&self, events: usize) -> Shares {
        let multiplies = self.layers.iter().map(|(layer, place)| match layer {
            Layer::Filters(filters) => filters.window.positions() * place.len(),
            _ => 0,
        });
        let count = (events * multiplies.sum::<usize>() / SHARE_MULTIPLIES)
            .min(MAX_GRADIENT_VALUES / self.parameters())
            .min(events / LANES)
            .clamp(1, MAX_SHARES);
        let count = 1 << count.ilog2();
        let columns = events.div_ceil(count).next_multiple_of(LANES).min(MAX_COLUMNS);
        let batches = || self.widths.iter().map(|&rows| Array2::zeros((rows, columns))).collect();
        let share = |_| Share { values: batches(), slopes: batches(), gradient: vec![] };
        Shares((0..count).map(share).collect())
    }

    /// The mean loss of a sample, without the weight decay.
    pub fn loss(&self, parameters: &[f32], sample: &Sample, shares: &mut Shares) -> f64 {
        let events: Vec<u32> = (0..sample.len() as u32).collect();
        let sum = shares.sum(&events, |share, events| {
            let passes = events.chunks(share.values[0].ncols());
            passes.map(|events| self.forward(parameters, sample, events, 0.0, share)).sum()
        });
        sum / events.len() as f64
    }

    /// The mean loss of some events, and the gradient of that plus [`Problem::penalty`].
    pub fn gradient<'a>(
        &self,
        parameters: &[f32],
        sample: &Sample,
        events: &[u32],
        shares: &'a mut Shares,
    ) -> (f64, &'a [f32]) {
        let scale = 1.0 / events.len() as f32;
        let sum = shares.sum(events, |share, events| {
            share.gradient.clear();
            share.gradient.resize(parameters.len(), 0.0);
            let passes = events.chunks(share.values[0].ncols()).map(|events| {
                let loss = self.forward(parameters, sample, events, scale, share);
                self.backward(parameters, share);
                loss
            });
            passes.sum()
        });
        let (first, others) = shares.0.split_first_mut().expect("a batch has a share");
        for other in others {
            first.gradient.iter_mut().zip(&other.gradient).for_each(|(sum, term)| *sum += term);
        }
        for weights in self.weights() {
            let pairs = first.gradient[weights.clone()].iter_mut().zip(&parameters[weights]);
            pairs.for_each(|(slope, weight)| *slope += self.weight_decay * weight);
        }
        (sum / events.len() as f64, &first.gradient)
    }

    /// What weight decay adds to the loss.
    pub fn penalty(&self, parameters: &[f32]) -> f64 {
        let weights = self.weights().flat_map(|weights| &parameters[weights]);
        0.5 * f64::from(self.weight_decay) * weights.map(|&w| f64::from(w * w)).sum::<f64>()
    }

    /// Appends the network to a model, from raw features to raw scores.
    pub fn export(&self, parameters: &[f32], model: &mut Model) {
        self.features.export(model);
        for (layer, place) in &self.layers {
            layer.export(&parameters[place.clone()], model);
        }
        self.targets.export_inverse(model);
        model.link = self.objective.link();
    }

    fn parameters(&self) -> usize {
        self.layers.last().map_or(0, |(_, place)| place.end)
    }

    fn weights(&self) -> impl Iterator<Item = Range<usize>> {
        self.layers.iter().filter_map(|(layer, place)| match layer {
            Layer::Filters(filters) => Some(place.start..place.start + filters.weights()),
            _ => None,
        })
    }

    /// Gives the events' summed loss, and leaves `scale` times its derivatives by their scores.
    fn forward(
        &self,
        parameters: &[f32],
        sample: &Sample,
        events: &[u32],
        scale: f32,
        share: &mut Share,
    ) -> f64 {
        let columns = share.values[0].ncols();
        let inputs = flat_mut(&mut share.values[0]);
        for (column, &event) in events.iter().enumerate() {
            let row = sample.row(event as usize);
            inputs.chunks_exact_mut(columns).zip(row).for_each(|(input, &x)| input[column] = x);
        }
        for (index, input) in inputs.chunks_exact_mut(columns).enumerate() {
            let standardise = self.features.standardiser(index);
            input[..events.len()].iter_mut().for_each(|x| *x = standardise(*x));
        }
        for (index, (layer, place)) in self.layers.iter().enumerate() {
            let (before, after) = share.values.split_at_mut(index + 1);
            layer.forward(&parameters[place.clone()], &before[index], &mut after[0]);
        }

        let results = flat(&share.values[self.layers.len()]);
        let slopes = flat_mut(&mut share.slopes[self.layers.len()]);
        slopes.fill(0.0);
        let (mut scores, mut targets, mut sum) = (vec![], vec![], 0.0);
        for (column, event) in events.iter().map(|&event| event as usize).enumerate() {
            scores.clear();
            scores.extend(results.chunks_exact(columns).map(|result| result[column]));
            targets.clear();
            let given = (0..scores.len()).map(|output| sample.target(event, output));
            targets.extend(self.targets.standardise(given));
            let weight = sample.weights()[event];
            if weight != 0.0 {
                sum += f64::from(weight * self.objective.differentiate(&mut scores, &targets));
                let rows = slopes.chunks_exact_mut(columns).zip(&scores);
                rows.for_each(|(row, slope)| row[column] = scale * weight * slope);
            }
        }
        sum
    }

    fn backward(&self, parameters: &[f32], share: &mut Share) {
        for (index, (layer, place)) in self.layers.iter().enumerate().rev() {
            let values = [&share.values[index], &share.values[index + 1]];
            let (before, after) = share.slopes.split_at_mut(index + 1);
            if let Layer::Filters(filters) = layer {
                filters.add_gradient(values[0], &after[0], &mut share.gradient[place.clone()]);
            }
            if index > 0 {
                layer.backward(
                    &parameters[place.clone()],
                    values,
                    &mut after[0],
                    &mut before[index],
                );
            }
        }
    }
}

impl Shares {
    /// Splits the events among the shares, and sums what `work` gives for each, in order.
    fn sum(&mut self, events: &[u32], work: impl Fn(&mut Share, &[u32]) -> f64 + Sync) -> f64 {
        if let [only] = &mut self.0[..] {
            return work(only, events);
        }
        let count = self.0.len();
        let part =
            |index| &events[index * events.len() / count..(index + 1) * events.len() / count];
        let shares = self.0.par_iter_mut().enumerate();
        let sums: Vec<f64> = shares.map(|(index, share)| work(share, part(index))).collect();
        sums.into_iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Targets;
    use crate::network::{Activation, Kind, Loss, Options, Pool};

    const EVENTS: usize = 21;

    /// Random events of 24 features, with weights of both signs.
    fn sample(targets: Targets) -> Sample {
        let mut random = random::stream(1, 0);
        let features = (0..EVENTS * 24).map(|_| random.random_range(-3.0..5.0)).collect();
        let weights: Vec<f64> = (0..EVENTS).map(|_| random.random_range(-0.5..2.0)).collect();
        let names = (0..24).map(|i| format!("x{i}")).collect();
        Sample::new(names, features, targets, Some(&weights)).unwrap()
    }

    fn labels(count: u32) -> Targets {
        let classes = (0..count).map(|class| class.to_string()).collect();
        Targets::Labels { classes, labels: (0..EVENTS as u32).map(|e| e % count).collect() }
    }

    fn quantities(outputs: usize) -> Targets {
        let values = (0..EVENTS * outputs).map(|i| (i * i % 11) as f32).collect();
        Targets::Quantities { outputs, values }
    }

    /// Compares each derivative with finite differences, and the exported model with the network.
    fn check(kind: Kind, targets: Targets, options: Options) {
        let sample = sample(targets);
        let objective = Objective::chosen(&sample, &options).unwrap();
        let built = Architecture::new(kind, &sample, &options).unwrap();
        let problem = Problem::new(built, &sample, objective, 0.05);
        let mut parameters = problem.first_parameters(2);
        let mut random = random::stream(3, 0);
        parameters.iter_mut().for_each(|p| *p += random.random_range(-0.1..0.1));
        let events: Vec<u32> = (0..EVENTS as u32).collect();
        let mut shares = problem.shares(EVENTS);
        let gradient = problem.gradient(&parameters, &sample, &events, &mut shares).1.to_vec();

        let mut model = sample.model("test");
        problem.export(&parameters, &mut model);
        let scores = sample.scores(&model);
        let first =
            problem.targets.standardise(scores[..sample.outputs()].iter().map(|&s| s as f32));
        for (exported, own) in first.zip(shares.0[0].values.last().unwrap().column(0)) {
            assert!((exported - own).abs() < 1e-4, "{exported} and {own}");
        }

        let (mut squared_error, mut squared_slope) = (0.0, 0.0);
        for (index, &slope) in gradient.iter().enumerate() {
            let mut loss_at = |step: f32| {
                let mut moved = parameters.clone();
                moved[index] += step;
                problem.loss(&moved, &sample, &mut shares) + problem.penalty(&moved)
            };
            let difference = (loss_at(1e-3) - loss_at(-1e-3)) / 2e-3;
            squared_error += (difference - f64::from(slope)).powi(2);
            squared_slope += difference.powi(2);
        }
        let error = (squared_error / squared_slope).sqrt();
        assert!(error < 0.01, "{kind:?} with {options:?} is off by {error}");
    }

    #[test]
    fn gradients_of_every_output_and_loss_match_finite_differences() {
        for loss in [Some(Loss::CrossEntropy), Some(Loss::Quadratic)] {
            check(Kind::Logistic, labels(2), Options { loss, ..Options::default() });
            check(Kind::Logistic, labels(3), Options { loss, ..Options::default() });
        }
        check(Kind::Linear, quantities(2), Options::default());
    }

    #[test]
    fn gradients_of_every_layer_match_finite_differences() {
        for activation in [Some(Activation::Relu), Some(Activation::Tanh)] {
            let small = Options { activation, filters: Some(vec![3, 2]), ..Options::default() };
            check(Kind::Mlp, labels(3), Options { hidden: Some(vec![5, 4]), ..small.clone() });
            for (image, pool) in
                [("3x4x2", Pool::Max), ("4x6", Pool::Average), ("1x12x2", Pool::Max)]
            {
                let (image, pool, hidden) = (image.parse().ok(), Some(pool), Some(vec![4]));
                check(Kind::Cnn, labels(2), Options { image, pool, hidden, ..small.clone() });
            }
            let (image, kernel) = ("3x4x2".parse().ok(), Some(2));
            check(Kind::Cnn, quantities(12), Options { image, kernel, ..small });
        }
    }
}
