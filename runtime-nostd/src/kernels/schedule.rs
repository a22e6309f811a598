//! Runs a list of steps on events.

use core::ops::DerefMut;

use super::isa::{INTS, Isa, Job, Level};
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
    /// For each vector of inputs, `[low, high, reserved]`: the ends of their ordinary codes, and
    /// the reserved code or any ordinary one.
    pub formats: S::List<[[S::Word; INTS]; 3]>,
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

/// Scores one event.
#[inline(always)]
pub fn predict_one<S: Schedule, C: Code, O: Code>(
    level: Level,
    schedule: &S,
    codes: &[C],
    scores: &mut [O],
) -> Option<()> {
    level.run(Predict::<S, C, O, true> { schedule, codes, scores })
}

/// Scores any number of events, whose codes and scores are both in rows.
#[inline(always)]
pub fn predict<S: Schedule, C: Code, O: Code>(
    level: Level,
    schedule: &S,
    codes: &[C],
    scores: &mut [O],
) -> Option<()> {
    if codes.is_empty() {
        return Some(());
    }
    level.run(Predict::<S, C, O, false> { schedule, codes, scores })
}

/// How many of `events` to score in blocks. The rest would fill too little of one.
#[inline(always)]
pub fn in_blocks(events: usize, lanes: usize) -> usize {
    let last = events.checked_rem(lanes).unwrap_or(events);
    if last * 3 > lanes { events } else { events - last }
}

struct Predict<'a, S, C, O, const ONE: bool> {
    schedule: &'a S,
    codes: &'a [C],
    scores: &'a mut [O],
}

impl<S: Schedule, C: Code, O: Code, const ONE: bool> Job for Predict<'_, S, C, O, ONE> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<I: Isa>(self, isa: I) -> Option<()> {
        let frame = self.schedule.frame();
        let mut scratch = self.schedule.scratch();
        let (values, work) = scratch.split_at_mut_checked(frame.value_lines)?;
        let mut memory = Memory { values: cast_mut(values), work };
        let blocks = pieces(self.codes, frame.input.len);
        for (codes, scores) in blocks.zip(pieces_mut(self.scores, frame.output.len)) {
            let value = memory.value(frame.input.whole_vectors())?;
            if frame.lanes == 1 {
                frame.load_event(isa, codes, value)?;
            } else {
                frame.load_block(isa, codes, value)?;
            }
            self.schedule.steps(isa, &mut memory)?;
            frame.store(memory.value(frame.output)?, scores)?;
            if ONE {
                break;
            }
        }
        Some(())
    }
}

impl<S: Store> Frame<S> {
    #[inline(always)]
    fn load_event<I: Isa, C: Code>(
        &self,
        isa: I,
        codes: &[C],
        value: &mut [S::Word],
    ) -> Option<()> {
        let (whole, rest) = part(codes, 0, self.input.len)?.as_chunks::<INTS>();
        let mut vectors = value.as_chunks_mut().0.iter_mut().zip(self.formats.iter());
        for (codes, (vector, formats)) in whole.iter().zip(&mut vectors) {
            *vector = Word::admit(isa, &widen(codes), formats);
        }
        if let Some((vector, formats)) = vectors.next() {
            *vector = Word::admit(isa, &widen(rest), formats);
        }
        Some(())
    }

    /// Turns rows into lanes, a square of events and inputs at a time.
    #[inline(always)]
    fn load_block<I: Isa, C: Code>(
        &self,
        isa: I,
        codes: &[C],
        value: &mut [S::Word],
    ) -> Option<()> {
        let (vectors, inputs) = (self.lanes / INTS, self.input.len.checked_div(self.lanes)?);
        let value = value.as_chunks_mut().0;
        for (first, formats) in (0..).step_by(INTS).zip(self.formats.iter()) {
            for vector in 0..vectors {
                let mut square = [[0.into(); INTS]; INTS];
                for (event, row) in square.iter_mut().enumerate() {
                    let onward =
                        codes.get((vector * INTS + event) * inputs + first..).unwrap_or(&[]);
                    // What is read past the end of a row is never stored.
                    let words = match onward.first_chunk::<INTS>() {
                        Some(codes) => widen(codes),
                        None => widen_last(onward),
                    };
                    *row = Word::admit(isa, &words, formats);
                }
                for (input, lanes) in (first..inputs).zip(&Word::transpose(isa, &square)) {
                    *value.get_mut(input * vectors + vector)? = *lanes;
                }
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

/// Up to a vector of codes as words.
#[inline(always)]
fn widen<C: Code, W: Word>(codes: &[C]) -> [W; INTS] {
    let mut words = [0.into(); INTS];
    for (word, &code) in words.iter_mut().zip(codes) {
        *word = W::saturate(code.into());
    }
    words
}

#[inline(never)]
fn widen_last<C: Code, W: Word>(codes: &[C]) -> [W; INTS] {
    widen(codes)
}
