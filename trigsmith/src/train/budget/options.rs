//! What users can ask of a model's size.

use trigsmith_codegen::netlist::{self, Clock, Time};

use crate::compile::Ports;
use crate::{Error, Given, Result};

/// The largest budget. No device has more LUTs.
const MAX_LUTS: u64 = 10_000_000;
/// A sweep halves its budget from this, unless another is given, for so many points.
const SWEEP_TOP: u64 = 2000;
const SWEEP_POINTS: u32 = 6;

/// The settings of training for an FPGA's area.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct BudgetOptions {
    /// Train the best model that fits in N LUTs
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub luts: Option<u64>,
    /// Also train for halves of that budget, and write each model, a table and a plot beside the
    /// output [the budget's default: 2000]
    #[cfg_attr(feature = "cli", arg(long))]
    pub sweep: bool,
    /// A TOML file that declares the formats of inputs and outputs
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub ports: Option<Given<Ports>>,
    /// The longest that the RTL may take, such as 25ns
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub max_latency: Option<Time>,
    /// The clock that it is pipelined for [default: 240MHz]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FREQUENCY"))]
    pub clock: Option<Clock>,
    /// The device whose LUTs are meant [default: an UltraScale+]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEVICE"))]
    pub part: Option<String>,
    /// Count the RTL that `compile --primitives` writes, which is smaller and counted exactly
    #[cfg_attr(feature = "cli", arg(long))]
    pub primitives: bool,
}

impl BudgetOptions {
    /// The budgets to train for, the largest first. There are none without `--luts` or `--sweep`.
    pub(in crate::train) fn budgets(&self) -> Vec<u64> {
        match (self.luts, self.sweep) {
            (luts, true) => {
                (0..SWEEP_POINTS).map(|halvings| luts.unwrap_or(SWEEP_TOP) >> halvings).collect()
            }
            (luts, false) => luts.into_iter().collect(),
        }
    }

    pub(in crate::train) fn check(&self) -> Result<()> {
        let needs_budget = self.ports.is_some()
            || self.max_latency.is_some()
            || self.hardware() != netlist::Options::default();
        if needs_budget && self.budgets().is_empty() {
            return Err(Error::invalid(
                "[[ports]], [[max_latency]], [[clock]], [[part]] and [[primitives]] go with [[luts]] here; without a budget, give \
                 them to `compile`",
            ));
        }
        if self.luts.is_some_and(|luts| luts > MAX_LUTS) {
            return Err(Error::invalid(format!("[[luts]] must be at most {MAX_LUTS}")));
        }
        self.hardware().check()
    }

    pub(super) fn hardware(&self) -> netlist::Options {
        let (clock, part, primitives) = (self.clock, self.part.clone(), self.primitives);
        netlist::Options { clock, part, primitives, ..netlist::Options::default() }
    }
}
