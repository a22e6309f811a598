//! Turns a model's trees into tables, and back.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_model::{Child, Forest, Format, Model, Split, Test, Tree};

use super::super::monotonic;
use super::super::ports::{Feature, first_above};
use super::super::teacher::Teacher;
use super::design::{Design, Table};
use super::grid::{Grid, grids};
use super::levels::Scale;
use super::shape::{LEAVES, Shape, Signal};
use crate::{Error, Result};

/// The most tables that the search starts from.
const MAX_TABLES: usize = 800;
/// The search counts scores in about this share of the allowed error.
const UNIT: f64 = 1.0 / 128.0;
/// Past this many units in one score, or in the weighted sum of all, sums could overflow.
const MAX_UNITS: [f64; 2] = [(1 << 21) as f64, (1u64 << 37) as f64];
/// The share of the allowed squared error that one port may take before it is made finer.
const PORT_SHARE: f64 = 0.03;
/// The multiple of the unit that the differences between the outputs' bases are rounded to.
const BASE_STEP: f64 = 8.0;

/// What a design's whole numbers and signals stand for.
pub(super) struct Encoding {
    pub teacher: Arc<Teacher>,
    ports: Vec<Format>,
    pub grids: Vec<Grid>,
    /// For each output, the grids on the inputs that the teacher reads for it.
    pub relevant: Vec<Vec<usize>>,
    /// For each grid, the way that the scores must go with it, and then 0 for each grid's test of
    /// whether its input is missing.
    directions: Vec<i8>,
    /// The score that 1 stands for.
    pub unit: f64,
}

impl Encoding {
    /// Places the ports and their cuts.
    pub fn new(teacher: Arc<Teacher>) -> Result<Arc<Self>> {
        let budget = teacher.budget(teacher.tolerance);
        let unit =
            libm::exp2(libm::log2(UNIT * (budget / teacher.scores.len() as f64).sqrt()).round());
        let leaves = teacher.forest.trees.iter().flat_map(|tree| tree.leaves.iter().copied());
        let total = |(scores, weights): (_, &Vec<u8>)| {
            Iterator::zip(scores, weights)
                .map(|(score, &w): (f64, _)| score.abs() * f64::from(w))
                .sum::<f64>()
        };
        if above_base(&teacher).flatten().chain(leaves).any(|x| x.abs() > MAX_UNITS[0] * unit)
            || above_base(&teacher)
                .zip(&teacher.weights)
                .map(total)
                .any(|sum| sum > MAX_UNITS[1] * unit)
        {
            return Err(Error::invalid(
                "the scores span too many times the error that they are allowed",
            ));
        }
        let placed = |feature: &Feature| feature.placed(PORT_SHARE * budget);
        let ports: Vec<Format> = teacher.features.par_iter().map(placed).collect();
        let grids: Vec<Grid> =
            ports.par_iter().enumerate().flat_map(|(at, port)| grids(&teacher, at, port)).collect();
        let mut reads = vec![vec![false; ports.len()]; teacher.scores.len()];
        for tree in &teacher.forest.trees {
            for reads in &mut reads[tree.output..][..tree.width] {
                tree.splits.iter().for_each(|split| reads[split.feature] = true);
            }
        }
        let relevant = reads
            .iter()
            .map(|reads| (0..grids.len()).filter(|&at| reads[grids[at].input]).collect())
            .collect();
        let directions = grids
            .iter()
            .map(|grid| teacher.directions[grid.input])
            .chain(vec![0; grids.len()])
            .collect();
        Ok(Arc::new(Encoding { teacher, ports, grids, relevant, directions, unit }))
    }

    /// Moves the `values` of a shape's leaves as little as keeps it monotonic.
    pub fn enforce_order(&self, shape: &Shape, values: &mut [f64], weights: &[f64]) {
        if shape.forks.iter().any(|fork| self.directions[fork.signal.grid] != 0) {
            let mut tree = shape.tree(0, values, |Signal { grid, cut }| {
                let tests_missing = self.grids[grid].cuts[cut].code.is_none();
                (
                    grid + usize::from(tests_missing) * self.grids.len(),
                    Test::AtMost(cut as f64),
                    false,
                )
            });
            monotonic::enforce(&mut tree, weights, &self.directions);
            values.copy_from_slice(&tree.leaves);
        }
    }

    /// For each output and the first `rows` rows, what the teacher's trees add to its base, in units.
    pub fn scores(&self, rows: usize) -> Vec<Vec<i32>> {
        let in_units = |score: f64| (score / self.unit).round() as i32;
        above_base(&self.teacher).map(|scores| scores.take(rows).map(in_units).collect()).collect()
    }

    /// The teacher's trees as tables, unless they are too many.
    pub fn tables(&self) -> Option<Vec<Table>> {
        let mut tables = vec![];
        for tree in &self.teacher.forest.trees {
            let mut pending = vec![(Shape::default(), 0, tree.root())];
            while let Some((path, leaf, node)) = pending.pop() {
                if let Some((shape, leaves)) = self.graft(tree, path.clone(), leaf, node) {
                    tables.extend(
                        (0..tree.width).map(|lane| self.table(tree, lane, &shape, &leaves)),
                    );
                    continue;
                }
                // Each side of what is too large gets tables of its own, which are 0 off its path.
                let Child::Split(index) = node else { return None };
                let split = &tree.splits[index as usize];
                match self.signal(split) {
                    Ok(_) if path.leaves() == LEAVES || tables.len() > MAX_TABLES => return None,
                    Ok(signal) => pending.extend(
                        [(leaf, split.left), (leaf + 1, split.right)]
                            .map(|(at, child)| (path.split(leaf, signal), at, child)),
                    ),
                    Err(child) => pending.push((path, leaf, child)),
                }
            }
        }
        (tables.len() <= MAX_TABLES).then_some(tables)
    }

    /// Puts a subtree in the place of a leaf. Gives the tree's leaf for each of the shape's, if
    /// there is room.
    fn graft(
        &self,
        tree: &Tree<f64>,
        mut shape: Shape,
        mut at: usize,
        node: Child,
    ) -> Option<(Shape, Vec<Option<u32>>)> {
        let (mut leaves, mut pending) = (vec![None; LEAVES], vec![node]);
        while let Some(node) = pending.pop() {
            match node {
                Child::Leaf(leaf) => (leaves[at], at) = (Some(leaf), at + 1),
                Child::Split(index) => match self.signal(&tree.splits[index as usize]) {
                    Ok(_) if shape.leaves() == LEAVES => return None,
                    Ok(signal) => {
                        shape = shape.split(at, signal);
                        pending.extend([
                            tree.splits[index as usize].right,
                            tree.splits[index as usize].left,
                        ]);
                    }
                    Err(child) => pending.push(child),
                },
            }
        }
        leaves.truncate(shape.leaves());
        Some((shape, leaves))
    }

    fn table(&self, tree: &Tree<f64>, lane: usize, shape: &Shape, leaves: &[Option<u32>]) -> Table {
        let value = |leaf: &Option<u32>| leaf.map_or(0.0, |leaf| tree.leaf(leaf)[lane] / self.unit);
        let mut values: Vec<f64> = leaves.iter().map(value).collect();
        self.enforce_order(shape, &mut values, &vec![1.0; leaves.len()]);
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
        let levels = Scale::covering(low, high).round(&values);
        Table { output: tree.output + lane, shape: shape.clone(), levels }
    }

    /// The signal that is most like a split, or else the side that most rows take.
    fn signal(&self, split: &Split<f64>) -> std::result::Result<Signal, Child> {
        let port = &self.ports[split.feature];
        let missing_left = split.missing_left && port.missing.is_some();
        let mut grids =
            self.grids.iter().enumerate().filter(|(_, grid)| grid.input == split.feature);
        let signal = match split.test {
            Test::Within(_) => grids
                .find(|(_, grid)| grid.is_set_of(split))
                .map(|(grid, _)| Signal { grid, cut: 0 }),
            Test::AtMost(threshold) => {
                grids.find(|(_, grid)| grid.missing_left == missing_left).and_then(|(grid, all)| {
                    let (wanted, top) = (first_above(port, threshold), port.ordinary()[1] + 1);
                    let distance = |&cut: &usize| {
                        all.cuts[cut].code.unwrap_or(top).abs_diff(wanted.clamp(i64::MIN, top))
                    };
                    (0..all.cuts.len()).min_by_key(distance).map(|cut| Signal { grid, cut })
                })
            }
        };
        let typical = || self.teacher.column(split.feature).next().filter(|x| !x.is_nan());
        signal.ok_or_else(|| split.child(typical()))
    }
}

impl Design {
    /// The model that it stands for, on ports that are narrowed to the cuts it uses.
    pub fn model(&self) -> Model {
        let Encoding { teacher, ports, grids, unit, .. } = &*self.encoding;
        let mut used = vec![vec![]; ports.len()];
        for (grid, readers) in grids.iter().zip(&self.readers) {
            let cuts = grid.cuts.iter().zip(readers).filter(|(_, count)| **count > 0);
            used[grid.input].extend(cuts.filter_map(|(cut, _)| cut.code));
        }
        let ports = teacher.features.iter().zip(ports).zip(&used);
        let ports = ports
            .map(|((feature, port), cuts)| feature.narrowed(port, cuts, teacher.prices.fabric()));

        let mut base = teacher.forest.base.clone();
        let zeros = self.tables.iter().map(|table| (table.output, table.levels.scale.zero));
        for (output, value) in zeros.chain(self.base.iter().copied().enumerate()) {
            base[output] += f64::from(value) * unit;
        }
        let tree = |Table { output, shape, levels }: &Table| {
            let values = levels.levels.map(|level| f64::from(level) * levels.scale.unit() * unit);
            shape.tree(*output, &values, |Signal { grid, cut }| {
                let Grid { input, cuts, missing_left, .. } = &grids[grid];
                (*input, cuts[cut].test.clone(), *missing_left)
            })
        };
        let trees = self.tables.iter().map(tree).collect();
        teacher.assemble(ports.collect(), Forest { base, trees }, BASE_STEP * unit)
    }
}

/// For each output and row, what the teacher's trees add to its base.
fn above_base(teacher: &Teacher) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let outputs = teacher.scores.iter().zip(&teacher.forest.base);
    outputs.map(|(scores, base)| scores.iter().map(move |score| score - base))
}
