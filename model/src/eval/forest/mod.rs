//! Evaluation of a forest for a block of events. Every way gives the bits of [`Forest::sum`].

mod lanes;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::lanes::Lanes;
use self::walk::Walk;
use crate::Forest;

/// Fewer events than this are faster one by one.
const FEW_EVENTS: usize = 24;
/// About how many splits can be laid out in the time that the plain walk takes for one tree.
const SPLITS_PER_WALK: usize = 16;

/// A forest laid out for speed, once it has been given enough events to repay that.
#[derive(Default)]
pub(super) struct Prepared {
    events_seen: AtomicUsize,
    layout: OnceLock<Layout>,
}

enum Layout {
    Lanes(Lanes),
    Walk(Walk),
}

impl Prepared {
    pub fn sums(&self, forest: &Forest<f64>, rows: &[f64], width: usize) -> Vec<f64> {
        match self.layout(forest, rows.len() / width) {
            Some(Layout::Lanes(lanes)) => lanes.sums(&forest.base, rows, width),
            Some(Layout::Walk(walk)) => walk.sums(forest, rows, width),
            None => rows.chunks_exact(width).flat_map(|row| forest.sum(features(row))).collect(),
        }
    }

    fn layout(&self, forest: &Forest<f64>, events: usize) -> Option<&Layout> {
        if events < FEW_EVENTS {
            return None;
        }
        let repays = || {
            let seen = self.events_seen.fetch_add(events, Ordering::Relaxed) + events;
            let splits: usize = forest.trees.iter().map(|tree| tree.splits.len()).sum();
            seen * forest.trees.len() * SPLITS_PER_WALK >= splits
        };
        let lay_out =
            || Lanes::new(forest).map_or_else(|| Layout::Walk(Walk::new(forest)), Layout::Lanes);
        self.layout.get().or_else(|| repays().then(|| self.layout.get_or_init(lay_out)))
    }
}

/// Files cannot hold infinite thresholds, so the largest finite numbers stand for them.
#[inline(always)]
fn finite(x: f64) -> f64 {
    x.clamp(f64::MIN, f64::MAX)
}

fn features(row: &[f64]) -> impl Fn(usize) -> Option<f64> {
    |feature| Some(finite(row[feature])).filter(|x| !x.is_nan())
}
