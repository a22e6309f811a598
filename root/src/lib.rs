//! Reads the TTrees and RNTuples of ROOT files as streams, in memory that does not grow with a
//! basket or a file.

mod compression;
mod cursor;
mod directory;
mod ntuple;
mod tree;

use std::fs::File;

use trigsmith_columnar::Columnar;
use trigsmith_columnar::span::Span;
use trigsmith_common::Result;

use self::directory::Key;

/// A ROOT file whose directories have been read.
pub struct RootFile {
    file: Span,
    trees: Vec<Key>,
}

impl RootFile {
    /// Finds the file's trees.
    pub fn open(file: File) -> Result<Self> {
        let file = Span::new(file)?;
        Ok(RootFile { trees: directory::trees(&file)?, file })
    }

    /// The path of each TTree and RNTuple.
    pub fn tree_names(&self) -> Vec<String> {
        self.trees.iter().map(|key| key.name.clone()).collect()
    }

    /// Opens one of them, by its place in that list.
    pub fn tree(self, index: usize) -> Result<Columnar> {
        let key = &self.trees[index];
        if key.is_ntuple() { ntuple::open(self.file, key) } else { tree::open(self.file, key) }
    }
}
