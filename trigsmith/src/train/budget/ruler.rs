//! Measures a model as `compile` will build it.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::netlist::{self, Hardware, Timing};
use trigsmith_codegen::quantise::{self, Declared, Request};
use trigsmith_model::ScoreError;
use trigsmith_trainer::{Error, Result, Sample};

use super::MARGIN;
use crate::Model;

/// A model whose formats are pinned gives the same design from any rows, so few are used.
const ROWS: usize = 1000;

/// What a model that was trained for a budget takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    /// The LUTs that were allowed.
    pub budget: u64,
    /// The LUTs that it takes.
    pub luts: u64,
    /// Whether Yosys counted those. If not, they are our estimate.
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
            true => writeln!(f, "as Yosys counts them")?,
            false => writeln!(
                f,
                "an estimate, kept {:.0}% under as Yosys is not installed",
                100.0 * MARGIN
            )?,
        }
        write!(f, "{:<12} {latency_ns:.1} ns, {clocks} clocks at {clock_mhz} MHz", "latency")
    }
}

/// Whether Yosys is there to count LUTs.
pub(super) fn can_count() -> bool {
    cfg_select! {
        feature = "verify" => trigsmith_verify::tools::find("yosys").is_some(),
        _ => false,
    }
}

/// A model's circuit.
pub(super) struct Built {
    #[cfg_attr(not(feature = "verify"), expect(dead_code, reason = "only Yosys reads it"))]
    design: (Program, Hardware),
    pub estimate: u64,
    pub timing: Timing,
}

impl Built {
    pub fn new(
        model: &Model,
        sample: &Sample,
        declared: &Declared,
        options: &netlist::Options,
    ) -> Result<Self> {
        let rows: Vec<f64> = sample.rows().take(ROWS).flatten().map(|&x| f64::from(x)).collect();
        let (missing, tolerance) = (&vec![false; sample.width()], ScoreError::DEFAULT_TOLERANCE);
        let request = Request { model, rows: &rows, extremes: &[], missing, declared, tolerance };
        let program = quantise::quantise(request).map_err(invalid)?.program;
        let hardware = Hardware::new(&program, options).map_err(invalid)?;
        let pipeline = hardware.pipeline.as_ref().expect("multipliers are not reused");
        let (estimate, timing) = (pipeline.estimate.luts, pipeline.timing);
        Ok(Built { design: (program, hardware), estimate, timing })
    }

    /// The LUTs after synthesis, if Yosys is installed.
    #[cfg(feature = "verify")]
    pub fn count(&self) -> Result<Option<u64>> {
        use trigsmith_codegen::emit::{Design, verilog};
        use trigsmith_verify::{Failure, synth};

        let (program, hardware) = &self.design;
        let design = Design { name: "model", program, hash: "", provenance: &[], vectors: &[] };
        let pipeline = hardware.pipeline.as_ref().expect("multipliers are not reused");
        let files = verilog::files(&design, hardware, pipeline);
        let file = files
            .iter()
            .find(|file| file.path.ends_with("/model.v"))
            .expect("the design has a file");
        match synth::area(&file.bytes, design.name, false) {
            Ok(area) => Ok(Some(area.luts)),
            Err(Failure::Unavailable(_)) => Ok(None),
            Err(failure) => Err(invalid(failure)),
        }
    }

    #[cfg(not(feature = "verify"))]
    pub fn count(&self) -> Result<Option<u64>> {
        Ok(None)
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}
