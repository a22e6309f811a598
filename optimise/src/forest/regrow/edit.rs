//! The changes to one tree's shape: moving cuts, dropping branches and growing leaves.

use super::super::sums::Sums;
use super::costs::Charges;
use super::design::{Design, Table};
use super::levels::Scale;
use super::scan::{self, Histogram, Packed};
use super::shape::{Fork, LEAVES, Shape, Signal};

/// The grids that one search for a fork tries, unless that is under a twelfth of them.
const GRIDS_TRIED: usize = 12;

/// One table, and the rows as it sees them.
pub(super) struct Editor<'a> {
    design: &'a Design,
    charges: Charges<'a>,
    multiplier: f64,
    table: Table,
    /// For each row, the leaf that it reaches and what the other tables leave unexplained.
    leaves: Vec<u8>,
    targets: Vec<Packed>,
    /// The largest of those.
    reach: i32,
    /// For each leaf.
    leaf_sums: Vec<Sums>,
}

impl<'a> Editor<'a> {
    pub fn new(design: &'a Design, index: usize, multiplier: f64) -> Self {
        let table = design.tables[index].clone();
        let leaves = design.reach(&table.shape);
        let mut targets = design.errors[table.output].clone();
        scan::add_values(&mut targets, &leaves, table.levels.values());
        let reach = targets.iter().fold(0, |most, target| target.abs().max(most));
        let targets = scan::pack(&targets, &design.weights[table.output]);
        let leaf_sums = scan::sums(&leaves, table.shape.leaves(), &targets);
        let charges = Charges::new(design, &table.shape);
        Editor { design, charges, multiplier, table, leaves, targets, reach, leaf_sums }
    }

    /// Tries each kind of change once.
    pub fn improve(mut self, turn: usize) -> Table {
        self.refit(self.table.levels.scale);
        for depth in 0..self.table.shape.depth() {
            self.reshape(self.with_cuts_moved(depth));
        }
        self.reshape(self.pruned());
        if let Some(shape) = self.grown(self.table.levels.scale, turn) {
            self.reshape(shape);
        }
        self.table
    }

    /// Grows a single leaf into a tree, and only then chooses its scale.
    pub fn sprout(mut self, turn: usize) -> Table {
        let wide = Scale::covering(-f64::from(self.reach), f64::from(self.reach));
        for turn in turn..turn + LEAVES {
            let Some(shape) = self.grown(wide, turn) else { break };
            self.reshape(shape);
        }
        self.refit(Scale::default());
        self.table
    }

    fn refit(&mut self, near: Scale) {
        self.table.levels =
            self.design.fit(&self.table.shape, &self.leaf_sums, near, self.multiplier);
    }

    fn reshape(&mut self, shape: Shape) {
        if shape != self.table.shape {
            self.leaves = self.design.reach(&shape);
            self.leaf_sums = scan::sums(&self.leaves, shape.leaves(), &self.targets);
            self.table.shape = shape;
            self.refit(self.table.levels.scale);
        }
    }

    /// Moves the cut of each fork at one depth to its best place, and drops a whole side of one if
    /// that is better still. The leaves keep their values meanwhile.
    fn with_cuts_moved(&self, depth: usize) -> Shape {
        let (mut shape, grids) = (self.table.shape.clone(), &self.design.encoding.grids);
        let (mut level, mut columns) = (vec![], [&self.leaves[..]; LEAVES]);
        for (leaf, column) in columns.iter_mut().enumerate() {
            if let Some(index) = shape.path(leaf).nth(depth) {
                *column = &grids[shape.forks[index].signal.grid].bins;
                level.push(index);
            }
        }
        level.dedup();
        let others = shape.reach(grids, self.leaves.len(), &level);
        let values = self.table.levels.values();
        let harm = scan::harm([&self.leaves, &others], columns, values, &self.targets);

        let mut drops = vec![];
        for index in level {
            let fork @ Fork { signal: Signal { grid, cut: old }, .. } = shape.forks[index];
            let charges = self.charges.with_each_cut(&shape, fork.middle, grid);
            let up_to = (0..=charges.len()).scan(0, |sum, bin| {
                *sum += harm[fork.first..fork.end].iter().map(|leaf| leaf[bin]).sum::<i64>();
                Some(*sum as f64)
            });
            let up_to: Vec<f64> = up_to.collect();
            let harm_at = |cut: usize| up_to[cut.max(old)] - up_to[cut.min(old)];
            let loss = |cut: usize| harm_at(cut) + self.multiplier * charges[cut];
            let better = |best: usize, cut: usize| if loss(cut) < loss(best) { cut } else { best };
            let cut = (0..charges.len()).fold(old, better);
            for (set, harm) in [(false, up_to[old]), (true, harm_at(charges.len()))] {
                let charge = self.charges.shape(&shape.without(fork.side(set)));
                drops.push((harm + self.multiplier * charge - loss(cut), fork.side(set)));
            }
            shape.forks[index].signal.cut = cut;
        }
        match drops.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((loss, side)) if loss < 0.0 => shape.without(side),
            _ => shape,
        }
    }

    /// Drops twigs, the least useful first, as far as pays best. Only the last of several may save
    /// a level or a multiplexer, so this looks past those that do not pay.
    fn pruned(&self) -> Shape {
        let (mut shape, mut leaf_sums) = (self.table.shape.clone(), self.leaf_sums.clone());
        let gain = self.table.levels.scale.gain();
        let gain = |sums: Sums| f64::from(gain(sums.weight as f32, sums.sum as f32));
        let mut best = (self.multiplier * self.charges.shape(&shape), shape.clone());
        let mut harm = 0.0;
        loop {
            let twigs = shape.forks.iter().filter(|fork| fork.is_twig()).map(|fork| {
                let (a, b) = (leaf_sums[fork.first], leaf_sums[fork.middle]);
                let harm = harm + gain(a) + gain(b) - gain(a + b);
                (
                    harm + self.multiplier * self.charges.shape(&shape.without(fork.side(true))),
                    harm,
                    *fork,
                )
            });
            let Some((loss, more_harm, fork)) = twigs.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                return best.1;
            };
            leaf_sums[fork.first] = leaf_sums[fork.first] + leaf_sums.remove(fork.middle);
            (shape, harm) = (shape.without(fork.side(true)), more_harm);
            if loss < best.0 {
                best = (loss, shape.clone());
            }
        }
    }

    /// Splits the leaf, or splits anew the twig, that pays best, if any pays.
    fn grown(&self, scale: Scale, turn: usize) -> Option<Shape> {
        let (shape, gain) = (&self.table.shape, scale.gain());
        // At this depth a tree's leaf can still be told from the bits that an adder has to spare.
        let deepest = self.design.prices().fabric().table_inputs;
        let has_room =
            |&leaf: &usize| shape.leaves() < LEAVES && shape.path(leaf).count() < deepest;
        let any = Signal { grid: 0, cut: 0 };
        let leaves =
            (0..shape.leaves()).filter(has_room).map(|at| (at..at + 1, shape.split(at, any)));
        let twigs = shape.forks.iter().filter(|fork| fork.is_twig());
        let places: Vec<_> = leaves.chain(twigs.map(|f| (f.first..f.end, shape.clone()))).collect();

        let relevant = &self.design.encoding.relevant[self.table.output];
        let tried = relevant.len().min(GRIDS_TRIED.max(relevant.len() / 12));
        let charge = self.charges.shape(shape);
        let mut best = (0.01 * self.multiplier, None);
        for grid in (0..tried).map(|at| relevant[(turn * tried + at) % relevant.len()]) {
            let histogram =
                Histogram::new(&self.design.encoding.grids[grid], &self.leaves, &self.targets);
            for (leaves, new) in &places {
                let leaf_sums = self.leaf_sums[leaves.clone()].iter();
                let kept: f32 =
                    leaf_sums.map(|sums| gain(sums.weight as f32, sums.sum as f32)).sum();
                let charges = self.charges.with_each_cut(new, leaves.start + 1, grid);
                let gains = histogram.gains(leaves.clone(), scale);
                for (cut, (gain, new_charge)) in gains.into_iter().zip(charges).enumerate() {
                    let profit = f64::from(gain - kept) + self.multiplier * (charge - new_charge);
                    if profit > best.0 {
                        best = (profit, Some((new, leaves.start + 1, Signal { grid, cut })));
                    }
                }
            }
        }
        let (shape, middle, signal) = best.1?;
        let with_signal =
            |&fork: &Fork| if fork.middle == middle { Fork { signal, ..fork } } else { fork };
        Some(Shape { forks: shape.forks.iter().map(with_signal).collect() })
    }
}
