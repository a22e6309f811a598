//! Two-term common subexpression elimination: the greedy search for sums of two digits that recur.
//!
//! Taking a digit from a coefficient never gives it a choice of digit that it lacked, so a
//! pattern's matches only dwindle. A pattern is therefore counted again only when it comes to the
//! top of the queue.

use std::collections::BinaryHeap;

use super::digits::{self, Digit};
use super::{Graph, Input, Term, add, sum_of};

/// No two digits of a 32-bit weight are further apart.
const MAX_DISTANCE: i32 = 33;

/// What an adder costs apart from its overlapping bits, in bits.
const ADDER_OVERHEAD: usize = 4;

/// What is left of one node's coefficient in one output.
#[derive(Clone, Copy)]
struct Use {
    output: usize,
    coefficient: i64,
    choices: [u64; 2],
}

/// A digit of node `a`, with one of node `b` that is `distance` places higher.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    b: u32,
    a: u32,
    distance: i8,
    opposite: bool,
}

/// An output that has a pattern, and the digit of `a` there.
type Match = (usize, Digit);

pub(super) struct Search {
    nodes: Vec<Input>,
    adders: Vec<[Term; 2]>,
    /// For each node, by ascending output.
    uses: Vec<Vec<Use>>,
    /// For each output, the nodes that it uses.
    members: Vec<Vec<usize>>,
    /// For each output, how much its sum of `2^depth` may still grow.
    room: Vec<u64>,
    queue: BinaryHeap<(u32, Pattern)>,
}

impl Use {
    fn new(output: usize, coefficient: i64) -> Self {
        Use { output, coefficient, choices: digits::choices(coefficient) }
    }
}

impl Pattern {
    fn partner(self, digit: Digit) -> Digit {
        let place = digit.place.wrapping_add_signed(self.distance.into());
        Digit { place, negative: digit.negative != self.opposite }
    }

    /// The pattern's two terms where `a` has this digit.
    fn terms(self, digit: Digit) -> [Term; 2] {
        [term(self.a as usize, digit), term(self.b as usize, self.partner(digit))]
    }

    fn adder(self) -> [Term; 2] {
        let [a, b] = self.terms(Digit { place: MAX_DISTANCE as u32, negative: false });
        add(a, b, 0).0
    }

    /// The digits of `a` whose partners `b` has.
    fn candidates(self, a: &Use, b: &Use) -> [u64; 2] {
        [0, 1].map(|sign| {
            let partners = b.choices[sign ^ usize::from(self.opposite)];
            let places = self.distance.unsigned_abs();
            a.choices[sign]
                & if self.distance < 0 { partners << places } else { partners >> places }
        })
    }
}

fn term(node: usize, digit: Digit) -> Term {
    Term { node, shift: digit.place, negative: digit.negative }
}

/// Visits the uses of two nodes in each output that has both.
fn together(a: &[Use], b: &[Use], mut visit: impl FnMut(&Use, &Use)) {
    let (mut i, mut j) = (0, 0);
    while let (Some(left), Some(right)) = (a.get(i), b.get(j)) {
        if left.output == right.output {
            visit(left, right);
        }
        i += usize::from(left.output <= right.output);
        j += usize::from(right.output <= left.output);
    }
}

impl Search {
    pub fn new(inputs: &[Input]) -> Self {
        Search {
            nodes: inputs.to_vec(),
            adders: vec![],
            uses: vec![vec![]; inputs.len()],
            members: vec![],
            room: vec![],
            queue: BinaryHeap::new(),
        }
    }

    pub fn add_output(&mut self, weights: &[i32], room: u64) {
        let members: Vec<usize> = (0..weights.len()).filter(|&node| weights[node] != 0).collect();
        for &node in &members {
            self.uses[node].push(Use::new(self.members.len(), weights[node].into()));
        }
        self.members.push(members);
        self.room.push(room);
    }

    pub fn run(mut self) -> Graph {
        (0..self.nodes.len()).for_each(|node| self.enqueue_patterns(node));
        let mut matches = vec![];
        while let Some((bound, pattern)) = self.queue.pop() {
            self.find(pattern, &mut matches);
            match self.worth(pattern, matches.len()) {
                0 => {}
                worth if worth < bound => self.queue.push((worth, pattern)),
                _ => self.extract(pattern, &matches),
            }
        }
        let mut outputs = vec![vec![]; self.members.len()];
        for (node, uses) in self.uses.iter().enumerate() {
            for used in uses {
                let terms = digits::shortest(used.coefficient).map(|digit| term(node, digit));
                outputs[used.output].extend(terms);
            }
        }
        Graph { adders: self.adders, outputs }
    }

    /// What sharing a pattern saves. An addition costs more the more its operands overlap. Among
    /// near equals, nodes that few outputs use go first, as they have the fewest other chances.
    fn worth(&self, pattern: Pattern, matches: usize) -> u32 {
        if matches < 2 {
            return 0;
        }
        let nodes = [pattern.a as usize, pattern.b as usize];
        let [a, b] = nodes.map(|node| self.nodes[node].bits() as i32);
        let distance = i32::from(pattern.distance);
        let overlap = (a.min(b + distance) - distance.max(0)).max(0) as usize;
        let rarity: usize = nodes.iter().map(|&node| self.room.len() - self.uses[node].len()).sum();
        (10 * (matches - 1) * (overlap + ADDER_OVERHEAD) + 3 * rarity) as u32
    }

    /// How much one match adds to an output's sum of `2^depth`.
    fn growth(&self, pattern: Pattern) -> u64 {
        let [a, b] = [pattern.a, pattern.b].map(|node| 1u64 << self.nodes[node as usize].depth);
        a.abs_diff(b)
    }

    /// Queues the patterns that `b` forms with itself and with earlier nodes.
    fn enqueue_patterns(&mut self, b: usize) {
        let outputs = self.uses[b].iter().map(|used| &self.members[used.output]);
        let mut partners: Vec<usize> = outputs.flatten().copied().filter(|&a| a <= b).collect();
        partners.sort_unstable();
        partners.dedup();
        let mut counts = [0; 4 * MAX_DISTANCE as usize + 2];
        let mut seen = vec![];
        for a in partners {
            together(&self.uses[a], &self.uses[b], |left, right| {
                for x in digits::each(left.choices) {
                    for y in digits::each(right.choices).filter(|y| a != b || y.place > x.place) {
                        let distance = y.place as i32 - x.place as i32;
                        let opposite = x.negative != y.negative;
                        let slot = 2 * (distance + MAX_DISTANCE) as usize + usize::from(opposite);
                        if counts[slot] == 0 {
                            let (a, b, distance) = (a as u32, b as u32, distance as i8);
                            seen.push((slot, Pattern { a, b, distance, opposite }));
                        }
                        counts[slot] += 1;
                    }
                }
            });
            for (slot, pattern) in seen.drain(..) {
                let matches = std::mem::take(&mut counts[slot]);
                if matches > 1 {
                    self.queue.push((self.worth(pattern, matches), pattern));
                }
            }
        }
    }

    /// Lists matches that can all be taken at once within the limit on depth.
    fn find(&self, pattern: Pattern, matches: &mut Vec<Match>) {
        matches.clear();
        let growth = self.growth(pattern);
        together(&self.uses[pattern.a as usize], &self.uses[pattern.b as usize], |a, b| {
            let mut room = self.room[a.output];
            // With one node on both sides, both digits come out of the first coefficient.
            let (mut left, other) = ([a.coefficient, b.coefficient], pattern.a != pattern.b);
            for digit in digits::each(pattern.candidates(a, b)) {
                let partner = pattern.partner(digit);
                let mut rest = left;
                rest[0] -= digit.value();
                if room >= growth && digit.is_in(left[0]) && partner.is_in(rest[usize::from(other)])
                {
                    rest[usize::from(other)] -= partner.value();
                    (left, room) = (rest, room - growth);
                    matches.push((a.output, digit));
                }
            }
        });
    }

    /// Makes an adder of a pattern, and uses it for each match.
    fn extract(&mut self, pattern: Pattern, matches: &[Match]) {
        let (node, adder, growth) = (self.nodes.len(), pattern.adder(), self.growth(pattern));
        self.nodes.push(sum_of(&adder, &self.nodes));
        self.adders.push(adder);
        self.uses.push(vec![]);
        for &(output, digit) in matches {
            let place = digit.place.min(pattern.partner(digit).place);
            self.change(pattern.a as usize, output, -digit.value());
            self.change(pattern.b as usize, output, -pattern.partner(digit).value());
            self.change(node, output, Digit { place, ..digit }.value());
            self.room[output] -= growth;
        }
        self.enqueue_patterns(node);
    }

    fn change(&mut self, node: usize, output: usize, by: i64) {
        let uses = &mut self.uses[node];
        match uses.binary_search_by_key(&output, |used| used.output) {
            Ok(index) if uses[index].coefficient == -by => {
                uses.remove(index);
                self.members[output].retain(|&member| member != node);
            }
            Ok(index) => uses[index] = Use::new(output, uses[index].coefficient + by),
            Err(index) => {
                uses.insert(index, Use::new(output, by));
                self.members[output].push(node);
            }
        }
    }
}
