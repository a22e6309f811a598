//! TTrees: which branches are columns, and how each lays out its entries.

mod baskets;
mod names;
mod objects;

use std::collections::HashMap;
use std::sync::Arc;

use self::baskets::{BranchSource, Layout};
use self::objects::{Branch, Leaf, Tree};
use super::cursor::Cursor;
use super::directory::Key;
use trigsmith_columnar::scalar::{Endian, Field, Scalar};
use trigsmith_columnar::span::Span;
use trigsmith_columnar::{Column, Shape, limits};
use trigsmith_columnar::{Columnar, Group, Request, Store};
use trigsmith_common::Result;
use trigsmith_common::{ensure, invalid};

struct TreeStore {
    file: Span,
    entries: u64,
    /// For each column that can be read, its branch and layout.
    columns: Vec<Option<(Arc<Branch>, Layout)>>,
    /// The column of each leaf, for finding the lengths of lists.
    by_leaf: HashMap<usize, usize>,
}

pub(super) fn open(file: Span, key: &Key) -> Result<Columnar> {
    let record = [vec![0; key.header_bytes], key.record(&file)?.bytes()?].concat();
    let tree = Tree::read(Cursor::new(&record, Endian::Big).jump(key.header_bytes)?, &key.class)?;
    let entries = tree.entries;
    let mut store = TreeStore { file, entries, columns: Vec::new(), by_leaf: HashMap::new() };
    let mut columns = Vec::new();
    let paths = names::paths(&tree.branches);
    for (branch, path) in tree.branches.into_iter().map(Arc::new).zip(paths) {
        for (leaf, layout) in branch.leaves.iter().zip(layouts(&branch)) {
            if layout.is_some() || !branch.has_children {
                store.by_leaf.insert(leaf.id, columns.len());
                columns.push(describe(&branch, &path, leaf, layout));
                store.columns.push(layout.map(|layout| (branch.clone(), layout)));
            }
        }
    }
    names::tell_apart(&mut columns);
    Ok(Columnar {
        format: "TTree",
        unit: "entry",
        rows: Some(entries),
        columns,
        store: Box::new(store),
    })
}

fn describe(branch: &Branch, path: &names::Path, leaf: &Leaf, layout: Option<Layout>) -> Column {
    let (kind, shape) = match layout {
        Some(Layout::Fixed { field: Field { scalar, count: 1, .. }, .. }) => {
            (scalar.name(), Shape::Number)
        }
        Some(Layout::Fixed { field, .. }) => (field.scalar.name(), Shape::Array(field.count)),
        Some(Layout::Counted { scalar, .. } | Layout::Vector(scalar)) => {
            (scalar.name(), Shape::List)
        }
        Some(Layout::Text) => ("text".into(), Shape::Text),
        None => match (&*leaf.class, type_code(leaf), &branch.element) {
            ("TLeafF16", ..) | (_, Some(19), _) => ("Float16_t".into(), Shape::Unreadable),
            ("TLeafD32", ..) | (_, Some(9), _) => ("Double32_t".into(), Shape::Unreadable),
            (.., Some((class, _))) => (format!("{class}, or a part of it"), Shape::Unreadable),
            _ => (format!("{} of a {}", leaf.class, branch.class), Shape::Unreadable),
        },
    };
    let (name, aliases) = names::of_leaf(branch, path, leaf);
    Column { aliases, ..Column::new(name, kind, shape) }
}

/// Whether the branch heads a split `TClonesArray` or STL collection, and so holds its length.
fn is_collection(branch: &Branch) -> bool {
    matches!(branch.element, Some((_, 3 | 4)))
}

/// How to read each of a branch's leaves.
fn layouts(branch: &Branch) -> Vec<Option<Layout>> {
    match (&branch.leaves[..], &*branch.class) {
        _ if branch.is_elsewhere => None,
        ([leaf], "TBranch" | "TBranchElement") => Some(vec![lone_layout(branch, leaf)]),
        (leaves, "TBranch") => record_layouts(leaves),
        _ => None,
    }
    .unwrap_or_else(|| vec![None; branch.leaves.len()])
}

fn lone_layout(branch: &Branch, leaf: &Leaf) -> Option<Layout> {
    let fixed = |scalar: Scalar, count| {
        let field = Field { scalar, endian: Endian::Big, offset: 0, count };
        Layout::Fixed { field, size: count * scalar.size() }
    };
    match (&branch.element, leaf.counter) {
        _ if is_collection(branch) => Some(fixed(Scalar::I32, 1)),
        _ if branch.has_children => None,
        _ if leaf.class == "TLeafC" => Some(Layout::Text),
        (Some((class, _)), None) if class == "string" => Some(Layout::Text),
        (Some((class, 0)), None) if scalar(leaf).is_none() => vector_of(class).map(Layout::Vector),
        (None | Some((_, 0)), None) => Some(fixed(scalar(leaf)?, leaf.length)),
        (None | Some((_, 31 | 41)), Some(counter)) => {
            Some(Layout::Counted { scalar: scalar(leaf)?, counter, each: leaf.length })
        }
        _ => None,
    }
}

/// A list of leaves such as `x/F:n/I`, whose entries are records.
fn record_layouts(leaves: &[Leaf]) -> Option<Vec<Option<Layout>>> {
    let (mut fields, mut size) = (Vec::new(), 0);
    for leaf in leaves {
        let scalar =
            scalar(leaf).filter(|_| leaf.counter.is_none() && size <= limits::LIST_LENGTH)?;
        fields.push(Field { scalar, endian: Endian::Big, offset: size, count: leaf.length });
        size += leaf.length * scalar.size();
    }
    Some(fields.into_iter().map(|field| Some(Layout::Fixed { field, size })).collect())
}

/// The code for the type of a member that is a number. That of a fixed array is 20 more.
fn type_code(leaf: &Leaf) -> Option<u32> {
    leaf.element_type.filter(|&code| code < 40).map(|code| code % 20)
}

fn scalar(leaf: &Leaf) -> Option<Scalar> {
    let integer = |size| Scalar::integer(size, !leaf.unsigned);
    match (&*leaf.class, type_code(leaf)) {
        _ if !(1..=limits::LIST_LENGTH).contains(&leaf.length) => None,
        ("TLeafO", _) | (_, Some(18)) => Some(Scalar::Bool),
        ("TLeafF", _) | (_, Some(5)) => Some(Scalar::F32),
        ("TLeafD", _) | (_, Some(8)) => Some(Scalar::F64),
        ("TLeafB", _) => integer(1),
        ("TLeafS", _) => integer(2),
        ("TLeafI", _) => integer(4),
        ("TLeafL" | "TLeafG", _) => integer(8),
        (_, Some(code @ (1 | 11))) => Scalar::integer(1, code < 10),
        (_, Some(code @ (2 | 12))) => Scalar::integer(2, code < 10),
        (_, Some(code @ (3 | 6 | 13 | 15))) => Scalar::integer(4, code < 10),
        (_, Some(4 | 16)) => Some(Scalar::I64),
        (_, Some(14 | 17)) => Some(Scalar::U64),
        _ => None,
    }
}

/// The numbers in a `std::vector` or an `RVec`.
fn vector_of(class: &str) -> Option<Scalar> {
    let inside =
        class.strip_prefix("vector<").or_else(|| class.strip_prefix("ROOT::VecOps::RVec<"))?;
    let inside = inside.split([',', '>']).next()?;
    let (name, signed) =
        inside.strip_prefix("unsigned ").map_or((inside, true), |name| (name, false));
    match name {
        "bool" => Some(Scalar::Bool),
        "float" => Some(Scalar::F32),
        "double" => Some(Scalar::F64),
        "char" => Scalar::integer(1, signed),
        "short" => Scalar::integer(2, signed),
        "int" => Scalar::integer(4, signed),
        "long" | "long long" | "Long64_t" => Scalar::integer(8, signed),
        "ULong64_t" => Some(Scalar::U64),
        _ => None,
    }
}

impl TreeStore {
    fn source(&self, column: usize, is_counter: bool) -> Result<BranchSource> {
        let unreadable = || invalid!("a list's length is in a branch that is not read");
        let (branch, layout) = self.columns[column].clone().ok_or_else(unreadable)?;
        ensure!(
            branch.entries == self.entries,
            "branch {:?} has {} entries, but its tree has {}",
            branch.name,
            branch.entries,
            self.entries
        );
        let counter = match layout {
            Layout::Fixed { field: Field { count: 1, .. }, .. } => None,
            _ if is_counter => return Err(unreadable()),
            Layout::Counted { counter, .. } => {
                Some(self.source(*self.by_leaf.get(&counter).ok_or_else(unreadable)?, true)?)
            }
            _ => None,
        };
        Ok(BranchSource::new(self.file.clone(), branch, layout, counter))
    }
}

impl Store for TreeStore {
    fn open(&self, requests: &[Request]) -> Result<(u64, Vec<Group>)> {
        let group =
            |request: &Request| Ok(Group::new(self.source(request.column, false)?, &[*request]));
        Ok((self.entries, requests.iter().map(group).collect::<Result<_>>()?))
    }
}
