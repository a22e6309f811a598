//! The formats of the output ports. A derived one holds every score that any input can give.

use super::regrid::Grid;
use super::{Lowering, Quantisation, Signal};
use crate::Result;
use crate::fixed::{Format, Port, Program, Range};
use crate::quantise::grid::{exact_step, is_power, power_below};

/// The step of a derived output, as a share of the RMS error that is planned for it.
const STEP_SHARE: f64 = 0.4;
/// The widest exact scores that are kept exact.
const EXACT_BITS: i32 = 40;
/// The share of a score's size that the float model's own rounding is allowed in a bound.
const FLOAT_ROUNDING: f64 = 1e-12;

impl Lowering<'_> {
    /// The finished program, and the bound on each output's error.
    pub(super) fn finish(mut self) -> Result<(Program, Vec<f64>)> {
        let declared: Vec<_> =
            self.request.declared.outputs.iter().map(|port| port.format).collect();
        let scores = self.signals[self.model.output().0].clone();
        let derived = self.derived_grids(&scores);
        let grid = |i: usize| match declared[i] {
            Some(format) => {
                Grid { step: format.step, anchor: format.offset, codes: Range::of_format(&format) }
            }
            None => derived[i],
        };
        let results = self.regrid(&scores, grid)?;
        let ranges = self.ranges(&results);
        let hull = Range::hull(ranges.iter().copied());
        let format = |(i, element): (usize, &Quantisation)| {
            let range = if self.request.shared_outputs { hull } else { ranges[i] };
            declared[i].unwrap_or(Format::covering(
                range.low.min(0),
                range.high.max(1),
                element.scale,
                element.shift,
            ))
        };
        let formats: Vec<Format> = results.elements.iter().enumerate().map(format).collect();
        let bound = |(element, &range): (&Quantisation, &Range)| {
            element.error_bound + FLOAT_ROUNDING * element.magnitude(range)
        };
        let bounds = results.elements.iter().zip(ranges).map(bound).collect();
        let names = self.model.output_port_names().into_iter();
        let ports = names.zip(&formats).map(|(name, &format)| Port { name, format }).collect();
        self.builder.mark_scores(results.value, formats);
        Ok((self.builder.finish_with(results.value, ports)?, bounds))
    }

    fn derived_grids(&self, scores: &Signal) -> Vec<Grid> {
        let (ranges, count) = (self.ranges(scores), scores.elements.len());
        let (shared, units) = (self.request.shared_outputs, &self.calibration.units);
        let least = units.iter().copied().fold(f64::MAX, f64::min);
        let step = |unit: f64| power_below(STEP_SHARE * self.request.error * unit);
        let steps: Vec<f64> =
            units.iter().map(|&own| step(if shared { least } else { own })).collect();
        let first = scores.elements[0];
        let as_it_is = |((element, &range), wanted): ((&Quantisation, &Range), &f64)| {
            let alike = !shared || (element.scale, element.shift) == (first.scale, first.shift);
            let exact =
                scores.pinned && element.error_bound == 0.0 && range.bits() <= EXACT_BITS as u32;
            let suitable = exact || (is_power(element.scale) && element.scale >= wanted / 16.0);
            alike
                && suitable
                && element.scale > 0.0
                && element.limits(range).all(|x| element.has_code_for(x))
        };
        if scores.elements.iter().zip(ranges).zip(&steps).all(as_it_is) {
            return scores
                .elements
                .iter()
                .map(|element| Grid::new(element.scale, element.shift))
                .collect();
        }
        let numbers = scores.elements.iter().zip(ranges).flat_map(|(element, &range)| {
            element.limits(range).chain(element.extent(range)).chain([element.scale, element.shift])
        });
        if let Some(step) = exact_step(numbers, EXACT_BITS)
            .filter(|_| scores.is_exact() && self.model.pins_formats())
        {
            return vec![Grid::new(step, 0.0); count];
        }
        steps.into_iter().map(|step| Grid::new(step, 0.0)).collect()
    }
}
