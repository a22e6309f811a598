//! What it means to a model that events are past its ports' ranges.

use rayon::prelude::*;
use trigsmith_codegen::fixed;
use trigsmith_model::{Op, Split, Value, repeating};

use crate::Compiled;
use crate::folder::Saturation;

/// About the most work that `compile` spends on counting saturation inside a model.
const WORK: usize = 1 << 27;

impl Compiled {
    /// How many of the first of some rows run out of headroom inside the model, how many wrap
    /// there, and how many those first rows are.
    pub(crate) fn overflows_inside(&self, rows: &[f64]) -> [u64; 3] {
        let (program, width) = (&self.program, self.model.inputs.len());
        let rows = &rows[..rows.len().min((WORK / self.model.work()).max(16) * width)];
        let wraps = program.ops.iter().any(|op| matches!(op, fixed::Op::Wrap { .. }));
        let can_overflow = wraps || !program.headroom.is_empty();
        let codes = self.encode(if can_overflow { rows } else { &[] }, &[]).unwrap_or_default();
        let overflows = |codes| {
            let trace = program.trace(codes);
            [program.saturates(&trace), program.wraps(&trace)].map(u64::from)
        };
        let events = codes.par_chunks(program.inputs.len()).map(overflows);
        let [saturated, wrapped] = events.reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        [saturated, wrapped, (rows.len() / width) as u64]
    }

    /// A sentence on the events in which a value wrapped, if there were any.
    pub(crate) fn wrapping_note(wrapped: u64, rows: u64) -> Option<String> {
        (wrapped > 0).then(|| {
            format!("In {wrapped} of {rows} rows a value wraps inside the model, as it does in the source.")
        })
    }

    /// A sentence on the events that saturated inside the model, if any did.
    pub fn saturation_inside_note(&self, [saturated, rows]: [u64; 2]) -> Option<String> {
        (saturated > 0).then(|| {
            format!(
                "{saturated} of {rows} rows saturate inside the model. {}.",
                self.saturation_effect()
            )
        })
    }

    fn saturation_effect(&self) -> &'static str {
        match self.manifest.options.tolerance {
            Some(_) => "That is part of the score error",
            None => "Their scores may be off",
        }
    }

    /// A sentence on the events that were past the ports' ranges, if any were.
    pub fn saturation_note(&self, saturation: &Saturation) -> Option<String> {
        let Saturation { rows, saturated_rows, inputs } = saturation;
        let (worst, _) = inputs.iter().enumerate().max_by_key(|(_, count)| **count)?;
        let name = &self.program.inputs[worst].name;
        let effect = if self.manifest.source_wraps_inputs {
            "The source wraps such values, so its scores differ there"
        } else if self.saturation_is_free() {
            "The float model treats such values alike, so nothing is lost"
        } else {
            self.saturation_effect()
        };
        (*saturated_rows > 0).then(|| {
            format!(
                "{saturated_rows} of {rows} rows saturate a port, most often {name:?}. {effect}."
            )
        })
    }

    /// Whether the float model gives a value past a port's range the score of that range's end:
    /// it pins the same format, or has only trees whose thresholds are all inside.
    pub fn saturation_is_free(&self) -> bool {
        let ports: Vec<_> = self.places.iter().map(|&place| &self.program.inputs[place]).collect();
        let inside = |split: &Split<f64>| {
            let format = &ports[split.feature].format;
            let [low, high] = format.limits();
            let passes = |x: f64| split.test.holds(x);
            let within = |&at: &f64| at.abs() >= 1e30 || (low..=high).contains(&at);
            split.test.bounds().iter().all(within) && passes(high) == passes(high.next_up())
        };
        self.model.readers(Value::INPUTS).all(|(_, op)| match op {
            Op::Forest { forest, .. } => forest.splits().all(inside),
            Op::Quantise { formats, .. } => {
                ports.iter().enumerate().all(|(i, port)| port.format == *repeating(formats, i))
            }
            _ => false,
        })
    }
}
