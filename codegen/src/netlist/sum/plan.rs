//! Chooses the next adder for a heap of bits, from the heights of its columns alone. The adders are
//! generalised parallel counters (GPCs) on a carry chain.
//!
//! A position of a carry chain is one LUT. It adds one bit that feeds the chain directly, and one
//! bit of any function of a few more: five on AMD's slices. So an adder is a run of segments, and
//! each counts that many bits of the heap on top of its direct ones. The best remove five bits with
//! three LUTs, where a plain adder removes three.
//!
//! A LUT's second output can feed the chain in the place of a direct bit, so that the position adds
//! 0, 1 or 2. Two LUTs then remove four bits: the (0, 6) atom of Kumm and Zipf (2014).

use trigsmith_cost::area::PAIRED_INPUTS;

/// A segment is never longer than the number of bits that it can count.
const LONGEST: usize = PAIRED_INPUTS;

/// What the positions of a carry chain can do.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    /// The bits that a segment can count.
    pub inputs: usize,
    /// Whether both outputs of a LUT may be used.
    pub is_dual: bool,
}

/// How a segment feeds its chain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Feed {
    /// With wires of the adder's own polarity.
    Plain,
    /// With others too, through inverters.
    Inverters,
    /// With others too, through the second output, which takes one input from the count.
    SecondOutput,
    /// Its top position is fed by the count alone.
    Doubled,
}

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
    /// Whether its top position takes no direct bit, and adds up to 2 of the count.
    pub is_doubled: bool,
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

/// The terms of the search for one adder.
#[derive(Clone, Copy)]
struct Adder {
    chain: Chain,
    inverted: bool,
    goal: Goal,
}

/// What an adder is for.
#[derive(Clone, Copy, PartialEq)]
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
    fn fill(columns: &[Height], length: usize, adder: Adder, first: bool, feed: Feed) -> Segment {
        let (inverted, is_doubled) = (adder.inverted, feed == Feed::Doubled);
        let mut segment = Segment { length, is_doubled, ..Segment::default() };
        let most = adder.chain.inputs - usize::from(feed == Feed::SecondOutput);
        let mut inputs = most;
        // What passes the top column is dropped, so a segment that ends there cannot overflow.
        let highest = ((2 + usize::from(is_doubled)) << (length - 1)) - 1;
        let mut room = if length == columns.len() && !is_doubled { usize::MAX } else { highest };
        for (place, &column) in columns[..length].iter().enumerate() {
            let mut rest = column;
            let direct = match feed {
                Feed::Doubled if place + 1 == length => Direct::Zero,
                _ => {
                    rest.take_direct(inverted, matches!(feed, Feed::Inverters | Feed::SecondOutput))
                }
            };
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
            let varies = inputs < most || matches!(direct, Direct::Wire { .. });
            let inverts = feed == Feed::Inverters && direct == Direct::Wire { inverted: !inverted };
            segment.luts += usize::from(varies) + usize::from(inverts);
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

impl Chain {
    /// The most bits that a LUT can remove.
    pub fn best_rate(self) -> f64 {
        match self.inputs {
            _ if self.is_dual => 2.0,
            5.. => 5.0 / 3.0,
            3.. => 1.5,
            _ => 1.0,
        }
    }

    /// The adder that gains the most, if any removes more than `price` bits for each LUT.
    pub fn reduce(self, columns: &[Height], price: f64) -> Option<Plan> {
        let adder = |inverted| Adder { chain: self, inverted, goal: Goal::Reduce(price) };
        let has_wires =
            |&inverted: &bool| columns.iter().any(|c| c.wires[usize::from(inverted)] > 0);
        let polarities = [false, true].into_iter().filter(has_wires);
        let (worth, plan) = most(polarities.map(|p| adder(p).best(columns, 0..columns.len())))?;
        (worth > 0.0).then_some(plan)
    }

    /// The one adder that takes every bit from the column `start` up, if there is one.
    pub fn finish(self, columns: &[Height], start: usize) -> Option<Plan> {
        // A position takes a direct bit, a carry, a constant and what it counts.
        if columns.iter().any(|column| column.total() > self.inputs + 3) {
            return None;
        }
        // An inverted result is free to logic, but needs inverters at a port.
        let plans = [false, true].map(|inverted| {
            let (worth, plan) =
                Adder { chain: self, inverted, goal: Goal::Finish }.best(columns, start..start + 1);
            (worth - if inverted { (columns.len() - start) as f64 / 2.0 } else { 0.0 }, plan)
        });
        most(plans).filter(|(worth, _)| worth.is_finite()).map(|(_, plan)| plan)
    }
}

impl Adder {
    /// The best one that starts in one of `starts`, by dynamic programming from the top column.
    fn best(self, columns: &[Height], starts: std::ops::Range<usize>) -> (f64, Plan) {
        let stop = if self.goal == Goal::Finish { f64::NEG_INFINITY } else { -1.0 };
        // For each column, the best way to go on from it, where stopping adds a carry to the heap.
        let mut onward: Vec<(f64, Option<Segment>)> = vec![(0.0, None); columns.len() + 1];
        let step = |onward: &[(f64, Option<Segment>)], at: usize, first: bool| {
            let segments = self.segments(&columns[at..], first);
            let worths = segments.map(|s| (s.worth(self.goal) + onward[at + s.length].0, Some(s)));
            most(worths).unwrap_or((f64::NEG_INFINITY, None))
        };
        for at in (starts.start + 1..columns.len()).rev() {
            onward[at] = most([(stop, None), step(&onward, at, false)]).unwrap_or((stop, None));
        }
        let openings = starts.filter(|&at| columns[at].total() > 1).map(|at| {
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
        (worth, Plan { start, inverted: self.inverted, segments })
    }

    /// The segments that are worth trying at the first of some columns.
    fn segments(self, columns: &[Height], first: bool) -> impl Iterator<Item = Segment> {
        let Adder { chain, inverted, goal } = self;
        // Past three positions a segment gains nothing, but may be the only way to finish.
        let longest =
            if goal == Goal::Finish { LONGEST } else { 3 }.min(chain.inputs).min(columns.len());
        (1..=longest).flat_map(move |length| {
            let lacks = |c: &Height| c.wires[usize::from(inverted)] == 0 && c.total() > 1;
            let is_mixed = columns[..length].iter().any(lacks);
            let feeds = [
                (Feed::Plain, true),
                (Feed::Inverters, is_mixed && goal == Goal::Finish),
                (Feed::SecondOutput, is_mixed && chain.is_dual),
                (Feed::Doubled, length == 2 && chain.is_dual && columns[0].total() > 4),
            ];
            let feeds = feeds.into_iter().filter(|(_, applies)| *applies);
            feeds.map(move |(feed, _)| Segment::fill(columns, length, self, first, feed))
        })
    }
}

/// The first of the entries that are worth the most.
fn most<T>(entries: impl IntoIterator<Item = (f64, T)>) -> Option<(f64, T)> {
    entries.into_iter().reduce(|best, entry| if entry.0 > best.0 + 1e-9 { entry } else { best })
}
