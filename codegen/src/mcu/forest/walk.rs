//! Trees as tables, which a loop walks with no branch on data.
//!
//! Every walk of a tree takes as many steps as its longest path. One that reaches a leaf early
//! starts again from the root, and so can only find the same leaf again.
//!
//! Each tree is stored as its leaves, last first; a header with its output's offset and the distance
//! to the next header; and its nodes. A node is a key, the lowest value that goes to its second
//! child, and two children. Leaf `n` is the child `-1 - n`.

use std::collections::BTreeMap;

use super::keys::{Fork, Key, Keyed};
use super::search::{self, Method};
use super::{Job, leaf_type};
use crate::fixed::{Child, Range, Tree};
use crate::mcu::asm::{Asm, Binary, Num, P, Place, Reg, Shift, T, Type};
use crate::mcu::frame::{Buffer, Frame};

const TREE: Reg = P[0];
const FOUND: Reg = P[2];

/// The lowest computed value of a key that is past a cut.
type Bound<'a> = &'a dyn Fn(usize, i64) -> i64;

/// A tree whose every node makes one comparison.
struct Flat<'a> {
    tree: &'a Tree<i64>,
    nodes: Vec<[i64; 4]>,
    depth: usize,
}

#[derive(Clone, Copy)]
struct Subtree {
    child: i64,
    depth: usize,
}

/// The types of a table's parts.
#[derive(Clone, Copy)]
struct Layout {
    field: Type,
    header: Type,
    leaf: Type,
}

pub fn emit(asm: &mut Asm, frame: &mut Frame, job: &Job, keyed: &Keyed) {
    let method = |key: &Key| match key.domain {
        Range { low, high } if high - low < 256 => Method::Plain { origin: low, clamps: true },
        _ => Method::ranked(asm, key, true),
    };
    let methods: Vec<_> = keyed.keys.iter().map(method).collect();
    let bound = |key: usize, cut| methods[key].threshold(&keyed.keys[key], cut) + 1;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (tree, forks) in job.forest.trees.iter().zip(&keyed.trees) {
        let flat = Flat::new(tree, forks, &bound);
        groups.entry((tree.width, flat.depth)).or_default().push(flat);
    }
    let trees: Vec<&Flat> = groups.values().flatten().collect();
    let layout = Layout::new(job, &trees, &keyed.keys);
    let keys = frame.allocate(layout.field, keyed.keys.len());
    search::compute(asm, &keyed.keys, &methods, [job.input, keys]);
    job.store_bases(asm);
    if let Some(first) = trees.first() {
        asm.point_at_table(TREE, layout.table(&trees, job.output.buffer));
        asm.add_constant(TREE, TREE, layout.leaf_bytes(first) as i32, T);
    }
    for (&(width, depth), trees) in &groups {
        asm.repeat(trees.len(), &[], |asm| {
            layout.descend(asm, keys, depth);
            layout.add_leaf(asm, job, width);
        });
    }
    frame.free(keys);
}

impl<'a> Flat<'a> {
    fn new(tree: &'a Tree<i64>, forks: &[Fork], bound: Bound) -> Self {
        let mut flat = Flat { tree, nodes: vec![], depth: 0 };
        let root = flat.add(forks, tree.root(), bound);
        if root.child < 0 {
            return Flat { tree, nodes: vec![[0, 0, root.child, root.child]], depth: 1 };
        }
        // Nodes were added children first, and the root must be node 0.
        flat.nodes.reverse();
        for child in flat.nodes.iter_mut().flat_map(|node| &mut node[2..]).filter(|c| **c >= 0) {
            *child = root.child - *child;
        }
        Flat { depth: root.depth, ..flat }
    }

    /// Adds the nodes at and below `child`.
    fn add(&mut self, forks: &[Fork], child: Child, bound: Bound) -> Subtree {
        match child {
            Child::Leaf(leaf) => Subtree { child: -1 - i64::from(leaf), depth: 0 },
            Child::Split(index) => {
                let fork = &forks[index as usize];
                let sides = fork.sides.map(|side| self.add(forks, side, bound));
                let bounds: Vec<_> = fork.cuts.iter().map(|&cut| bound(fork.key, cut)).collect();
                self.bisect(fork.key, &bounds, 0, sides)
            }
        }
    }

    /// Adds a search for the side that a key is on, given that it has `passed` so many bounds.
    fn bisect(
        &mut self,
        key: usize,
        bounds: &[i64],
        passed: usize,
        sides: [Subtree; 2],
    ) -> Subtree {
        let middle = bounds.len() / 2;
        let Some(&bound) = bounds.get(middle) else { return sides[passed % 2] };
        let below = self.bisect(key, &bounds[..middle], passed, sides);
        let above = self.bisect(key, &bounds[middle + 1..], passed + middle + 1, sides);
        self.nodes.push([key as i64, bound, below.child, above.child]);
        Subtree { child: self.nodes.len() as i64 - 1, depth: 1 + below.depth.max(above.depth) }
    }
}

impl Layout {
    fn new(job: &Job, trees: &[&Flat], keys: &[Key]) -> Self {
        let tests = keys.iter().map(|key| key.cuts.len()).chain([keys.len()]);
        let children =
            trees.iter().flat_map(|flat| &flat.nodes).flat_map(|node| [node[2], node[3]]);
        let ranges = [Range::of(tests.map(|count| count as i64)), Range::of(children)];
        let [tests, children] = ranges.map(|range| Type::holding(range).bytes);
        let field = Type { bytes: tests.max(children), signed: false };
        let mut layout = Layout { field, header: Type::WORD, leaf: leaf_type(&job.forest.trees) };
        let longest = trees.iter().map(|flat| layout.leaf_bytes(flat).max(layout.node_bytes(flat)));
        let outputs = job.output.buffer.len * job.output.buffer.kind.bytes;
        if longest.chain([outputs]).all(|bytes| bytes < 1 << 15) {
            layout.header = Type { bytes: 2, signed: false };
        }
        layout
    }

    fn leaf_bytes(self, flat: &Flat) -> usize {
        (flat.tree.leaves.len() * self.leaf.bytes).next_multiple_of(4)
    }

    /// With the header.
    fn node_bytes(self, flat: &Flat) -> usize {
        2 * self.header.bytes + 4 * self.field.bytes * flat.nodes.len()
    }

    fn table(self, trees: &[&Flat], output: Buffer) -> Vec<u8> {
        let mut table = vec![];
        for (index, flat) in trees.iter().enumerate() {
            let Tree { leaves, width, .. } = flat.tree;
            table.resize(table.len() + self.leaf_bytes(flat) - leaves.len() * self.leaf.bytes, 0);
            table.extend(self.leaf.pack(leaves.rchunks(*width).flatten().copied()));
            let next = trees.get(index + 1).map_or(0, |next| self.leaf_bytes(next));
            let header = [flat.tree.output * output.kind.bytes, self.node_bytes(flat) + next];
            table.extend(self.header.pack(header.map(|bytes| bytes as i64)));
            table.extend(self.field.pack(flat.nodes.as_flattened().iter().copied()));
        }
        table
    }

    /// Leaves the leaf's child number in [`FOUND`].
    fn descend(self, asm: &mut Asm, keys: Buffer, depth: usize) {
        let (child, node, x, bound) = (Num::A.low, Num::A.top(), Num::B.low, Num::B.top());
        let fields = Place::new(node, self.field).plus(2 * self.header.bytes as i32);
        asm.constant(FOUND, 0);
        asm.constant(child, 0);
        keys.point(asm, P[1]);
        asm.repeat(depth, &[], |asm| {
            asm.add_shifted([node, TREE, child], Shift::Left, 2 + self.field.scale(), child);
            asm.load(bound, fields);
            asm.load_indexed(x, P[1], bound, self.field);
            asm.load(bound, fields.at(1));
            if self.field.bytes == 1 {
                asm.step(node, 0, x, bound);
            } else {
                asm.constant(child, 0);
                asm.descend(child, x, bound);
                asm.add_shifted([node, node, child], Shift::Left, self.field.scale(), child);
            }
            asm.load(child, Place { kind: Type { signed: true, ..self.field }, ..fields.at(2) });
            asm.sign_mask(T, child);
            asm.binary(Binary::And, T, T, child);
            asm.binary(Binary::Or, FOUND, FOUND, T);
            asm.binary(Binary::Subtract, child, child, T);
        });
    }

    /// Adds the leaf to the outputs, and moves on to the next tree.
    fn add_leaf(self, asm: &mut Asm, job: &Job, width: usize) {
        let header = Place::new(TREE, self.header);
        asm.constant(T, (width * self.leaf.bytes) as i32);
        asm.binary(Binary::Multiply, FOUND, FOUND, T);
        asm.binary(Binary::Add, FOUND, FOUND, TREE);
        job.output.buffer.point(asm, P[1]);
        if job.output.buffer.len > width {
            asm.load(T, header);
            asm.binary(Binary::Add, P[1], P[1], T);
        }
        job.add_leaf(asm, self.leaf, width);
        asm.load(T, header.at(1));
        asm.binary(Binary::Add, TREE, TREE, T);
    }
}
