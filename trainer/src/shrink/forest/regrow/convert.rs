//! Turns a model's trees into tables, and back.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_model::{Child, Forest, Format, Growth, Model, Split, Test, Tree};

use super::super::ports::{Feature, first_above};
use super::super::teacher::Teacher;
use super::design::{Design, Table};
use super::grid::{Grid, grids};
use super::levels::Scale;
use super::shape::{LEAVES, Shape, Signal};
use crate::shrink::Target;

/// The most tables that the search starts from.
const MAX_TABLES: usize = 800;
/// The search counts scores in about this share of the allowed error.
const UNIT: f64 = 1.0 / 128.0;
/// Past this many units, sums of squares could overflow.
const MAX_UNITS: f64 = (1 << 21) as f64;
/// The share of the allowed squared error that one port may take before it is made finer.
const PORT_SHARE: f64 = 0.03;
/// The multiple of the unit that the differences between the outputs' bases are rounded to.
const BASE_STEP: f64 = 8.0;

/// What a design's whole numbers and signals stand for.
pub(super) struct Meaning {
    pub teacher: Arc<Teacher>,
    ports: Vec<Format>,
    grids: Vec<Grid>,
    /// The score that 1 stands for.
    pub unit: f64,
}

impl Meaning {
    /// Places the ports and their cuts. Gives `None` if the scores are too many units to count.
    pub fn new(teacher: Arc<Teacher>) -> Option<Self> {
        let unit = libm::exp2(libm::log2(UNIT * teacher.allowed).round());
        let leaves = teacher.forest.trees.iter().flat_map(|tree| tree.leaves.iter().copied());
        if above_base(&teacher).flatten().chain(leaves).any(|x| x.abs() > MAX_UNITS * unit) {
            return None;
        }
        let placed = |feature: &Feature| feature.placed(PORT_SHARE * teacher.budget());
        let ports: Vec<Format> = teacher.features.par_iter().map(placed).collect();
        let grids =
            ports.par_iter().enumerate().flat_map(|(at, port)| grids(&teacher, at, port)).collect();
        Some(Meaning { teacher, ports, grids, unit })
    }

    /// For each output and the first `rows` rows, what the teacher's trees add to its base, in units.
    pub fn scores(&self, rows: usize) -> Vec<Vec<i32>> {
        let in_units = |score: f64| (score / self.unit).round() as i32;
        above_base(&self.teacher).map(|scores| scores.take(rows).map(in_units).collect()).collect()
    }

    /// A design that has those scores to explain, and the teacher's trees unless they are too many.
    pub fn design(&self, target: Target, rows: usize) -> Design<'_> {
        let mut design = Design::new(target, &self.grids, self.relevant(), self.scores(rows));
        self.tables(MAX_TABLES).into_iter().flatten().for_each(|table| design.add(table));
        design
    }

    /// For each output, the grids on the inputs that the teacher reads for it.
    fn relevant(&self) -> Vec<Vec<usize>> {
        let Meaning { teacher, grids, .. } = self;
        let mut reads = vec![vec![false; teacher.features.len()]; teacher.scores.len()];
        for tree in &teacher.forest.trees {
            for reads in &mut reads[tree.output..][..tree.width] {
                tree.splits.iter().for_each(|split| reads[split.feature] = true);
            }
        }
        let of =
            |reads: &Vec<bool>| (0..grids.len()).filter(|&at| reads[grids[at].input]).collect();
        reads.iter().map(of).collect()
    }

    /// The teacher's trees as at most `most` tables, if they fit.
    fn tables(&self, most: usize) -> Option<Vec<Table>> {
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
                    Ok(_) if path.leaves() == LEAVES || tables.len() > most => return None,
                    Ok(signal) => pending.extend(
                        [(leaf, split.left), (leaf + 1, split.right)]
                            .map(|(at, child)| (path.split(leaf, signal), at, child)),
                    ),
                    Err(child) => pending.push((path, leaf, child)),
                }
            }
        }
        (tables.len() <= most).then_some(tables)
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
        let values: Vec<f64> = leaves.iter().map(value).collect();
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
        let levels = Scale::covering(low, high).round(&values);
        Table { output: tree.output + lane, shape: shape.clone(), levels }
    }

    /// The signal that is most like a split, or else the side that most rows take.
    fn signal(&self, split: &Split<f64>) -> Result<Signal, Child> {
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

    pub fn model(&self, design: &Design) -> Model {
        let mut used = vec![vec![]; self.ports.len()];
        for (grid, readers) in self.grids.iter().zip(&design.readers) {
            let cuts = grid.cuts.iter().zip(readers).filter(|(_, count)| **count > 0);
            used[grid.input].extend(cuts.filter_map(|(cut, _)| cut.code));
        }
        let ports = self.teacher.features.iter().zip(&self.ports).zip(&used);
        let ports = ports.map(|((feature, port), cuts)| feature.narrowed(port, cuts)).collect();

        let mut base = self.teacher.forest.base.clone();
        let zeros = design.tables.iter().map(|table| (table.output, table.levels.scale.zero));
        for (output, value) in zeros.chain(design.base.iter().copied().enumerate()) {
            base[output] += f64::from(value) * self.unit;
        }
        let trees = design.tables.iter().map(|table| self.tree(table)).collect();
        self.teacher.assemble(ports, Forest { base, trees }, BASE_STEP * self.unit)
    }

    fn tree(&self, Table { output, shape, levels }: &Table) -> Tree<f64> {
        let unit = levels.scale.unit() * self.unit;
        let describe = |leaves: Range<usize>| {
            let fork = shape.forks.iter().find(|fork| (fork.first..fork.end) == leaves);
            Ok::<_, Infallible>(match fork {
                None => Growth::Leaf(vec![f64::from(levels.levels[leaves.start]) * unit]),
                Some(fork) => {
                    let grid = &self.grids[fork.signal.grid];
                    Growth::Split {
                        feature: grid.input,
                        test: grid.cuts[fork.signal.cut].test.clone(),
                        missing_left: grid.missing_left,
                        left: fork.side(false),
                        right: fork.side(true),
                    }
                }
            })
        };
        let Ok(tree) = Tree::grow(*output, 1, 0..shape.leaves(), describe);
        tree
    }
}

/// For each output and row, what the teacher's trees add to its base.
fn above_base(teacher: &Teacher) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let outputs = teacher.scores.iter().zip(&teacher.forest.base);
    outputs.map(|(scores, base)| scores.iter().map(move |score| score - base))
}
