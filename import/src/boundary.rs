//! Exact sets of `f64` values, found by asking a framework's own comparison.
//!
//! Frameworks round, scale or truncate a value before they compare it. So long as those steps keep
//! the order, bisection over all `f64` values finds the very place where the answer changes.

use trigsmith_model::Test;

/// A set of finite numbers, as closed intervals that ascend and do not touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Set(Vec<[f64; 2]>);

impl Set {
    /// The values that pass `test`, whose answer changes at most once along the number line.
    pub fn passing(test: impl Fn(f64) -> bool) -> Set {
        let at_start = test(f64::MIN);
        if at_start == test(f64::MAX) {
            return if at_start { Set::default().complement() } else { Set::default() };
        }
        let (mut low, mut high) = (rank(f64::MIN), rank(f64::MAX));
        while low + 1 < high {
            let middle = low.midpoint(high);
            if test(ranked(middle)) == at_start { low = middle } else { high = middle }
        }
        Set(vec![if at_start { [f64::MIN, ranked(low)] } else { [ranked(high), f64::MAX] }])
    }

    /// The values for which `key`, which rises or falls steadily, is from `low` to `high`.
    pub fn between(key: impl Fn(f64) -> f64, low: f64, high: f64) -> Set {
        Set::passing(|x| key(x) >= low).without(Set::passing(|x| key(x) > high))
    }

    pub fn union(sets: impl IntoIterator<Item = Set>) -> Set {
        let mut intervals: Vec<_> = sets.into_iter().flat_map(|set| set.0).collect();
        intervals.sort_by(|a, b| a[0].total_cmp(&b[0]));
        intervals.dedup_by(|next, kept| {
            let touches = next[0] <= kept[1].next_up();
            if touches {
                kept[1] = kept[1].max(next[1]);
            }
            touches
        });
        Set(intervals)
    }

    pub fn contains(&self, x: f64) -> bool {
        self.0.iter().any(|[low, high]| (low..=high).contains(&&x))
    }

    pub fn complement(&self) -> Set {
        let starts = [f64::MIN].into_iter().chain(self.0.iter().map(|[_, high]| high.next_up()));
        let ends = self.0.iter().map(|[low, _]| low.next_down()).chain([f64::MAX]);
        Set(starts.zip(ends).filter(|(start, end)| start <= end).map(Into::into).collect())
    }

    pub fn without(self, other: Set) -> Set {
        Set::union([self.complement(), other]).complement()
    }

    /// The simplest test for the set, and whether it is the set's complement that passes.
    pub fn into_test(self) -> (Test<f64>, bool) {
        match self.0[..] {
            [] => (Test::AtMost(f64::MAX), true),
            [[f64::MIN, high]] => (Test::AtMost(high), false),
            [[low, f64::MAX]] => (Test::AtMost(low.next_down()), true),
            [[f64::MIN, _], .., [_, f64::MAX]] => (Test::Within(self.complement().0), true),
            _ => (Test::Within(self.0), false),
        }
    }
}

/// `x` as frameworks that work in single precision see it.
pub(super) fn single(x: f64) -> f64 {
    f64::from(x as f32)
}

/// A number's place among all `f64` values. Both zeros have place 0.
fn rank(x: f64) -> i64 {
    let magnitude = x.abs().to_bits() as i64;
    if x < 0.0 { -magnitude } else { magnitude }
}

fn ranked(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}
