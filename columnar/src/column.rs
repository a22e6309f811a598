//! What a table says of its columns.

/// One column of a table.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The type of its values, for people to read.
    pub kind: String,
    /// What it holds for each event.
    pub shape: Shape,
    /// Other names by which it is found.
    #[serde(skip)]
    pub aliases: Vec<String>,
}

/// What a column holds for each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// One number. Every column of a CSV file counts as one until its cells are read.
    Number,
    /// Text, which can only be a label.
    Text,
    /// This many numbers: `name[0]`, `name[1]` and so on.
    Array(usize),
    /// Any count of numbers. An element that an event lacks is a missing value.
    List,
    /// The row numbers that pandas adds, which are an input only if asked for by name.
    Index,
    /// A type that is not read.
    Unreadable,
}

impl Column {
    /// A column with one name.
    pub fn new(name: impl Into<String>, kind: impl Into<String>, shape: Shape) -> Self {
        Self { name: name.into(), kind: kind.into(), shape, aliases: Vec::new() }
    }
}
