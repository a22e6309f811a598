//! The queue between an interrupt and the main loop.
//!
//! Each shared word has one writer, so plain atomic loads and stores are enough. A Cortex-M0 has no
//! others.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use heapless::spsc;

use super::Counters;

/// Room for `N - 1` events.
pub struct Queue<Event, const N: usize> {
    events: spsc::Queue<Event, N>,
    shared: SharedCounters,
}

/// What the interrupt counts. They wrap, and the main loop extends them to 64 bits.
struct SharedCounters {
    dropped: AtomicU32,
    elapsed_ticks: AtomicU32,
    dead_ticks: AtomicU32,
}

/// The interrupt's end of a [`Queue`].
pub struct Intake<'a, Event> {
    producer: spsc::Producer<'a, Event>,
    shared: &'a SharedCounters,
    last_time: Option<u32>,
}

/// The main loop's end of a [`Queue`], which a [`super::Menu`] takes.
pub struct Backlog<'a, Event> {
    consumer: spsc::Consumer<'a, Event>,
    shared: &'a SharedCounters,
}

impl SharedCounters {
    const fn new() -> Self {
        let (dropped, elapsed_ticks) = (AtomicU32::new(0), AtomicU32::new(0));
        SharedCounters { dropped, elapsed_ticks, dead_ticks: AtomicU32::new(0) }
    }
}

impl<Event, const N: usize> Queue<Event, N> {
    /// An empty queue, which may be a `static`.
    pub const fn new() -> Self {
        Queue { events: spsc::Queue::new(), shared: SharedCounters::new() }
    }

    /// Its two ends. Counting starts here.
    pub fn split(&mut self) -> (Intake<'_, Event>, Backlog<'_, Event>) {
        self.shared = SharedCounters::new();
        let ((producer, consumer), shared) = (self.events.split(), &self.shared);
        (Intake { producer, shared, last_time: None }, Backlog { consumer, shared })
    }
}

impl<Event, const N: usize> Default for Queue<Event, N> {
    fn default() -> Self {
        Queue::new()
    }
}

impl<Event> Intake<'_, Event> {
    /// Queues an event, or drops it if there is no room. Says whether it was queued.
    ///
    /// `time` is its arrival in ticks of any 32-bit clock that counts up and wraps. Poll the menu at
    /// least once in each turn of that clock.
    pub fn offer(&mut self, event: Event, time: u32) -> bool {
        let add = |counter: &AtomicU32, amount| {
            counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed)
        };
        let interval = self.last_time.replace(time).map_or(0, |last| time.wrapping_sub(last));
        add(&self.shared.elapsed_ticks, interval);
        let is_queued = self.producer.enqueue(event).is_ok();
        if !is_queued {
            // Only this end fills the queue, so it has been full since the last event.
            add(&self.shared.dead_ticks, interval);
            add(&self.shared.dropped, 1);
        }
        is_queued
    }
}

impl<Event> Backlog<'_, Event> {
    pub(super) fn take(&mut self) -> Option<Event> {
        self.consumer.dequeue()
    }

    /// Brings up to date the counters that the interrupt changes.
    pub(super) fn update(&self, counters: &mut Counters) {
        let extend = |total: &mut u64, counter: &AtomicU32| {
            *total += u64::from(counter.load(Relaxed).wrapping_sub(*total as u32));
        };
        extend(&mut counters.dropped, &self.shared.dropped);
        extend(&mut counters.dead_ticks, &self.shared.dead_ticks);
        extend(&mut counters.elapsed_ticks, &self.shared.elapsed_ticks);
        counters.waiting = self.consumer.len() as u64;
    }
}
