//! Checks what a board gave against what it should have.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::{Bus, Frame, Pattern};

/// How a capture compares with the events that it should hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comparison {
    /// The events that were sent.
    pub events: usize,
    /// The clocks from an event's inputs to its outputs.
    pub latency: usize,
    /// The clocks at which something is wrong.
    pub wrong_clocks: usize,
    /// The first thing that is wrong.
    pub first: Option<Fault>,
}

/// One thing that is wrong in a capture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    /// The row of the capture.
    pub clock: usize,
    /// The link's number.
    pub link: usize,
    /// An output's name, or `valid` for the link's flag.
    pub field: String,
    /// What it should be.
    pub expected: i64,
    /// What it is, or `None` past the end of the capture.
    pub found: Option<i64>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Fault { clock, link, field, expected, found } = self;
        write!(f, "clock {clock}, link {link}, field {field:?}: expected {expected}, ")?;
        match found {
            Some(found) => write!(f, "found {found}"),
            None => write!(f, "but the capture has ended"),
        }
    }
}

/// Compares a capture of the bus's links with `answers`, which have their inputs' clocks. Bits
/// that belong to no port, and the words of idle frames, may be anything.
pub fn compare(
    bus: &Bus,
    answers: &[(usize, Vec<i64>)],
    captured: &Pattern,
    latency: usize,
) -> Comparison {
    let due: HashMap<usize, &[i64]> =
        answers.iter().map(|(clock, codes)| (clock + latency, &**codes)).collect();
    let recorded = captured.clocks.iter().enumerate().filter_map(|(clock, frames)| {
        let expected = due.get(&clock).copied();
        let flag = captured.has_flags.then(|| wrong_flag(bus, clock, frames, expected.is_some()));
        flag.flatten().or_else(|| wrong_field(bus, clock, frames, expected?))
    });
    let late = answers
        .iter()
        .map(|(clock, _)| clock + latency)
        .filter(|&clock| clock >= captured.clocks.len());
    let lost = late.map(|clock| Fault {
        clock,
        link: bus.links()[0],
        field: "valid".into(),
        expected: 1,
        found: None,
    });
    let mut faults = recorded.chain(lost).peekable();
    let first = faults.peek().cloned();
    Comparison { events: answers.len(), latency, wrong_clocks: faults.count(), first }
}

fn wrong_flag(bus: &Bus, clock: usize, frames: &[Frame], valid: bool) -> Option<Fault> {
    let link = bus.links()[frames.iter().position(|frame| frame.valid != valid)?];
    Some(Fault {
        clock,
        link,
        field: "valid".into(),
        expected: valid.into(),
        found: Some((!valid).into()),
    })
}

fn wrong_field(bus: &Bus, clock: usize, frames: &[Frame], codes: &[i64]) -> Option<Fault> {
    let right = bus.pack(codes);
    bus.fields().enumerate().find_map(|(index, (port, pieces))| {
        let piece = pieces.iter().find(|piece| piece.read(frames) != piece.read(&right))?;
        let (link, found) = (bus.links()[piece.column], Some(bus.unpack(frames)[index]));
        Some(Fault { clock, link, field: port.name.clone(), expected: codes[index], found })
    })
}
