//! The area and latency of a model that was trained for a budget.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use trigsmith_codegen::netlist::Timing;

use super::MARGIN;

/// What a model that was trained for a budget takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    /// The LUTs that were allowed, counted as sites.
    pub budget: u64,
    /// The LUTs that it takes.
    pub luts: u64,
    /// Whether that is an exact count of primitives, or else an estimate for portable RTL.
    pub counted: bool,
    /// The RTL's latency.
    pub timing: Timing,
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Size { budget, luts, counted, timing: Timing { clocks, clock_mhz, latency_ns, .. } } =
            self;
        write!(f, "{:<12} {luts} of {budget} LUTs, ", "area")?;
        match counted {
            true => writeln!(f, "mapped by [[primitives]]")?,
            false => {
                writeln!(f, "an estimate for the portable RTL, kept {:.0}% under", 100.0 * MARGIN)?
            }
        }
        write!(f, "{:<12} {latency_ns:.1} ns, {clocks} clocks at {clock_mhz} MHz", "latency")
    }
}
