//! The quantiser: the only stage that changes bits.
//!
//! From a [`Calibration`] of the float model it derives the input formats that are not declared
//! (`inputs`), and lowers each operation within its share of a planned error (`lower`). It makes
//! one attempt and measures nothing: the `optimise` crate judges the result, and asks again.

mod calibration;
mod decisions;
mod declared;
mod grid;
mod inputs;
mod interface;
mod link;
mod lower;
mod rounder;

use trigsmith_model::Model;

pub use self::calibration::{Block, Calibration, CalibrationSet, Spread, Weighted, landmarks};
pub use self::decisions::{Decisions, add_decisions};
pub use self::declared::{Declared, DeclaredPort, Listed, Ports, ports_file};
pub use self::inputs::{InputRange, shared_inputs};
pub use self::interface::behind_ports;
pub use self::link::add_link;
pub use self::rounder::{Rounder, round_weights};
use crate::fixed::Program;
use crate::{Error, Result};

/// A model to quantise, and what is known of its surroundings.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The float model.
    pub model: &'a Model,
    /// The user's model, which `model` is or follows. A clamp that it lacks counts as saturation.
    pub source: &'a Model,
    /// What rows and probes show of `model`.
    pub calibration: &'a Calibration,
    /// The ports that the user declared.
    pub declared: &'a Declared,
    /// How far each input reaches.
    pub ranges: &'a [InputRange],
    /// For each input, whether a derived format needs a code for missing values.
    pub missing: &'a [bool],
    /// The score error to plan for.
    pub error: f64,
    /// Whether a declared code stands for a cell of values, as a derived one does.
    pub declared_cells: bool,
    /// Whether all derived outputs must share one format, so that their codes compare.
    pub shared_outputs: bool,
}

/// A fixed model.
#[derive(Clone)]
pub struct Quantised {
    /// The program. Its outputs are the raw scores.
    pub program: Program,
    /// Where every input that is used is declared or pinned: for each output, a proven bound on
    /// the difference from the float model over all input codes.
    pub bounds: Option<Vec<f64>>,
}

/// Turns a float model into a fixed one.
pub fn quantise(request: Request) -> Result<Quantised> {
    let given = request.declared.input_formats(request.model);
    let (program, bounds) = lower::lower(request, inputs::derive(request, &given)?)?;
    let mut ports = program.inputs.iter().zip(&given);
    let is_proven = !request.declared_cells
        && ports.all(|(port, given)| given.is_some() || port.format.bits == 0);
    Ok(Quantised { bounds: is_proven.then_some(bounds), program })
}

/// Refuses a model that has no fixed-point form.
pub fn check_compilable(model: &Model) -> Result<()> {
    match model.ops.iter().any(|op| matches!(op, trigsmith_model::Op::Neighbours { .. })) {
        true => Err(no_neighbours()),
        false => Ok(()),
    }
}

fn no_neighbours() -> Error {
    Error::invalid(
        "a knn model stores its whole sample, so it cannot be compiled. Train another kind, \
         such as bdt, with it as the [[teacher]]",
    )
}
