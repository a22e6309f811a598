//! A ball tree with as many branches at each node as a block has lanes.
//!
//! Each ball is trimmed to the box around its events, as one outlier makes a ball large.
//! The search only passes over events that are surely too far, so it finds what brute force would.

use std::array;
use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch};

use super::metric::{LANES, Lanes, Metric};

/// The most events in a ball that is not divided.
const LEAF: usize = 4 * LANES;
/// How many of a ball's events choose the feature along which it is halved.
const SAMPLED: usize = 32;

/// A neighbour.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub index: usize,
    pub distance: f32,
}

pub struct BallTree {
    metric: Metric,
    /// The events, in the order of the leaves.
    order: Vec<u32>,
    /// Their features in that order, block after block.
    blocks: Vec<Lanes>,
    root: Ball,
}

enum Ball {
    /// The events at these places in the order.
    Leaf {
        start: usize,
        end: usize,
    },
    Branch(Box<Branch>),
}

struct Branch {
    /// A block of the children's centres.
    centres: Vec<Lanes>,
    radii: Lanes,
    /// For each feature, the children's lowest and highest values.
    boxes: Vec<[Lanes; 2]>,
    children: Vec<Ball>,
}

impl BallTree {
    pub fn new(points: &[f32], width: usize, metric: Metric) -> Self {
        let mut order: Vec<u32> = (0..(points.len() / width) as u32).collect();
        let row = |event: u32| &points[event as usize * width..][..width];
        arrange(&mut order, &row, &mut vec![]);
        let mut blocks = Vec::with_capacity(order.len().div_ceil(LANES) * width);
        for events in order.chunks(LANES) {
            // The last block repeats its last event.
            let rows: [_; LANES] = array::from_fn(|lane| row(events[lane.min(events.len() - 1)]));
            blocks.extend((0..width).map(|feature| rows.map(|row| row[feature])));
        }
        let mut tree = BallTree { metric, order, blocks, root: Ball::Leaf { start: 0, end: 0 } };
        tree.root = tree.ball(0, tree.order.len(), width);
        tree
    }

    fn ball(&self, start: usize, end: usize, width: usize) -> Ball {
        if end - start <= LEAF {
            return Ball::Leaf { start, end };
        }
        let part = (end - start).div_ceil(LEAF * LANES).next_power_of_two();
        let part = LEAF << part.ilog2().next_multiple_of(LANES.ilog2());
        let (centres, boxes) = (vec![[0.0; LANES]; width], vec![[[0.0; LANES]; 2]; width]);
        let mut branch = Branch { centres, radii: [0.0; LANES], boxes, children: vec![] };
        for (lane, start) in (start..end).step_by(part).enumerate() {
            let end = end.min(start + part);
            let blocks = &self.blocks[start / LANES * width..end.div_ceil(LANES) * width];
            let mut centre = vec![];
            for (feature, [lows, highs]) in branch.boxes.iter_mut().enumerate() {
                let [low, mean, high] = summary(blocks[feature..].iter().step_by(width));
                (lows[lane], highs[lane]) = (low, high);
                centre.push(mean);
            }
            let sums = blocks.chunks(width).flat_map(|block| self.metric.sums(&centre, block));
            branch.radii[lane] = self.metric.root(sums.fold(0.0, f32::max));
            branch.centres.iter_mut().zip(centre).for_each(|(lanes, x)| lanes[lane] = x);
            branch.children.push(self.ball(start, end, width));
        }
        Ball::Branch(Box::new(branch))
    }

    /// The `count` nearest events, the nearest first.
    pub fn nearest(&self, query: &[f32], count: usize) -> Vec<Found> {
        let best = BinaryHeap::with_capacity(count + 1);
        let mut search = Search { tree: self, query, count, best, worst_sum: f32::INFINITY };
        dispatch!(Level::new(), _ => search.run());
        let found = |key: u64| Found {
            index: key as u32 as usize,
            distance: self.metric.root(f32::from_bits((key >> 32) as u32)),
        };
        search.best.into_sorted_vec().into_iter().map(found).collect()
    }
}

/// The lowest, mean and highest of one feature of some blocks.
fn summary<'a>(blocks: impl ExactSizeIterator<Item = &'a Lanes>) -> [f32; 3] {
    let count = (blocks.len() * LANES) as f32;
    let [mut lows, mut sums, mut highs] = [f32::MAX, 0.0, f32::MIN].map(|start| [start; LANES]);
    for values in blocks {
        for lane in 0..LANES {
            lows[lane] = lows[lane].min(values[lane]);
            sums[lane] += values[lane];
            highs[lane] = highs[lane].max(values[lane]);
        }
    }
    let mean = sums.iter().sum::<f32>() / count;
    [lows.into_iter().fold(f32::MAX, f32::min), mean, highs.into_iter().fold(f32::MIN, f32::max)]
}

/// Halves the events along their widest feature, again and again, so that each aligned run of
/// `LEAF` times a power of two is compact.
fn arrange<'a>(events: &mut [u32], row: &impl Fn(u32) -> &'a [f32], keys: &mut Vec<(f32, u32)>) {
    if events.len() <= LEAF {
        return;
    }
    let sampled = events.iter().step_by(events.len() / SAMPLED).map(|&event| row(event));
    let mut spreads = vec![0.0f32; row(events[0]).len()];
    for (a, b) in sampled.clone().zip(sampled.skip(SAMPLED / 2).chain([row(events[0])])) {
        spreads.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (x, y))| *sum += (x - y) * (x - y));
    }
    let widest = (0..spreads.len()).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(0);
    let half = LEAF * events.len().div_ceil(LEAF).next_power_of_two() / 2;
    keys.clear();
    keys.extend(events.iter().map(|&event| (row(event)[widest], event)));
    keys.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
    events.iter_mut().zip(keys.iter()).for_each(|(event, key)| *event = key.1);
    let (low, high) = events.split_at_mut(half);
    arrange(low, row, keys);
    arrange(high, row, keys);
}

struct Search<'a> {
    tree: &'a BallTree,
    query: &'a [f32],
    count: usize,
    /// Each neighbour's sum and index in one number, which orders them as the model defines.
    best: BinaryHeap<u64>,
    /// The sum that a new neighbour must not exceed.
    worst_sum: f32,
}

impl Search<'_> {
    #[inline(always)]
    fn run(&mut self) {
        let (tree, metric) = (self.tree, self.tree.metric);
        // More than rounding can take from a distance, as a share and where terms underflow.
        let slack = 1.0 + 4.0 * f32::EPSILON * (self.query.len() + 8) as f32;
        let floor = metric.root(f32::MIN_POSITIVE * self.query.len() as f32);
        let mut reach = f32::INFINITY;
        let mut scratch = vec![[0.0; LANES]; self.query.len()];
        // Balls to visit, each with the least distance that any of its events can have.
        let mut pending = vec![(&tree.root, 0.0f32)];
        while let Some((ball, least)) = pending.pop() {
            match ball {
                _ if least > reach => {}
                Ball::Leaf { start, end } => {
                    if self.scan(*start, *end) {
                        reach = metric.root(self.worst_sum) * slack + floor;
                    }
                }
                Ball::Branch(branch) => {
                    let leasts = self.least_distances(branch, slack, &mut scratch);
                    let first = pending.len();
                    pending
                        .extend(branch.children.iter().zip(leasts).filter(|ball| ball.1 <= reach));
                    pending[first..].sort_unstable_by_key(|ball| !ball.1.to_bits());
                }
            }
        }
    }

    /// How far each child is at least, by its ball or by its box.
    #[inline(always)]
    fn least_distances(&self, branch: &Branch, slack: f32, nearest: &mut [Lanes]) -> Lanes {
        let metric = self.tree.metric;
        for ((nearest, [lows, highs]), &x) in nearest.iter_mut().zip(&branch.boxes).zip(self.query)
        {
            for lane in 0..LANES {
                nearest[lane] = x.max(lows[lane]).min(highs[lane]);
            }
        }
        let centres = metric.sums(self.query, &branch.centres);
        let mut leasts = metric.sums(self.query, nearest);
        for lane in 0..LANES {
            let by_ball = metric.root(centres[lane].min(f32::MAX)) - branch.radii[lane] * slack;
            leasts[lane] = metric.root(leasts[lane]).max(by_ball);
        }
        leasts
    }

    /// Tries a leaf's events, and says whether any came near.
    #[inline(always)]
    fn scan(&mut self, start: usize, end: usize) -> bool {
        let (tree, width) = (self.tree, self.query.len());
        let mut near = false;
        for first in (start..end).step_by(LANES) {
            let sums = tree.metric.sums(self.query, &tree.blocks[first / LANES * width..][..width]);
            if sums.iter().fold(false, |any, &sum| any | (sum <= self.worst_sum)) {
                near = true;
                self.offer(&sums, &tree.order[first..end]);
            }
        }
        near
    }

    fn offer(&mut self, sums: &Lanes, events: &[u32]) {
        for (&sum, &event) in sums.iter().zip(events) {
            if sum <= self.worst_sum {
                self.best.push(u64::from(sum.to_bits()) << 32 | u64::from(event));
                if self.best.len() > self.count {
                    self.best.pop();
                }
                if let Some(worst) = self.best.peek().filter(|_| self.best.len() == self.count) {
                    self.worst_sum = f32::from_bits((worst >> 32) as u32);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_finds_what_brute_force_does() {
        // A coarse grid gives many ties, and a sum of squares long tails.
        let value = |i: usize| {
            (i.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23).wrapping_mul(i | 1) >> 40) % 41
        };
        for (events, width, count) in
            [(3, 1, 3), (65, 2, 1), (1100, 3, 7), (17_000, 2, 5), (3000, 9, 70)]
        {
            let number = |i| (value(i) as f32 - 20.0).powi(3) / 700.0;
            let points: Vec<f32> = (0..(events + 20) * width).map(number).collect();
            let (points, queries) = points.split_at(events * width);
            let powers = [1.5, 3.0, 8.0].map(Metric::Power);
            for metric in
                [Metric::Euclid, Metric::Manhattan, Metric::Canberra].into_iter().chain(powers)
            {
                let tree = BallTree::new(points, width, metric);
                for query in queries.chunks(width) {
                    let sum = |point: &[f32]| {
                        metric.sums(query, &point.iter().map(|&x| [x; LANES]).collect::<Vec<_>>())
                            [0]
                    };
                    let mut all: Vec<_> =
                        points.chunks(width).map(|p| sum(p).to_bits()).zip(0..).collect();
                    all.sort_unstable();
                    let expected: Vec<usize> = all[..count].iter().map(|near| near.1).collect();
                    let found: Vec<_> =
                        tree.nearest(query, count).iter().map(|near| near.index).collect();
                    assert_eq!(found, expected);
                }
            }
        }
    }
}
