//! A table network in training, and one step of it.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use trigsmith_trainer::network::Moments;

use super::bundle::{Bundle, LANES, Lanes, Pace, SEGMENTS};
use super::port::Port;
use super::price;
use super::training_set::{BATCH, TrainingSet};

const FIRST_UNIT: f32 = 1.0 / 128.0;
/// Sums of finer units than this would not be exact in 32-bit floats.
const FINEST_UNIT: f32 = 1.0 / 4096.0;

/// The nodes come level by level, the outputs last, in groups of sixteen. Each sums tables of the
/// features and of the nodes of earlier levels. A hidden node's sum saturates at -0.5 and 0.5, and
/// its top bits are its code.
#[derive(Clone)]
pub(super) struct Student {
    /// The number of nodes in each level.
    pub levels: Vec<usize>,
    /// The features, and then the hidden nodes.
    pub sources: Vec<Source>,
    pub biases: Vec<Lanes>,
    /// What each node's tables are rounded to. In the end these are powers of two.
    pub units: Vec<Lanes>,
    pub units_are_settled: bool,
    moments: Vec<[Moments; 2]>,
    /// The LUTs for each bit of a table, by its index bits.
    pub table_bit: [f32; 9],
}

/// A feature or a hidden node, with the tables that read its code.
#[derive(Clone)]
pub(super) struct Source {
    /// Where each code lies among the tables' knots.
    pub places: Vec<f32>,
    pub port: Option<Port>,
    pub bundles: Vec<Bundle>,
}

/// A batch on its way through the network.
pub(super) struct Batch {
    /// Its first event.
    first: usize,
    /// For each group, each event's sums, and the loss's derivatives by them.
    sums: Vec<Vec<Lanes>>,
    by_sums: Vec<Vec<Lanes>>,
    /// Each source's code in each event.
    codes: Vec<[u8; BATCH]>,
}

impl Source {
    pub fn bits(&self) -> u32 {
        self.places.len().ilog2()
    }

    /// The places of a hidden node's codes.
    pub fn even_places(bits: u32) -> Vec<f32> {
        (0..1 << bits)
            .map(|code| (code as f32 + 0.5) * SEGMENTS as f32 / (1 << bits) as f32)
            .collect()
    }

    /// Each table's node, and its span.
    pub fn tables(&self) -> impl Iterator<Item = (usize, f32)> {
        self.bundles.iter().flat_map(|bundle| {
            bundle.live().map(|lane| (bundle.group * LANES + lane, bundle.spans.0[lane]))
        })
    }
}

impl Student {
    pub fn new(
        set: &TrainingSet,
        hidden: &[usize],
        node_bits: u32,
        random: &mut ChaCha8Rng,
    ) -> Self {
        let levels = [hidden, &[set.outputs]].concat();
        let nodes: usize = levels.iter().sum();
        let groups = nodes.div_ceil(LANES);
        let feature = |feature| {
            let (port, places) = Port::provisional(feature);
            Source { places, port: Some(port), bundles: vec![] }
        };
        let mut sources: Vec<Source> = set.features.iter().map(feature).collect();
        let (mut first, mut width) = (0, sources.len());
        for &count in &levels {
            for source in sources.iter_mut().rev().take(width) {
                let (next, bends) = (first..first + count, source.port.is_none());
                let bundle = |group| first_bundle(group, &next, nodes, width, bends, random);
                source.bundles = (first / LANES..groups).map(bundle).collect();
            }
            (first, width) = (first + count, count);
            if first < nodes {
                let node =
                    Source { places: Source::even_places(node_bits), port: None, bundles: vec![] };
                sources.extend(vec![node; count]);
            }
        }
        Student {
            levels,
            sources,
            biases: vec![Lanes::default(); groups],
            units: vec![Lanes([FIRST_UNIT; LANES]); groups],
            units_are_settled: false,
            moments: vec![[Moments::new(LANES), Moments::new(LANES)]; groups],
            table_bit: set.fabric.table_bit.map(|luts| luts as f32),
        }
    }

    pub fn hidden_nodes(&self) -> usize {
        self.levels[..self.levels.len() - 1].iter().sum()
    }

    pub fn features(&self) -> usize {
        self.sources.len() - self.hidden_nodes()
    }

    pub fn unit(&self, node: usize) -> f32 {
        self.units[node / LANES].0[node % LANES]
    }

    /// The smooth estimate of the LUTs.
    pub fn price(&self) -> f32 {
        let prices = self.sources.iter().flat_map(|source| {
            let per_bit = self.table_bit[source.bits() as usize];
            source.tables().map(move |(node, span)| price::table(per_bit, span / self.unit(node)))
        });
        prices.sum()
    }

    pub fn batch(&self) -> Batch {
        let sums = vec![vec![Lanes::default(); BATCH]; self.biases.len()];
        Batch { first: 0, by_sums: sums.clone(), sums, codes: vec![[0; BATCH]; self.sources.len()] }
    }

    /// Fills in every table from its curve.
    pub fn tabulate(&mut self) {
        dispatch!(Level::new(), simd => for source in &mut self.sources {
            for bundle in &mut source.bundles {
                bundle.tabulate(simd, &source.places, &self.units[bundle.group]);
            }
        });
    }

    /// Computes the sums of the events from `first` on, as the hardware will.
    pub fn forward(&self, batch: &mut Batch, first: usize) {
        batch.first = first;
        batch.sums.iter_mut().zip(&self.biases).for_each(|(sums, &bias)| sums.fill(bias));
        let features = self.features();
        dispatch!(Level::new(), simd => for (index, source) in self.sources.iter().enumerate() {
            let codes = &mut batch.codes[index];
            if let Some(port) = &source.port {
                codes.copy_from_slice(&port.codes[batch.first..][..BATCH]);
            } else if !source.bundles.is_empty() {
                let (node, count) = (index - features, source.places.len() as f32);
                for (code, sums) in codes.iter_mut().zip(&batch.sums[node / LANES]) {
                    *code = ((sums.0[node % LANES] + 0.5) * count).min(count - 1.0) as u8;
                }
            }
            for bundle in &source.bundles {
                bundle.forward(simd, codes, &mut batch.sums[bundle.group]);
            }
        });
    }

    /// Calls `derive` with each event and its scores, to replace them with derivatives, and takes
    /// those back to every hidden node's sum.
    pub fn backward(&self, batch: &mut Batch, mut derive: impl FnMut(usize, &mut [f32])) {
        batch.by_sums.iter_mut().for_each(|by_sums| by_sums.fill(Lanes::default()));
        let (hidden, features) = (self.hidden_nodes(), self.features());
        let mut scores = vec![0.0; self.levels[self.levels.len() - 1]];
        for event in 0..BATCH {
            for (node, score) in (hidden..).zip(&mut scores) {
                *score = batch.sums[node / LANES][event].0[node % LANES];
            }
            derive(batch.first + event, &mut scores);
            for (node, &slope) in (hidden..).zip(&scores) {
                batch.by_sums[node / LANES][event].0[node % LANES] = slope;
            }
        }
        for node in
            (0..hidden).rev().filter(|node| !self.sources[features + node].bundles.is_empty())
        {
            let by_places = self.by_places(features + node, batch);
            let events = batch.by_sums[node / LANES].iter_mut().zip(&batch.sums[node / LANES]);
            for ((by_sums, sums), by_place) in events.zip(by_places) {
                let is_inside = sums.0[node % LANES].abs() < 0.5;
                by_sums.0[node % LANES] = f32::from(is_inside) * SEGMENTS as f32 * by_place;
            }
        }
    }

    /// The derivatives by the place of a source's code in each event.
    pub fn by_places(&self, source: usize, batch: &Batch) -> [f32; BATCH] {
        let mut by_places = [0.0; BATCH];
        dispatch!(Level::new(), simd => for bundle in &self.sources[source].bundles {
            bundle.backward(simd, &batch.codes[source], &batch.by_sums[bundle.group], &mut by_places);
        });
        by_places
    }

    /// Moves every parameter down the loss plus `multiplier` times the price.
    pub fn update(&mut self, batch: &Batch, multiplier: f32, pace: Pace) {
        dispatch!(Level::new(), simd => self.update_with(simd, batch, multiplier, pace));
    }

    #[inline(always)]
    fn update_with<S: Simd>(&mut self, simd: S, batch: &Batch, multiplier: f32, pace: Pace) {
        let mut by_units = vec![[0.0; LANES]; self.units.len()];
        for (source, codes) in self.sources.iter_mut().zip(&batch.codes) {
            let per_bit = self.table_bit[source.bits() as usize];
            for bundle in &mut source.bundles {
                let group = bundle.group;
                let mut gradient =
                    bundle.gradient(simd, &source.places, codes, &batch.by_sums[group]);
                for (lane, by_unit) in by_units[group].iter_mut().enumerate() {
                    let levels = bundle.spans.0[lane] / self.units[group].0[lane];
                    let slope = multiplier * price::table_slope(per_bit, levels);
                    gradient.by_spans[lane] += slope;
                    *by_unit += gradient.by_units[lane] - slope;
                }
                bundle.update(gradient, pace);
            }
        }
        for (group, [of_biases, of_units]) in self.moments.iter_mut().enumerate() {
            let mut by_biases = Lanes::default();
            for by_sums in &batch.by_sums[group] {
                by_biases.add(simd, by_sums.load(simd));
            }
            of_biases.adam(&mut self.biases[group].0, &by_biases.0, 0.3 * pace.rate);
            if !self.units_are_settled {
                let mut growth = [1.0; LANES];
                of_units.adam(&mut growth, &by_units[group], 1.5 * pace.rate);
                let units = self.units[group].0.iter_mut().zip(growth);
                units.for_each(|(unit, growth)| *unit = (*unit * growth).clamp(FINEST_UNIT, 4.0));
            }
        }
    }
}

/// The tables from one of `width` sources to a group, before training. Those to the `next` level
/// are random lines, bent like a ReLU if asked, and those that skip a level are flat.
fn first_bundle(
    group: usize,
    next: &Range<usize>,
    nodes: usize,
    width: usize,
    bends: bool,
    random: &mut ChaCha8Rng,
) -> Bundle {
    // The sum of these fills a hidden node's range.
    let span = 1.3 / (width as f32).sqrt();
    let lanes: [usize; LANES] = std::array::from_fn(|lane| group * LANES + lane);
    let spans = lanes.map(|node| if (next.start..nodes).contains(&node) { span } else { 0.0 });
    let shapes = lanes.map(|node| {
        let [tilt, bend] =
            [(); 2].map(|()| f32::from(next.contains(&node)) * random.random_range(-1.0..1.0));
        if bends { [tilt / 2.0, bend] } else { [tilt, 0.0] }
    });
    Bundle::new(group, Lanes(spans), |lane, along| {
        let [tilt, bend] = shapes[lane];
        0.5 + tilt * (along - 0.5) + bend * ((along - 0.5).abs() - 0.25)
    })
}

#[cfg(test)]
mod tests {
    use trigsmith_trainer::network::{Objective, Scaling};
    use trigsmith_trainer::{Sample, Targets, random};

    use super::*;
    use crate::Fabric;
    use crate::input::InputQuantiser;

    #[test]
    fn gradients_through_hidden_nodes_match_finite_differences() {
        let random = &mut random::stream(0, 0);
        let features = (0..2000).map(|_| random.random()).collect();
        let targets = Targets::Quantities { outputs: 1, values: vec![0.0; 1000] };
        let sample = Sample::new(vec!["a".into(), "b".into()], features, targets, None).unwrap();
        let inputs = [InputQuantiser { declared: None, may_be_missing: false, fill: 0.0 }; 2];
        let objective = (Objective::SQUARES, Scaling::of_targets(&sample, 1));
        let set = TrainingSet::new(
            sample.model(""),
            &inputs,
            &sample,
            None,
            objective,
            &Fabric::ULTRASCALE_PLUS,
        );
        let mut student = Student::new(&set, &[4, 3], 8, random);
        student.units.fill(Lanes([1e-5; LANES]));
        student.tabulate();
        // The loss is half the square of the score plus 1.
        let pass = |student: &Student| {
            let (mut batch, mut loss) = (student.batch(), 0.0);
            student.forward(&mut batch, 0);
            student.backward(&mut batch, |_, scores| {
                scores[0] += 1.0;
                loss += scores[0] * scores[0] / 2.0;
            });
            (batch, loss)
        };
        for node in 0..8 {
            let slope: f32 = pass(&student).0.by_sums[0].iter().map(|lanes| lanes.0[node]).sum();
            let [up, down] = [1.0, -1.0].map(|sign| {
                let mut moved = student.clone();
                moved.biases[0].0[node] += sign / 64.0;
                pass(&moved).1
            });
            let difference = 32.0 * (up - down);
            assert!(
                (slope - difference).abs() < 0.05 * slope.abs() + 1.0,
                "node {node}: {slope} against {difference}"
            );
        }
    }
}
