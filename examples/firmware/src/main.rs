//! A timer interrupt feeds ADC samples to a trigger menu of two models, first at a rate that it can
//! handle and then at ten times its limit.

#![no_std]
#![no_main]

mod detector;

#[allow(unused)]
mod trees {
    include!(concat!(env!("OUT_DIR"), "/trees/mod.rs"));
}

#[allow(unused)]
mod network {
    include!(concat!(env!("OUT_DIR"), "/network/mod.rs"));
}

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::entry;
use semihosting::println;
use trigsmith_runtime_nostd::menu::{Counters, Line, Menu, Queue};

/// ADC counts, which are the codes of both models' ports.
type Event = [trees::Input; trees::INPUTS];

struct Scores {
    trees: i64,
    network: i64,
}

/// A raw score of 1, as `ports.toml` declares the outputs.
const ONE: i64 = 256;
const EVENTS_PER_RUN: u32 = 10_000;

fn score(event: &Event) -> Scores {
    Scores { trees: trees::predict(event)[0].into(), network: network::predict(event)[0].into() }
}

#[entry]
fn main() -> ! {
    let mut timer = cortex_m::Peripherals::take().unwrap().SYST;
    let limit = self_test(&mut timer);

    let queue = cortex_m::singleton!(: Queue<Event, 16> = Queue::new()).unwrap();
    let (intake, backlog) = queue.split();
    detector::connect(intake);
    let lines = [
        Line::new("tight", |scores: &Scores| scores.network, 2 * ONE),
        Line::new("both", |scores: &Scores| scores.trees.min(scores.network), 0),
        Line::new("monitor", |scores: &Scores| scores.trees, -2 * ONE).prescaled(100),
    ];
    let mut menu = Menu::new(backlog, score, lines);

    run(&mut menu, &mut timer, "half the limit", 2 * limit);
    menu.line("tight").unwrap().threshold = 3 * ONE;
    run(&mut menu, &mut timer, "ten times the limit", limit / 10);
    for line in &menu.lines {
        println!("line {}: accepted {}, prescaled {}", line.name, line.accepted, line.prescaled);
    }
    semihosting::process::exit(0)
}

/// Checks both models' bits on this processor. Gives the most cycles that they take together.
fn self_test(timer: &mut SYST) -> u32 {
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(0xff_ffff);
    timer.clear_current();
    timer.enable_counter();
    // SysTick has 24 bits, and counts down.
    let cycles = || !SYST::get_current();
    let (trees, network) = (trees::self_test(24, cycles), network::self_test(24, cycles));
    println!("trees: {trees:?}\nnetwork: {network:?}");
    assert_eq!((trees.mismatches, network.mismatches), (0, 0));
    trees.most_cycles + network.most_cycles
}

/// Takes an event every so many cycles for a while, and prints the totals so far.
fn run<const LINES: usize>(
    menu: &mut Menu<Event, Scores, LINES>,
    timer: &mut SYST,
    rate: &str,
    period: u32,
) {
    let last = detector::sent() + EVENTS_PER_RUN;
    detector::start(timer, period);
    while detector::sent() < last {
        // On a board, read out the event if its decision `is_accepted`.
        menu.poll();
    }
    detector::stop(timer);
    while menu.poll().is_some() {}
    let Counters {
        seen, accepted, prescaled, rejected, dropped, elapsed_ticks, dead_ticks, ..
    } = menu.counters();
    println!(
        "{rate}: sent {}, seen {seen}, accepted {accepted}, prescaled {prescaled}, rejected {rejected}, \
         dropped {dropped}, cycles {elapsed_ticks}, dead {dead_ticks}",
        detector::sent()
    );
}
