//! What it means to a model that events are past its ports' ranges.

use rayon::prelude::*;
use trigsmith_model::{Op, Split, Value, repeating};

use crate::Compiled;
use crate::folder::Saturation;

/// About the most work that `compile` spends on counting saturation inside a model.
const WORK: usize = 1 << 27;

impl Compiled {
    /// How many of the first of some rows run out of headroom inside the model, and how many those are.
    pub(crate) fn saturation_inside(&self, rows: &[f64]) -> [u64; 2] {
        let (program, width) = (&self.program, self.model.inputs.len());
        let rows = &rows[..rows.len().min((WORK / self.model.work()).max(16) * width)];
        let codes = if program.headroom.is_empty() {
            vec![]
        } else {
            self.encode(rows, &[]).unwrap_or_default()
        };
        let events = codes.par_chunks(program.inputs.len());
        [
            events.filter(|codes| program.saturates(&program.trace(codes))).count(),
            rows.len() / width,
        ]
        .map(|n| n as u64)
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
        let effect = if self.saturation_is_free() {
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
