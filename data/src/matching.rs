//! Decides which column of a file plays which part. Any doubt is an error.

use std::collections::{HashMap, HashSet};

use crate::error::{ensure, invalid};
use crate::{Columns, Features, Result, Wanted};

/// The columns to read, by their place in the file.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub weight: Option<usize>,
    pub extras: Vec<usize>,
}

/// A file's column names, ready to be looked up.
pub(crate) struct Header<'a> {
    names: &'a [String],
    by_loose_name: HashMap<String, Vec<usize>>,
}

impl<'a> Header<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let mut by_loose_name: HashMap<_, Vec<_>> = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            by_loose_name.entry(loose(name)).or_default().push(column);
        }
        Self { names, by_loose_name }
    }

    /// Chooses the columns of the first file.
    pub fn select(&self, options: &Columns, wanted: &Wanted) -> Result<Selection> {
        let mut selection = self.select_others(options, wanted)?;
        let excluded = self.find_all(&options.exclude, "--exclude")?;
        selection.features = match &wanted.features {
            Features::Named(names) if renames(names, &options.features)? => {
                self.find_all(&options.features, "--features")?
            }
            Features::Named(names) => self.find_all(names, "an input of the model")?,
            _ if !options.features.is_empty() => self.find_all(&options.features, "--features")?,
            _ => self.remaining(&selection, &excluded, &wanted.features)?,
        };
        self.check(&selection, &excluded, &wanted.features)?;
        Ok(selection)
    }

    /// Chooses the columns of a later file, whose features have the names of the first file's.
    pub fn select_like(
        &self,
        features: &[String],
        options: &Columns,
        wanted: &Wanted,
    ) -> Result<Selection> {
        let features = self.find_all(features, "an input in the first file")?;
        Ok(Selection { features, ..self.select_others(options, wanted)? })
    }

    fn select_others(&self, options: &Columns, wanted: &Wanted) -> Result<Selection> {
        let find = |name: &Option<String>, role| name.as_ref().map(|name| self.find(name, role));
        Ok(Selection {
            features: Vec::new(),
            label: find(&options.label, "--label").transpose()?,
            weight: find(&options.weight, "--weight").transpose()?,
            extras: self.find_all(&wanted.extras, "named in the options")?,
        })
    }

    /// The columns that have no other part.
    fn remaining(
        &self,
        others: &Selection,
        excluded: &[usize],
        wanted: &Features,
    ) -> Result<Vec<usize>> {
        let taken: HashSet<_> =
            excluded.iter().chain(&others.label).chain(&others.weight).collect();
        let mut columns: Vec<_> = (0..self.names.len()).filter(|c| !taken.contains(c)).collect();
        // An extra column may be an input as well. The model's count tells whether it is.
        if *wanted != Features::Count(columns.len()) {
            columns.retain(|column| !others.extras.contains(column));
        }
        for &column in &columns {
            let name = &self.names[column];
            ensure!(!name.is_empty(), "column {} has no name; give it one", column + 1);
            self.find(name, "an input")?;
        }
        Ok(columns)
    }

    fn check(&self, selection: &Selection, excluded: &[usize], wanted: &Features) -> Result<()> {
        let features = &selection.features;
        let excluded: HashSet<_> = excluded.iter().collect();
        let mut seen = HashSet::new();
        for column in features {
            let name = &self.names[*column];
            ensure!(seen.insert(column), "column {name:?} would be two inputs at once");
            ensure!(!excluded.contains(column), "column {name:?} is an input, but is in --exclude");
            ensure!(
                selection.label != Some(*column),
                "column {name:?} is both an input and --label"
            );
        }
        if let Features::Count(count) = *wanted {
            ensure!(
                features.len() == count,
                "the model has {count} inputs without names, but there are {} columns for them ({}); \
                 list the inputs with --features, or name the others with --label, --weight and --exclude",
                features.len(),
                list(features.iter().map(|&column| &self.names[column]))
            );
        }
        ensure!(!features.is_empty(), "no column is left to be an input");
        Ok(())
    }

    fn find_all(&self, names: &[String], role: &str) -> Result<Vec<usize>> {
        names.iter().map(|name| self.find(name, role)).collect()
    }

    /// The one column with this name or, failing that, with this name loosely spelt.
    fn find(&self, name: &str, role: &str) -> Result<usize> {
        let Some(alike) = self.by_loose_name.get(&loose(name)) else {
            return Err(invalid!("no column {name:?} ({role}); {}", suggest(name, self.names)));
        };
        let exact: Vec<_> = alike.iter().copied().filter(|&c| self.names[c] == name).collect();
        let found = if exact.is_empty() { alike } else { &exact };
        ensure!(
            found.len() == 1,
            "{name:?} ({role}) could be column {} or column {}; rename one of them",
            found[0] + 1,
            found[1] + 1
        );
        Ok(found[0])
    }
}

/// Whether `--features` gives other columns in place of a model's named inputs.
fn renames(model: &[String], given: &[String]) -> Result<bool> {
    let places: HashMap<_, _> = model.iter().map(|name| loose(name)).zip(0..).collect();
    let place = |name: &String| places.get(&loose(name)).copied();
    ensure!(
        given.is_empty() || given.len() == model.len(),
        "--features lists {} columns, but the model has {} inputs ({})",
        given.len(),
        model.len(),
        list(model)
    );
    if given.iter().all(|name| place(name).is_some()) {
        return Ok(false);
    }
    for (index, name) in given.iter().enumerate() {
        ensure!(
            place(name).is_none_or(|place: usize| place == index),
            "--features has {name:?} where the model has {:?}; list them in the model's order ({})",
            model[index],
            list(model)
        );
    }
    Ok(true)
}

/// A name without its case. LightGBM saves a name's spaces as underscores.
fn loose(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "_")
}

/// The nearest of `names` as a question, or a list of them if none is near.
pub(crate) fn suggest(name: &str, names: &[String]) -> String {
    let short = |name: &str| loose(name).chars().take(64).collect::<String>();
    let target = short(name);
    let distances = names.iter().map(|other| (strsim::osa_distance(&target, &short(other)), other));
    match distances.min_by_key(|(distance, _)| *distance) {
        Some((distance, nearest)) if distance <= target.len().div_ceil(3) => {
            format!("did you mean {nearest:?}?")
        }
        _ => format!("the file has {}", list(names)),
    }
}

/// Names for a message: the first few and the last, which is often the label.
pub(crate) fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut quoted: Vec<_> = names.into_iter().map(|name| format!("{name:?}")).collect();
    if quoted.len() > 14 {
        let hidden = 11..quoted.len() - 2;
        quoted.splice(hidden.clone(), [format!("{} more", hidden.len())]);
    }
    quoted.join(", ")
}
