//! Runs a list of steps on events.

use core::ops::DerefMut;

use super::isa::{Isa, Job, Level};
use super::memory::{Line, Memory, Region, Store, cast_mut};
use super::number::{Code, Word};
use super::slices::{part, pieces, pieces_mut, rows, rows_mut};

/// One kernel with its tables.
pub trait Step<W>: Sized {
    /// Does the step as part of the calling function, whose constants then shape its loops.
    fn run<I: Isa>(&self, isa: I, memory: &mut Memory<W>) -> Option<()>;

    /// Does the step in a function that all steps of its kind share.
    #[inline(always)]
    fn call<I: Isa>(&self, isa: I, memory: &mut Memory<W>) -> Option<()> {
        isa.enter(Call(self, memory))
    }
}

struct Call<'a, 'm, S, W>(&'a S, &'a mut Memory<'m, W>);

impl<S: Step<W>, W> Job for Call<'_, '_, S, W> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> Option<()> {
        self.0.run(isa, self.1)
    }
}

/// How events enter and leave a schedule's memory.
pub struct Frame<S: Store> {
    /// The number of events side by side.
    pub lanes: usize,
    /// Where the input codes go.
    pub input: Region,
    /// Each input's lowest ordinary code.
    pub low: S::List<S::Word>,
    /// Each input's highest ordinary code.
    pub high: S::List<S::Word>,
    /// Each input's reserved code, or any ordinary one.
    pub reserved: S::List<S::Word>,
    /// Where the output codes are left.
    pub output: Region,
    /// The lines of scratch memory that hold values. The rest is working space.
    pub value_lines: usize,
}

/// A model, laid out for some number of lanes.
pub trait Schedule {
    /// How its tables are kept.
    type Store: Store;

    /// How events enter and leave it.
    fn frame(&self) -> &Frame<Self::Store>;
    /// Memory to run in, holding anything at all.
    fn scratch(&self) -> impl DerefMut<Target = [Line]>;
    /// Runs its steps.
    fn steps<I: Isa>(&self, isa: I, memory: &mut Memory<WordOf<Self>>) -> Option<()>;
}

type WordOf<S> = <<S as Schedule>::Store as Store>::Word;

/// Scores events, whose codes and scores are both in rows.
#[inline(always)]
pub fn predict<S: Schedule, C: Code, O: Code>(
    level: Level,
    schedule: &S,
    codes: &[C],
    scores: &mut [O],
) -> Option<()> {
    level.run(Predict { schedule, codes, scores })
}

/// Scores events with `block`, but leaves to `event` the last few, which would fill too little of it.
#[inline(always)]
pub fn predict_blocks<B: Schedule, E: Schedule, C: Code, O: Code>(
    level: Level,
    (block, event): (&B, &E),
    codes: &[C],
    scores: &mut [O],
) -> Option<()> {
    let (inputs, outputs) = (event.frame().input.len, event.frame().output.len);
    let (events, lanes) = (codes.len().checked_div(inputs)?, block.frame().lanes);
    let last = events.checked_rem(lanes)?;
    let blocked = if last * 3 > lanes { events } else { events - last };
    let codes = codes.split_at_checked(blocked * inputs)?;
    let scores = scores.split_at_mut_checked(blocked * outputs)?;
    if blocked > 0 {
        predict(level, block, codes.0, scores.0)?;
    }
    if blocked < events {
        predict(level, event, codes.1, scores.1)?;
    }
    Some(())
}

struct Predict<'a, S, C, O> {
    schedule: &'a S,
    codes: &'a [C],
    scores: &'a mut [O],
}

impl<S: Schedule, C: Code, O: Code> Job for Predict<'_, S, C, O> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> Option<()> {
        let frame = self.schedule.frame();
        let mut scratch = self.schedule.scratch();
        let (values, work) = scratch.split_at_mut_checked(frame.value_lines)?;
        let mut memory = Memory { values: cast_mut(values), work };
        let blocks = pieces(self.codes, frame.input.len);
        for (codes, scores) in blocks.zip(pieces_mut(self.scores, frame.output.len)) {
            frame.load(codes, memory.value(frame.input)?)?;
            self.schedule.steps(isa, &mut memory)?;
            frame.store(memory.value(frame.output)?, scores)?;
        }
        Some(())
    }
}

impl<S: Store> Frame<S> {
    /// Turns rows into lanes, and a code outside its format into the nearest ordinary one.
    #[inline(always)]
    fn load<C: Code>(&self, codes: &[C], value: &mut [S::Word]) -> Option<()> {
        let (lanes, inputs) = (self.lanes, self.low.len());
        let formats = self.low.iter().zip(self.high.iter()).zip(self.reserved.iter());
        if lanes == 1 {
            let codes = part(codes, 0, inputs)?;
            for ((word, &code), ((&low, &high), &reserved)) in
                value.iter_mut().zip(codes).zip(formats)
            {
                *word = admit(Word::saturate(code.into()), low, high, reserved);
            }
            return Some(());
        }
        for (lane, row) in rows(codes, inputs).enumerate().take(lanes) {
            for (element, &code) in rows_mut(value, lanes).zip(row) {
                *element.get_mut(lane)? = Word::saturate(code.into());
            }
        }
        for (element, ((&low, &high), &reserved)) in rows_mut(value, lanes).zip(formats) {
            for word in element {
                *word = admit(*word, low, high, reserved);
            }
        }
        Some(())
    }

    /// Turns lanes into rows.
    #[inline(always)]
    fn store<O: Code>(&self, value: &[S::Word], scores: &mut [O]) -> Option<()> {
        let outputs = value.len().checked_div(self.lanes)?;
        for (lane, row) in rows_mut(scores, outputs).enumerate().take(self.lanes) {
            for (score, element) in row.iter_mut().zip(rows(value, self.lanes)) {
                *score = O::wrap((*element.get(lane)?).into());
            }
        }
        Some(())
    }
}

#[inline(always)]
fn admit<W: Word>(code: W, low: W, high: W, reserved: W) -> W {
    core::hint::select_unpredictable(code == reserved, code, code.max(low).min(high))
}
