//! Runs a plan in this process.

use std::ops::AddAssign;

pub use trigsmith_runtime_nostd::kernels::Level;
use trigsmith_runtime_nostd::kernels::{self, Encoder, Word};

use super::{Owned, Plan, Schedules, encoder};
use crate::fixed::{Format, Program};

/// About this many values are encoded in one loop, so that short rows fill vectors too.
const ENCODED_AT_ONCE: usize = 256;

/// A fixed model that is ready to run, on the kernels that its generated crate has.
///
/// Every slice holds any number of whole events, one after another, and the methods panic if their
/// lengths disagree. A call uses one thread, and threads can share an engine.
pub struct Engine {
    plan: Plan,
    encoder: Encoder<Owned<i32>>,
    /// For each input, the lowest and highest values that do not saturate.
    unsaturated: Vec<[f64; 2]>,
    outputs: usize,
    level: Level,
}

/// A missing value on an input that reserves no code for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("input {input} of event {row} is missing, and its format has no code for that")]
pub struct MissingInput {
    /// The event, counted from 0.
    pub row: usize,
    /// The input, counted from 0.
    pub input: usize,
}

/// How often values were past their ports' ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Saturation {
    /// The events in which any was.
    pub rows: u64,
    /// For each input, the events in which it was.
    pub inputs: Vec<u64>,
}

impl Engine {
    /// Plans a model.
    pub fn new(program: &Program) -> Self {
        Engine {
            plan: Plan::new(program),
            encoder: encoder(&program.inputs, ENCODED_AT_ONCE.div_ceil(program.inputs.len())),
            unsaturated: program.inputs.iter().map(|port| unsaturated(&port.format)).collect(),
            outputs: program.outputs.len(),
            level: Level::BEST,
        }
    }

    /// The same engine, using no instruction set past `level`.
    pub fn limited_to(self, level: Level) -> Self {
        Engine { level, ..self }
    }

    /// Rounds and saturates values to input codes, as [`Format::encode`] does.
    pub fn encode<F: Copy + Into<f64>>(
        &self,
        rows: &[F],
        codes: &mut [i64],
    ) -> Result<(), MissingInput> {
        let (inputs, reserved) = (self.unsaturated.len(), &*self.encoder.reserved);
        assert!(rows.len() == codes.len() && rows.len().is_multiple_of(inputs), "whole events");
        let mut parts = rows.chunks(reserved.len()).zip(codes.chunks_mut(reserved.len()));
        if parts.all(|(values, codes)| self.encoder.encode_on(self.level, values, codes)) {
            return Ok(());
        }
        let first = self.encoder.first_without_code(rows);
        Err(MissingInput { row: first / inputs, input: first % inputs })
    }

    /// Counts the values for which [`Format::saturates`].
    pub fn saturation<F: Copy + Into<f64>>(&self, rows: &[F]) -> Saturation {
        let mut counts = Saturation { rows: 0, inputs: vec![0; self.unsaturated.len()] };
        for row in rows.chunks_exact(self.unsaturated.len()) {
            let mut any = false;
            for ((&value, &[low, high]), count) in
                row.iter().zip(&self.unsaturated).zip(&mut counts.inputs)
            {
                let saturates = (value.into() < low) | (value.into() > high);
                *count += u64::from(saturates);
                any |= saturates;
            }
            counts.rows += u64::from(any);
        }
        counts
    }

    /// The output codes for input codes, as [`Program::interpret`] gives them.
    pub fn predict(&self, codes: &[i64], outputs: &mut [i64]) {
        let events = outputs.len() / self.outputs;
        let lengths = [self.unsaturated.len(), self.outputs].map(|width| events * width);
        assert_eq!([codes.len(), outputs.len()], lengths, "whole events");
        let done = match &self.plan {
            Plan::Narrow(schedules) => schedules.predict(self.level, codes, outputs),
            Plan::Wide(schedules) => schedules.predict(self.level, codes, outputs),
        };
        done.expect("a plan's tables fit its memory");
    }
}

impl<W: Word> Schedules<W> {
    fn predict(&self, level: Level, codes: &[i64], outputs: &mut [i64]) -> Option<()> {
        let (inputs, width) = (self.event.frame.input.len, self.event.frame.output.len);
        let mut blocked = 0;
        if let Some(block) = &self.block {
            blocked = kernels::in_blocks(codes.len() / inputs, block.frame.lanes);
            kernels::predict(
                level,
                block,
                &codes[..blocked * inputs],
                &mut outputs[..blocked * width],
            )?;
        }
        kernels::predict(
            level,
            &self.event,
            &codes[blocked * inputs..],
            &mut outputs[blocked * width..],
        )
    }
}

impl AddAssign for Saturation {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.inputs.resize(self.inputs.len().max(other.inputs.len()), 0);
        self.inputs.iter_mut().zip(other.inputs).for_each(|(count, more)| *count += more);
    }
}

/// Finds the ends of a format's range by bisection, so that counting needs only comparisons.
fn unsaturated(format: &Format) -> [f64; 2] {
    // Its own inverse, between the bits of a float and integers in the same order.
    let reorder = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let float = |place: i64| f64::from_bits(reorder(place) as u64);
    // A code's own value can round to its neighbour, so values to each side of it are tried too.
    let [low, high] = format.ordinary();
    let near = [0.0, 0.25, -0.25].map(|part| format.value(low.midpoint(high)) + part * format.step);
    let Some(middle) = near.into_iter().find(|&value| !format.saturates(value)) else {
        return [f64::INFINITY, f64::NEG_INFINITY];
    };
    [f64::NEG_INFINITY, f64::INFINITY].map(|end| {
        if !format.saturates(end) {
            return end;
        }
        let [mut inside, mut outside] = [middle, end].map(|x| reorder(x.to_bits() as i64));
        while inside.abs_diff(outside) > 1 {
            let between = inside.midpoint(outside);
            *(if format.saturates(float(between)) { &mut outside } else { &mut inside }) = between;
        }
        float(inside)
    })
}
