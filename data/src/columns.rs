//! Which files and columns to read: what the user says, and what the model needs.

use std::path::PathBuf;

use crate::{Events, Progress, Reader, Result};

/// The options of every command that reads events.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Events", about = None))]
pub struct Columns {
    /// A file of events: CSV, ROOT (FILE.root:TREE), Parquet or NumPy. May be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub data: Vec<PathBuf>,
    /// The column with each event's class, or the target of a regression
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL"))]
    pub label: Option<String>,
    /// The column with each event's weight
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL"))]
    pub weight: Option<String>,
    /// The columns that are the model's inputs, in order
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL,..", value_delimiter = ','))]
    pub features: Vec<String>,
    /// Columns that are not inputs
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL,..", value_delimiter = ','))]
    pub exclude: Vec<String>,
    /// A number that stands for a missing input, such as -999; `none` says that no number does
    #[cfg_attr(feature = "cli", arg(long, value_name = "NUMBER", allow_hyphen_values = true))]
    pub missing: Option<Missing>,
}

/// What the user says of missing values.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Missing {
    /// This number stands for one. NaN names no number, and only says that some will come.
    Number(f64),
    /// No number does: a heap of -999 is an ordinary value.
    None,
}

impl Missing {
    /// The number, if there is one.
    pub fn number(self) -> Option<f64> {
        match self {
            Missing::Number(number) => Some(number),
            Missing::None => None,
        }
    }
}

impl std::str::FromStr for Missing {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.parse() {
            Ok(number) => Ok(Missing::Number(number)),
            Err(_) if text.eq_ignore_ascii_case("none") => Ok(Missing::None),
            Err(_) => Err("give a number such as -999, or `nan`, or `none`"),
        }
    }
}

impl Columns {
    /// Opens the files to be read in blocks. It is an error if there are none.
    pub fn stream<'a>(&self, wanted: &Wanted, progress: &'a dyn Progress) -> Result<Reader<'a>> {
        Reader::open(self, wanted, progress)
    }

    /// Reads every row of every file into memory.
    pub fn read_all(&self, wanted: &Wanted, progress: &dyn Progress) -> Result<Events> {
        let reader = self.stream(wanted, progress)?;
        let mut all = Events::new(reader.names().to_vec(), Vec::new())?;
        for block in reader {
            all.append(block?);
        }
        Ok(all)
    }
}

/// The inputs that a model needs.
#[derive(Clone, Debug, PartialEq)]
pub enum Features {
    /// The columns with these names, in this order.
    Named(Vec<String>),
    /// The columns with these names if the file has any of them, and else as many in their order.
    Labelled(Vec<String>),
    /// Exactly this many columns, for a model without names.
    Count(usize),
    /// Every column that the options leave, for training.
    All,
}

/// What to read besides the label and the weight, which are read whenever the options name them.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// The model's inputs.
    pub features: Features,
    /// Further columns of numbers, which arrive in [`Events::extras`].
    pub extras: Vec<String>,
}

impl From<Features> for Wanted {
    fn from(features: Features) -> Self {
        Self { features, extras: Vec::new() }
    }
}
