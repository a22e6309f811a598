//! Sets of codes, such as those that can reach a node of a tree.

use super::{Range, Split, Test};

/// The codes that have reached an odd number of these ascending steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Codes(Vec<i64>);

impl Codes {
    pub fn of(range: Range) -> Self {
        Codes(vec![range.low, range.high.saturating_add(1)])
    }

    /// A reserved code, or no code.
    pub fn only(code: Option<i64>) -> Self {
        code.map_or(Codes(vec![]), |code| Codes::of(Range::point(code)))
    }

    /// The codes that pass a test.
    pub fn passing(test: &Test<i64>) -> Self {
        match test {
            Test::AtMost(threshold) => Codes(vec![i64::MIN, threshold + 1]),
            Test::Within(intervals) => {
                Codes(intervals.iter().flat_map(|&[low, high]| [low, high + 1]).collect())
            }
        }
    }

    /// The codes that a split sends to the right.
    pub fn going_right(split: &Split<i64>, missing: Option<i64>) -> Self {
        let goes_right =
            |passes: bool, missing| if missing { !split.missing_left } else { !passes };
        Codes::passing(&split.test).combine(&Codes::only(missing), goes_right)
    }

    pub fn and(&self, other: &Codes) -> Codes {
        self.combine(other, |a, b| a && b)
    }

    pub fn without(&self, other: &Codes) -> Codes {
        self.combine(other, |a, b| a && !b)
    }

    pub fn contains(&self, code: i64) -> bool {
        self.0.partition_point(|&step| step <= code) % 2 == 1
    }

    /// The closed intervals of a set that has a highest code.
    pub fn intervals(&self) -> impl Iterator<Item = [i64; 2]> {
        self.0.as_chunks().0.iter().map(|&[low, end]| [low, end - 1])
    }

    /// The lowest and highest codes of such a set, unless it is empty.
    pub fn hull(&self) -> Option<Range> {
        Some(Range::new(*self.0.first()?, self.0.last()? - 1))
    }

    /// Each code in a range, but its last, that is on the other side from the code above it.
    pub fn cuts(&self, range: Range) -> Vec<i64> {
        let inside = self.0.iter().filter(|&&step| range.low < step && step <= range.high);
        inside.map(|step| step - 1).collect()
    }

    fn combine(&self, other: &Codes, rule: impl Fn(bool, bool) -> bool) -> Codes {
        let mut steps = [&[i64::MIN], &self.0[..], &other.0[..]].concat();
        steps.sort();
        let mut inside = false;
        steps.retain(|&step| {
            let now = rule(self.contains(step), other.contains(step));
            std::mem::replace(&mut inside, now) != now
        });
        Codes(steps)
    }
}
