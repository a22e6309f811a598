//! Lays a fixed model out for a processor, as steps over the kernels of `runtime-nostd`.
//!
//! The [`Engine`] runs a plan in this process, and [`crate::emit::rust`] prints the same plan.

mod arena;
mod encoder;
mod engine;
mod filters;
mod forest;
mod lower;
mod step;
mod table;

use std::ops::DerefMut;

use trigsmith_runtime_nostd::kernels::{
    Aligned, BYTES, Frame, Isa, Line, Memory, SWEEP_LANES, Schedule, Word,
};

pub(crate) use self::encoder::{encoder, narrow_encoder};
pub use self::engine::{Engine, Level, MissingInput, Saturation};
pub(crate) use self::step::Step;
pub(crate) use self::table::{Owned, Table};
use crate::fixed::{Op, Program, Range, Value, repeating};

/// The events in a block of a model with no trees.
const NETWORK_LANES: usize = 16;
/// A block that needs more memory than this is no faster than its events one by one.
const MAX_BLOCK_BYTES: usize = 8 << 20;

/// A model's schedules, in the narrowest word that holds all its values.
pub(crate) enum Plan {
    Narrow(Schedules<i32>),
    Wide(Schedules<i64>),
}

pub(crate) struct Schedules<W: Word> {
    pub event: Steps<W>,
    pub block: Option<Steps<W>>,
}

/// A model laid out for some number of lanes.
pub(crate) struct Steps<W: Word> {
    pub frame: Frame<Owned<W>>,
    pub steps: Vec<Step<W>>,
    /// The lines of scratch memory that it needs.
    pub lines: usize,
}

impl Plan {
    pub fn new(program: &Program) -> Self {
        if fits::<i32>(program) {
            Plan::Narrow(Schedules::new(program))
        } else {
            Plan::Wide(Schedules::new(program))
        }
    }
}

impl<W: Word> Schedules<W> {
    fn new(program: &Program) -> Self {
        let event = lower::steps(program, 1);
        let has_trees = program.ops.iter().any(|op| matches!(op, Op::Forest { .. }));
        let lanes = if has_trees { SWEEP_LANES } else { NETWORK_LANES };
        let is_small = event.frame.value_lines * BYTES * lanes <= MAX_BLOCK_BYTES;
        Schedules { event, block: is_small.then(|| lower::steps(program, lanes)) }
    }
}

impl<W: Word> Schedule for Steps<W> {
    type Store = Owned<W>;

    fn frame(&self) -> &Frame<Owned<W>> {
        &self.frame
    }

    fn scratch(&self) -> impl DerefMut<Target = [Line]> {
        vec![Aligned([0; BYTES]); self.lines]
    }

    #[inline(always)]
    fn steps<I: Isa>(&self, isa: I, memory: &mut Memory<W>) -> Option<()> {
        self.steps.iter().try_for_each(|step| step.call(isa, memory))
    }
}

fn limits<W: Word>() -> Range {
    Range::new(W::LIMITS[0], W::LIMITS[1])
}

/// Whether every value fits a word, and every step between them that cannot be left to wrap.
fn fits<W: Word>(program: &Program) -> bool {
    let word = limits::<W>();
    // A wider code saturates on its way in, and must not then be taken for a reserved one.
    let at_limit = |code: i64| W::LIMITS.contains(&code);
    let scales_fit = |op: &Op| match op {
        Op::Requantise { input, rescales } => {
            program.ranges(*input).iter().enumerate().all(|(index, range)| {
                let rescale = repeating(rescales, index);
                let scaled =
                    Range::sum([range.scaled(rescale.multiplier), Range::point(rescale.addend)]);
                rescale.shift < word.bits() && scaled.is_some_and(|scaled| word.covers(scaled))
            })
        }
        _ => true,
    };
    let mut ranges = (0..program.ops.len()).flat_map(|index| program.ranges(Value(index)));
    ranges.all(|&range| word.covers(range))
        && program.ops.iter().all(scales_fit)
        && !program.inputs.iter().any(|port| port.format.missing.is_some_and(at_limit))
}

/// A place in a table or in memory.
fn index(place: usize) -> u32 {
    u32::try_from(place).expect("no table or value has 2^32 entries")
}
