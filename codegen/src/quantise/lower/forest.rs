//! Lowers a forest: thresholds become codes, and leaves become integers.

use trigsmith_model::Task;

use super::simplify::simplified;
use super::{Lowering, Meaning, Signal};
use crate::Result;
use crate::fixed::{Forest, Op, Range, Split, Test, Tree, Value};
use crate::quantise::grid::{exact_step, first_failing, power_below};

/// The share of a forest's budget that its leaves use. Events in a tail share their leaves, so
/// their errors do not average out.
const LEAF_SHARE: f64 = 0.4;
/// The widest leaves that are kept exactly when the ports are pinned.
const EXACT_BITS: i32 = 20;

impl Lowering<'_> {
    pub(super) fn forest(
        &mut self,
        node: Value,
        input: Value,
        forest: &Forest<f64>,
    ) -> Result<Signal> {
        let signal = self.signals[input.0].clone();
        let step = self.leaf_step(node, forest, &signal);
        let round = |leaf: f64| (leaf / step).round();
        let missing: Vec<Option<i64>> =
            signal.elements.iter().map(|element| element.missing).collect();
        let ranges = self.ranges(&signal);
        let convert = |tree: &Tree<f64>| {
            let split = |split: &Split<f64>| Split {
                test: self.codes_passing(&split.test, input, split.feature),
                feature: split.feature,
                missing_left: split.missing_left,
                left: split.left,
                right: split.right,
            };
            let splits = tree.splits.iter().map(split).collect();
            let leaves = tree.leaves.iter().map(|&leaf| round(leaf) as i64).collect();
            simplified(
                &Tree { output: tree.output, width: tree.width, splits, leaves },
                ranges,
                &missing,
            )
        };
        let trees = forest.trees.iter().map(convert).collect();

        // The lowest and highest sums of what rounding adds, and of what a wrong turn could.
        let mut errors = vec![[0.0; 2]; forest.base.len()];
        let mut reach = vec![0.0; forest.base.len()];
        for tree in &forest.trees {
            let astray = tree.splits.iter().any(|split| signal.elements[split.feature].slack > 0.0);
            for lane in 0..tree.width {
                let leaves = || tree.leaves[lane..].iter().step_by(tree.width).copied();
                let ([low, high], [under, over]) =
                    (ends(leaves()), ends(leaves().map(|x| round(x) * step - x)));
                let turn = if astray { high - low } else { 0.0 };
                errors[tree.output + lane][0] += under - turn;
                errors[tree.output + lane][1] += over + turn;
                reach[tree.output + lane] += low.abs().max(high.abs());
            }
        }
        let start = |((&base, [under, over]), reach): ((&f64, [f64; 2]), f64)| {
            // A base that dwarfs the leaves would only widen the sum.
            let apart = self.model.task != Task::Multiclass && base.abs() > 4.0 * reach;
            let (code, shift) = if apart { (0.0, base) } else { (round(base), 0.0) };
            let error = code * step + shift - base;
            (
                code as i64,
                Meaning::new(step, shift, (under + error).abs().max((over + error).abs())),
            )
        };
        let (base, elements) = forest.base.iter().zip(errors).zip(reach).map(start).unzip();
        let value = self.builder.push(Op::Forest {
            input: signal.value,
            missing,
            forest: Forest { base, trees },
        })?;
        Ok(Signal { value, elements, pinned: signal.pinned })
    }

    /// One step for all leaves, which is a power of two once the scaling after the forest is done.
    fn leaf_step(&self, node: Value, forest: &Forest<f64>, input: &Signal) -> f64 {
        let sensitivities = &self.study.sensitivities[node.0];
        let lanes =
            forest.trees.iter().flat_map(|tree| &sensitivities[tree.output..][..tree.width]);
        let noise: f64 =
            lanes.chain(sensitivities).map(|sensitivity| sensitivity.powi(2) / 12.0).sum();
        let wanted = (LEAF_SHARE * self.study.constant_share(self.budget.variance) / noise).sqrt();

        let numbers =
            || forest.trees.iter().flat_map(|tree| &tree.leaves).chain(&forest.base).copied();
        let wanted = wanted.min(numbers().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max));
        let gain = self.gain(node, 0).abs();
        let rounded = power_below(wanted * gain) / gain;
        let pinned = input.pinned && input.is_exact();
        exact_step(numbers(), EXACT_BITS)
            .filter(|&exact| pinned || exact >= rounded)
            .unwrap_or(rounded)
    }

    /// The codes of one feature that stand for values which pass a test.
    fn codes_passing(&self, test: &Test<f64>, input: Value, feature: usize) -> Test<i64> {
        let signal = &self.signals[input.0];
        let (element, Range { low, high }) =
            (&signal.elements[feature], self.ranges(signal)[feature]);
        let is_cell = input == Value::INPUTS
            && self.cells[feature]
            && !self.model.inputs[feature].categorical;
        let study = &self.study.features[&input][feature];
        let value = |code| {
            if is_cell {
                study.representative(element.at(code), element.scale)
            } else {
                element.at(code)
            }
        };
        // The first code that is past `x`, going the way that the codes go.
        let past = |x: f64| {
            let rising = element.scale >= 0.0;
            // Only a code within a step of `x` needs its cell's value, which is slow to find.
            let near = |code| (element.at(code) - x).abs() <= element.scale.abs();
            let value = |code| if near(code) { value(code) } else { element.at(code) };
            first_failing(low, high, |code| (value(code) <= x) == rising)
        };
        let reals = match test {
            Test::AtMost(threshold) => vec![[f64::NEG_INFINITY, *threshold]],
            Test::Within(intervals) => intervals.clone(),
        };
        let codes = reals.iter().map(|[from, to]| Range::new(past(from.next_down()), past(*to)));
        let mut codes: Vec<[i64; 2]> =
            codes.filter(|r| r.low < r.high).map(|r| [r.low, r.high - 1]).collect();
        codes.sort();
        Test::Within(codes)
    }
}

fn ends(numbers: impl Iterator<Item = f64>) -> [f64; 2] {
    numbers.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
}
