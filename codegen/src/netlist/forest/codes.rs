//! Sets of codes, to follow which of them can reach a node.

use crate::fixed::{Range, Split, Test};
use crate::netlist::bit::Bit;
use crate::netlist::build::Builder;
use crate::netlist::word::Word;

/// The codes that have reached an odd number of these ascending steps.
#[derive(Clone, Debug)]
pub(super) struct Codes(Vec<i64>);

impl Codes {
    pub fn of(range: Range) -> Self {
        Codes(vec![range.low, range.high + 1])
    }

    /// The codes that a split sends to the right.
    pub fn going_right(split: &Split<i64>, missing: Option<i64>) -> Self {
        let passing = match &split.test {
            Test::AtMost(threshold) => Codes(vec![i64::MIN, threshold + 1]),
            Test::Within(intervals) => {
                Codes(intervals.iter().flat_map(|&[low, high]| [low, high + 1]).collect())
            }
        };
        let reserved = Codes(missing.map_or(vec![], |code| vec![code, code.saturating_add(1)]));
        passing.combine(
            &reserved,
            |passes, missing| if missing { !split.missing_left } else { !passes },
        )
    }

    pub fn and(&self, other: &Codes) -> Codes {
        self.combine(other, |a, b| a && b)
    }

    pub fn not(&self) -> Codes {
        self.combine(self, |a, _| !a)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `word` is in the set.
    pub fn test(&self, builder: &mut Builder, word: &Word) -> Bit {
        let within = |step: &i64| word.range.low < *step && *step <= word.range.high;
        let steps: Vec<i64> = self.0.iter().copied().filter(within).collect();
        builder.past_odd_number(word, &steps).flipped_if(self.contains(word.range.low))
    }

    fn contains(&self, code: i64) -> bool {
        self.0.partition_point(|&step| step <= code) % 2 == 1
    }

    fn combine(&self, other: &Codes, rule: impl Fn(bool, bool) -> bool) -> Codes {
        let mut steps = [&[i64::MIN], &self.0[..], &other.0[..]].concat();
        steps.sort_unstable();
        let mut inside = false;
        steps.retain(|&step| {
            let now = rule(self.contains(step), other.contains(step));
            std::mem::replace(&mut inside, now) != now
        });
        Codes(steps)
    }
}
