//! ROOT files, with their TTrees and RNTuples.

mod compression;
mod cursor;
mod directory;
mod ntuple;
mod tree;

use std::fs::File;

use super::span::Span;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::formats::Table;
use crate::matching::{list, suggest};

/// The paths of the file's trees.
pub(in crate::formats) fn tree_names(file: File) -> Result<Vec<String>> {
    Ok(directory::trees(&Span::new(file)?)?.into_iter().map(|key| key.name).collect())
}

/// Opens the tree with this path, or the only one.
pub(in crate::formats) fn open(file: File, tree: Option<&str>) -> Result<Box<dyn Table>> {
    let file = Span::new(file)?;
    let keys = directory::trees(&file)?;
    let names: Vec<_> = keys.iter().map(|key| key.name.clone()).collect();
    let key = match tree {
        Some(tree) => {
            let key = keys.iter().find(|key| key.name == tree.trim_start_matches('/'));
            key.ok_or_else(|| invalid!("no tree {tree:?}; {}", suggest(tree, &names)))?
        }
        None => {
            ensure!(keys.len() == 1, "pick a tree with FILE.root:TREE; there are {}", list(&names));
            &keys[0]
        }
    };
    let table = if key.is_ntuple() { ntuple::open(file, key)? } else { tree::open(file, key)? };
    Ok(Box::new(table))
}
