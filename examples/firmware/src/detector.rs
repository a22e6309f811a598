//! Stands in for the detector: a timer interrupt that offers one stored event on each tick.

use core::cell::Cell;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use cortex_m::interrupt::{self, Mutex};
use cortex_m::peripheral::SYST;
use cortex_m_rt::exception;
use trigsmith_runtime_nostd::menu::Intake;

use crate::Event;

static EVENTS: [Event; 256] = include!(concat!(env!("OUT_DIR"), "/events.rs"));

/// Holds the intake until the first interrupt takes it.
static HANDOVER: Mutex<Cell<Option<Intake<'static, Event>>>> = Mutex::new(Cell::new(None));
static PERIOD: AtomicU32 = AtomicU32::new(0);
static SENT: AtomicU32 = AtomicU32::new(0);

pub fn connect(intake: Intake<'static, Event>) {
    interrupt::free(|section| HANDOVER.borrow(section).set(Some(intake)));
}

/// Sends an event every so many cycles.
pub fn start(timer: &mut SYST, period: u32) {
    PERIOD.store(period, Relaxed);
    timer.set_reload(period - 1);
    timer.clear_current();
    timer.enable_interrupt();
}

pub fn stop(timer: &mut SYST) {
    timer.disable_interrupt();
}

/// The events that have been sent, counted apart from the menu.
pub fn sent() -> u32 {
    SENT.load(Relaxed)
}

#[exception]
fn SysTick() {
    static mut INTAKE: Option<Intake<'static, Event>> = None;
    static mut CYCLES: u32 = 0;

    if INTAKE.is_none() {
        *INTAKE = interrupt::free(|section| HANDOVER.borrow(section).take());
    }
    let Some(intake) = INTAKE else { return };
    *CYCLES = CYCLES.wrapping_add(PERIOD.load(Relaxed));
    // On a board, read the ADC here.
    intake.offer(EVENTS[sent() as usize % EVENTS.len()], *CYCLES);
    SENT.store(sent().wrapping_add(1), Relaxed);
}
