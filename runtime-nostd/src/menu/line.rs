//! One threshold of a menu, with its prescale and its counts.

/// Keeps events whose score is at or above a threshold.
pub struct Line<Scores> {
    /// What [`super::Menu::line`] finds it by.
    pub name: &'static str,
    /// The lowest score that passes, as an output code.
    pub threshold: i64,
    /// One in so many of the events that pass is kept. With 0, none is.
    pub prescale: u32,
    /// The events that it has kept.
    pub accepted: u64,
    /// The events that passed, but that the prescale let go.
    pub prescaled: u64,
    score: fn(&Scores) -> i64,
    since_accepted: u32,
}

impl<Scores> Line<Scores> {
    /// A line that keeps every event that passes. `score` picks its score from the models' outputs.
    pub const fn new(name: &'static str, score: fn(&Scores) -> i64, threshold: i64) -> Self {
        Line { name, threshold, prescale: 1, accepted: 0, prescaled: 0, score, since_accepted: 0 }
    }

    /// The same line with a prescale.
    #[must_use]
    pub const fn prescaled(self, prescale: u32) -> Self {
        Line { prescale, ..self }
    }

    pub(super) fn passes(&self, scores: &Scores) -> bool {
        (self.score)(scores) >= self.threshold
    }

    /// Counts an event that has passed, and says whether it is kept.
    pub(super) fn survives_prescale(&mut self) -> bool {
        self.since_accepted = self.since_accepted.saturating_add(1);
        let is_kept = self.prescale != 0 && self.since_accepted >= self.prescale;
        if is_kept {
            self.since_accepted = 0;
            self.accepted += 1;
        } else {
            self.prescaled += 1;
        }
        is_kept
    }
}
