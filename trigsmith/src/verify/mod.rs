//! `verify`: shows that every back end gives the interpreter's bits, and that those follow the
//! float model.

mod against;
mod budget;
mod report;
mod runs;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use trigsmith_codegen::fixed::{Op, Program};
use trigsmith_optimise::judge::{Margin, Measurement, Promise};
use trigsmith_optimise::sample::{Probes, check_sentinels};
use trigsmith_verify::Job;
pub use trigsmith_verify::{Footprint, Outcome, Target};

use self::against::Against;
pub use self::budget::Budget;
pub use self::report::Report;
use self::runs::Runs;
use crate::folder::{Saturation, VERIFICATION, lock};
use crate::hint::{self, Hint};
use crate::reservoir::Reservoir;
use crate::{Compiled, Error, Events, Progress, Result, Source, files};

/// The most codes of edge cases that are made.
const EDGE_CODES: usize = 1 << 22;
/// The most edge cases that a simulator or emulator runs.
const SIMULATED_EDGES: usize = 6000;
/// The standard errors by which a figure may pass the tolerance.
const SAMPLING_ALLOWANCE: Margin = Margin::Lenient(2.0);
/// The most rows, and the most values in all, that probes are made from, and the probes' seed.
const PROBED: [usize; 2] = [1 << 14, 1 << 22];
const PROBE_SEED: usize = 99;

/// The settings of `verify`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "verifying"))]
pub struct Options {
    /// The back ends that must run [default: all that the folder has and this machine can run]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TARGET,..", value_delimiter = ','))]
    pub on: Vec<Target>,
    /// The most rows of --data that a simulator or emulator runs; Rust and C++ run all [default: 10000, or fewer for large RTL]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub simulate: Option<u64>,
    /// A file of the outputs that another implementation gave for --data, to be matched exactly
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub against: Option<PathBuf>,
    /// What `predict` may cost on a microcontroller.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub budget: Budget,
}

impl Options {
    const SIMULATED_ROWS: u64 = 10_000;
}

/// Checks a compiled folder, and records the result in it.
pub fn verify(
    dir: &Path,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report> {
    let _lock = lock(dir, false);
    let compiled = Compiled::open(dir)?;
    let (program, manifest) = (&compiled.program, &compiled.manifest);
    // Opened first, so that a wrong column is refused before anything is built.
    let blocks =
        source.is_given().then(|| source.blocks(&compiled.model, vec![], progress)).transpose()?;
    let open = |path| Against::open(path, &compiled, source.is_given());
    let mut against = options.against.as_deref().map(open).transpose()?;
    let dir = std::path::absolute(dir).map_err(Error::in_file(dir))?;
    let job = Job {
        dir: &dir,
        name: &manifest.name,
        program,
        latency_cycles: manifest.latency_cycles,
        primitives: manifest.options.hardware.primitives,
    };
    let mut runs = Runs::build(&job, manifest, options, progress)?;

    progress.start("Running edge cases", None);
    let edges = edge_cases(program);
    let answers = interpret(program, &edges);
    runs.feed_edges(&edges, &answers.outputs, SIMULATED_EDGES);

    let outputs = manifest.outputs.iter().zip(&program.score_formats);
    let promise = Promise::new(
        &compiled.model,
        outputs.map(|(port, &format)| port.declared(format).clip()).collect(),
    );
    let promise = if manifest.is_of_first_release() { promise.of_first_release() } else { promise };
    let mut measured = Measured {
        errors: Measurement::new(&promise),
        sample: Reservoir::new(compiled.model.inputs.len(), PROBED),
        saturation: Saturation::default(),
        saturated_inside: 0,
        wrapped: 0,
    };
    progress.start("Running events", None);
    for block in blocks.into_iter().flatten() {
        let block = block?;
        let (inputs, outputs) = measured.add(&compiled, &block)?;
        against.iter_mut().try_for_each(|against| against.add(&block, &outputs))?;
        runs.feed_rows(&inputs, &outputs);
        progress.advance(0)?;
    }
    let is_settled =
        manifest.missing_none || manifest.is_of_first_release() || source.missing().is_some();
    if !is_settled && compiled.model.missing_marker.is_none() {
        check_sentinels(&compiled.model, &measured.sample.events.rows)?;
    }
    let mut report = measured.report(&compiled, runs, options);
    against.into_iter().try_for_each(|against| against.finish(&mut report))?;
    report.passed = report.failures.is_empty();
    let text = serde_json::to_string_pretty(&report).map_err(Error::invalid)?;
    let text = hint::word(&text, Hint::as_flag);
    if let Err(error) = files::write_whole(&dir.join(VERIFICATION), text.as_bytes()) {
        progress.note(&format!("The result is not recorded in the folder: {error}."));
    }
    Ok(report)
}

/// The edge cases, thinned evenly if there are too many to hold.
fn edge_cases(program: &Program) -> Vec<i64> {
    let splits =
        |op: &Op| if let Op::Forest { forest, .. } = op { forest.splits().count() } else { 0 };
    let codes = 4 * program.ops.iter().map(splits).sum::<usize>() * program.inputs.len();
    let mut events = program.edge_cases();
    let mut kept: Vec<i64> = events.by_ref().take(runs::LEADING_EDGES).flatten().collect();
    kept.extend(events.step_by(codes / EDGE_CODES + 1).flatten());
    kept
}

/// What the interpreter makes of a block of events.
#[derive(Default)]
struct Answers {
    outputs: Vec<i64>,
    scores: Vec<f64>,
    saturated: u64,
    wrapped: u64,
}

fn interpret(program: &Program, inputs: &[i64]) -> Answers {
    let add = |mut answers: Answers, event: &[i64]| {
        let trace = program.trace(event);
        let scores = trace[program.scores.0].iter().zip(&program.score_formats);
        answers.scores.extend(scores.map(|(&code, format)| format.value(code)));
        answers.outputs.extend(&trace[program.output().0]);
        answers.saturated += u64::from(program.saturates(&trace));
        answers.wrapped += u64::from(program.wraps(&trace));
        answers
    };
    let join = |mut all: Answers, more: Answers| {
        all.outputs.extend(more.outputs);
        all.scores.extend(more.scores);
        Answers {
            saturated: all.saturated + more.saturated,
            wrapped: all.wrapped + more.wrapped,
            ..all
        }
    };
    inputs
        .par_chunks(program.inputs.len())
        .fold(Answers::default, add)
        .reduce(Answers::default, join)
}

/// What the user's events have shown so far.
struct Measured<'a> {
    errors: Measurement<'a>,
    sample: Reservoir,
    saturation: Saturation,
    saturated_inside: u64,
    wrapped: u64,
}

impl Measured<'_> {
    /// Takes in a block, and gives its input codes and the interpreter's output codes.
    fn add(&mut self, compiled: &Compiled, events: &Events) -> Result<(Vec<i64>, Vec<i64>)> {
        let mut inputs =
            compiled.encode(&events.features, &[]).map_err(compiled.missing_in(events))?;
        put_thresholds_near_scores(compiled, &mut inputs);
        let answers = interpret(&compiled.program, &inputs);
        let floats = compiled.model.scores(&events.features);
        if let Some(index) = floats.iter().position(|score| !score.is_finite()) {
            let place = events.place(index / compiled.model.outputs());
            return Err(Error::invalid(format!(
                "{place}: the float model has no finite score for this event"
            )));
        }
        self.errors.add([&floats, &answers.scores], None, events.weights.as_deref());
        self.sample.add(events, &[]);
        self.saturation += compiled.saturation(&events.features);
        self.saturated_inside += answers.saturated;
        self.wrapped += answers.wrapped;
        Ok((inputs, answers.outputs))
    }

    fn report(self, compiled: &Compiled, runs: Runs, options: &Options) -> Report {
        let probed = probe(compiled, &self.sample.events.rows);
        let verdict =
            self.errors.finish(probed.as_ref().map(|(probes, scores)| (probes, &scores[..])));
        let (rules, tolerance) = (verdict.rules(), compiled.manifest.tolerance);
        let inside = compiled.saturation_inside_note([self.saturated_inside, self.saturation.rows]);
        let mut report = Report {
            design: compiled.manifest.hashes.design(),
            tolerance,
            score_error: rules.overall,
            tail_error: rules.tails,
            rules,
            saturation_notes: compiled
                .saturation_note(&self.saturation)
                .into_iter()
                .chain(inside)
                .chain(Compiled::wrapping_note(self.wrapped, self.saturation.rows))
                .collect(),
            rows: self.saturation.rows,
            saturated_rows: self.saturation.saturated_rows,
            saturated_inside_rows: self.saturated_inside,
            wrapped_rows: self.wrapped,
            ..runs.finish(options)
        };
        for figure in verdict.failures(tolerance, SAMPLING_ALLOWANCE) {
            let figure = figure.against(tolerance);
            report
                .failures
                .push(format!("on these events {figure}; compile with [[data]] that is like them"));
        }
        report
    }
}

/// Probes from some rows, over the ranges that the folder records, and their fixed scores.
fn probe(compiled: &Compiled, rows: &[f64]) -> Option<(Probes, Vec<f64>)> {
    let model = &compiled.model;
    let ports: Vec<_> = compiled.places.iter().map(|&at| &compiled.manifest.inputs[at]).collect();
    let ranges = ports
        .iter()
        .map(|port| port.input_range())
        .collect::<Option<Vec<_>>>()
        .filter(|_| !rows.is_empty())?;
    let formats: Vec<_> = ports.iter().map(|port| Some(port.format())).collect();
    let missing: Vec<bool> =
        ports.iter().map(|port| port.missing.is_some() && model.accepts_missing).collect();
    let probes = Probes::draw(model, rows, &ranges, &formats, &missing, [1, PROBE_SEED]);
    let scores = compiled.predict(&probes.rows, true).expect("only inputs with a code are missing");
    Some((probes, scores))
}

/// Puts each threshold input just below, on, or just above one of the event's own outputs.
fn put_thresholds_near_scores(compiled: &Compiled, inputs: &mut [i64]) {
    let (program, features) = (&compiled.program, compiled.first_threshold());
    if program.inputs.len() == features {
        return;
    }
    let place = |(row, event): (usize, &mut [i64])| {
        let outputs = program.interpret(event);
        let scores = &outputs[..program.score_formats.len()];
        let score = compiled
            .manifest
            .options
            .class
            .and_then(|class| scores.get(class))
            .or(scores.iter().max());
        for (index, threshold) in event.iter_mut().enumerate().skip(features) {
            *threshold = score.unwrap_or(&0) + (row + index) as i64 % 3 - 1;
        }
    };
    inputs.par_chunks_mut(program.inputs.len()).enumerate().for_each(place);
}
