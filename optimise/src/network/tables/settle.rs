//! The steps that take a student from real numbers to whole bits.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::bundle::LANES;
use super::port::{self, Port};
use super::price;
use super::student::{Source, Student};
use super::training_set::{BATCH, TrainingSet};

/// How many events the ports are chosen on.
const PORT_EVENTS: usize = 64 * BATCH;
/// A table that spans fewer units than this rounds to a constant, or nearly.
const FEWEST_LEVELS: f32 = 0.55;

impl Student {
    /// Drops the tables that round to a constant, and those of nodes that nothing reads.
    pub fn prune(&mut self) {
        let (hidden, features) = (self.hidden_nodes(), self.features());
        let mut is_read = vec![true; self.units.len() * LANES];
        for (index, source) in self.sources.iter_mut().enumerate().rev() {
            for bundle in &mut source.bundles {
                for lane in bundle.live() {
                    let levels = bundle.spans.0[lane] / self.units[bundle.group].0[lane];
                    if levels < FEWEST_LEVELS || !is_read[bundle.group * LANES + lane] {
                        bundle.spans.0[lane] = 0.0;
                    }
                }
            }
            source.bundles.retain(|bundle| bundle.live().next().is_some());
            if (features..features + hidden).contains(&index) {
                is_read[index - features] = !source.bundles.is_empty();
            }
        }
    }

    /// Gives each feature the format that costs least, where a LUT is worth `multiplier` in loss.
    pub fn choose_ports(&mut self, set: &TrainingSet, multiplier: f32, random: &mut ChaCha8Rng) {
        let mut curvatures = vec![vec![]; self.features()];
        let mut batch = self.batch();
        self.tabulate();
        for first in (0..PORT_EVENTS).step_by(BATCH) {
            self.forward(&mut batch, first);
            // With random signs, the mean square of a derivative is the curvature.
            self.backward(&mut batch, |event, scores| {
                set.objective.curvatures(scores);
                for score in scores {
                    let sign = if random.random() { 1.0 } else { -1.0 };
                    *score = sign * (*score * set.weights[event].abs()).sqrt();
                }
            });
            for (feature, curvatures) in curvatures.iter_mut().enumerate() {
                curvatures.extend(self.by_places(feature, &batch).map(|slope| slope * slope));
            }
        }
        for (index, feature) in set.features.iter().enumerate() {
            let tables = self.sources[index].tables();
            let bits: f32 = tables.map(|(node, span)| price::bits(span / self.unit(node))).sum();
            let format = port::choose(
                feature,
                &curvatures[index],
                self.table_bit.map(|luts| multiplier * bits * luts),
            );
            let (port, places) = Port::new(feature, format);
            (self.sources[index].port, self.sources[index].places) = (Some(port), places);
        }
    }

    /// Makes each node's unit a power of two. A node then has no more codes than its sum has values.
    pub fn settle_units(&mut self) {
        for unit in self.units.iter_mut().flat_map(|units| &mut units.0) {
            *unit = libm::exp2f(libm::log2f(*unit).round());
        }
        let features = self.features();
        for node in 0..self.hidden_nodes() {
            let unit = &mut self.units[node / LANES].0[node % LANES];
            *unit = unit.min(0.5);
            let source = &mut self.sources[features + node];
            source.places = Source::even_places(source.bits().min((unit.recip() as u32).ilog2()));
        }
        self.units_are_settled = true;
    }

    /// Fixes the width of each table that is within `reach` of a whole number of bits.
    pub fn settle_tables(&mut self, reach: f32) {
        for bundle in self.sources.iter_mut().flat_map(|source| &mut source.bundles) {
            for lane in bundle.live() {
                let unit = self.units[bundle.group].0[lane];
                let bits = price::bits(bundle.spans.0[lane] / unit);
                if (bits - bits.round()).abs() <= reach {
                    bundle.spans.0[lane] = (libm::exp2f(bits.round()) - 1.0) * unit;
                    bundle.settled[lane] = true;
                }
            }
        }
    }
}
