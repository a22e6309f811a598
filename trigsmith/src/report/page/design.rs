//! What the page says of a compiled folder: saturation, area, latency and verification.

use std::path::Path;

use serde::Serialize;

use crate::folder::{Manifest, Saturation};
use crate::report::text::{count, digits};

/// The most inputs that are listed.
const LISTED: usize = 32;

#[derive(Serialize)]
pub(super) struct Design {
    inputs: Vec<Input>,
    inputs_caption: String,
    facts: Vec<(&'static str, String)>,
    checks: Vec<Check>,
}

/// What was checked, what was found, and whether that is good.
type Check = (String, String, bool);

#[derive(Serialize)]
struct Input {
    name: String,
    bits: u32,
    saturated: String,
    percent: f64,
}

impl Design {
    pub fn new(manifest: &Manifest, saturation: &Saturation, folder: Option<&Path>) -> Self {
        let mut inputs: Vec<_> = manifest.inputs.iter().zip(&saturation.inputs).collect();
        let mut inputs_caption = format!("Of {} rows.", count(saturation.rows));
        if inputs.len() > LISTED {
            inputs_caption += &format!(" These {LISTED} of {} inputs saturate most.", inputs.len());
            inputs.sort_by_key(|(_, saturated)| std::cmp::Reverse(**saturated));
        }
        let inputs = inputs.into_iter().take(LISTED).map(|(port, &saturated)| Input {
            name: port.name.clone(),
            bits: port.bits,
            saturated: count(saturated),
            percent: (100.0 * saturated as f64 / saturation.rows as f64).ceil(),
        });
        let checks = folder.and_then(|folder| checks(folder, manifest)).unwrap_or_default();
        Self { inputs: inputs.collect(), inputs_caption, facts: facts(manifest), checks }
    }
}

fn facts(manifest: &Manifest) -> Vec<(&'static str, String)> {
    let (estimate, timing) = (manifest.estimate.as_ref(), manifest.timing.as_ref());
    let time =
        timing.map(|t| format!("{} ns at {} MHz", digits(t.latency_ns), digits(t.clock_mhz)));
    let facts = [
        (
            "Sites, estimated",
            estimate.filter(|e| e.sites > 0).map(|estimate| count(estimate.sites)),
        ),
        ("LUTs, estimated", estimate.map(|estimate| count(estimate.luts))),
        ("Flip-flops, estimated", estimate.map(|estimate| count(estimate.flip_flops))),
        ("DSP blocks, estimated", estimate.map(|estimate| count(estimate.dsps))),
        ("Latency in clocks", manifest.latency_cycles.map(|clocks| clocks.to_string())),
        ("With a register at each end", time),
        ("Clocks between events", manifest.interval.map(|clocks| clocks.to_string())),
        ("Score error when compiled", manifest.score_error.map(|error| format!("{error:.4}"))),
        ("Tolerance", Some(digits(manifest.tolerance))),
        ("Hash", Some(manifest.hashes.design())),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// What `verify` recorded, if that was for this very design.
#[cfg(feature = "verify")]
fn checks(folder: &Path, manifest: &Manifest) -> Option<Vec<Check>> {
    let bytes = std::fs::read(folder.join(crate::folder::VERIFICATION)).ok()?;
    let found: crate::verify::Report = serde_json::from_slice(&bytes).ok()?;
    let targets = found.targets.iter().map(|(target, outcome)| {
        let mut text =
            format!("{} mismatches in {} events", count(outcome.mismatches), count(outcome.events));
        if let Some(footprint) = outcome.footprint {
            let [instructions, flash] =
                [footprint.instructions_max, footprint.flash_bytes].map(count);
            text += &format!("; {instructions} instructions, {flash} B of flash");
        }
        (target.name().into(), text, outcome.mismatches == 0 && outcome.failure.is_none())
    });
    let not_run = found.not_run.keys().map(|target| (target.name().into(), "not run".into(), true));
    let error = found.score_error.map(|error| {
        ("Score error".into(), format!("{error:.4} on {} rows", count(found.rows)), true)
    });
    let verdict = if found.passed {
        "passed".into()
    } else {
        format!("failed: {}", found.failures.join("; "))
    };
    let checks =
        targets.chain(not_run).chain(error).chain([("Result".into(), verdict, found.passed)]);
    (found.design == manifest.hashes.design()).then(|| checks.collect())
}

#[cfg(not(feature = "verify"))]
fn checks(_folder: &Path, _manifest: &Manifest) -> Option<Vec<Check>> {
    None
}
