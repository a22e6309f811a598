//! Picks a table of a ROOT file.

use std::fs::File;

use trigsmith_common::{ensure, invalid};
use trigsmith_root::RootFile;

use crate::Result;
use crate::formats::Table;
use crate::matching::{list, suggest};

/// The paths of the file's trees.
pub(in crate::formats) fn tree_names(file: File) -> Result<Vec<String>> {
    Ok(RootFile::open(file)?.tree_names())
}

/// Opens the tree with this path, or the only one.
pub(in crate::formats) fn open(file: File, tree: Option<&str>) -> Result<Box<dyn Table>> {
    let file = RootFile::open(file)?;
    let names = file.tree_names();
    let index = match tree {
        Some(tree) => {
            let index = names.iter().position(|name| name == tree.trim_start_matches('/'));
            index.ok_or_else(|| invalid!("no tree {tree:?}; {}", suggest(tree, &names)))?
        }
        None => {
            ensure!(
                names.len() == 1,
                "pick a tree with FILE.root:TREE; there are {}",
                list(&names)
            );
            0
        }
    };
    Ok(Box::new(file.tree(index)?))
}
