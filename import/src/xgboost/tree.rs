//! One XGBoost tree. XGBoost rounds inputs, thresholds and leaves to single precision.

use super::count;
use super::schema::Arrays;
use crate::Result;
use crate::boundary::{Set, single};
use crate::categories::Columns;
use crate::errors::{entries, entry};
use crate::trees::{Grove, Node, index};

pub fn add(
    grove: &mut Grove,
    tree: &Arrays,
    output: usize,
    weight: f32,
    columns: &mut Columns,
) -> Result<()> {
    let width = count(&tree.tree_param, "size_leaf_vector")?.max(1);
    grove.add((output, width), 0, |id| {
        let at = index(id)?;
        let left = *entry(&tree.left_children, at, "left_children")?;
        let right = *entry(&tree.right_children, at, "right_children")?;
        if left == -1 {
            let weighted = |value: &Option<f64>| value.unwrap_or(f64::NAN) as f32 * weight;
            let values = leaf(tree, at, right, width)?;
            return Ok(Node::Leaf(values.iter().map(weighted).map(f64::from).collect()));
        }
        let feature = *entry(&tree.split_indices, at, "split_indices")?;
        let set = match tree.split_type.get(at) {
            None | Some(0) => match entry(&tree.split_conditions, at, "split_conditions")? {
                Some(threshold) => Set::passing(|x| single(x) < single(*threshold)),
                None => invalid!("its threshold is NaN"),
            },
            Some(1) => columns
                .members(feature, codes(tree, id)?.iter().copied(), |x| single(x).floor())?
                .complement(),
            Some(other) => unsupported!("`split_type` {other} is not one that trigsmith knows"),
        };
        let missing_inside = entry(&tree.default_left, at, "default_left")?.is_set();
        Ok(Node::Split { feature, set, missing_inside, inside: left, outside: right })
    })
}

fn leaf(tree: &Arrays, at: usize, right: i64, width: usize) -> Result<&[Option<f64>]> {
    match &tree.leaf_weights {
        _ if width == 1 => entries(&tree.split_conditions, at, 1, "split_conditions"),
        Some(leaves) => entries(leaves, index(right)?.saturating_mul(width), width, "leaf_weights"),
        None => entries(&tree.base_weights, at * width, width, "base_weights"),
    }
}

/// The categories that go right at a split.
fn codes(tree: &Arrays, id: i64) -> Result<&[usize]> {
    let Ok(number) = tree.categories_nodes.binary_search(&id) else {
        invalid!("it is categorical, but `categories_nodes` does not list it");
    };
    let start = *entry(&tree.categories_segments, number, "categories_segments")?;
    let len = *entry(&tree.categories_sizes, number, "categories_sizes")?;
    entries(&tree.categories, start, len, "categories")
}
