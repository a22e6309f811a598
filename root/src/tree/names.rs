//! What a tree's columns are called. Members of two objects of one class have the same branch name.

use std::collections::HashMap;

use super::is_collection;
use super::objects::{Branch, Leaf};
use trigsmith_columnar::Column;

/// A branch's name with those of the branches above it.
#[derive(Clone, Default)]
pub(super) struct Path {
    /// As ROOT takes it: `muon.fCoordinates.fPt`.
    dotted: String,
    /// As uproot does: `muon/fCoordinates/fCoordinates.fPt`.
    slashed: String,
}

pub(super) fn paths(branches: &[Branch]) -> Vec<Path> {
    let mut paths: Vec<Path> = Vec::new();
    for branch in branches {
        let name = stem(branch);
        let Some(parent) = branch.parent else {
            paths.push(Path { dotted: name.into(), slashed: name.into() });
            continue;
        };
        // A name may or may not start with that of its parent.
        let (above, prefix) = (&paths[parent], stem(&branches[parent]).trim_end_matches('.'));
        let own = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name);
        paths.push(Path {
            dotted: joined(&above.dotted, own),
            slashed: format!("{}/{name}", above.slashed),
        });
    }
    paths
}

/// A leaf's column's name, and others by which it is found. The first of those is the full one.
pub(super) fn of_leaf(branch: &Branch, path: &Path, leaf: &Leaf) -> (String, Vec<String>) {
    let Path { dotted, slashed } = path.clone();
    match branch.leaves.len() {
        1 if is_collection(branch) => (leaf.name.clone(), vec![dotted + "_"]),
        1 => (stem(branch).into(), vec![dotted, slashed]),
        _ => {
            let as_stored = format!("{}.{}", branch.name, leaf.name);
            let aliases =
                [joined(&dotted, &leaf.name), format!("{slashed}/{}", leaf.name), as_stored];
            (joined(&branch.name, &leaf.name), aliases.into())
        }
    }
}

/// Gives their full names to the columns that share a short one.
pub(super) fn tell_apart(columns: &mut [Column]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    columns.iter().for_each(|column| *counts.entry(column.name.clone()).or_default() += 1);
    for column in columns.iter_mut().filter(|column| counts[&column.name] > 1) {
        std::mem::swap(&mut column.name, &mut column.aliases[0]);
    }
}

/// A member that is an array has its size in its name.
fn stem(branch: &Branch) -> &str {
    let stem = branch.element.as_ref().and_then(|_| branch.name.split('[').next());
    stem.unwrap_or(&branch.name)
}

fn joined(above: &str, own: &str) -> String {
    format!("{}.{own}", above.trim_end_matches('.'))
}
