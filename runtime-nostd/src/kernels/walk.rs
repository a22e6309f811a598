//! Large trees, by following several paths at once so that their loads overlap.

use super::isa::Isa;
use super::memory::{Memory, Region, Store};
use super::number::Word;
use super::schedule::Step;
use super::slices::part;

/// The number of paths that are followed at once.
pub const WALKERS: usize = 8;

/// Without an operating system, a time that does not depend on the event matters more than speed.
const STOPS_EARLY: bool = !cfg!(target_os = "none");

/// Adds the leaves that the events reach.
pub struct Walk<S: Store> {
    /// The features.
    pub input: Region,
    /// The sums, which are added to.
    pub output: Region,
    /// The number of events side by side: 1, or a multiple of [`WALKERS`].
    pub lanes: usize,
    /// `[root, depth, output, width]` of each tree, the deepest first, padded with a width of 0.
    pub trees: S::List<[[u32; 4]; WALKERS]>,
    /// `[threshold, feature, next if at most, next if above]`. A leaf is its own next node, and
    /// has the index of its values for a threshold.
    pub nodes: S::List<[S::Word; 4]>,
    /// The values of the leaves.
    pub leaves: S::List<S::Word>,
}

impl<S: Store> Step<S::Word> for Walk<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, _) = memory.open(self.input, self.output)?;
        if self.lanes == 1 {
            for trees in self.trees.iter() {
                let roots = trees.map(|[root, ..]| root as usize);
                let reached = self.descend(input, roots, trees[0][1], 0)?;
                for (node, tree) in reached.into_iter().zip(trees) {
                    self.add_leaf(output, node, tree)?;
                }
            }
            return Some(());
        }
        for tree @ &[root, depth, ..] in self.trees.as_flattened() {
            for lane in (0..self.lanes).step_by(WALKERS) {
                let reached =
                    self.descend(input.get(lane..)?, [root as usize; WALKERS], depth, 1)?;
                for (walker, node) in reached.into_iter().enumerate() {
                    self.add_leaf(output.get_mut(lane + walker..)?, node, tree)?;
                }
            }
        }
        Some(())
    }
}

impl<S: Store> Walk<S> {
    /// Takes each walker to its leaf. Walker `w` reads lane `w * spread`.
    #[inline(always)]
    fn descend(
        &self,
        input: &[S::Word],
        mut at: [usize; WALKERS],
        depth: u32,
        spread: usize,
    ) -> Option<[usize; WALKERS]> {
        let nodes = &*self.nodes;
        for _ in 0..depth {
            let mut moved = 0;
            for (walker, at) in at.iter_mut().enumerate() {
                let node = nodes.get(*at)?;
                let value = *input.get(node[1].index() * self.lanes + walker * spread)?;
                let next = node[2 + usize::from(value > node[0])].index();
                moved |= next ^ *at;
                *at = next;
            }
            if STOPS_EARLY && moved == 0 {
                break;
            }
        }
        Some(at)
    }

    #[inline(always)]
    fn add_leaf(&self, output: &mut [S::Word], node: usize, tree: &[u32; 4]) -> Option<()> {
        let &[_, _, first, width] = tree;
        let values = part(&self.leaves, self.nodes.get(node)?[0].index(), width as usize)?;
        for (element, &value) in values.iter().enumerate() {
            let sum = output.get_mut((first as usize + element) * self.lanes)?;
            *sum = sum.plus(value);
        }
        Some(())
    }
}
