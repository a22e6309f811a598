//! A tree reduced to what the kernels know: thresholds on plain codes.

use crate::fixed::{Child, Codes, Range, Split, Tree};

/// A split as the places where the codes change sides. A reserved code is one code like any other.
pub struct Cut {
    pub feature: usize,
    /// Ascending, and at least one. The codes above each are on the other side from it.
    pub thresholds: Vec<i64>,
    /// The child of the lowest codes, and the other.
    pub sides: [Child; 2],
    /// The first leaf under each side.
    pub first_leaves: [usize; 2],
}

/// A tree that was in normal form. Parents come first, and leaves are numbered with the side of the
/// lowest codes first.
pub struct Shape {
    pub output: usize,
    pub cuts: Vec<Cut>,
    /// For each output, its lowest leaf.
    pub floors: Vec<i64>,
    /// Each leaf's values, less the floors.
    values: Vec<i64>,
    /// The comparisons on the way to each leaf.
    depths: Vec<usize>,
}

impl Shape {
    pub fn new(tree: &Tree<i64>, ranges: &[Range], missing: &[Option<i64>]) -> Self {
        let mut shape = Shape {
            output: tree.output,
            cuts: vec![],
            floors: vec![],
            values: vec![],
            depths: vec![],
        };
        let mut pending: Vec<(Child, usize, Option<[usize; 2]>)> = vec![(tree.root(), 0, None)];
        while let Some((node, depth, parent)) = pending.pop() {
            let first_leaf = shape.leaves();
            let child = match node {
                Child::Leaf(leaf) => {
                    shape.values.extend(tree.leaf(leaf));
                    shape.depths.push(depth);
                    Child::Leaf(first_leaf as u32)
                }
                Child::Split(split) => {
                    let split = &tree.splits[split as usize];
                    let cut = Cut::new(split, ranges[split.feature], missing[split.feature]);
                    let (number, below) =
                        (shape.cuts.len(), depth + 1 + cut.thresholds.len().ilog2() as usize);
                    pending
                        .extend([1, 0].map(|side| (cut.sides[side], below, Some([number, side]))));
                    shape.cuts.push(cut);
                    Child::Split(number as u32)
                }
            };
            if let Some([cut, side]) = parent {
                shape.cuts[cut].sides[side] = child;
                shape.cuts[cut].first_leaves[side] = first_leaf;
            }
        }
        shape.lower_leaves(tree.width);
        shape
    }

    fn lower_leaves(&mut self, width: usize) {
        let floor = |lane: usize| Range::of(self.values[lane..].iter().step_by(width).copied()).low;
        self.floors = (0..width).map(floor).collect();
        self.values
            .iter_mut()
            .zip(self.floors.iter().cycle())
            .for_each(|(value, floor)| *value -= floor);
    }

    /// The number of outputs that it adds to.
    pub fn width(&self) -> usize {
        self.floors.len()
    }

    pub fn leaves(&self) -> usize {
        self.depths.len()
    }

    /// Each leaf's values in turn. None is negative.
    pub fn values(&self) -> &[i64] {
        &self.values
    }

    /// What each leaf adds to one of its outputs.
    pub fn column(&self, lane: usize) -> impl Iterator<Item = i64> {
        self.values[lane..].iter().step_by(self.width()).copied()
    }

    pub fn move_count(&self) -> usize {
        self.cuts.iter().map(|cut| cut.thresholds.len()).sum()
    }

    /// The most comparisons on the way to a leaf.
    pub fn depth(&self) -> usize {
        self.depths.iter().copied().max().unwrap_or(0)
    }

    pub fn mean_depth(&self) -> f64 {
        self.depths.iter().sum::<usize>() as f64 / self.leaves() as f64
    }
}

impl Cut {
    /// The cut of a split, which still has that split's children.
    fn new(split: &Split<i64>, range: Range, missing: Option<i64>) -> Self {
        let rightward = Codes::going_right(split, missing);
        let mut sides = [split.left, split.right];
        sides.rotate_left(rightward.contains(range.low).into());
        Cut {
            feature: split.feature,
            thresholds: rightward.cuts(range),
            sides,
            first_leaves: [0; 2],
        }
    }
}
