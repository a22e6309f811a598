//! One thread's share of the events, kept in order of the node that they have reached.

use std::ops::Range;

use super::bins::Bins;
use super::search::Cut;

/// Where a node's events are in a shard's order.
#[derive(Clone)]
pub struct Place {
    /// The events that the tree is fitted to.
    pub fitted: Range<usize>,
    /// Those that only pass through it, to be scored.
    pub others: Range<usize>,
}

/// A run of consecutive events.
pub struct Shard {
    events: Range<usize>,
    order: Vec<u32>,
    spare: Vec<u32>,
}

impl Shard {
    /// A shard of these events.
    pub fn new(events: Range<usize>) -> Self {
        Shard { order: vec![0; events.len()], spare: vec![0; events.len()], events }
    }

    /// Puts every event at the root of a new tree.
    pub fn reset(&mut self, is_fitted: impl Fn(usize) -> bool) -> Place {
        self.order.iter_mut().zip(self.events.start as u32..).for_each(|(slot, e)| *slot = e);
        let [fitted, others] = self.divide(0..self.order.len(), |event| is_fitted(event as usize));
        Place { fitted, others }
    }

    /// The events at a node that the tree is fitted to, in ascending order.
    pub fn fitted(&self, place: &Place) -> &[u32] {
        &self.order[place.fitted.clone()]
    }

    /// Sends a node's events to its left and right child.
    pub fn split(&mut self, place: &Place, bins: &Bins, cut: Cut) -> [Place; 2] {
        let goes_left = goes_left(bins, cut);
        let [fitted_left, fitted_right] = self.divide(place.fitted.clone(), &goes_left);
        let [others_left, others_right] = self.divide(place.others.clone(), &goes_left);
        [
            Place { fitted: fitted_left, others: others_left },
            Place { fitted: fitted_right, others: others_right },
        ]
    }

    /// Writes the leaf of each event at a node into this shard's part of a list.
    pub fn mark(&self, place: &Place, leaf: impl Fn(u32) -> u32, leaves: &mut [u32]) {
        for range in [&place.fitted, &place.others] {
            for &event in &self.order[range.clone()] {
                leaves[event as usize - self.events.start] = leaf(event);
            }
        }
    }

    /// A stable partition without branches, as nothing could predict them.
    fn divide(&mut self, range: Range<usize>, first: impl Fn(u32) -> bool) -> [Range<usize>; 2] {
        let events = &mut self.order[range.clone()];
        let spare = &mut self.spare[..events.len()];
        let mut kept = 0;
        for seen in 0..events.len() {
            let event = events[seen];
            events[kept] = event;
            spare[seen - kept] = event;
            kept += usize::from(first(event));
        }
        events[kept..].copy_from_slice(&spare[..range.len() - kept]);
        [range.start..range.start + kept, range.start + kept..range.end]
    }
}

/// Whether a cut sends an event left.
pub fn goes_left(bins: &Bins, cut: Cut) -> impl Fn(u32) -> bool {
    let column = bins.column(cut.feature);
    // Taking 1 away wraps the bin of missing values round to the top.
    let shift = u8::from(cut.missing_left != Some(true));
    move |event| column[event as usize].wrapping_sub(shift) <= cut.bin - shift
}
