//! The quantiser: the only stage that changes bits.
//!
//! It studies the float model on some rows (`study`), derives the input formats that are not
//! declared (`inputs`), lowers each operation within a budget of error (`lower`), and measures the
//! result. If that misses the tolerance, it tries again with half the budget.

mod decisions;
mod declared;
mod grid;
mod inputs;
mod link;
mod lower;
mod rows;
mod study;

use rayon::prelude::*;
use trigsmith_model::{Format, Model, Op, ScoreError};

pub use self::decisions::{Decisions, add_decisions};
pub use self::declared::{Declared, ports_file};
pub use self::link::add_link;
use self::rows::Rows;
pub use self::rows::seeded_rows;
use self::study::Study;
use crate::fixed::Program;
use crate::{Error, Result};

/// The share of the tolerance that the first attempt plans to use. Without data, nothing can show
/// how the real scores spread, so it is smaller.
const PLANNED_SHARE: f64 = 0.8;
const PLANNED_SHARE_WITHOUT_DATA: f64 = 0.45;
/// The most attempts, and the most in a row that gain nothing.
const ATTEMPTS: i32 = 12;
const PATIENCE: i32 = 5;
/// The standard errors by which an attempt should clear the tolerance, so that new rows do too.
const MARGIN: f64 = 2.0;

/// A model to quantise, and what is known of its surroundings.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The float model.
    pub model: &'a Model,
    /// A fair sample of events, row after row. It may be empty.
    pub rows: &'a [f64],
    /// Further rows that formats must cover, such as those with a column's extremes.
    pub extremes: &'a [f64],
    /// For each input, whether a derived format needs a code for missing values.
    pub missing: &'a [bool],
    /// The ports that the user declared.
    pub declared: &'a Declared,
    /// The highest score error.
    pub tolerance: f64,
}

/// A fixed model, and how well it follows the float one.
pub struct Quantised {
    /// The fixed model. Its outputs are the raw scores.
    pub program: Program,
    /// The error on rows that were not fitted: seeded ones, if none were given. `None` if the
    /// float scores of those rows do not vary.
    pub error: Option<ScoreError>,
    /// Where every input that is used is declared or pinned: for each output, a proven bound on
    /// the difference from the float model over all input codes.
    pub bounds: Option<Vec<f64>>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// How one attempt may round.
#[derive(Clone, Copy)]
struct Budget {
    /// The expected squared error of an event, summed over its outputs.
    variance: f64,
    /// Whether a declared code stands for a cell of values, as a derived one does.
    declared_cells: bool,
}

/// Turns a float model into a fixed one that keeps the tolerance, or says why none does.
pub fn quantise(request: Request) -> Result<Quantised> {
    if request.model.ops.iter().any(|op| matches!(op, Op::Neighbours { .. })) {
        return Err(no_neighbours());
    }
    let given = inputs::given_formats(request.model, request.declared)?;
    inputs::check_missing(&request, &given)?;
    let rows = Rows::new(&request, &given)?;
    let share = if rows.seeded { PLANNED_SHARE_WITHOUT_DATA } else { PLANNED_SHARE };
    let study = Study::new(request.model, &rows, share * request.tolerance)?;
    let search = |declared_cells| {
        let budget = Budget { variance: study.variance, declared_cells };
        search(&request, &given, &rows, &study, budget)
    };
    let (exact, needed) = search(false)?;
    if needed <= request.tolerance {
        return Ok(exact);
    }
    if request.declared.inputs.iter().any(Option::is_some) && study.has_splits() {
        let (mut sided, needed) = search(true)?;
        if needed <= request.tolerance {
            sided.bounds = None;
            sided.notes.push(
                "The data lie between the codes of the declared ports, and exact splits miss the \
                 tolerance. So each code stands for a cell of values, and no bound is proven."
                    .into(),
            );
            return Ok(sided);
        }
    }
    Err(out_of_reach(&request, &rows, &exact.program, needed))
}

/// The first attempt that clears the tolerance, or else the best, with the tolerance it needs.
fn search(
    request: &Request,
    given: &[Option<Format>],
    rows: &Rows,
    study: &Study,
    first: Budget,
) -> Result<(Quantised, f64)> {
    let (mut best, mut improved): (Option<(Quantised, f64)>, i32) = (None, 0);
    for attempt in 0..ATTEMPTS {
        let budget = Budget { variance: first.variance / 4f64.powi(attempt), ..first };
        let lowered = inputs::derive(request, given, study, budget)
            .and_then(|ports| lower::lower(request, study, ports, budget));
        let (program, bounds) = match lowered {
            Ok(lowered) => lowered,
            // Finer formats have outgrown 62 bits, so what came before is the best there is.
            Err(error) => return best.ok_or(error),
        };
        let [all, held_out] = rows.errors(&study.scores, &fixed_scores(&program, &rows.values));
        let needed = |sigmas| {
            let errors = all.iter().chain(&held_out);
            errors.map(|error| error.tolerance_needed(sigmas)).fold(0.0, f64::max)
        };
        let declared = |(port, given): (&crate::fixed::Port, &Option<Format>)| {
            given.is_some() || port.format.bits == 0
        };
        let bounds = program.inputs.iter().zip(given).all(declared).then_some(bounds);
        let result = Quantised { program, error: held_out.or(all), bounds, notes: vec![] };
        if needed(MARGIN) <= request.tolerance {
            return Ok((result, needed(0.0)));
        }
        if best.as_ref().is_none_or(|(_, least)| needed(0.0) < 0.99 * least) {
            (best, improved) = (Some((result, needed(0.0))), attempt);
        } else if attempt - improved >= PATIENCE {
            break;
        }
    }
    Ok(best.expect("the first attempt is kept"))
}

/// The interpreter's raw scores for rows in which every missing value has a code.
pub fn fixed_scores(program: &Program, rows: &[f64]) -> Vec<f64> {
    let score = |row: &[f64]| {
        let formats = program.inputs.iter().map(|port| &port.format);
        let codes = formats.zip(row).map(|(format, &x)| format.encode(format.receive(x)));
        let outputs = program.interpret(&codes.map(Option::unwrap_or_default).collect::<Vec<_>>());
        outputs.into_iter().zip(&program.outputs).map(|(code, port)| port.format.value(code))
    };
    rows.par_chunks(program.inputs.len()).flat_map_iter(score).collect()
}

fn no_neighbours() -> Error {
    Error(
        "a knn model stores its whole sample, so it cannot be compiled. Train another kind to \
         follow it: trigsmith train bdt --teacher MODEL --data FILE"
            .into(),
    )
}

fn out_of_reach(request: &Request, rows: &Rows, program: &Program, needed: f64) -> Error {
    let tolerance = request.tolerance;
    let cause = declared::blame(request, &rows.values, program).unwrap_or_else(|| {
        "the scores turn on differences in the inputs that no format of them resolves, as they do \
         if the events have a wild value"
            .into()
    });
    Error(format!(
        "a score error of {tolerance} cannot be met, tails included; the best is {needed:.3}: \
         {cause}. To accept that, give --tolerance {:.3}",
        needed * 1.3 + 0.0005
    ))
}
