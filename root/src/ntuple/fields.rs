//! Flattens an RNTuple's tree of fields into columns.

use super::envelopes::{Description, Field};
use trigsmith_columnar::damaged;
use trigsmith_columnar::{Column, Shape, limits};
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// The structural roles of fields.
const PLAIN: u16 = 0;
const COLLECTION: u16 = 1;
const RECORD: u16 = 2;

/// Where a column's values are. Each list names one physical column per representation.
#[derive(Clone, Default)]
pub(super) struct Recipe {
    /// Where each entry's list or text ends, if it is one.
    pub index: Vec<usize>,
    /// Without values, the column is the length of the list.
    pub values: Vec<usize>,
    /// The values in an entry, or in each element of its list.
    pub each: usize,
    pub is_text: bool,
    pub is_double: bool,
}

/// What the fields above one have made of it.
#[derive(Clone)]
struct Path {
    name: String,
    recipe: Recipe,
    is_optional: bool,
    depth: usize,
}

struct Walk<'a> {
    description: &'a Description,
    children: Vec<Vec<usize>>,
    columns: Vec<(Column, Recipe)>,
}

pub(super) fn columns(description: &Description) -> Result<Vec<(Column, Recipe)>> {
    let mut children = vec![Vec::new(); description.fields.len()];
    let mut top = Vec::new();
    for (id, field) in description.fields.iter().enumerate() {
        let siblings =
            if field.parent == id { Some(&mut top) } else { children.get_mut(field.parent) };
        siblings.ok_or_else(|| damaged("a field's parent"))?.push(id);
    }
    let mut walk = Walk { description, children, columns: Vec::new() };
    let recipe = Recipe { each: 1, ..Recipe::default() };
    let root = Path { name: String::new(), recipe, is_optional: false, depth: 0 };
    top.into_iter().try_for_each(|id| walk.field(id, root.clone(), true))?;
    Ok(walk.columns)
}

impl Walk<'_> {
    fn field(&mut self, id: usize, mut path: Path, is_named: bool) -> Result<()> {
        ensure!(path.depth < limits::DEPTH, "fields nest over {} deep, the limit", limits::DEPTH);
        let field = &self.description.fields[id];
        path.depth += 1;
        if is_named {
            let dot = if path.name.is_empty() { "" } else { "." };
            path.name = format!("{}{dot}{}", path.name, field.name);
        }
        let children = self.children[id].clone();
        let is_inner = !children.is_empty() && self.descend(field, &mut path).is_some();
        if is_inner {
            let is_named = field.role == RECORD;
            return children
                .into_iter()
                .try_for_each(|child| self.field(child, path.clone(), is_named));
        }
        let readable = if children.is_empty() { self.leaf(field, &mut path) } else { None };
        let (kind, shape) = readable.unwrap_or_else(|| (self.unreadable(field), Shape::Unreadable));
        self.columns.push((Column::new(path.name, kind, shape), path.recipe));
        Ok(())
    }

    /// Notes what a field does to those inside it, unless that is something that is not read.
    fn descend(&self, field: &Field, path: &mut Path) -> Option<()> {
        let recipe = &mut path.recipe;
        match field.role {
            PLAIN | RECORD => recipe.each = repeated(recipe.each, field)?,
            COLLECTION if recipe.index.is_empty() && recipe.each == 1 => {
                recipe.index = self.part(field, 0, true)?;
                path.is_optional = field.type_name.starts_with("std::optional<");
            }
            _ => return None,
        }
        Some(())
    }

    fn leaf(&self, field: &Field, path: &mut Path) -> Option<(String, Shape)> {
        let recipe = &mut path.recipe;
        let is_alone = recipe.index.is_empty() && recipe.each == 1;
        if field.type_name == "std::string" && is_alone {
            (recipe.index, recipe.values) =
                (self.part(field, 0, true)?, self.part(field, 1, false)?);
            recipe.is_text = true;
            return Some(("text".into(), Shape::Text));
        }
        if field.type_name.starts_with("ROOT::RNTupleCardinality<") && is_alone {
            recipe.index = self.part(field, 0, true)?;
            return Some(("count".into(), Shape::Number));
        }
        recipe.values = self.part(field, 0, false).filter(|_| field.role == PLAIN)?;
        recipe.each = repeated(recipe.each, field)?;
        recipe.is_double = field.type_name == "double";
        let shape = match (recipe.index.is_empty() || path.is_optional, recipe.each) {
            (true, 1) => Shape::Number,
            (true, each) => Shape::Array(each),
            (false, _) => Shape::List,
        };
        Some((self.description.columns[recipe.values[0]].encoding?.scalar.name(), shape))
    }

    /// The `position`th column of each of a field's representations, if all can be read.
    fn part(&self, field: &Field, position: usize, is_index: bool) -> Option<Vec<usize>> {
        let all = &self.description.columns;
        let representations =
            field.columns.chunk_by(|&a, &b| all[a].representation == all[b].representation);
        let fits = |&id: &usize| {
            !all[id].is_late && all[id].encoding.is_some_and(|e| e.is_index == is_index)
        };
        let ids: Vec<_> = representations
            .map(|ids| ids.get(position).copied().filter(fits))
            .collect::<Option<_>>()?;
        (1..=16).contains(&ids.len()).then_some(ids)
    }

    fn unreadable(&self, field: &Field) -> String {
        let is_late = field.columns.iter().any(|&id| self.description.columns[id].is_late);
        match (&*field.type_name, is_late) {
            (name, true) => format!("{name} added after the first entry"),
            ("", _) => "nested collection".into(),
            (name, _) if field.role == COLLECTION => format!("nested {name}"),
            (name, _) => name.into(),
        }
    }
}

/// The values in an entry, once a fixed array has multiplied them.
fn repeated(each: usize, field: &Field) -> Option<usize> {
    let each = (each as u64).checked_mul(field.repeats.unwrap_or(1))?;
    (1..=limits::LIST_LENGTH as u64).contains(&each).then_some(each as usize)
}
