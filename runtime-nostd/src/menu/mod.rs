//! A trigger menu: several models and thresholds over one event.
//!
//! An interrupt offers events to an [`Intake`]. The main loop polls a [`Menu`], which scores each
//! event once and asks each [`Line`] whether to keep it. Neither side blocks, allocates or panics:
//! when the [`Queue`] between them is full, events are dropped and counted.
//!
//! ```
//! use trigsmith_runtime_nostd::menu::{Line, Menu, Queue};
//!
//! let mut queue = Queue::<[i16; 2], 8>::new();
//! let (mut intake, backlog) = queue.split();
//! // In firmware this calls each model's `predict`.
//! let score = |event: &[i16; 2]| [event[0] + event[1], event[0] - event[1]];
//! let mut menu = Menu::new(backlog, score, [
//!     Line::new("sum", |scores: &[i16; 2]| scores[0].into(), 100),
//!     Line::new("difference", |scores: &[i16; 2]| scores[1].into(), 0).prescaled(10),
//! ]);
//!
//! intake.offer([70, 30], 0);
//! assert_eq!(menu.poll().unwrap().accepted_by, [true, false]);
//! assert_eq!(menu.counters().accepted, 1);
//! ```

mod line;
mod queue;

pub use self::line::Line;
pub use self::queue::{Backlog, Intake, Queue};

/// The main loop's side. `Scores` is whatever the models give for an `Event`.
pub struct Menu<'a, Event, Scores, const LINES: usize> {
    backlog: Backlog<'a, Event>,
    score: fn(&Event) -> Scores,
    /// Their thresholds and prescales may be changed between any two events.
    pub lines: [Line<Scores>; LINES],
    counters: Counters,
}

/// What became of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision<Event, Scores, const LINES: usize> {
    /// The event.
    pub event: Event,
    /// What the models gave.
    pub scores: Scores,
    /// For each line, whether it keeps the event.
    pub accepted_by: [bool; LINES],
}

/// Totals since the menu was made. Each event seen is in exactly one of the next five.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Events that were offered.
    pub seen: u64,
    /// Those that some line kept.
    pub accepted: u64,
    /// Those that passed some threshold, but that the prescales all let go.
    pub prescaled: u64,
    /// Those that passed no threshold.
    pub rejected: u64,
    /// Those that found the queue full.
    pub dropped: u64,
    /// Those that are still in the queue.
    pub waiting: u64,
    /// The ticks from the first event to the last.
    pub elapsed_ticks: u64,
    /// The dead time: the ticks between events in which the queue was full throughout.
    pub dead_ticks: u64,
}

impl<'a, Event, Scores, const LINES: usize> Menu<'a, Event, Scores, LINES> {
    /// `score` runs the models, once for each event.
    pub fn new(
        backlog: Backlog<'a, Event>,
        score: fn(&Event) -> Scores,
        lines: [Line<Scores>; LINES],
    ) -> Self {
        Menu { backlog, score, lines, counters: Counters::default() }
    }

    /// Decides on the oldest event that is waiting, if there is one.
    pub fn poll(&mut self) -> Option<Decision<Event, Scores, LINES>> {
        self.backlog.update(&mut self.counters);
        let event = self.backlog.take()?;
        let scores = (self.score)(&event);
        let (mut passes, mut accepted_by) = (false, [false; LINES]);
        for (line, accepts) in self.lines.iter_mut().zip(&mut accepted_by) {
            if line.passes(&scores) {
                passes = true;
                *accepts = line.survives_prescale();
            }
        }
        let decision = Decision { event, scores, accepted_by };
        *match (decision.is_accepted(), passes) {
            (true, _) => &mut self.counters.accepted,
            (false, true) => &mut self.counters.prescaled,
            (false, false) => &mut self.counters.rejected,
        } += 1;
        Some(decision)
    }

    /// The line of this name, to change or to read.
    pub fn line(&mut self, name: &str) -> Option<&mut Line<Scores>> {
        self.lines.iter_mut().find(|line| line.name == name)
    }

    /// The totals so far.
    pub fn counters(&mut self) -> Counters {
        self.backlog.update(&mut self.counters);
        let Counters { accepted, prescaled, rejected, dropped, waiting, .. } = self.counters;
        Counters { seen: accepted + prescaled + rejected + dropped + waiting, ..self.counters }
    }
}

impl<Event, Scores, const LINES: usize> Decision<Event, Scores, LINES> {
    /// Whether any line keeps the event.
    pub fn is_accepted(&self) -> bool {
        self.accepted_by.contains(&true)
    }
}

#[cfg(test)]
mod tests;
