//! RNTuples: reads a column's entries from one cluster after another.

mod envelopes;
mod fields;
mod pages;

use std::sync::Arc;

use self::envelopes::{Cluster, Description};
use self::fields::Recipe;
use self::pages::Elements;
use super::directory::Key;
use trigsmith_columnar::span::Span;
use trigsmith_columnar::{Cells, Columnar, Group, Request, Source, Store, damaged, list_length};
use trigsmith_common::Result;
use trigsmith_common::ensure;

struct NtupleStore {
    file: Span,
    description: Arc<Description>,
    recipes: Vec<Recipe>,
}

struct FieldSource {
    file: Span,
    description: Arc<Description>,
    clusters: Arc<[Cluster]>,
    recipe: Recipe,
    next_cluster: usize,
    current: Current,
}

/// The part of a cluster that has not been read.
#[derive(Default)]
struct Current {
    entries: u64,
    index: Option<Elements>,
    values: Option<Elements>,
    /// Where the last list ended, counting from the start of the cluster.
    end: f64,
}

pub(super) fn open(file: Span, key: &Key) -> Result<Columnar> {
    let description = Arc::new(Description::read(&file, &key.record(&file)?.bytes()?)?);
    let (columns, recipes) = fields::columns(&description)?.into_iter().unzip();
    let rows = Some(description.entries);
    let store = Box::new(NtupleStore { file, description, recipes });
    Ok(Columnar { format: "RNTuple", unit: "entry", rows, columns, store })
}

impl Store for NtupleStore {
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)> {
        let mut is_needed = vec![false; self.description.columns.len()];
        for request in requests {
            let Recipe { index, values, .. } = &self.recipes[request.column];
            index.iter().chain(values).for_each(|&id| is_needed[id] = true);
        }
        let clusters: Arc<[_]> = self.description.clusters(&self.file, &is_needed)?.into();
        let group = |request: &Request| {
            let source = FieldSource {
                file: self.file.clone(),
                description: self.description.clone(),
                clusters: clusters.clone(),
                recipe: self.recipes[request.column].clone(),
                next_cluster: 0,
                current: Current::default(),
            };
            Group::new(source, &[*request])
        };
        Ok((self.description.entries, requests.iter().map(group).collect()))
    }
}

impl Source for FieldSource {
    fn read(&mut self, mut rows: usize, cells: &mut [Cells]) -> Result<()> {
        while rows > 0 {
            if self.current.entries == 0 {
                self.current = self.open_cluster()?;
                continue;
            }
            let count = self.current.entries.min(rows as u64) as usize;
            self.current.read(count, &self.recipe, &mut cells[0])?;
            rows -= count;
        }
        Ok(())
    }
}

impl FieldSource {
    fn open_cluster(&mut self) -> Result<Current> {
        let cluster =
            self.clusters.get(self.next_cluster).ok_or_else(|| damaged("the clusters"))?;
        self.next_cluster += 1;
        let elements = |&id: &usize| {
            let (encoding, pages) =
                (self.description.columns[id].encoding?, cluster.pages.get(id)?);
            let encoding = if self.recipe.is_double { encoding.for_double() } else { encoding };
            Some(Elements::new(self.file.clone(), encoding, pages.clone()?))
        };
        let stored = |ids: &[usize]| match ids.iter().find_map(elements) {
            None if !ids.is_empty() => Err(damaged("a cluster lacks a column")),
            found => Ok(found),
        };
        let (index, values) = (stored(&self.recipe.index)?, stored(&self.recipe.values)?);
        Ok(Current { entries: cluster.entries, index, values, end: 0.0 })
    }
}

impl Current {
    fn read(&mut self, rows: usize, recipe: &Recipe, cells: &mut Cells) -> Result<()> {
        let mut lengths = Vec::new();
        if let Some(index) = &mut self.index {
            index.read(rows, &mut lengths)?;
            for end in &mut lengths {
                (*end, self.end) = ((*end - self.end) * recipe.each as f64, *end);
            }
        }
        match &mut self.values {
            None => cells.numbers.extend(lengths),
            Some(values) if self.index.is_none() => {
                values.read(rows * recipe.each, &mut cells.numbers)?
            }
            Some(characters) if recipe.is_text => {
                let mut codes = Vec::new();
                for length in lengths {
                    characters.read(list_length(length)?, &mut codes)?;
                    cells.push_text(
                        &codes.drain(..).map(|code| code as i8 as u8).collect::<Vec<_>>(),
                    )?;
                }
            }
            Some(values) => cells.push_lists(&lengths, |count, out| values.read(count, out))?,
        }
        self.entries -= rows as u64;
        let is_finished = self.index.iter().chain(&self.values).all(Elements::is_finished);
        ensure!(self.entries > 0 || is_finished, "{}", damaged("a column has elements left over"));
        Ok(())
    }
}
