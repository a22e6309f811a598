//! Lowers a forest: thresholds become codes, and leaves become integers.

use super::{Lowering, Quantisation, Signal};
use crate::Result;
use crate::fixed::{Domain, Forest, Op, Range, Split, Test, Tree, Value, normal_form};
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
        let steps = self.leaf_steps(node, forest, &signal);
        let round = |leaf: f64, output: usize| (leaf / steps[output]).round();
        let missing: Vec<Option<i64>> =
            signal.elements.iter().map(|element| element.missing).collect();
        let domains = Domain::of_each(self.ranges(&signal).iter().copied(), &missing);
        let convert = |tree: &Tree<f64>| {
            let split = |split: &Split<f64>| Split {
                test: self.codes_passing(&split.test, input, split.feature),
                feature: split.feature,
                missing_left: split.missing_left,
                left: split.left,
                right: split.right,
            };
            let splits = tree.splits.iter().map(split).collect();
            let leaves = tree.leaves.iter().zip((tree.output..).take(tree.width).cycle());
            let leaves = leaves.map(|(&leaf, output)| round(leaf, output) as i64).collect();
            Tree { output: tree.output, width: tree.width, splits, leaves }
        };
        let trees = forest.trees.iter().map(convert).collect();

        // The lowest and highest sums of what rounding adds, and of what a wrong turn could.
        let mut errors = vec![[0.0; 2]; forest.base.len()];
        let mut reach = vec![0.0; forest.base.len()];
        for tree in &forest.trees {
            let astray =
                tree.splits.iter().any(|split| signal.elements[split.feature].error_bound > 0.0);
            for (lane, output) in (tree.output..).take(tree.width).enumerate() {
                let leaves = || tree.leaves[lane..].iter().step_by(tree.width).copied();
                let ([low, high], [under, over]) =
                    (ends(leaves()), ends(leaves().map(|x| round(x, output) * steps[output] - x)));
                let turn = if astray { high - low } else { 0.0 };
                errors[output][0] += under - turn;
                errors[output][1] += over + turn;
                reach[output] += low.abs().max(high.abs());
            }
        }
        let start = |output: usize| {
            let (base, step, [under, over]) = (forest.base[output], steps[output], errors[output]);
            // A base that dwarfs the leaves would only widen the sum.
            let apart = !self.request.shared_outputs && base.abs() > 4.0 * reach[output];
            let (code, shift) = if apart { (0.0, base) } else { (round(base, output), 0.0) };
            let error = code * step + shift - base;
            (
                code as i64,
                Quantisation::new(step, shift, (under + error).abs().max((over + error).abs())),
            )
        };
        let (base, elements) = (0..forest.base.len()).map(start).unzip();
        let value = self.builder.push(Op::Forest {
            input: signal.value,
            missing,
            forest: normal_form(&Forest { base, trees }, &domains),
        })?;
        Ok(Signal { value, elements, pinned: signal.pinned })
    }

    /// The step of each output's leaves, which is a power of two once the scaling after the forest
    /// is done. Outputs that must share a format share it too.
    fn leaf_steps(&self, node: Value, forest: &Forest<f64>, input: &Signal) -> Vec<f64> {
        let (sensitivities, count) = (&self.calibration.sensitivities[node.0], forest.base.len());
        let mut numbers: Vec<Vec<f64>> = forest.base.iter().map(|&base| vec![base]).collect();
        let mut terms = vec![1.0; count];
        for tree in &forest.trees {
            for (lane, output) in (tree.output..).take(tree.width).enumerate() {
                numbers[output].extend(tree.leaves[lane..].iter().step_by(tree.width));
                terms[output] += 1.0;
            }
        }
        let share = LEAF_SHARE * self.calibration.constant_share(self.request.error) / count as f64;
        let step = |outputs: std::ops::Range<usize>| {
            let noise = outputs.clone().map(|i| terms[i] * sensitivities[i].powi(2) / 12.0);
            let wanted = (share * outputs.len() as f64 / noise.sum::<f64>()).sqrt();
            let numbers = || numbers[outputs.clone()].iter().flatten().copied();
            let wanted = wanted.min(numbers().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max));
            let gain = self.gain(node, outputs.start).abs();
            let rounded = power_below(wanted * gain) / gain;
            let pinned = input.pinned && input.is_exact();
            exact_step(numbers(), EXACT_BITS).filter(|&x| pinned || x >= rounded).unwrap_or(rounded)
        };
        match self.request.shared_outputs {
            true => vec![step(0..count); count],
            false => (0..count).map(|output| step(output..output + 1)).collect(),
        }
    }

    /// The codes of one feature that stand for values which pass a test.
    fn codes_passing(&self, test: &Test<f64>, input: Value, feature: usize) -> Test<i64> {
        let signal = &self.signals[input.0];
        let (element, Range { low, high }) =
            (&signal.elements[feature], self.ranges(signal)[feature]);
        let is_cell = input == Value::INPUTS
            && (self.request.declared_cells
                || self.request.declared.inputs[feature].format.is_none())
            && !self.model.inputs[feature].categorical;
        let thresholds = &self.calibration.features[&input][feature];
        let value = |code| {
            if is_cell {
                thresholds.representative(element.at(code), element.scale)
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
