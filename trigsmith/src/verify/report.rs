//! What `verify` found.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use trigsmith_optimise::judge::Rules;

use super::{Footprint, Outcome, Target};
use crate::inspect::write_score_error;

/// What `verify` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Whether there are no failures.
    pub passed: bool,
    /// Each thing that is wrong.
    pub failures: Vec<String>,
    /// The hash of the design that was checked.
    pub design: String,
    /// The score error on the user's events, if there were any and their scores varied.
    pub score_error: Option<f64>,
    /// The worst RMS error in a 1% tail, on the same scale.
    pub tail_error: Option<f64>,
    /// The figure under each rule of promise 2.
    #[serde(default)]
    pub rules: Rules,
    /// The score error that the folder was compiled to keep.
    pub tolerance: f64,
    /// The number of the user's events.
    pub rows: u64,
    /// Those in which an input was past its port's range.
    pub saturated_rows: u64,
    /// Those in which a value inside the model ran out of headroom.
    pub saturated_inside_rows: u64,
    /// Those in which a value inside the model wrapped, as the source has it do.
    #[serde(default)]
    pub wrapped_rows: u64,
    /// Those whose outputs are not the recorded ones, if any were recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_mismatches: Option<u64>,
    /// The leaves of the design's trees.
    #[serde(default)]
    pub leaves: u64,
    /// Those that some event reached. No input leads to some leaves.
    #[serde(default)]
    pub leaves_reached: u64,
    /// Those that the RTL simulators' share of the events reached, if one ran.
    #[serde(default)]
    pub leaves_reached_in_rtl: Option<u64>,
    /// What saturating did, in words.
    #[serde(skip)]
    pub saturation_notes: Vec<String>,
    /// Each back end that was run.
    pub targets: BTreeMap<Target, Outcome>,
    /// Each back end that could not be run, with the reason and what to install.
    pub not_run: BTreeMap<Target, String>,
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (target, outcome) in &self.targets {
            let verdict = match (outcome.mismatches, &outcome.failure) {
                (0, None) => "the same bits".into(),
                (0, Some(_)) => "FAILED".into(),
                (mismatches, _) => format!("{mismatches} MISMATCHES"),
            };
            write!(f, "  {:10}{:>9} events, {verdict}", target.name(), outcome.events)?;
            if let Some(Footprint { instructions_max, flash_bytes, stack_bytes, .. }) =
                outcome.footprint
            {
                write!(
                    f,
                    "; {instructions_max} instructions (not cycles), {flash_bytes} B flash, {stack_bytes} B stack"
                )?;
            }
            writeln!(f)?;
        }
        for (target, reason) in &self.not_run {
            writeln!(f, "  {:10}not run: {reason}", target.name())?;
        }
        let Report { rows, tolerance, leaves, leaves_reached, .. } = self;
        if *leaves > 0 {
            let in_rtl = self.leaves_reached_in_rtl.filter(|count| count != leaves_reached);
            let in_rtl =
                in_rtl.map(|count| format!(", and the RTL's share {count}")).unwrap_or_default();
            writeln!(f, "The events reached {leaves_reached} of {leaves} leaves{in_rtl}.")?;
        }
        match self.score_error {
            Some(_) => write_score_error(f, &self.rules, *rows, *tolerance)?,
            None if *rows == 0 => writeln!(f, "Score error not measured: give [[data]] for that.")?,
            None => writeln!(
                f,
                "Score error not measured: the float scores of these rows do not vary."
            )?,
        }
        if self.against_mismatches == Some(0) {
            writeln!(f, "All {rows} rows give the recorded outputs.")?;
        }
        self.saturation_notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        self.failures.iter().try_for_each(|failure| writeln!(f, "FAILED: {failure}"))?;
        if self.passed { writeln!(f, "Passed.") } else { Ok(()) }
    }
}
