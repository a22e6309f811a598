//! The default design, which only rounds. It plans for a little under the tolerance, and for half
//! as much each time that a design fails on the certifying rows.

use trigsmith_codegen::quantise::{self, Calibration, CalibrationSet, quantise};
use trigsmith_model::{Format, Op};

use crate::job::{FEWEST_TO_HOLD_OUT, Job, Part};
use crate::judge::{Figure, Margin, Verdict};
use crate::{Attempt, Change, Design, Error, Request, Result};

/// The share of the tolerance that the first attempt plans to use. Without data, nothing can show
/// how the real scores spread, so it is smaller.
const PLANNED_SHARE: f64 = 0.8;
const PLANNED_SHARE_WITHOUT_DATA: f64 = 0.45;
/// The most attempts, and the most in a row that gain nothing.
const ATTEMPTS: i32 = 16;
const PATIENCE: i32 = 5;
/// What an attempt should clear the tolerance by, so that new rows do too.
const MARGIN: Margin = Margin::Safe(2.0);
/// The most declared ports that are each tried for the blame.
const SUSPECTS: usize = 100;

/// Rounds a model to the request's tolerance, or says why that cannot be done.
pub fn round(request: Request) -> Result<Design> {
    let job = Job::new(request)?;
    let mut design = round_to(&job, request.tolerance)?;
    if !job.is_seeded && job.all.len() < FEWEST_TO_HOLD_OUT {
        design.notes.push(format!(
            "With under {FEWEST_TO_HOLD_OUT} distinct events none can be held out, and the formats may \
             be far too wide or too narrow. Give a thousand or more; trees do better with none."
        ));
    }
    Ok(design)
}

pub(crate) fn round_to(job: &Job, tolerance: f64) -> Result<Design> {
    let (model, set) = (job.request.model, &job.calibration_set);
    let planned =
        tolerance * if job.is_seeded { PLANNED_SHARE_WITHOUT_DATA } else { PLANNED_SHARE };
    let calibration = Calibration::new(model, set, planned);
    let request = job.to_quantise(model, &calibration, planned);
    let (mut design, mut worst) = attempts(job, request, tolerance)?;

    if let Some(symmetry) = job.symmetry.as_ref().filter(|_| !job.keeps_symmetry(&design.quantised))
    {
        // Each particle has weights of its own, so all must be shown the same events.
        let [typical, probes] =
            [&set.typical, &set.probes].map(|part| symmetry.in_all_places(part));
        let set = CalibrationSet { typical, probes, orders: symmetry.particles(), ..set.clone() };
        let calibration = &Calibration::new(model, &set, planned);
        (design, worst) = attempts(job, quantise::Request { calibration, ..request }, tolerance)?;
        if !job.keeps_symmetry(&design.quantised) {
            design.notes.push(
                "The model ignores the order of its particles, but adds them up in a way that \
                 rounding does not keep: here that order can change the last bits of a score."
                    .into(),
            );
        }
    }
    let fails = |worst: &Option<Figure>| {
        worst.clone().filter(|f| f.tolerance_needed(Margin::NONE) > tolerance)
    };
    let Some(failure) = fails(&worst) else { return Ok(design) };
    let has_splits = model.ops.iter().any(|op| matches!(op, Op::Forest { .. }));
    if has_splits && job.request.declared.inputs.iter().any(|port| port.format.is_some()) {
        let (mut sided, worst) =
            attempts(job, quantise::Request { declared_cells: true, ..request }, tolerance)?;
        if fails(&worst).is_none() {
            sided.notes.push(
                "The data lie between the codes of the declared ports, and exact splits miss the \
                 tolerance. So each code stands for a cell of values, and no bound is proven."
                    .into(),
            );
            return Ok(sided);
        }
    }
    let cause = blame(job, tolerance).unwrap_or_else(|| {
        "The scores turn on differences in the inputs that no format of them resolves, as they do \
         if the events have a wild value"
            .into()
    });
    Err(Error::failed(format!(
        "a tolerance of {tolerance} cannot be met: at best {}. {cause}",
        failure.against(tolerance)
    )))
}

/// The first attempt that clears the tolerance, or else the best, with its worst figure.
fn attempts(
    job: &Job,
    first: quantise::Request,
    tolerance: f64,
) -> Result<(Design, Option<Figure>)> {
    let needed =
        |worst: &Option<Figure>| worst.as_ref().map_or(0.0, |f| f.tolerance_needed(Margin::NONE));
    let (mut best, mut improved, mut log): (Option<(Design, _)>, _, _) = (None, 0, vec![]);
    let mut fail = |outcome| log.push(Attempt { optimiser: "plain rounding".into(), outcome });
    for attempt in 0..ATTEMPTS {
        job.request.progress.advance(0)?;
        let error = libm::ldexp(first.error, -attempt);
        let quantised = match quantise(quantise::Request { error, ..first }) {
            Ok(quantised) => quantised,
            Err(cause) if best.is_none() => return Err(Error::invalid(cause)),
            // Finer formats have outgrown 62 bits, so what came before is the best there is.
            Err(cause) => {
                fail(format!("no design: {cause}"));
                break;
            }
        };
        let verdicts = job.judge_design(Part::Certifying, &quantised);
        let (worst, doubtful) = (worst_of(&verdicts, Margin::NONE), worst_of(&verdicts, MARGIN));
        let doubtful = doubtful.filter(|figure| figure.tolerance_needed(MARGIN) > tolerance);
        if doubtful.is_none()
            || best.as_ref().is_none_or(|(_, least)| needed(&worst) < 0.99 * needed(least))
        {
            let ([verdict, ..], ranges) = (verdicts, job.ranges.clone());
            let design = Design {
                quantised,
                verdict,
                ranges,
                change: Change::Rounded,
                log: vec![],
                notes: vec![],
            };
            (best, improved) = (Some((design, worst)), attempt);
        }
        let Some(figure) = doubtful else { break };
        fail(format!("not certified: {}", figure.against(tolerance)));
        if attempt - improved >= PATIENCE {
            break;
        }
    }
    let (design, worst) = best.expect("the first attempt is kept");
    Ok((Design { log, ..design }, worst))
}

/// The figure of some verdicts that needs the highest tolerance.
pub(crate) fn worst_of(verdicts: &[Verdict], margin: Margin) -> Option<Figure> {
    let figures = verdicts.iter().filter_map(|verdict| verdict.worst(margin)).cloned().collect();
    Verdict { figures, rows: 0 }.worst(margin).cloned()
}

/// What is wrong with the declared port that does most to spoil the scores, if one does.
fn blame(job: &Job, tolerance: f64) -> Option<String> {
    let (model, declared) = (job.request.model, job.request.declared);
    let (width, outputs, rows) = (model.inputs.len(), model.outputs(), &job.all.rows);
    let through = |mut rows: Vec<f64>, column: usize, width: usize, round: &dyn Fn(f64) -> f64| {
        rows[column..].iter_mut().step_by(width).for_each(|x| *x = round(*x));
        rows
    };
    let needed = |score: &dyn Fn(&[f64]) -> Vec<f64>| {
        worst_of(&job.judge(Part::Certifying, score), Margin::NONE)
            .map_or(0.0, |f| f.tolerance_needed(Margin::NONE))
    };
    let is_declared = |(_, port): &(usize, &quantise::DeclaredPort)| **port != Default::default();
    let inputs =
        declared.inputs.iter().enumerate().filter(is_declared).take(SUSPECTS).map(|(at, port)| {
            let [low, high] =
                port.format.map(|format| format.limits()).or(port.range).expect("it is declared");
            let round = |x: f64| port.format.map_or(x.clamp(low, high), |format| format.round(x));
            (true, at, needed(&|rows| model.scores(&through(rows.to_vec(), at, width, &round))))
        });
    let formats =
        declared.outputs.iter().enumerate().filter_map(|(at, port)| Some((at, port.format?)));
    let results = formats.take(SUSPECTS).map(|(at, format)| {
        let clip = |(x, port): (f64, &quantise::DeclaredPort)| {
            port.clip().map_or(x, |[a, b]| x.clamp(a, b))
        };
        let clipped = |rows: &[f64]| {
            model.scores(rows).into_iter().zip(declared.outputs.iter().cycle()).map(clip).collect()
        };
        (false, at, needed(&|rows| through(clipped(rows), at, outputs, &|x| format.round(x))))
    });
    let (is_input, at, cost) = inputs.chain(results).max_by(|a, b| a.2.total_cmp(&b.2))?;
    if cost < tolerance / 10.0 {
        return None;
    }

    let (name, port, values, width) = match is_input {
        true => (model.port_names().swap_remove(at), declared.inputs[at], rows.clone(), width),
        false => (
            model.output_port_names().swap_remove(at),
            declared.outputs[at],
            model.scores(rows),
            outputs,
        ),
    };
    let [low, high] = port.format.map(|format| format.limits()).or(port.range)?;
    let margin = port.format.map_or(0.0, |format: Format| format.step / 2.0);
    let is_outside = |x: &&f64| **x < low - margin || **x > high + margin;
    let outside = values.iter().skip(at).step_by(width).filter(is_outside).count();
    let spoil = |round: &dyn Fn(f64) -> f64| match is_input {
        true => needed(&|rows| model.scores(&through(rows.to_vec(), at, width, round))),
        false => needed(&|rows| through(model.scores(rows), at, width, round)),
    };
    let is_narrow = !port.saturate && spoil(&|x| x.clamp(low, high)) > cost / 2.0;
    let mend = if is_input {
        "narrow its `range` if no event goes so far"
    } else {
        "declare `saturate = true` if it is meant to clip the score"
    };
    let fault = match (is_narrow, outside) {
        (true, 0) => format!("probes go outside its range of {low} to {high}. Widen it, or {mend}"),
        (true, _) => format!(
            "{outside} of {} rows are outside its range of {low} to {high}. Widen it{}",
            job.all.len(),
            if is_input { String::new() } else { format!(", or {mend}") }
        ),
        (false, _) => {
            format!("its step of {} is too coarse. Give it more fractional bits", 2.0 * margin)
        }
    };
    Some(format!("The declared port {name:?} alone needs a tolerance of {cost:.3}, as {fault}"))
}
