//! What it means to a model that events are past its ports' ranges.

use trigsmith_model::{Op, Split, Value, repeating};

use crate::Compiled;
use crate::folder::Saturation;

impl Compiled {
    /// A sentence on the events that were past the ports' ranges, if any were.
    pub fn saturation_note(&self, saturation: &Saturation) -> Option<String> {
        let Saturation { rows, saturated_rows, inputs } = saturation;
        let (worst, _) = inputs.iter().enumerate().max_by_key(|(_, count)| **count)?;
        let name = &self.program.inputs[worst].name;
        let effect = if self.saturation_is_free() {
            "The float model treats such values alike, so nothing is lost"
        } else if self.manifest.options.tolerance.is_some() {
            "That is part of the score error"
        } else {
            "Their scores may be off"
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
        let ports = &self.program.inputs[..self.model.inputs.len()];
        let inside = |split: &Split<f64>| {
            let format = &ports[split.feature].format;
            let [low, high] = format.ordinary().map(|code| format.value(code));
            let passes = |x: f64| split.test.holds(x);
            let within = |&at: &f64| at.abs() >= 1e30 || (low..=high).contains(&at);
            split.test.bounds().iter().all(within) && passes(high) == passes(high.next_up())
        };
        let mut readers = self.model.ops.iter().filter(|op| op.operands().contains(&Value::INPUTS));
        readers.all(|op| match op {
            Op::Forest { forest, .. } => forest.splits().all(inside),
            Op::Quantise { formats, .. } => {
                ports.iter().enumerate().all(|(i, port)| port.format == *repeating(formats, i))
            }
            _ => false,
        })
    }
}
