//! The growth of one tree, node by node and depth first.

use std::convert::Infallible;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::{Growth, Test, Tree};

use super::bins::{Bins, MAX_BINS};
use super::histogram::Histogram;
use super::search::{Cut, Judge, Search};
use super::shard::{Place, Shard};
use super::sums::{Gradients, Pair, Units, minus, plus};
use super::{Rules, SHARED_WORK};

/// A node that has yet to become a split or a leaf.
struct Node {
    depth: usize,
    sums: Vec<Pair>,
    bounds: [f64; 2],
    /// Its events in each shard. Two leaves that are siblings have none: their parent keeps them.
    places: Vec<Place>,
    histogram: Option<Histogram>,
}

/// Events that have reached a leaf, or a cut between that leaf and the next.
pub struct End {
    pub places: Vec<Place>,
    pub leaf: u32,
    pub cut: Option<Cut>,
}

/// A tree in the making.
pub struct Growing<'a> {
    bins: &'a Bins,
    shards: &'a mut [Shard],
    gradients: &'a Gradients,
    rules: &'a Rules<'a>,
    random: &'a mut ChaCha8Rng,
    units: Units,
    features: Vec<usize>,
    /// The events of the node at hand and their pairs, if it has no histogram.
    gathered: (Vec<u32>, Vec<Pair>),
    scratch: Vec<[Pair; MAX_BINS]>,
    ends: Vec<End>,
    leaves: u32,
}

impl<'a> Growing<'a> {
    pub fn new(
        bins: &'a Bins,
        shards: &'a mut [Shard],
        gradients: &'a Gradients,
        rules: &'a Rules,
        random: &'a mut ChaCha8Rng,
    ) -> Self {
        Growing {
            bins,
            shards,
            gradients,
            rules,
            random,
            units: Units::of(gradients),
            features: (0..bins.features()).collect(),
            gathered: Default::default(),
            scratch: vec![[[0; 2]; MAX_BINS]; gradients.planes()],
            ends: vec![],
            leaves: 0,
        }
    }

    /// Grows the tree from the events at its root.
    pub fn run(mut self, places: Vec<Place>) -> (Tree<f64>, Vec<End>) {
        let histogram = self.histogram(&places);
        let total = |plane: &Vec<Pair>| plane[self.bins.span(0)].iter().copied().fold([0; 2], plus);
        let sums = histogram.planes.iter().map(total).collect();
        let bounds = self.rules.bounds;
        let root = Node { depth: 0, sums, bounds, places, histogram: Some(histogram) };
        let outputs = self.gradients.outputs();
        let Ok(tree) = Tree::grow(0, outputs, root, |node| Ok::<_, Infallible>(self.decide(node)));
        (tree, self.ends)
    }

    fn decide(&mut self, node: Node) -> Growth<f64, Node> {
        let found = if self.may_split(&node) { self.search(&node) } else { None };
        let Some((cut, left_sums)) = found else {
            let values = self.values(&node).collect();
            if !node.places.is_empty() {
                self.ends.push(End { places: node.places, leaf: self.leaves, cut: None });
            }
            self.leaves += 1;
            return Growth::Leaf(values);
        };
        let [mut left, mut right] = self.children(&node, cut, left_sums);
        // Where training saw no missing value, one follows the greater weight.
        let heavier_left = self.units.weight(left.sums[0]) >= self.units.weight(right.sums[0]);
        let cut = Cut { missing_left: cut.missing_left.or(Some(heavier_left)), ..cut };
        if self.may_split(&left) || self.may_split(&right) {
            self.hand_down(node, cut, [&mut left, &mut right]);
        } else {
            self.ends.push(End { places: node.places, leaf: self.leaves, cut: Some(cut) });
        }
        let test = Test::AtMost(self.bins.upper_edge(cut.feature, cut.bin));
        let missing_left = cut.missing_left == Some(true);
        Growth::Split { feature: cut.feature, test, missing_left, left, right }
    }

    fn judge(&self, node: &Node) -> Judge<'a> {
        Judge { rules: self.rules, units: self.units, bounds: node.bounds }
    }

    fn count(&self, node: &Node) -> usize {
        self.units.count(node.sums[0])
    }

    fn values(&self, node: &Node) -> impl Iterator<Item = f64> {
        let judge = self.judge(node);
        let gradients = &node.sums.as_flattened()[1..=self.gradients.outputs()];
        gradients.iter().map(move |&gradient| judge.fit(node.sums[0], gradient).0)
    }

    fn may_split(&self, node: &Node) -> bool {
        let [low, high] = self.rules.bounds;
        let at_bound = |value: f64| (value - low).min(high - value) <= 1e-9 * (high - low);
        node.depth < self.rules.depth
            && self.count(node) / 2 >= self.rules.min_events
            && !(self.rules.pure_at_bounds && self.values(node).all(at_bound))
    }

    /// The best cut and the sums that it sends left. Features are drawn until one gives a cut.
    fn search(&mut self, node: &Node) -> Option<(Cut, Vec<Pair>)> {
        if node.histogram.is_none() {
            self.gather(&node.places);
        }
        let mut search = Search::new(self.judge(node), &node.sums);
        for tried in 0..self.features.len() {
            if let Some(wanted) = self.rules.features_per_split {
                if tried >= wanted && search.cut.is_some() {
                    break;
                }
                let drawn = self.random.random_range(tried..self.features.len());
                self.features.swap(tried, drawn);
            }
            let (feature, (events, pairs)) = (self.features[tried], &self.gathered);
            match &node.histogram {
                Some(histogram) => search.try_histogram(feature, self.bins, histogram),
                None => search.try_events(feature, self.bins, (events, pairs), &mut self.scratch),
            }
        }
        Some((search.cut?, search.left))
    }

    fn gather(&mut self, places: &[Place]) {
        let (events, pairs) = &mut self.gathered;
        events.clear();
        pairs.clear();
        self.shards.iter().zip(places).for_each(|(shard, at)| events.extend(shard.fitted(at)));
        for plane in 0..self.gradients.planes() {
            self.gradients.gather(plane, events, &self.units, pairs);
        }
    }

    /// A node's children, as yet without their events.
    fn children(&self, node: &Node, cut: Cut, left: Vec<Pair>) -> [Node; 2] {
        let right = node.sums.iter().zip(&left).map(|(&all, &part)| minus(all, part)).collect();
        let (depth, bounds) = (node.depth + 1, node.bounds);
        let mut children =
            [left, right].map(|sums| Node { depth, sums, bounds, places: vec![], histogram: None });
        let direction = self.rules.direction(cut.feature);
        if direction != 0.0 {
            // Every leaf on one side must stay below every leaf on the other.
            let middle = children.iter().flat_map(|child| self.values(child)).sum::<f64>() / 2.0;
            let lower = usize::from(direction < 0.0);
            children[lower].bounds[1] = middle;
            children[1 - lower].bounds[0] = middle;
        }
        children
    }

    /// Gives the children their events, and their histograms if those pay.
    fn hand_down(&mut self, node: Node, cut: Cut, [left, right]: [&mut Node; 2]) {
        let (bins, together) = (self.bins, self.shards_together(self.count(&node) * 4));
        let split = |(shard, at): (&mut Shard, &Place)| shard.split(at, bins, cut).into();
        let parts = self.shards.par_iter_mut().zip(&node.places).with_min_len(together);
        (left.places, right.places) = parts.map(split).unzip::<Place, Place, _, _>();
        let (small, large) =
            if self.count(left) <= self.count(right) { (left, right) } else { (right, left) };
        if let Some(whole) = node.histogram.filter(|_| self.histograms_pay(small, large)) {
            let part = self.histogram(&small.places);
            large.histogram = Some(whole.without(&part));
            small.histogram = Some(part);
        }
    }

    /// Whether filling the smaller child's histogram is less work than reading both children.
    fn histograms_pay(&self, small: &Node, large: &Node) -> bool {
        let tried = self.rules.features_per_split.unwrap_or(self.bins.features());
        let filling = self.count(small) * self.bins.features() + 4 * self.bins.total();
        filling < 3 * (self.count(small) + self.count(large)) * tried
    }

    /// How many shards one thread should take, for a job of this many steps.
    fn shards_together(&self, work: usize) -> usize {
        if work < SHARED_WORK { self.shards.len() } else { 1 }
    }

    fn histogram(&self, places: &[Place]) -> Histogram {
        let events: usize = places.iter().map(|place| place.fitted.len()).sum();
        let fill = |(shard, place): (&Shard, &Place)| {
            Histogram::of(shard.fitted(place), self.bins, self.gradients, &self.units)
        };
        let parts = self.shards.par_iter().zip(places);
        let parts = parts.with_min_len(self.shards_together(events * self.bins.features()));
        parts.map(fill).reduce_with(Histogram::with).expect("there is a shard")
    }
}
