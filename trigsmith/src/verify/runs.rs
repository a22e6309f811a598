//! All the back ends under test, fed the same events side by side.

use rayon::prelude::*;
use trigsmith_codegen::fixed::Coverage;
use trigsmith_verify::{Check, Failure, Job, Outcome, Target};

use super::{Options, Report};
use crate::folder::Manifest;
use crate::{Progress, Result};

/// The first edge cases are the extremes, which are never thinned out.
pub(super) const LEADING_EDGES: usize = 1024;

/// RTL simulation takes time in step with events times LUTs. This much is some tens of seconds.
const LUT_EVENTS: u64 = 40_000_000;
/// Models of single cells are this many times slower.
const PRIMITIVES_SLOWNESS: u64 = 20;
const FEWEST_RTL_EVENTS: u64 = 100;

pub(super) struct Runs<'a> {
    runs: Vec<Run<'a>>,
    /// The input and output codes of one event.
    widths: [usize; 2],
    /// How many more of the user's rows the simulators are to run.
    simulated_rows: u64,
    /// How many more events the RTL simulators can afford, unless the user gave a number.
    rtl_events: usize,
    /// The leaves that all the events have reached, and those that the RTL's share has.
    coverage: [Coverage<'a>; 2],
}

struct Run<'a> {
    target: Target,
    check: Option<Check<'a>>,
    failure: Option<Failure>,
}

impl<'a> Runs<'a> {
    pub fn build(
        job: &Job<'a>,
        manifest: &Manifest,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let emitted = |target: Target| {
            manifest.options.emit.iter().any(|language| language.name() == target.language())
        };
        let wanted = |target: &Target| {
            if options.on.is_empty() { emitted(*target) } else { options.on.contains(target) }
        };
        let targets: Vec<Target> = Target::ALL.into_iter().filter(wanted).collect();
        progress.start("Building the generated code", Some(targets.len() as u64));
        let build = |target: Target| {
            let language = target.language();
            let absent = || {
                Failure::Unavailable(format!(
                    "the folder has no {language}: compile with [[emit={language}]]"
                ))
            };
            let built = if emitted(target) { Check::build(target, job) } else { Err(absent()) };
            progress.advance(1)?;
            Ok(Run { target, failure: built.as_ref().err().cloned(), check: built.ok() })
        };
        let slowness = if job.primitives { PRIMITIVES_SLOWNESS } else { 1 };
        let luts = manifest
            .estimate
            .filter(|_| options.simulate.is_none())
            .map(|e| e.luts.max(1) * slowness);
        let rtl_events = luts.map_or(u64::MAX, |luts| (LUT_EVENTS / luts).max(FEWEST_RTL_EVENTS));
        Ok(Runs {
            rtl_events: rtl_events.try_into().unwrap_or(usize::MAX),
            runs: targets.into_par_iter().with_max_len(1).map(build).collect::<Result<_>>()?,
            coverage: [(); 2].map(|()| Coverage::new(job.program)),
            widths: [job.program.inputs.len(), job.program.outputs.len()],
            simulated_rows: options.simulate.unwrap_or(Options::SIMULATED_ROWS),
        })
    }

    /// Runs edge cases. The simulators get the leading ones, and an even share of the rest.
    pub fn feed_edges(&mut self, inputs: &[i64], outputs: &[i64], simulated: usize) {
        let count = inputs.len() / self.widths[0];
        let stride = count.saturating_sub(LEADING_EDGES) / (simulated - LEADING_EDGES) + 1;
        self.feed(
            inputs,
            outputs,
            (0..count).filter(|event| *event < LEADING_EDGES || event % stride == 0).collect(),
            self.rtl_events / 3,
        );
    }

    /// Runs a block of the user's events.
    pub fn feed_rows(&mut self, inputs: &[i64], outputs: &[i64]) {
        let simulated = self.simulated_rows.min((inputs.len() / self.widths[0]) as u64);
        self.simulated_rows -= simulated;
        self.feed(inputs, outputs, (0..simulated as usize).collect(), self.rtl_events);
    }

    /// The RTL simulators get an even share of the `simulated` events, of at most `for_rtl`.
    fn feed(&mut self, inputs: &[i64], outputs: &[i64], simulated: Vec<usize>, for_rtl: usize) {
        let pick = |count: usize| {
            let events = (0..count).map(|index| simulated[index * simulated.len() / count]);
            [(inputs, self.widths[0]), (outputs, self.widths[1])].map(|(codes, width)| {
                events.clone().flat_map(|event| &codes[event * width..][..width]).copied().collect()
            })
        };
        let for_rtl = for_rtl.min(simulated.len());
        let [few, fewer]: [[Vec<i64>; 2]; 2] = [simulated.len(), for_rtl].map(pick);
        self.rtl_events -= for_rtl;
        self.coverage[0].add(inputs);
        self.coverage[1].add(&fewer[0]);
        self.runs.par_iter_mut().with_max_len(1).for_each(|run| {
            let (inputs, outputs) = match run.target {
                Target::Verilog | Target::Vhdl => (&*fewer[0], &*fewer[1]),
                target if target.is_simulated() => (&*few[0], &*few[1]),
                _ => (inputs, outputs),
            };
            if let (Some(check), None, false) = (&mut run.check, &run.failure, inputs.is_empty()) {
                run.failure = check.feed(inputs, outputs).err();
            }
        });
    }

    /// What each back end did, and the failures among that.
    pub fn finish(self, options: &Options) -> Report {
        let mut report = Report::default();
        for Run { target, check, failure } in self.runs {
            let name = target.name();
            let mut outcome = check.map(|check| check.outcome()).unwrap_or_default();
            match failure {
                Some(Failure::Unavailable(reason)) => {
                    if options.on.contains(&target) {
                        report
                            .failures
                            .push(format!("{name} was asked for, and did not run: {reason}"));
                    }
                    report.not_run.insert(target, reason);
                    continue;
                }
                Some(Failure::Broken(cause)) => outcome.failure = outcome.failure.or(Some(cause)),
                None => {}
            }
            report.failures.extend(
                complaints(&outcome, options)
                    .into_iter()
                    .map(|complaint| format!("{name}: {complaint}")),
            );
            report.targets.insert(target, outcome);
        }
        if options.budget.is_set()
            && !report.targets.keys().any(|target| target.is_microcontroller())
        {
            report
                .failures
                .push("a budget was given, but no microcontroller ran: name one in [[on]]".into());
        }
        let ran_rtl =
            [Target::Verilog, Target::Vhdl].iter().any(|rtl| report.targets.contains_key(rtl));
        let [all, rtl] = self.coverage;
        (report.leaves, report.leaves_reached) = (all.leaves(), all.reached());
        report.leaves_reached_in_rtl = ran_rtl.then(|| rtl.reached());
        if report.targets.is_empty() {
            report.failures.push("no back end could be run".into());
        }
        report
    }
}

fn complaints(outcome: &Outcome, options: &Options) -> Vec<String> {
    let mut complaints: Vec<String> = outcome.failure.iter().cloned().collect();
    if let Some(footprint) = outcome.footprint
        && footprint.instructions_min != footprint.instructions_max
    {
        let (fewest, most) = (footprint.instructions_min, footprint.instructions_max);
        complaints.push(format!(
            "events take from {fewest} to {most} instructions, and not all the same"
        ));
    }
    complaints
        .extend(outcome.footprint.iter().flat_map(|footprint| options.budget.overruns(footprint)));
    complaints
}
