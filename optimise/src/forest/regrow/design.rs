//! A sum of small trees, and the sweep that improves each in turn.

use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_cost::Prices;

use super::super::sums::Sums;
use super::costs::{self, Charges};
use super::edit::Editor;
use super::encoding::Encoding;
use super::levels::{Levels, Scale};
use super::scan::{add_values, pack, sums};
use super::shape::Shape;

/// How many trees are edited at once, against the same errors.
const BATCH: usize = 4;

/// A small tree that is added to one output.
#[derive(Clone)]
pub(super) struct Table {
    pub output: usize,
    pub shape: Shape,
    pub levels: Levels,
}

/// What a change must meet.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// The Lagrange multiplier: the sum of squared errors that one unit of cost is worth.
    pub multiplier: f64,
    /// The sum of squared errors that no change may take the design past.
    pub limit: f64,
}

#[derive(Clone)]
pub(super) struct Design {
    pub encoding: Arc<Encoding>,
    pub tables: Vec<Table>,
    /// For each output, what the tables that were dropped left behind.
    pub base: Vec<i32>,
    /// For each output and row, what the tables leave unexplained.
    pub errors: Vec<Vec<i32>>,
    /// For each output and row, how much its error counts.
    pub weights: Vec<Vec<u8>>,
    pub squared_error: f64,
    /// For each grid and cut, how many tables read it.
    pub readers: Vec<Vec<u32>>,
}

impl Design {
    /// A design for the first `rows` rows, with the teacher's trees unless they are too many.
    pub fn new(encoding: Arc<Encoding>, rows: usize) -> Self {
        let errors = encoding.scores(rows);
        let weights = encoding.teacher.weights.iter().map(|all| all[..errors[0].len()].to_vec());
        let weights: Vec<Vec<u8>> = weights.collect();
        let rows = errors.iter().flatten().zip(weights.iter().flatten());
        let mut design = Design {
            tables: vec![],
            base: vec![0; errors.len()],
            squared_error: rows.map(|(&error, &w)| f64::from(w) * f64::from(error).powi(2)).sum(),
            weights,
            errors,
            readers: encoding.grids.iter().map(|grid| vec![0; grid.cuts.len()]).collect(),
            encoding: Arc::clone(&encoding),
        };
        encoding.tables().into_iter().flatten().for_each(|table| design.add(table));
        design
    }

    pub fn prices(&self) -> &Prices {
        &self.encoding.teacher.prices
    }

    /// The best levels for a shape's leaves that keep it monotonic, on a scale that is `near`.
    pub fn fit(&self, shape: &Shape, leaves: &[Sums], near: Scale, multiplier: f64) -> Levels {
        let charge = |bits| multiplier * costs::values_charge(self.prices(), bits);
        Levels::fit(
            leaves,
            |means, weights| self.encoding.enforce_order(shape, means, weights),
            near,
            charge,
        )
    }

    pub fn add(&mut self, table: Table) {
        let (leaves, errors) = (self.reach(&table.shape), &mut self.errors[table.output]);
        let rows = pack(errors, &self.weights[table.output]);
        self.squared_error -= table.levels.gain(&sums(&leaves, table.shape.leaves(), &rows));
        add_values(errors, &leaves, table.levels.values().map(|value| -value));
        self.count(&table.shape, 1);
        self.tables.push(table);
    }

    /// The leaf that each row reaches.
    pub fn reach(&self, shape: &Shape) -> Vec<u8> {
        shape.reach(&self.encoding.grids, self.errors[0].len(), &[])
    }

    /// In LUTs, or in a microcontroller's terms.
    pub fn cost(&self) -> f64 {
        let cuts = self.encoding.grids.iter().zip(&self.readers).map(|(grid, readers)| {
            let used = || grid.cuts.iter().zip(readers).filter(|(_, count)| **count > 0);
            let mut lows = vec![0.0; grid.cuts.len()];
            used().for_each(|(cut, _)| lows[cut.low.0] = cut.low.1);
            used().map(|(cut, _)| cut.price).sum::<f64>() + lows.iter().sum::<f64>()
        });
        let tables = self.tables.iter().map(|Table { shape, levels, .. }| {
            self.prices().leaves(levels.scale.bits)
                + shape.price(self.prices(), shape.signals().len())
        });
        cuts.chain(tables).sum()
    }

    /// Edits each table, and drops those that are not worth their cost. Each `turn` tries other
    /// grids, where there are too many to try at once. The `terms` may follow the design as it changes.
    pub fn sweep(&mut self, terms: impl Fn(&Self) -> Terms, turn: usize) {
        let indices: Vec<usize> = (0..self.tables.len()).collect();
        for batch in indices.chunks(BATCH) {
            let terms = terms(self);
            let edit =
                |&index: &usize| Editor::new(self, index, terms.multiplier).improve(index + turn);
            let proposals: Vec<Table> = batch.par_iter().map(edit).collect();
            for (&index, proposal) in batch.iter().zip(proposals) {
                self.settle(index, proposal, terms);
            }
        }
        for table in self.tables.extract_if(.., |table| table.shape.forks.is_empty()) {
            self.base[table.output] += table.levels.values()[0];
        }
    }

    /// Grows one more table for an output, and says whether it is worth its cost.
    pub fn plant(&mut self, output: usize, terms: Terms) -> bool {
        let index = self.tables.len();
        self.add(Table { output, shape: Shape::default(), levels: Scale::default().round(&[]) });
        let grown = Editor::new(self, index, terms.multiplier).sprout(index);
        self.settle(index, grown, terms);
        !self.tables[index].shape.forks.is_empty()
    }

    fn count(&mut self, shape: &Shape, change: i32) {
        for signal in shape.signals() {
            let readers = &mut self.readers[signal.grid][signal.cut];
            *readers = readers.wrapping_add_signed(change);
        }
    }

    /// Keeps the best of a table, a proposal for it and a constant, on the errors as they now are.
    fn settle(&mut self, index: usize, proposal: Table, Terms { multiplier, limit }: Terms) {
        let old = self.tables[index].clone();
        let reached = [&old, &proposal].map(|table| self.reach(&table.shape));
        add_values(&mut self.errors[old.output], &reached[0], old.levels.values());
        let tables = [&old, &proposal];
        let rows = pack(&self.errors[old.output], &self.weights[old.output]);
        let leaf_sums = [0, 1].map(|at| sums(&reached[at], tables[at].shape.leaves(), &rows));
        let charge = |bits| multiplier * costs::values_charge(self.prices(), bits);
        let refitted = [0, 1].map(|at| {
            let levels =
                self.fit(&tables[at].shape, &leaf_sums[at], tables[at].levels.scale, multiplier);
            (at, Table { levels, ..tables[at].clone() })
        });
        let constant =
            Table { shape: Shape::default(), levels: Levels::constant(&leaf_sums[0]), ..old };

        let (charges, old_gain) = (Charges::new(self, &old.shape), old.levels.gain(&leaf_sums[0]));
        let least_gain = old_gain - (limit - self.squared_error).max(0.0);
        let options = [(0, old.clone()), (0, constant)].into_iter().chain(refitted);
        let options = options.map(|(at, table)| (table.levels.gain(&leaf_sums[at]), at, table));
        let priced = options.filter(|(gain, ..)| *gain >= least_gain).map(|(gain, at, table)| {
            let cost = charge(table.levels.scale.bits) + multiplier * charges.shape(&table.shape);
            (gain - cost, gain, at, table)
        });
        let best = priced.max_by(|a, b| a.0.total_cmp(&b.0));
        let (_, gain, at, table) = best.expect("the old table is among them");

        let values = table.levels.values().map(|value| -value);
        add_values(&mut self.errors[old.output], &reached[at], values);
        self.squared_error += old_gain - gain;
        self.count(&old.shape, -1);
        self.count(&table.shape, 1);
        self.tables[index] = table;
    }
}
