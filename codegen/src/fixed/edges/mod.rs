//! Events that are likely to show a back end's mistakes.

mod front;

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use self::front::Front;
use super::{Child, Format, Op, Program, Range, Split, Test, Tree, Value};

const RANDOM_EVENTS: usize = 64;
/// The most inputs, and the most sums, that get events of their own.
const SINGLED_OUT: usize = 64;

impl Program {
    /// Seeded events, most telling first. After the extremes of all inputs come, in turn: the
    /// inputs that drive a sum to its ends, events that reach a split at its thresholds, and one
    /// input at an extreme, missing or outside its format. Random events are last.
    pub fn edge_cases(&self) -> impl Iterator<Item = Vec<i64>> + '_ {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let formats: Vec<Format> = self.inputs.iter().map(|port| port.format).collect();
        let all_at =
            |pick: usize| formats.iter().map(|format| special_codes(format)[pick]).collect();
        let extremes: Vec<Vec<i64>> = (0..SPECIAL_CODES).map(all_at).collect();
        let (mut random, mut singled_out) = (vec![], vec![]);
        for _ in 0..RANDOM_EVENTS {
            random.push(random_event(&formats, 0, &mut rng));
            random.push(random_event(&formats, 3, &mut rng));
            let special = |format| special_codes(format)[rng.random_range(0..SPECIAL_CODES)];
            random.push(formats.iter().map(special).collect());
        }
        for pick in 0..SPECIAL_CODES {
            for input in (0..formats.len()).step_by(formats.len().div_ceil(SINGLED_OUT)) {
                let mut event = random_event(&formats, 2, &mut rng);
                event[input] = special_codes(&formats[input])[pick];
                singled_out.push(event);
            }
        }
        let mut streams: VecDeque<Stream> = VecDeque::new();
        streams.push_back(Box::new(self.extreme_sums(&formats).into_iter()));
        for op in &self.ops {
            let Op::Forest { input, missing, forest } = op else { continue };
            let (formats, mut rng) = (formats.clone(), rng.clone());
            streams.push_back(if *input == Value::INPUTS {
                Box::new(
                    forest.trees.iter().flat_map(move |tree| tree_events(tree, &formats, &mut rng)),
                )
            } else {
                let front = Front::new(self, *input, missing, &mut rng);
                Box::new(
                    forest.trees.iter().flat_map(move |tree| front.tree_events(tree, &mut rng)),
                )
            });
        }
        streams.push_back(Box::new(singled_out.into_iter()));
        extremes.into_iter().chain(in_turn(streams)).chain(random)
    }

    /// For rows of the matrices on the inputs, the corners that give the lowest and highest sums.
    fn extreme_sums(&self, formats: &[Format]) -> Vec<Vec<i64>> {
        let rows = self.ops.iter().flat_map(|op| match op {
            Op::Matrix { input: Value::INPUTS, weights, .. } => weights.chunks(formats.len()),
            _ => [].chunks(1),
        });
        let corner = |row: &[i32], rising: bool| {
            let end = |(weight, format): (&i32, &Format)| {
                format.ordinary()[usize::from((*weight > 0) == rising)]
            };
            row.iter().zip(formats).map(end).collect()
        };
        rows.take(SINGLED_OUT).flat_map(|row| [corner(row, false), corner(row, true)]).collect()
    }
}

type Stream<'a> = Box<dyn Iterator<Item = Vec<i64>> + 'a>;

/// One event from each stream, round and round.
fn in_turn(mut streams: VecDeque<Stream>) -> impl Iterator<Item = Vec<i64>> {
    std::iter::from_fn(move || {
        loop {
            let mut stream = streams.pop_front()?;
            if let Some(event) = stream.next() {
                streams.push_back(stream);
                return Some(event);
            }
        }
    })
}

const SPECIAL_CODES: usize = 8;

fn special_codes(format: &Format) -> [i64; SPECIAL_CODES] {
    let ([low, high], [first, last]) = (format.ordinary(), format.codes());
    let far = 2 * (last - first + 1);
    [low, high, 0, format.missing.unwrap_or(high), first - 1, last + 1, first - far, last + far]
}

/// Random codes from the middle `1 / 2^narrowing` of each format, where networks do not saturate.
fn random_event(formats: &[Format], narrowing: u32, rng: &mut ChaCha8Rng) -> Vec<i64> {
    let code = |format: &Format| {
        let [low, high] = format.codes();
        let margin = ((high - low) - ((high - low) >> narrowing)) / 2;
        rng.random_range(low + margin..=high - margin)
    };
    formats.iter().map(code).collect()
}

/// For a tree on the inputs. These reach every leaf that can be reached.
fn tree_events(tree: &Tree<i64>, formats: &[Format], rng: &mut ChaCha8Rng) -> Vec<Vec<i64>> {
    let mut events = vec![];
    let mut pending = vec![(tree.root(), Vec::<(&Split<i64>, Child)>::new())];
    while let Some((node, path)) = pending.pop() {
        let Child::Split(index) = node else { continue };
        let split = &tree.splits[index as usize];
        let mut event = random_event(formats, 0, rng);
        for (ancestor, _) in &path {
            steer(&mut event, ancestor, &path, formats, rng);
        }
        for code in candidates(split, &formats[split.feature]) {
            event[split.feature] = code;
            events.push(event.clone());
        }
        for child in [split.left, split.right] {
            pending.push((child, [path.as_slice(), &[(split, child)]].concat()));
        }
    }
    events
}

/// Gives a split's feature a code that follows the whole path, if it has none yet and one exists.
fn steer(
    event: &mut [i64],
    split: &Split<i64>,
    path: &[(&Split<i64>, Child)],
    formats: &[Format],
    rng: &mut ChaCha8Rng,
) {
    let format = &formats[split.feature];
    let on_feature = || path.iter().filter(|(other, _)| other.feature == split.feature);
    let follows = |code: &i64| {
        let value = (format.missing != Some(*code)).then_some(*code);
        on_feature().all(|(other, child)| other.child(value) == *child)
    };
    if !follows(&event[split.feature]) {
        let near = on_feature().flat_map(|(other, _)| candidates(other, format));
        let fitting: Vec<i64> = near.filter(follows).collect();
        event[split.feature] = *fitting.choose(rng).unwrap_or(&event[split.feature]);
    }
}

/// A split's thresholds, their neighbours and the missing code.
fn candidates(split: &Split<i64>, format: &Format) -> Vec<i64> {
    let mut codes = match &split.test {
        Test::AtMost(code) => vec![code - 1, *code, code + 1],
        Test::Within(intervals) if intervals.is_empty() => format.ordinary().to_vec(),
        Test::Within(intervals) => {
            intervals.iter().flat_map(|&[a, b]| [a - 1, a, b, b + 1]).collect()
        }
    };
    codes.extend(format.missing);
    codes.retain(|&code| Range::of_format(format).contains(code));
    codes.dedup();
    codes
}
