//! Threshold events for a forest behind other operations, found by bisecting one input at a time.

use rand_chacha::ChaCha8Rng;

use super::random_event;
use crate::fixed::{Child, Format, Program, Split, Test, Tree, Value};

/// The inputs that are tried for each split, and the events that a tree is entered with.
const DRIVERS: usize = 3;
const STARTS: usize = 8;
/// An input with at most so many codes is tried at each, since it may be a category.
const FEW_CODES: i64 = 64;

/// A split, and the child that is taken there.
type Step<'t> = (&'t Split<i64>, Child);

/// The operations before a forest.
pub(super) struct Front<'a> {
    program: &'a Program,
    features: Value,
    missing: &'a [Option<i64>],
    formats: Vec<Format>,
    /// For each feature, the inputs that move it most.
    drivers: Vec<Vec<usize>>,
}

impl<'a> Front<'a> {
    pub fn new(
        program: &'a Program,
        features: Value,
        missing: &'a [Option<i64>],
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let formats: Vec<Format> = program.inputs.iter().map(|port| port.format).collect();
        let mut front = Front { program, features, missing, formats, drivers: vec![] };
        let mut effects: Vec<Vec<(u64, usize)>> = vec![vec![]; missing.len()];
        let bases = [0, 2, 6].map(|narrowing| random_event(&front.formats, narrowing, rng));
        let bases = bases.map(|base| (front.features(&base), base));
        for input in 0..front.formats.len() {
            let mut moves = vec![0u64; missing.len()];
            for (before, base) in &bases {
                for code in front.stops(base, input) {
                    let after = front.features(&with(base, input, code));
                    for (moved, (before, after)) in moves.iter_mut().zip(before.iter().zip(after)) {
                        *moved = before.abs_diff(after).max(*moved);
                    }
                }
            }
            let moved = effects.iter_mut().zip(moves).filter(|(_, moved)| *moved > 0);
            moved.for_each(|(effects, moved)| effects.push((moved, input)));
        }
        for mut effects in effects {
            effects.sort_unstable();
            front.drivers.push(effects.iter().rev().take(DRIVERS).map(|effect| effect.1).collect());
        }
        front
    }

    /// Events on either side of each threshold. Those that reach a split lead on to its children.
    pub fn tree_events(&self, tree: &Tree<i64>, rng: &mut ChaCha8Rng) -> Vec<Vec<i64>> {
        let start = |index: usize| random_event(&self.formats, index as u32, rng);
        let mut pending = vec![(tree.root(), vec![], Vec::from_iter((0..STARTS).map(start)))];
        let mut events = vec![];
        while let Some((node, path, starts)) = pending.pop() {
            let Child::Split(index) = node else { continue };
            let split = &tree.splits[index as usize];
            let side = |event: &[i64]| {
                self.stray(event, &path).is_none().then(|| self.child(event, split))
            };
            let sides = [split.left, split.right];
            let mut arrivals: [Vec<Vec<i64>>; 2] = sides.map(|child| {
                starts.iter().filter(|event| side(event) == Some(child)).cloned().collect()
            });
            let drivers = &self.drivers[split.feature];
            for (start, &input) in
                starts.iter().flat_map(|start| drivers.iter().map(move |input| (start, input)))
            {
                let mut found = [false; 2];
                for event in self.crossings(start, input, split) {
                    let event = self.back_on_path(event, input, &path);
                    let Some(at) = side(&event).map(|child| usize::from(child != split.left))
                    else {
                        continue;
                    };
                    found[at] = true;
                    arrivals[at].push(event.clone());
                    events.push(event);
                }
                if found == [true; 2] {
                    break;
                }
            }
            for (child, mut starts) in sides.into_iter().zip(arrivals) {
                starts.truncate(STARTS);
                pending.push((child, [&path[..], &[(split, child)]].concat(), starts));
            }
        }
        events
    }

    /// Where features share inputs, moving one may leave the path. This mends that by other inputs.
    fn back_on_path(&self, mut event: Vec<i64>, moved: usize, path: &[Step]) -> Vec<i64> {
        for _ in path {
            let Some((split, child)) = self.stray(&event, path) else { break };
            let others = self.drivers[split.feature].iter().filter(|&&input| input != moved);
            let mut tries = others.flat_map(|&input| self.crossings(&event, input, split));
            let Some(mended) = tries.find(|event| self.child(event, split) == child) else { break };
            event = mended;
        }
        event
    }

    /// The last step of a path that an event does not take.
    fn stray<'t>(&self, event: &[i64], path: &[Step<'t>]) -> Option<Step<'t>> {
        let features = self.features(event);
        path.iter().copied().rfind(|&(split, child)| self.side(&features, split) != child)
    }

    fn child(&self, event: &[i64], split: &Split<i64>) -> Child {
        self.side(&self.features(event), split)
    }

    fn side(&self, features: &[i64], split: &Split<i64>) -> Child {
        let code = features[split.feature];
        split.child((self.missing[split.feature] != Some(code)).then_some(code))
    }

    /// The event with one input at the neighbouring codes between which a split's feature passes
    /// each of its thresholds, and with that input missing.
    fn crossings(&self, event: &[i64], input: usize, split: &Split<i64>) -> Vec<Vec<i64>> {
        let feature = |code: i64| self.features(&with(event, input, code))[split.feature];
        let stops: Vec<(i64, i64)> =
            self.stops(event, input).into_iter().map(|code| (code, feature(code))).collect();
        let thresholds = match &split.test {
            Test::AtMost(code) => vec![*code],
            Test::Within(intervals) => intervals.iter().flat_map(|&[a, b]| [a - 1, b]).collect(),
        };
        let mut codes = Vec::from_iter(self.formats[input].missing);
        for threshold in thresholds {
            let straddles =
                |pair: &&[(i64, i64)]| (pair[0].1 > threshold) != (pair[1].1 > threshold);
            let Some(&[(mut low, first), (mut high, _)]) = stops.windows(2).find(straddles) else {
                continue;
            };
            while high - low > 1 {
                let middle = low.midpoint(high);
                *if (feature(middle) > threshold) == (first > threshold) {
                    &mut low
                } else {
                    &mut high
                } = middle;
            }
            codes.extend([low, high]);
        }
        codes.into_iter().map(|code| with(event, input, code)).collect()
    }

    /// Rising codes of an input, between two of which a feature is taken to go one way.
    fn stops(&self, event: &[i64], input: usize) -> Vec<i64> {
        match self.formats[input].ordinary() {
            [low, high] if high - low < FEW_CODES => (low..=high).collect(),
            [low, high] => vec![low, event[input].clamp(low, high), high],
        }
    }

    fn features(&self, event: &[i64]) -> Vec<i64> {
        self.program.trace_to(self.features, event).swap_remove(self.features.0)
    }
}

fn with(event: &[i64], input: usize, code: i64) -> Vec<i64> {
    let mut event = event.to_vec();
    event[input] = code;
    event
}
