//! Forests. Features are first turned into keys, which are small enough to compare with immediates
//! or bytes. Trees then become either padded branches, for speed, or tables that one loop walks.

mod branches;
mod keys;
mod search;
mod sum;
mod walk;

use self::keys::Keyed;
use super::asm::{Asm, Num, P, Place, Type};
use super::elements::{Admission, Vector, unrolling};
use super::frame::{Buffer, Frame};
use crate::fixed::{Forest, Range, Tree};

/// Branches take 10 to 20 bytes for each comparison. Past this many, even speed uses tables.
const MAX_BRANCHES: usize = 32_000;

/// One of the forest's inputs.
#[derive(Clone, Copy)]
pub struct Feature {
    /// What may be in memory. The caller's codes are not clamped unless that matters.
    pub stored: Range,
    pub admission: Admission,
}

/// A forest, and where it reads and writes.
pub struct Job<'a> {
    pub forest: &'a Forest<i64>,
    pub features: Vec<Feature>,
    pub input: Buffer,
    pub output: Vector<'a>,
}

impl Job<'_> {
    pub fn emit(&self, asm: &mut Asm, frame: &mut Frame) {
        let keyed = Keyed::new(self.forest, &self.features);
        if asm.for_speed() && keyed.comparisons() <= MAX_BRANCHES {
            branches::emit(asm, frame, self, &keyed);
        } else {
            walk::emit(asm, frame, self, &keyed);
        }
    }

    /// The registers for a sum and a leaf. Sums wrap, so only the result's width matters.
    fn numbers(&self) -> [Num; 2] {
        Num::pair([self.output.hull()])
    }

    /// Starts each output at its base.
    fn store_bases(&self, asm: &mut Asm) {
        let (to, [a, _]) = (self.output.buffer.place(asm, P[1]), self.numbers());
        for (index, &base) in self.forest.base.iter().enumerate() {
            asm.set(a, base);
            asm.store_number(a, to.at(index));
        }
    }

    /// Adds a leaf's values, which `P[2]` points at, to the outputs that `P[1]` points at.
    fn add_leaf(&self, asm: &mut Asm, kind: Type, width: usize) {
        let (sum, [a, b]) = (Place::new(P[1], self.output.buffer.kind), self.numbers());
        asm.sweep(width, unrolling(asm), &P[1..], |asm, _| {
            asm.load_number(a, sum);
            asm.load_number(b, Place::new(P[2], kind));
            asm.add(a, b);
            asm.store_number(a, sum);
            asm.advance(P[1], sum.kind.bytes as isize);
            asm.advance(P[2], kind.bytes as isize);
        });
    }
}

/// The narrowest type for the leaves of these trees.
fn leaf_type<'a>(trees: impl IntoIterator<Item = &'a Tree<i64>>) -> Type {
    Type::holding(Range::of(trees.into_iter().flat_map(|tree| tree.leaves.iter().copied())))
}
