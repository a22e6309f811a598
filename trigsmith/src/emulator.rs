//! `emulator`: builds the shared library that CMS loads, and checks it before it is written.

use std::path::Path;

use trigsmith_verify::{Failure, Job, Outcome};

use crate::{Compiled, Error, Progress, Result, files};

const EDGE_CASES: usize = 20_000;

/// Builds a compiled folder's emulator, loads it and runs it on edge cases. It is written to
/// `library` only if the outcome has no failure.
pub fn build(dir: &Path, library: &Path, progress: &dyn Progress) -> Result<Outcome> {
    let _lock = crate::folder::lock(dir, false);
    let compiled = Compiled::open(dir)?;
    let (program, manifest) = (&compiled.program, &compiled.manifest);
    if !manifest.options.emit.iter().any(|language| language.name() == "hls") {
        return Err(Error::in_file(dir)(
            "the emulator wraps the HLS C++: compile with [[emit=hls]]",
        ));
    }
    if library.extension().is_none_or(|extension| extension != "so") {
        return Err(Error::in_file(library)(
            "the name must end in .so, which CMS's loader appends",
        ));
    }
    progress.start("Building the emulator", None);
    let job = Job { dir, name: &manifest.name, program, latency_cycles: None, primitives: false };
    let events: Vec<Vec<i64>> = program.edge_cases().take(EDGE_CASES).collect();
    let expected: Vec<i64> = events.iter().flat_map(|event| program.interpret(event)).collect();
    let checked = trigsmith_verify::emulator(&job).and_then(|(bytes, mut check)| {
        check.feed(&events.concat(), &expected)?;
        Ok((bytes, check.outcome()))
    });
    match checked {
        Ok((bytes, outcome)) if outcome.failure.is_none() => {
            files::write_whole(library, &bytes).map(|()| outcome)
        }
        Ok((_, outcome)) => Ok(outcome),
        Err(Failure::Broken(cause)) => Ok(Outcome { failure: Some(cause), ..Outcome::default() }),
        Err(unavailable) => Err(unavailable.into()),
    }
}
