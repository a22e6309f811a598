//! Spends a tolerance: every optimiser that suits the model is steered to it, and the cheapest
//! design that the certifying rows pass is kept.

use rayon::prelude::*;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::quantise::{Calibration, CalibrationSet, Quantised, Weighted, quantise};
use trigsmith_model::Model;

use crate::controller::{Controller, Entrant};
use crate::job::{Job, Part};
use crate::judge::Margin;
use crate::price::{Price, price};
use crate::rounding::{round_to, worst_of};
use crate::{Attempt, Change, DEFAULT_TOLERANCE, Design, Error, Request, Result, forest, network};

/// With fewer distinct rows than this, too few can be held out to check a smaller model on.
const FEWEST_ROWS: usize = 200;
/// Real events crowd where seeded rows are sparse, so those are held to this share of the tolerance.
const SEEDED_SHARE: f64 = 0.5;
/// What a design must clear the tolerance by on the certifying rows: 95% confidence. Steering leaves
/// a little less, or the unluckier of the two samples would always set the size.
const CERTIFYING: Margin = Margin::Safe(1.645);
const STEERING: Margin = Margin::Safe(0.6);
/// The share of the tolerance that an optimiser first aims at, and that is near enough to it.
const FIRST_AIM: f64 = 0.8;
const NEAR_ENOUGH: f64 = 0.98;
/// The most candidates in one round of steering once one has passed, and in all.
const PATIENCE: [usize; 2] = [6, 8];
/// Each time that a design fails to certify, the next has this share of its error.
const RETREATS: [f64; 5] = [0.975, 0.96, 0.92, 0.85, 0.7];
/// The most rows that set the formats which an optimiser leaves open.
const CALIBRATION_ROWS: usize = 1024;

/// One optimiser's progress toward the tolerance.
struct Search<'a> {
    entrant: Entrant<'a>,
    controller: Controller,
    /// The designs that the steering rows pass, and that are yet to be certified.
    candidates: Vec<Candidate>,
    retreats: usize,
    log: Vec<String>,
}

struct Candidate {
    quantised: Quantised,
    excess: f64,
    price: Option<Price>,
}

/// The cheapest design that keeps the request's tolerance. It costs no more than the default one.
pub fn shrink(request: Request) -> Result<Design> {
    let job = Job::new(request)?;
    let mut rounded = vec![round_to(&job, request.tolerance)?];
    if request.tolerance > DEFAULT_TOLERANCE {
        // Declared ports may put the default out of reach, and then there is nothing to beat.
        rounded.extend(round_to(&job, DEFAULT_TOLERANCE));
    }
    let finest = rounded[rounded.len() - 1].quantised.clone();
    let priced = rounded
        .into_iter()
        .map(|design| (price(&design.quantised.program, &request.prices), design));
    let (to_beat, mut design) = priced.min_by_key(|(price, _)| *price).expect("the first is there");
    if job.all.len() < FEWEST_ROWS && !job.is_seeded {
        design.notes.push(format!(
            "With fewer than {FEWEST_ROWS} distinct events a smaller model cannot be checked, so the \
             tolerance is spent on rounding alone."
        ));
        return Ok(design);
    }

    request.progress.start("Shrinking", None);
    let tolerance = request.tolerance * if job.is_seeded { SEEDED_SHARE } else { 1.0 };
    let entrants =
        forest::entrants(&job, &finest.program).into_iter().chain(network::entrants(&job));
    let start = |entrant| {
        let controller = Controller::new(FIRST_AIM * tolerance);
        Search { entrant, controller, candidates: vec![], retreats: 0, log: vec![] }
    };
    let mut searches: Vec<Search> = entrants.map(start).collect();
    searches.par_iter_mut().try_for_each(|search| search.steer(&job, tolerance, 1.0))?;

    while let Some(search) = searches
        .iter_mut()
        .filter(|s| s.price().is_some_and(|p| p < to_beat))
        .min_by_key(|s| s.price())
    {
        let Candidate { quantised, excess, .. } = search.candidates.swap_remove(0);
        let verdicts = job.judge_design(Part::Certifying, &quantised);
        let worst =
            worst_of(&verdicts, CERTIFYING).filter(|f| f.tolerance_needed(CERTIFYING) > tolerance);
        let Some(figure) = worst else {
            search.log.push("certified, and kept".into());
            let (bounds, [verdict, ..]) = (bounds(&quantised.program, &finest), verdicts);
            let (quantised, change) = (Quantised { bounds, ..quantised }, search.entrant.change);
            design = Design { quantised, verdict, change, notes: vec![], ..design };
            break;
        };
        search.log.push(format!("not certified: {}, less a margin", figure.against(tolerance)));
        search.retreats += 1;
        match RETREATS.get(search.retreats - 1) {
            Some(share) => search.steer(&job, tolerance, share * excess)?,
            None => search.candidates.clear(),
        }
    }
    for Search { entrant, candidates, log, .. } in searches {
        if design.change == Change::Rounded && candidates.is_empty() {
            let why = log.last().map_or("", String::as_str);
            design.notes.push(format!("The tolerance is not spent on {}: {why}.", entrant.name));
        }
        let is_kept = log.last().is_some_and(|last| last.ends_with("kept"));
        let beaten =
            (!is_kept && !candidates.is_empty()).then(|| "beaten by a cheaper design".to_string());
        let attempt = |outcome| Attempt { optimiser: entrant.name.into(), outcome };
        design.log.extend(log.into_iter().chain(beaten).map(attempt));
    }
    Ok(design)
}

impl Search<'_> {
    /// Finds candidates whose excess on the steering rows is at most `most`, the cheapest first.
    fn steer(&mut self, job: &Job, tolerance: f64, most: f64) -> Result<()> {
        /// Pricing takes a netlist, so only the candidates that are nearest the limit are priced.
        const PRICED: usize = 3;
        let Search { entrant, controller, candidates, log, .. } = self;
        controller.steer([NEAR_ENOUGH * most, most], PATIENCE, |aim| {
            job.request.progress.advance(0)?;
            let quantised =
                match entrant.optimiser.fit(aim).and_then(|fitted| lower(job, &fitted.model)) {
                    Err(error) if !error.is_cancelled() => {
                        log.push(format!("no design: {error}"));
                        return Ok(None);
                    }
                    quantised => quantised?,
                };
            let worst = worst_of(&job.judge_design(Part::Steering, &quantised), STEERING);
            let excess =
                worst.as_ref().map_or(0.0, |figure| figure.tolerance_needed(STEERING)) / tolerance;
            let figure =
                worst.map_or("the scores do not vary".into(), |figure| figure.against(tolerance));
            log.push(format!(
                "{} steering: {figure}",
                if excess <= most { "passed" } else { "failed" }
            ));
            candidates.push(Candidate { quantised, excess, price: None });
            Ok(Some(excess))
        })?;
        candidates.retain(|candidate| candidate.excess <= most);
        candidates.sort_by(|a, b| b.excess.total_cmp(&a.excess));
        let nearest = candidates.first().map_or(0.0, |candidate| candidate.excess);
        for candidate in candidates.iter_mut().take(PRICED).filter(|c| c.excess >= 0.9 * nearest) {
            candidate
                .price
                .get_or_insert_with(|| price(&candidate.quantised.program, &job.request.prices));
        }
        candidates.sort_by_key(|candidate| (candidate.price.is_none(), candidate.price));
        Ok(())
    }

    fn price(&self) -> Option<Price> {
        self.candidates.first()?.price
    }
}

/// An optimiser's model in fixed point. What it leaves unpinned is only rounded.
pub(crate) fn lower(job: &Job, model: &Model) -> Result<Quantised> {
    model.check()?;
    let (set, width) = (&job.calibration_set, model.inputs.len());
    let rows = if model.port_value().0 > 0 { CALIBRATION_ROWS } else { usize::MAX };
    let [typical, probes] = [&set.typical, &set.probes].map(|part| {
        let count = part.weights.len().min(rows);
        Weighted {
            rows: part.rows[..count * width].to_vec(),
            weights: part.weights[..count].to_vec(),
        }
    });
    let error = (0.3 * job.request.tolerance).min(0.8 * DEFAULT_TOLERANCE);
    let calibration = Calibration::new(
        model,
        &CalibrationSet { typical, probes, units: set.units.clone(), ..*set },
        error,
    );
    let quantised = quantise(job.to_quantise(model, &calibration, error))?;
    let mut ports = quantised.program.inputs.iter().zip(&job.missing);
    if ports.any(|(port, &needed)| needed && port.format.missing.is_none()) {
        return Err(Error::invalid("it has no code for a missing value"));
    }
    if !job.keeps_symmetry(&quantised) {
        return Err(Error::invalid("its scores depend on the order of the particles"));
    }
    Ok(quantised)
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
