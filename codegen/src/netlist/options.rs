//! What users can ask of the hardware.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use trigsmith_cost::{Fabric, Part, Site};

use crate::{Error, Result};

const MAX_STAGES: u32 = 1000;
const MAX_REUSE: u32 = 100_000;
const MAX_PART_LENGTH: usize = 64;

/// What is asked of the HLS C++ and the RTL. None of it changes the bits that they give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "hardware"))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Hardware"))]
#[serde(default)]
pub struct Options {
    /// The clock to pipeline for, such as 360MHz [default: 240MHz, or 80MHz on LUTs of four inputs]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FREQUENCY"))]
    pub clock: Option<Clock>,
    /// Put exactly this many registers between the RTL's inputs and outputs
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub stages: Option<u32>,
    /// Fail if the RTL would take longer than this, such as 50ns
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub max_latency: Option<Time>,
    /// Share multipliers, and take one event every N clocks (HLS only)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub reuse: Option<u32>,
    /// What wide products are made of
    #[cfg_attr(feature = "cli", arg(long, value_enum, value_name = "KIND", default_value_t))]
    pub multipliers: Multipliers,
    /// The device to design for, such as xcvu9p-flga2104-2L-e [default: an UltraScale+]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEVICE"))]
    pub part: Option<String>,
    /// Write the RTL as AMD's LUTs and carry chains, so that its area does not depend on synthesis
    #[cfg_attr(feature = "cli", arg(long))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub primitives: bool,
}

/// What wide products are made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Multipliers {
    /// Shifts and adders, in LUTs
    #[default]
    Lut,
    /// The device's DSP blocks
    Dsp,
}

/// A clock frequency.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Clock {
    /// In megahertz.
    pub mhz: f64,
}

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Time {
    /// In nanoseconds.
    pub ns: f64,
}

impl Options {
    /// The clocks from one event to the next.
    pub fn interval(&self) -> u32 {
        self.reuse.unwrap_or(1)
    }

    /// The device, if one is named and its family is known.
    pub fn device(&self) -> Option<Part> {
        Part::named(self.part.as_ref()?)
    }

    /// The fabric to design for.
    pub fn fabric(&self) -> &'static Fabric {
        self.device().map_or(&Fabric::ULTRASCALE_PLUS, |part| part.fabric)
    }

    /// The clock that is given, or else the fabric's usual one.
    pub fn clock(&self) -> Clock {
        self.clock.unwrap_or(Clock { mhz: self.fabric().default_mhz })
    }

    /// Refuses values that are out of range, or that do not go together.
    pub fn check(&self) -> Result<()> {
        let require =
            |holds: bool, complaint: String| holds.then_some(()).ok_or(Error::invalid(complaint));
        let is_name = |part: &String| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            let starts_well = part.starts_with(|c: char| c.is_ascii_alphanumeric());
            starts_well && part.len() <= MAX_PART_LENGTH && part.chars().all(is_plain)
        };
        require(
            self.clock.is_none_or(|clock| (1.0..=10_000.0).contains(&clock.mhz)),
            "[[clock]] must be from 1MHz to 10GHz".into(),
        )?;
        require(
            self.stages.is_none_or(|stages| stages <= MAX_STAGES),
            format!("[[stages]] must be from 0 to {MAX_STAGES}"),
        )?;
        require(
            (1..=MAX_REUSE).contains(&self.interval()),
            format!("[[reuse]] must be from 1 to {MAX_REUSE}"),
        )?;
        require(
            self.interval() == 1 || (self.stages.is_none() && self.max_latency.is_none()),
            "[[stages]] and [[max_latency]] set the RTL's pipeline, and [[reuse]] is for HLS alone"
                .into(),
        )?;
        require(
            self.part.iter().all(is_name),
            "[[part]] must be a device's name: letters, digits, - and _".into(),
        )?;
        let part = self.part.as_deref().unwrap_or_default();
        require(
            self.part.is_none() || self.device().is_some(),
            format!(
                "[[part={part}]] is of no family that trigsmith knows. It knows {}",
                Part::FAMILIES
            ),
        )?;
        require(
            !self.primitives || self.fabric().site == Site::Slice,
            format!(
                "[[primitives]] is for AMD's 7 series, UltraScale and UltraScale+, and {part} has the {} fabric. The portable RTL is made for that",
                self.fabric().name
            ),
        )?;
        require(
            !self.primitives || self.interval() == 1,
            "[[primitives]] is for the RTL, and [[reuse]] is for HLS alone".into(),
        )
    }
}

impl Clock {
    /// The length of one cycle.
    pub fn period(self) -> Time {
        Time { ns: 1000.0 / self.mhz }
    }
}

/// A positive number with one of `units`, times that unit's factor.
fn quantity(text: &str, units: &[(&str, f64)], example: &str) -> Result<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(&text[number.len()..]));
    let value = unit.zip(number.trim().parse::<f64>().ok()).map(|(unit, number)| number * unit.1);
    let refusal =
        || Error::invalid(format!("it must be a positive number with a unit, such as {example}"));
    value.filter(|value| value.is_finite() && *value > 0.0).ok_or_else(refusal)
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let units = [("Hz", 1e-6), ("kHz", 1e-3), ("MHz", 1.0), ("GHz", 1e3)];
        Ok(Clock { mhz: quantity(text, &units, "360MHz")? })
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let units = [("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6)];
        Ok(Time { ns: quantity(text, &units, "50ns")? })
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} MHz", (self.mhz * 1000.0).round() / 1000.0)
    }
}

/// Times are rounded up, so that one which is shown can be given back as a budget.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ns", (self.ns * 10.0 - 1e-9).ceil().abs() / 10.0)
    }
}
