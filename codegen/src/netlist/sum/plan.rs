//! Chooses the next adder for a heap of bits, from the heights of its columns alone. The adders are
//! generalised parallel counters (GPCs) on a carry chain.
//!
//! A position of a carry chain is one LUT. It adds one bit that feeds the chain directly, and one
//! bit of any function of five more. So an adder is a run of segments, and each counts up to five
//! bits of the heap on top of its direct ones. The best remove five bits with three LUTs, where a
//! plain adder removes three.

use trigsmith_cost::area::ADDEND_INPUTS;

/// A segment is never longer than the number of bits that it can count.
const LONGEST: usize = ADDEND_INPUTS;

/// What one column offers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Height {
    /// Plain wires, and inverted ones.
    pub wires: [usize; 2],
    /// Whether the constant has a bit here.
    pub one: bool,
}

/// What feeds a carry chain directly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Direct {
    #[default]
    Zero,
    One,
    Wire {
        inverted: bool,
    },
}

/// What one position of an adder takes from its column.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub direct: Direct,
    /// The wires, and the constant's bit, that the segment counts.
    pub counted: usize,
    pub counts_one: bool,
}

/// Adjacent positions that share one function.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Segment {
    /// The carry into the adder, in its first segment.
    pub carry: Direct,
    positions: [Position; LONGEST],
    length: usize,
    taken: usize,
    left_behind: usize,
    luts: usize,
}

/// One adder.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub start: usize,
    /// The wires that feed its chain directly are all inverted, or all plain.
    pub inverted: bool,
    pub segments: Vec<Segment>,
}

/// What an adder is for.
#[derive(Clone, Copy)]
enum Goal {
    /// To remove the most bits, at this price in bits for each LUT.
    Reduce(f64),
    /// To take every bit, with the fewest LUTs.
    Finish,
}

impl Height {
    pub fn total(self) -> usize {
        self.wires[0] + self.wires[1] + usize::from(self.one)
    }

    /// Takes a bit for the chain. One of the other polarity needs an inverter.
    fn take_direct(&mut self, inverted: bool, any_polarity: bool) -> Direct {
        let usable =
            [Some(inverted), (any_polarity && self.total() > 1 && !self.one).then_some(!inverted)];
        match usable.into_iter().flatten().find(|&kind| self.wires[usize::from(kind)] > 0) {
            Some(inverted) => {
                self.wires[usize::from(inverted)] -= 1;
                Direct::Wire { inverted }
            }
            None if std::mem::take(&mut self.one) => Direct::One,
            None => Direct::Zero,
        }
    }
}

impl Segment {
    pub fn positions(&self) -> &[Position] {
        &self.positions[..self.length]
    }

    /// Takes all that it can from the first `length` of the remaining columns, lowest first.
    fn fill(columns: &[Height], length: usize, inverted: bool, first: bool, any: bool) -> Segment {
        let mut segment = Segment { length, ..Segment::default() };
        let mut inputs = ADDEND_INPUTS;
        // What passes the top column is dropped, so a segment that ends there cannot overflow.
        let mut room = if length == columns.len() { usize::MAX } else { (1 << length) - 1 };
        for (place, &column) in columns[..length].iter().enumerate() {
            let mut rest = column;
            let direct = rest.take_direct(inverted, any);
            if first && place == 0 {
                segment.carry = rest.take_direct(inverted, false);
            }
            let counted = (rest.wires[0] + rest.wires[1]).min(inputs).min(room >> place);
            let counts_one = rest.one && room >> place > counted;
            let count = counted + usize::from(counts_one);
            (inputs, room) = (inputs - counted, room - (count << place));
            segment.positions[place] = Position { direct, counted, counts_one };
            segment.left_behind += rest.total() - count;
            segment.taken += column.total() - (rest.total() - count);
            let varies = inputs < ADDEND_INPUTS || matches!(direct, Direct::Wire { .. });
            segment.luts +=
                usize::from(varies) + usize::from(direct == Direct::Wire { inverted: !inverted });
        }
        segment
    }

    fn worth(&self, goal: Goal) -> f64 {
        match goal {
            Goal::Reduce(price) => self.taken as f64 - self.length as f64 * (1.0 + price),
            Goal::Finish if self.left_behind > 0 => f64::NEG_INFINITY,
            Goal::Finish => -(self.luts as f64),
        }
    }
}

/// The adder that gains the most, if any removes more than `price` bits for each LUT.
pub(super) fn reduce(columns: &[Height], price: f64) -> Option<Plan> {
    let plans = [false, true]
        .map(|inverted| best(columns, inverted, Goal::Reduce(price), 0..columns.len()));
    let (worth, plan) = most(plans)?;
    (worth > 0.0).then_some(plan)
}

/// The one adder that takes every bit from the column `start` up, if there is one.
pub(super) fn finish(columns: &[Height], start: usize) -> Option<Plan> {
    // An inverted result is free to logic, but needs inverters at a port.
    let plans = [false, true].map(|inverted| {
        let (worth, plan) = best(columns, inverted, Goal::Finish, start..start + 1);
        (worth - if inverted { (columns.len() - start) as f64 / 2.0 } else { 0.0 }, plan)
    });
    most(plans).filter(|(worth, _)| worth.is_finite()).map(|(_, plan)| plan)
}

/// The best adder that starts in one of `starts`, by dynamic programming from the top column.
fn best(
    columns: &[Height],
    inverted: bool,
    goal: Goal,
    starts: std::ops::Range<usize>,
) -> (f64, Plan) {
    let (stop, polarities): (f64, &[bool]) = match goal {
        Goal::Reduce(_) => (-1.0, &[false]),
        Goal::Finish => (f64::NEG_INFINITY, &[false, true]),
    };
    // For each column, the best way to go on from it, where stopping adds a carry to the heap.
    let mut onward: Vec<(f64, Option<Segment>)> = vec![(0.0, None); columns.len() + 1];
    let step = |onward: &[(f64, Option<Segment>)], at: usize, first: bool| {
        let lengths = 1..=LONGEST.min(columns.len() - at);
        let segments = lengths.flat_map(|length| {
            polarities
                .iter()
                .map(move |&any| Segment::fill(&columns[at..], length, inverted, first, any))
        });
        let worths = segments.map(|s| (s.worth(goal) + onward[at + s.length].0, Some(s)));
        most(worths).unwrap_or((f64::NEG_INFINITY, None))
    };
    for at in (starts.start..columns.len()).rev() {
        onward[at] = most([(stop, None), step(&onward, at, false)]).unwrap_or((stop, None));
    }
    let openings = starts.map(|at| {
        let (worth, segment) = step(&onward, at, true);
        (worth, (at, segment))
    });
    let (worth, (start, mut next)) = most(openings).unwrap_or((f64::NEG_INFINITY, (0, None)));
    let (mut segments, mut at) = (vec![], start);
    while let Some(segment) = next {
        segments.push(segment);
        at += segment.length;
        next = onward[at].1;
    }
    (worth, Plan { start, inverted, segments })
}

/// The first of the entries that are worth the most.
fn most<T>(entries: impl IntoIterator<Item = (f64, T)>) -> Option<(f64, T)> {
    entries.into_iter().reduce(|best, entry| if entry.0 > best.0 + 1e-9 { entry } else { best })
}
