//! Compares one back end with the interpreter, block by block.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use trigsmith_codegen::fixed::Program;

use crate::{Failure, Footprint, Job, Runner, Target};

/// One back end under test.
pub struct Check<'a> {
    program: &'a Program,
    runner: Box<dyn Runner + 'a>,
    outcome: Outcome,
    _scratch: TempDir,
}

/// What one back end did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The events that it ran.
    pub events: u64,
    /// The events on which some bit differed from the interpreter's.
    pub mismatches: u64,
    /// The first thing that went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The costs, on a microcontroller.
    #[serde(flatten)]
    pub footprint: Option<Footprint>,
}

impl<'a> Check<'a> {
    /// Builds a back end from the files on disk.
    pub fn build(target: Target, job: &Job<'a>) -> Result<Self, Failure> {
        Check::with(job, |scratch| target.build(job, scratch))
    }

    pub(crate) fn with(
        job: &Job<'a>,
        build: impl FnOnce(&Path) -> Result<Box<dyn Runner + 'a>, Failure>,
    ) -> Result<Self, Failure> {
        let scratch = tempfile::Builder::new().prefix("trigsmith-verify-").tempdir()?;
        let runner = build(scratch.path())?;
        Ok(Check { program: job.program, runner, outcome: Outcome::default(), _scratch: scratch })
    }

    /// Runs a block of events, whose answers are `expected`.
    pub fn feed(&mut self, inputs: &[i64], expected: &[i64]) -> Result<(), Failure> {
        let inputs = self.carried(inputs);
        let found = self.runner.run(&inputs)?;
        if found.len() != expected.len() {
            let (found, expected) = (found.len(), expected.len());
            return Err(Failure::Broken(format!("it gave {found} codes in place of {expected}")));
        }
        let (ins, outs) = (self.program.inputs.len(), self.program.outputs.len());
        for (index, (found, expected)) in found.chunks(outs).zip(expected.chunks(outs)).enumerate()
        {
            self.outcome.events += 1;
            if let Some(output) = (0..outs).find(|&output| found[output] != expected[output]) {
                self.outcome.mismatches += 1;
                self.outcome.failure.get_or_insert_with(|| {
                    let (event, found, expected) =
                        (&inputs[index * ins..][..ins], found[output], expected[output]);
                    format!("out{output} is {found}, not {expected}, for the input codes {event:?}")
                });
            }
        }
        Ok(())
    }

    /// What the back end has done so far.
    pub fn outcome(&self) -> Outcome {
        Outcome { footprint: self.runner.footprint(), ..self.outcome.clone() }
    }

    /// The codes, with any that the back end cannot be given replaced by what they mean.
    fn carried(&self, inputs: &[i64]) -> Vec<i64> {
        let carrier = self.runner.carrier();
        let ports = self.program.inputs.iter().cycle();
        let fits = |code| carrier.is_some_and(|range| range.contains(code));
        inputs
            .iter()
            .zip(ports)
            .map(|(&code, port)| if fits(code) { code } else { port.format.admit(code) })
            .collect()
    }
}
