//! What users can choose about compiling.

use serde::{Deserialize, Serialize};
pub use trigsmith_codegen::mcu::Optimize;
use trigsmith_codegen::netlist;
use trigsmith_optimise::{DEFAULT_TOLERANCE, Prices};

use super::{EfficiencyLimit, Ports};
use crate::{Error, Given, Result};

/// A language that a model can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// A no_std crate
    Rust,
    /// C++ for high-level synthesis
    Hls,
    /// Pipelined Verilog
    Verilog,
    /// Pipelined VHDL
    Vhdl,
}

impl Language {
    /// Every language.
    pub const ALL: [Language; 4] =
        [Language::Rust, Language::Hls, Language::Verilog, Language::Vhdl];

    /// Its name, and that of its part of a compiled folder.
    pub fn name(self) -> &'static str {
        match self {
            Language::Rust => "rust",
            Language::Hls => "hls",
            Language::Verilog => "verilog",
            Language::Vhdl => "vhdl",
        }
    }
}

/// What a tolerance is to buy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Fewer LUTs
    #[default]
    Fpga,
    /// Fewer instructions and less flash
    Mcu,
}

/// The settings of `compile`. The manifest records them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "compiling"))]
#[serde(default)]
pub struct Options {
    /// The name of the crate, namespace and module [default: from the model's file name]
    #[cfg_attr(feature = "cli", arg(long))]
    pub name: Option<String>,
    /// The languages to write [default: all that the model suits]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LANGUAGE,..", value_delimiter = ','))]
    pub emit: Vec<Language>,
    /// A TOML file that declares the formats of inputs and outputs
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    #[serde(skip)]
    pub ports: Option<Given<Ports>>,
    /// The score error to allow, spent on a smaller design [default: 0.01, by rounding alone]
    #[cfg_attr(feature = "cli", arg(long, value_name = "T", allow_hyphen_values = true))]
    pub tolerance: Option<f64>,
    /// Drop the formats that a quantised model carries, and derive new ones
    #[cfg_attr(feature = "cli", arg(long))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub requantise: bool,
    /// What the model is to run on, and the tolerance is spent on; mcu writes Rust alone
    #[cfg_attr(feature = "cli", arg(long = "for", value_enum, default_value_t))]
    pub target: Target,
    /// What the design may lose at a working point.
    #[cfg_attr(feature = "cli", command(flatten))]
    #[serde(flatten)]
    pub efficiency: EfficiencyLimit,
    /// Output probabilities in place of raw scores, through integer tables
    #[cfg_attr(feature = "cli", arg(long))]
    pub link: bool,
    /// Add N threshold inputs, and for each a bit that is 1 when the score is at or above it
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "N", default_value_t, hide_default_value = true)
    )]
    pub thresholds: usize,
    /// The output that is cut on, counted from 0 [default: the highest]
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub class: Option<usize>,
    /// Add the index of the winning class as an output
    #[cfg_attr(feature = "cli", arg(long))]
    pub argmax: bool,
    /// What the code for microcontrollers is tuned for; the bits are the same
    #[cfg_attr(feature = "cli", arg(long, value_name = "GOAL", value_enum, default_value_t))]
    pub optimize: Optimize,
    /// What is asked of the HLS C++ and the RTL.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub hardware: netlist::Options,
}

impl Options {
    /// The score error that must be kept.
    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    pub(crate) fn prices(&self) -> Prices {
        match self.target {
            Target::Fpga => Prices::Fpga(self.hardware.fabric()),
            Target::Mcu => Prices::Mcu,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(name) = &self.name {
            trigsmith_codegen::emit::names::check(name)?;
        }
        self.hardware.check()?;
        let cells = "LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 LUT6_2 CARRY4 unisim vcomponents";
        let is_taken =
            |name: &&String| cells.split(' ').any(|cell| cell.eq_ignore_ascii_case(name));
        if let Some(name) = self.name.as_ref().filter(is_taken).filter(|_| self.hardware.primitives)
        {
            return Err(Error::invalid(format!(
                "AMD's library of [[primitives]] has the name {name}: give another with [[name]]"
            )));
        }
        let asks_for_hardware = self.hardware != Default::default()
            || self.emit.iter().any(|&language| language != Language::Rust);
        if self.target == Target::Mcu && asks_for_hardware {
            return Err(Error::invalid(
                "[[for=mcu]] writes Rust alone, so it takes no other language and no hardware option",
            ));
        }
        self.efficiency.terms()?;
        let rtl = self
            .emit
            .iter()
            .find(|language| matches!(language, Language::Verilog | Language::Vhdl));
        if let Some(language) = rtl.filter(|_| self.hardware.interval() > 1) {
            let language = language.name();
            return Err(Error::invalid(format!(
                "[[reuse]] is for HLS alone: {language} takes one event per clock"
            )));
        }
        match self.tolerance() {
            tolerance if tolerance > 0.0 && tolerance < 1.0 => Ok(()),
            tolerance => Err(Error::invalid(format!(
                "[[tolerance={tolerance}]] must be above 0 and below 1: it is a share of the scores' spread"
            ))),
        }
    }
}
