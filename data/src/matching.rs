//! Decides which column of a file plays which part. Any doubt is an error.

use std::collections::{HashMap, HashSet};

use crate::{Column, Columns, Features, Result, Shape, Wanted, limits};
use trigsmith_common::{ensure, invalid};

/// One value of each row: a column, or an element of an array or a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pick {
    pub column: usize,
    pub element: Option<usize>,
}

/// What to read.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub features: Vec<Pick>,
    pub label: Option<Pick>,
    pub weight: Option<Pick>,
    pub extras: Vec<Pick>,
}

impl Selection {
    /// Everything that is read.
    pub fn picks(&self) -> impl Iterator<Item = &Pick> {
        self.features.iter().chain(&self.label).chain(&self.weight).chain(&self.extras)
    }
}

/// A file's columns, ready to be looked up by name.
pub(crate) struct Header<'a> {
    columns: &'a [Column],
    by_loose_name: HashMap<String, Vec<usize>>,
}

impl<'a> Header<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        let mut by_loose_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, column) in columns.iter().enumerate() {
            by_loose_name.entry(loose(&column.name)).or_default().push(index);
        }
        let mut by_alias: HashMap<_, Vec<_>> = HashMap::new();
        for (index, column) in columns.iter().enumerate() {
            let aliases: HashSet<_> = column.aliases.iter().map(|alias| loose(alias)).collect();
            aliases.into_iter().for_each(|alias| by_alias.entry(alias).or_default().push(index));
        }
        // A column's own name comes before another's alias.
        by_alias.extend(by_loose_name);
        Self { columns, by_loose_name: by_alias }
    }

    /// Chooses the columns of the first file.
    pub fn select(&self, options: &Columns, wanted: &Wanted) -> Result<Selection> {
        let mut selection = self.select_others(options, wanted)?;
        let excluded = self.find_groups(&options.exclude, "[[exclude]]")?.into_iter().collect();
        let given = self.expand(self.find_groups(&options.features, "[[features]]")?)?;
        let wanted = match &wanted.features {
            Features::Labelled(labels) => &self.by_labels(labels, &selection, &excluded, &given),
            features => features,
        };
        selection.features = match wanted {
            Features::Named(names) if !renames(names, &self.names(&given))? => {
                self.find_all(names, "an input of the model").map_err(|e| self.if_nameless(e))?
            }
            _ if given.is_empty() => self.remaining(&selection, &excluded, wanted)?,
            _ => given,
        };
        self.check_features(&selection, &excluded, wanted)?;
        self.check_shapes(selection)
    }

    /// Chooses the columns of a later file, whose features have the names of the first file's.
    pub fn select_like(
        &self,
        features: &[String],
        options: &Columns,
        wanted: &Wanted,
    ) -> Result<Selection> {
        let features = self.find_all(features, "an input in the first file")?;
        self.check_shapes(Selection { features, ..self.select_others(options, wanted)? })
    }

    /// What the file calls each pick.
    pub fn names(&self, picks: &[Pick]) -> Vec<String> {
        picks.iter().map(|&pick| self.name(pick)).collect()
    }

    fn name(&self, pick: Pick) -> String {
        let name = &self.columns[pick.column].name;
        pick.element.map_or_else(|| name.clone(), |element| format!("{name}[{element}]"))
    }

    fn select_others(&self, options: &Columns, wanted: &Wanted) -> Result<Selection> {
        let find = |name: &Option<String>, role| name.as_ref().map(|name| self.find(name, role));
        Ok(Selection {
            features: Vec::new(),
            label: find(&options.label, "[[label]]").transpose()?,
            weight: find(&options.weight, "[[weight]]").transpose()?,
            extras: self.find_all(&wanted.extras, "named in the options")?,
        })
    }

    /// Whether a model's labels are names here. The element `pt[0]` may be a column `pt_0` or `pt0`.
    fn by_labels(
        &self,
        labels: &[String],
        others: &Selection,
        excluded: &HashSet<Pick>,
        given: &[Pick],
    ) -> Features {
        let column = |label: &String| {
            let spellings = ["_", ""].map(|joint| label.replace('[', joint).replace(']', ""));
            [label.clone()]
                .into_iter()
                .chain(spellings)
                .find(|name| matches!(self.look_up(name, ""), Ok(Some(_))))
        };
        let found: Vec<Option<String>> = labels.iter().map(column).collect();
        let by_place = Features::Count(labels.len());
        // Against columns with names of their own, the order of single named values is a guess.
        let are_single = !labels.iter().any(|label| label.ends_with(']'));
        let is_numbered = |name: &String| name.ends_with(|c: char| c.is_ascii_digit() || c == ']');
        let has_names = self
            .remaining(others, excluded, &by_place)
            .is_ok_and(|picks| !self.names(&picks).iter().all(is_numbered));
        if found.iter().any(Option::is_some) || are_single && has_names || !given.is_empty() {
            let names =
                found.into_iter().zip(labels).map(|(name, label)| name.unwrap_or(label.clone()));
            return Features::Named(names.collect());
        }
        by_place
    }

    /// The columns that have no other part.
    fn remaining(
        &self,
        others: &Selection,
        excluded: &HashSet<Pick>,
        wanted: &Features,
    ) -> Result<Vec<Pick>> {
        let is_free = |pick: &Pick| {
            !excluded.contains(pick) && ![others.label, others.weight].contains(&Some(*pick))
        };
        let columns = (0..self.columns.len()).filter(|&c| self.columns[c].shape != Shape::Index);
        let mut picks = self.expand(columns.map(whole).filter(is_free).collect())?;
        picks.retain(is_free);
        // An extra column may be an input as well. The model's count tells whether it is.
        if *wanted != Features::Count(picks.len()) {
            picks.retain(|pick| !others.extras.contains(pick));
        }
        for pick in &picks {
            let name = &self.columns[pick.column].name;
            ensure!(!name.is_empty(), "column {} has no name; give it one", pick.column + 1);
            self.column(name, "an input")?;
        }
        Ok(picks)
    }

    /// Replaces each whole array with its elements.
    fn expand(&self, picks: Vec<Pick>) -> Result<Vec<Pick>> {
        let elements = |pick: Pick| {
            let length = match (self.columns[pick.column].shape, pick.element) {
                (Shape::Array(length), None) => Some(length),
                _ => None,
            };
            (0..length.unwrap_or(1))
                .map(move |index| Pick { element: length.map(|_| index).or(pick.element), ..pick })
        };
        let all: Vec<_> = picks.into_iter().flat_map(elements).take(limits::COLUMNS + 1).collect();
        ensure!(all.len() <= limits::COLUMNS, "over {} inputs, the limit", limits::COLUMNS);
        Ok(all)
    }

    fn check_features(
        &self,
        selection: &Selection,
        excluded: &HashSet<Pick>,
        wanted: &Features,
    ) -> Result<()> {
        let features = &selection.features;
        let mut seen = HashSet::new();
        for pick in features {
            let name = self.name(*pick);
            let is_excluded = excluded.contains(pick) || excluded.contains(&whole(pick.column));
            ensure!(seen.insert(pick), "column {name:?} would be two inputs at once");
            ensure!(!is_excluded, "column {name:?} is an input, but is in [[exclude]]");
            ensure!(
                selection.label != Some(*pick),
                "column {name:?} is both an input and [[label]]"
            );
        }
        if let Features::Count(count) = *wanted {
            ensure!(
                features.len() == count,
                "the model has {count} inputs without names, but there are {} columns for them \
                 ({}); list the inputs with [[features]], or name the others with [[label]], \
                 [[weight]] and [[exclude]]",
                features.len(),
                list(&self.names(features))
            );
        }
        ensure!(!features.is_empty(), "no column is left to be an input");
        Ok(())
    }

    /// Checks that each pick is one number, or for the label one text.
    fn check_shapes(&self, selection: Selection) -> Result<Selection> {
        let numbers = selection.features.iter().chain(&selection.weight).chain(&selection.extras);
        let label = selection.label.iter().filter(|l| self.columns[l.column].shape != Shape::Text);
        for pick in numbers.chain(label) {
            let Column { name, kind, shape, .. } = &self.columns[pick.column];
            let problem = match (shape, pick.element) {
                (Shape::Text, _) => "holds text, not numbers".into(),
                (Shape::Unreadable, _) => format!("has the type {kind:?}, which is not read"),
                (Shape::List | Shape::Array(_), None) => {
                    format!("has several values per event, so name one, such as \"{name}[0]\"")
                }
                _ => continue,
            };
            return Err(invalid!(
                "column {name:?} {problem}; [[features]] and [[exclude]] choose the inputs"
            ));
        }
        Ok(selection)
    }

    /// Says how to go on if an input was not found because the file has no names at all.
    fn if_nameless(&self, error: crate::Error) -> crate::Error {
        if !self.columns.iter().zip(0..).all(|(column, index)| column.name == nameless(index)) {
            return error;
        }
        invalid!(
            "the model's inputs have names, but the file's columns have none; if they are in the \
             model's order, say so with [[features='x*']], or list them as [[features=x0,x1,...]]"
        )
    }

    /// Finds names, where `prefix*` stands for every column that starts so.
    fn find_groups(&self, names: &[String], role: &str) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        for name in names {
            let starts = |prefix| {
                (0..self.columns.len()).filter(move |&c| self.columns[c].name.starts_with(prefix))
            };
            let group: Vec<_> = name.strip_suffix('*').into_iter().flat_map(starts).collect();
            match self.find(name, role) {
                Err(_) if !group.is_empty() => picks.extend(group.into_iter().map(whole)),
                found => picks.push(found?),
            }
        }
        Ok(picks)
    }

    fn find_all(&self, names: &[String], role: &str) -> Result<Vec<Pick>> {
        names.iter().map(|name| self.find(name, role)).collect()
    }

    fn find(&self, name: &str, role: &str) -> Result<Pick> {
        self.look_up(name, role)?.ok_or_else(|| {
            let names: Vec<_> = self.columns.iter().map(|column| column.name.clone()).collect();
            invalid!("no column {name:?} ({role}); {}", suggest(name, &names))
        })
    }

    /// The column with this name, or the element that `name[index]` picks.
    fn look_up(&self, name: &str, role: &str) -> Result<Option<Pick>> {
        if let Some(column) = self.column(name, role)? {
            return Ok(Some(whole(column)));
        }
        if let Some((stem, index)) = name.strip_suffix(']').and_then(|name| name.rsplit_once('['))
            && let (Some(column), Ok(index)) = (self.column(stem, role)?, index.parse::<usize>())
        {
            let length = match self.columns[column].shape {
                Shape::Array(length) => length,
                Shape::List | Shape::Unreadable => limits::COLUMNS,
                _ => return Err(invalid!("{name:?} ({role}): {stem:?} has one value per event")),
            };
            ensure!(index < length, "{name:?} ({role}): {stem:?} has at most {length} elements");
            return Ok(Some(Pick { column, element: Some(index) }));
        }
        Ok(None)
    }

    /// The one column with this name or, failing that, with this name loosely spelt.
    fn column(&self, name: &str, role: &str) -> Result<Option<usize>> {
        let Some(alike) = self.by_loose_name.get(&loose(name)) else { return Ok(None) };
        let exact: Vec<_> =
            alike.iter().copied().filter(|&c| self.columns[c].name == name).collect();
        let found = if exact.is_empty() { alike } else { &exact };
        let [first, second, ..] = found[..] else { return Ok(Some(found[0])) };
        let [one, other] = [first, second].map(|column| &self.columns[column].name);
        Err(match loose(one) == loose(other) {
            true => invalid!(
                "{name:?} ({role}) could be column {} or column {}; rename one of them",
                first + 1,
                second + 1
            ),
            false => {
                invalid!("{name:?} ({role}) could be {one:?} or {other:?}; give the full name")
            }
        })
    }
}

fn whole(column: usize) -> Pick {
    Pick { column, element: None }
}

/// The name of a column in a file that gives none.
pub(crate) fn nameless(index: usize) -> String {
    format!("x{index}")
}

/// Whether `--features` gives other columns in place of a model's named inputs.
fn renames(model: &[String], given: &[String]) -> Result<bool> {
    let places: HashMap<_, _> = model.iter().map(|name| loose(name)).zip(0..).collect();
    let place = |name: &String| places.get(&loose(name)).copied();
    ensure!(
        given.is_empty() || given.len() == model.len(),
        "[[features]] lists {} columns, but the model has {} inputs ({})",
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
            "[[features]] has {name:?} where the model has {:?}; list them in the model's order ({})",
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
