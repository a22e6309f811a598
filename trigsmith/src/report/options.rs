//! The settings of `report`.

use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Rate;

/// The settings of `report`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "reporting"))]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most background that may pass, such as 5kHz
    #[cfg_attr(feature = "cli", arg(long))]
    pub rate: Option<Rate>,
    /// The rate of background events before the cut [default: 40MHz]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub input_rate: Option<Rate>,
    /// The label that is the signal. With several classes, the cut is on this one's score
    #[cfg_attr(feature = "cli", arg(long, value_name = "LABEL", allow_hyphen_values = true))]
    pub class: Option<String>,
    /// Which of a regression's outputs the label is the truth for, counted from 0
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub target_output: Option<usize>,
    /// The column to draw the turn-on curve against, or a regression's bias
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL"))]
    pub versus: Option<String>,
    /// The column with the event number, where an event has adjacent rows and fires if any does
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL"))]
    pub event: Option<String>,
    /// How many crossings the background stands for, those with no row included, or "rows" if each has one
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub background_events: Option<Crossings>,
    /// A file of background events, in place of --data and --label. May be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub background: Vec<PathBuf>,
    /// A file of signal events, to go with --background. May be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub signal: Vec<PathBuf>,
}

/// How many crossings the background stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Crossings {
    /// Each has a row.
    Rows,
    /// So many, with those that have no row.
    Count(u64),
}

impl FromStr for Crossings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<f64>() {
            Ok(count) if count.fract() == 0.0 && (1.0..1e18).contains(&count) => {
                Ok(Self::Count(count as u64))
            }
            _ if text.eq_ignore_ascii_case("rows") => Ok(Self::Rows),
            _ => Err(format!("{text:?} is neither a whole number above zero nor \"rows\"")),
        }
    }
}

impl Options {
    pub(super) fn crossings(&self) -> Option<u64> {
        if let Some(Crossings::Count(count)) = self.background_events { Some(count) } else { None }
    }

    pub(super) fn input_rate(&self) -> Rate {
        self.input_rate.unwrap_or(Rate::LHC)
    }

    /// The fraction of the background that may pass.
    pub(super) fn budget(&self) -> Option<f64> {
        self.rate.map(|rate| rate.hertz() / self.input_rate().hertz())
    }

    /// Whether the files say which events are signal.
    pub(super) fn has_samples(&self) -> bool {
        !self.background.is_empty() || !self.signal.is_empty()
    }
}
