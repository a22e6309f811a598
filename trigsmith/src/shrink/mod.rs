//! `compile --tolerance`: quantises each optimiser's model, and keeps the cheapest that passes.

mod efficiency;
mod price;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::quantise::{Quantised, Request, fixed_scores, quantise, seeded_rows};
use trigsmith_model::{Format, Op, ScoreError, Value};
use trigsmith_trainer::shrink::{self, Job, MIN_ROWS, Target};

use self::efficiency::smallest_for_efficiency;
pub use self::efficiency::{EfficiencyLimit, Share};
use self::price::price;
use crate::compile::Options;
use crate::{Progress, Result, Source};

/// Without data, the optimisers get this many seeded rows, or as many as hold this many values.
const SEEDED_ROWS: usize = 1 << 16;
const SEEDED_VALUES: usize = 1 << 22;
/// Real events crowd where seeded rows are sparse, so those are held to this share of the tolerance.
const SEEDED_SHARE: f64 = 0.5;
/// One seeded value in this many is missing, where its port has a code for that.
const SEEDED_MISSING: u32 = 16;

/// The design that the options ask for, and the tolerance that was spent on it, if any.
pub(crate) fn as_asked(
    request: Request,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<(Quantised, Option<f64>)> {
    Ok(match (options.efficiency.terms()?, options.tolerance) {
        (Some(terms), _) => {
            let (design, spent) =
                smallest_for_efficiency(request, source, options, terms, progress)?;
            (design, Some(spent))
        }
        (None, Some(spent)) => (smallest(request, options.target, progress)?, Some(spent)),
        (None, None) => (quantise(request)?, None),
    })
}

/// The cheapest design that keeps the request's tolerance. It costs no more than the default one.
fn smallest(request: Request, target: Target, progress: &dyn Progress) -> Result<Quantised> {
    let mut designs = vec![quantise(request)?];
    if request.tolerance > ScoreError::DEFAULT_TOLERANCE {
        // Declared ports may put the default out of reach, and then there is nothing to beat.
        designs.extend(quantise(Request { tolerance: ScoreError::DEFAULT_TOLERANCE, ..request }));
    }
    let finest = designs.last().expect("the first is there");
    let shrunk = shrunk(request, finest, target, progress)?;
    designs.extend(shrunk);
    let priced = designs.into_iter().map(|design| (price(&design.program, target), design));
    Ok(priced.min_by_key(|(price, _)| *price).expect("the first is there").1)
}

/// The optimisers' designs that pass. `rounded` is a design that only rounds the model.
fn shrunk(
    request: Request,
    rounded: &Quantised,
    target: Target,
    progress: &dyn Progress,
) -> Result<Vec<Quantised>> {
    let (model, seeded) = (request.model, request.rows.is_empty());
    let ports: Vec<Format> = rounded.program.inputs.iter().map(|port| port.format).collect();
    let pinned = matches!(model.ops.get(1), Some(Op::Quantise { input: Value::INPUTS, .. }));
    let declared: Vec<bool> =
        request.declared.inputs.iter().map(|d| pinned || d.is_some()).collect();
    let drawn = if seeded { drawn_rows(request, &ports, &declared)? } else { vec![] };
    let rows = if seeded { &drawn } else { request.rows };
    if rows.len() < MIN_ROWS * ports.len() {
        progress.note(&format!(
            "With fewer than {MIN_ROWS} events a smaller model cannot be checked, so the tolerance \
             is spent on rounding alone."
        ));
        return Ok(vec![]);
    }

    progress.start("Shrinking", None);
    let job = Job::new(shrink::Request {
        model,
        rows,
        ports: &ports,
        declared: &declared,
        outputs: &request.declared.outputs,
        tolerance: request.tolerance * if seeded { SEEDED_SHARE } else { 1.0 },
        target,
        progress,
    })?;
    let mut designs = vec![];
    for candidate in shrink::shrink(&job)? {
        // What it leaves unpinned is only rounded, unless a declared port needs more room than that.
        let within = |tolerance| quantise(Request { model: &candidate, tolerance, ..request });
        let finely = within(request.tolerance.min(ScoreError::DEFAULT_TOLERANCE));
        let Ok(Quantised { program, notes, .. }) = finely.or_else(|_| within(request.tolerance))
        else {
            continue;
        };
        let error = job.measure(|rows| fixed_scores(&program, rows));
        if error.is_some_and(|error| job.share(&error) <= 1.0) {
            designs.push(Quantised { bounds: bounds(&program, rounded), program, error, notes });
        }
    }
    Ok(designs)
}

/// Seeded rows, with missing values wherever those may come.
fn drawn_rows(request: Request, ports: &[Format], declared: &[bool]) -> Result<Vec<f64>> {
    let given: Vec<_> = ports.iter().zip(declared).map(|(port, d)| d.then_some(*port)).collect();
    let count = (SEEDED_VALUES / ports.len()).clamp(MIN_ROWS, SEEDED_ROWS);
    let mut rows = seeded_rows(request.model, &given, count)?;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (x, port) in rows.iter_mut().zip(ports.iter().cycle()) {
        if port.missing.is_some() && random.random_ratio(1, SEEDED_MISSING) {
            *x = f64::NAN;
        }
    }
    Ok(rows)
}

/// A refitted design may differ from the model anywhere that the rows are not, so all that can be
/// proven is how far apart its range and that of the `rounded` design reach.
fn bounds(program: &Program, rounded: &Quantised) -> Option<Vec<f64>> {
    let ends = |program: &Program, output: usize| {
        let (range, port) = (program.ranges(program.output())[output], &program.outputs[output]);
        [range.low, range.high].map(|code| port.format.value(code))
    };
    let widen = |(output, bound): (usize, &f64)| {
        let (own, other) = (ends(program, output), ends(&rounded.program, output));
        bound + f64::max(own[1] - other[0], other[1] - own[0])
    };
    Some(rounded.bounds.as_ref()?.iter().enumerate().map(widen).collect())
}
