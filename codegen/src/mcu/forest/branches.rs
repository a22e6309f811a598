//! Trees as code: a comparison and a branch for each level, with short paths padded to the longest.
//!
//! A leaf adds its value to a register. Where that cannot hold it, as with a vector, the leaf gives
//! its offset in a table instead, and a loop adds those leaves up at the end.

use std::collections::BTreeMap;

use super::keys::{Fork, Key, Keyed};
use super::search::{self, Method};
use super::sum::{Node, Sum};
use super::{Job, leaf_type};
use crate::fixed::{Child, Range, Tree};
use crate::mcu::asm::{Asm, Binary, Join, Num, P, Reg, T, Type};
use crate::mcu::elements;
use crate::mcu::frame::{Buffer, Frame};

const SUM: Reg = Reg(2);
/// In a larger forest ranks always pay, so plain keys are not tried.
const MAX_PLAIN_COMPARISONS: usize = 1000;

pub fn emit(asm: &mut Asm, frame: &mut Frame, job: &Job, keyed: &Keyed) {
    let tabled = job.forest.trees.iter().filter(|tree| is_tabled(job, tree)).count();
    let keys = frame.allocate(Type::WORD, keyed.keys.len());
    let results = frame.allocate(Type::WORD, job.forest.base.len() + tabled);
    let plan = |prefers_plain| {
        let method = |key: &Key| {
            let is_plain = prefers_plain || key.cuts.iter().all(|&cut| asm.is_immediate(cut));
            let plain = Method::plain(key).filter(|_| is_plain);
            plain.unwrap_or_else(|| Method::ranked(asm, key, false))
        };
        let methods: Vec<_> = keyed.keys.iter().map(method).collect();
        Plan { job, keyed, pins: pins(asm, &keyed.keys, &methods), methods, keys, results }
    };
    let mut best = plan(false);
    if keyed.comparisons() <= MAX_PLAIN_COMPARISONS {
        best = std::cmp::min_by_key(best, plan(true), |plan| asm.trial(|asm| plan.emit(asm)));
    }
    best.emit(asm);
    frame.free(keys);
    frame.free(results);
}

fn is_tabled(job: &Job, tree: &Tree<i64>) -> bool {
    tree.width > 1 || job.numbers()[0].high.is_some()
}

/// The registers of the first keys. The others are loaded when they are needed.
fn pins(asm: &Asm, keys: &[Key], methods: &[Method]) -> Vec<Reg> {
    let all_immediate = keys.iter().zip(methods).all(|(key, method)| {
        key.cuts.iter().all(|&cut| asm.is_immediate(method.threshold(key, cut)))
    });
    let mut pins = asm.registers();
    pins.retain(|&reg| reg != T && reg != SUM && (reg.is_low() || !asm.is_m0()));
    pins.retain(|&reg| reg != Num::B.low || (all_immediate && !asm.is_riscv()));
    pins.truncate(keys.len());
    pins
}

struct Plan<'a> {
    job: &'a Job<'a>,
    keyed: &'a Keyed,
    methods: Vec<Method>,
    pins: Vec<Reg>,
    keys: Buffer,
    /// A sum for each output, and then an offset for each tree whose leaves are in the table.
    results: Buffer,
}

/// The leaves that are kept in a table.
struct Leaves {
    kind: Type,
    table: Vec<u8>,
    /// How many trees there are for each first output and width, in the order of their offsets.
    groups: Vec<((usize, usize), usize)>,
}

impl Plan<'_> {
    fn emit(&self, asm: &mut Asm) {
        search::compute(asm, &self.keyed.keys, &self.methods, [self.job.input, self.keys]);
        let keys = self.keys.point(asm, T);
        asm.load_many(&self.pins, keys);
        let (sums, leaves) = self.sums();
        for (index, mut sum) in sums.into_iter().enumerate() {
            sum.share_tests();
            asm.constant(SUM, sum.constant);
            self.emit_each(asm, &sum.nodes, None);
            asm.store(SUM, self.results.in_frame().at(index));
        }
        self.finish(asm, &leaves);
    }

    /// What goes into each of the results.
    fn sums(&self) -> (Vec<Sum>, Leaves) {
        let forest = self.job.forest;
        let mut sums: Vec<_> = forest.base.iter().copied().map(Sum::constant).collect();
        let mut tabled = BTreeMap::<_, Vec<_>>::new();
        for (tree, forks) in forest.trees.iter().zip(&self.keyed.trees) {
            if is_tabled(self.job, tree) {
                tabled.entry((tree.output, tree.width)).or_default().push((tree, forks));
                continue;
            }
            // Leaves about 0 are the likeliest to fit an instruction.
            let Range { low, high } = Range::of(tree.leaves.iter().copied());
            let middle = low.midpoint(high);
            let leaf = |leaf: u32| tree.leaves[leaf as usize] - middle;
            sums[tree.output].add(self.grow(forks, tree.root(), &leaf));
            sums[tree.output].add(Sum::constant(middle));
        }
        let (kind, mut table) = (leaf_type(tabled.values().flatten().map(|pair| pair.0)), vec![]);
        for (tree, forks) in tabled.values().flatten() {
            let offset = |leaf: u32| (leaf as usize * tree.width * kind.bytes) as i64;
            let mut sum = self.grow(forks, tree.root(), &offset);
            sum.add(Sum::constant(table.len() as i64));
            sums.push(sum);
            table.extend(kind.pack(tree.leaves.iter().copied()));
        }
        let groups = tabled.iter().map(|(&place, trees)| (place, trees.len())).collect();
        (sums, Leaves { kind, table, groups })
    }

    /// Moves the sums to the outputs, and adds the tabled leaves to them.
    fn finish(&self, asm: &mut Asm, leaves: &Leaves) {
        let (output, [a, _]) = (self.job.output.buffer, self.job.numbers());
        let results = self.results.point(asm, P[0]);
        if a.high.is_none() {
            let to = output.point(asm, P[1]);
            elements::copy(asm, a, [results, to], output.len, 1);
        } else {
            self.job.store_bases(asm);
            asm.advance(P[0], 4 * output.len as isize);
        }
        for &((first, width), trees) in &leaves.groups {
            asm.repeat(trees, &P[..1], |asm| {
                asm.point_at_table(P[2], leaves.table.clone());
                asm.load(T, results);
                asm.binary(Binary::Add, P[2], P[2], T);
                asm.advance(P[0], 4);
                output.point(asm, P[1]);
                asm.advance(P[1], (first * output.kind.bytes) as isize);
                self.job.add_leaf(asm, leaves.kind, width);
            });
        }
    }

    fn grow(&self, forks: &[Fork], child: Child, leaf: &dyn Fn(u32) -> i64) -> Sum {
        match child {
            Child::Leaf(index) => Sum::constant(leaf(index)),
            Child::Split(index) => {
                let &Fork { key, ref cuts, sides } = &forks[index as usize];
                let threshold =
                    |&cut| self.methods[key].threshold(&self.keyed.keys[key], cut) as i32;
                let sides = sides.map(|side| self.grow(forks, side, leaf));
                let node = Node { key, thresholds: cuts.iter().map(threshold).collect(), sides };
                Sum { constant: 0, nodes: vec![node] }
            }
        }
    }

    /// Emits trees one after another. `held` is the key that [`T`] has, if any.
    fn emit_each(&self, asm: &mut Asm, nodes: &[Node], mut held: Option<usize>) {
        for node in nodes {
            let mut join = Join::default();
            self.emit_node(asm, node, 0, held.take(), &mut join);
            asm.join(join);
        }
    }

    /// The constant, and what is `owed` from above, go into the leaves of the last tree for nothing.
    fn emit_sum(&self, asm: &mut Asm, sum: &Sum, owed: i32, held: Option<usize>, exit: &mut Join) {
        let owed = owed.wrapping_add(sum.constant);
        let Some((last, others)) = sum.nodes.split_last() else {
            return asm.add_and_leave(SUM, owed, exit);
        };
        self.emit_each(asm, others, held);
        self.emit_node(asm, last, owed, held.filter(|_| others.is_empty()), exit);
    }

    fn emit_node(
        &self,
        asm: &mut Asm,
        node: &Node,
        owed: i32,
        held: Option<usize>,
        exit: &mut Join,
    ) {
        let pin = self.pins.get(node.key).copied();
        if pin.is_none() && held != Some(node.key) {
            asm.load(T, self.keys.in_frame().at(node.key));
        }
        let (x, held) = (pin.unwrap_or(T), if pin.is_some() { held } else { Some(node.key) });
        if let [threshold] = node.thresholds[..] {
            // The branch passes over the smaller side, so that it is likelier to reach.
            let first = usize::from(node.sides[1].size() < node.sides[0].size());
            let branch = asm.branch(x, threshold, first == 0);
            self.emit_sum(asm, &node.sides[first], owed, held, exit);
            asm.arrive(branch);
            return self.emit_sum(asm, &node.sides[1 - first], owed, held, exit);
        }
        let mut entrances = [Join::default(), Join::default()];
        bisect(asm, x, &node.thresholds, 0, &mut entrances);
        for (entrance, side) in entrances.into_iter().zip(&node.sides) {
            asm.join(entrance);
            self.emit_sum(asm, side, owed, held, exit);
        }
    }
}

/// Goes to the side of a set that `x` is on, given that it has `passed` so many earlier thresholds.
fn bisect(asm: &mut Asm, x: Reg, thresholds: &[i32], passed: usize, sides: &mut [Join; 2]) {
    let middle = thresholds.len() / 2;
    let Some(&threshold) = thresholds.get(middle) else { return asm.leave(&mut sides[passed % 2]) };
    let branch = asm.branch(x, threshold, true);
    bisect(asm, x, &thresholds[..middle], passed, sides);
    asm.arrive(branch);
    bisect(asm, x, &thresholds[middle + 1..], passed + middle + 1, sides);
}
