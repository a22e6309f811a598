//! The plain interpreter, which defines the answer. It is written to be read, not to be fast.

use super::{Headroom, Op, Pooling, Program, Value, repeating};

impl Program {
    /// The output codes for one event's input codes.
    pub fn interpret(&self, inputs: &[i64]) -> Vec<i64> {
        self.trace(inputs).swap_remove(self.output().0)
    }

    /// One event's input codes, each brought within its format.
    pub fn admit(&self, inputs: &[i64]) -> Vec<i64> {
        assert_eq!(inputs.len(), self.inputs.len(), "an event has one code per input");
        self.inputs.iter().zip(inputs).map(|(port, &code)| port.format.admit(code)).collect()
    }

    /// Every operation's result for one event's input codes.
    pub fn trace(&self, inputs: &[i64]) -> Vec<Vec<i64>> {
        self.trace_to(self.output(), inputs)
    }

    /// The same, as far as one value.
    pub(super) fn trace_to(&self, last: Value, inputs: &[i64]) -> Vec<Vec<i64>> {
        let mut values = vec![self.admit(inputs)];
        for op in self.ops.iter().take(last.0 + 1).skip(1) {
            values.push(op.evaluate(&values));
        }
        values
    }

    /// Whether a value of the event that gave this trace lost its high bits.
    pub fn wraps(&self, trace: &[Vec<i64>]) -> bool {
        let mut results = self.ops.iter().zip(trace);
        results
            .any(|(op, result)| matches!(op, Op::Wrap { input, .. } if trace[input.0] != *result))
    }

    /// Whether the event that gave this trace ran out of headroom inside the model.
    pub fn saturates(&self, trace: &[Vec<i64>]) -> bool {
        self.headroom.iter().any(|limits| {
            let Op::Requantise { input, rescales } = &self.ops[limits.value().0] else {
                return false;
            };
            trace[input.0].iter().zip(&trace[limits.value().0]).enumerate().any(|(i, (&x, &y))| {
                let unlimited = repeating(rescales, i).round(x);
                unlimited != y
                    && match limits {
                        Headroom::NotZero(_) => y != 0,
                        Headroom::Sides { sides, .. } => {
                            repeating(sides, i)[usize::from(unlimited > y)]
                        }
                    }
            })
        })
    }
}

impl Op {
    /// The result of a checked operation, given the values before it.
    pub fn evaluate(&self, before: &[Vec<i64>]) -> Vec<i64> {
        let of = |value: &Value| before[value.0].as_slice();
        let elements = |value: &Value| of(value).iter().copied().enumerate();
        let pairs = |left: &Value, right: &Value| of(left).iter().zip(of(right));
        match self {
            Op::Inputs => before[0].clone(),
            Op::Gather { input, indices } => indices.iter().map(|&i| of(input)[i]).collect(),
            Op::Concat { inputs } => inputs.iter().flat_map(of).copied().collect(),
            Op::Replace { input, replacements } => elements(input)
                .map(|(i, x)| match repeating(replacements, i) {
                    Some(replacement) if replacement.code == x => replacement.with,
                    _ => x,
                })
                .collect(),
            Op::Forest { input, missing, forest } => {
                let x = of(input);
                forest.sum(|i| (missing[i] != Some(x[i])).then_some(x[i]))
            }
            Op::Matrix { input, weights, bias } => {
                let rows = weights.chunks_exact(of(input).len());
                rows.zip(bias).map(|(row, bias)| bias + dot(row, of(input))).collect()
            }
            Op::Convolution { input, window, weights, bias } => {
                let (channels, mut results) = (window.channels, vec![]);
                for position in 0..window.positions() {
                    for filter in weights.chunks_exact(window.filter_len()) {
                        let products = window.taps(position).map(|(tap, pixel)| {
                            dot(
                                &filter[tap * channels..][..channels],
                                &of(input)[pixel * channels..],
                            )
                        });
                        results.push(repeating(bias, results.len()) + products.sum::<i64>());
                    }
                }
                results
            }
            Op::Pool { input, window, kind } => {
                let channels = window.channels;
                let reduce = |result: usize| {
                    let taps = window.taps(result / channels);
                    let members = taps.map(|(_, at)| of(input)[at * channels + result % channels]);
                    match kind {
                        Pooling::Max => members.fold(i64::MIN, i64::max),
                        Pooling::Sum => members.sum(),
                    }
                };
                (0..window.positions() * channels).map(reduce).collect()
            }
            Op::Add { left, right } => pairs(left, right).map(|(a, b)| a + b).collect(),
            Op::Multiply { left, right } => pairs(left, right).map(|(a, b)| a * b).collect(),
            Op::Requantise { input, rescales } => {
                elements(input).map(|(i, x)| repeating(rescales, i).apply(x)).collect()
            }
            Op::Wrap { input, widths } => {
                elements(input).map(|(i, x)| repeating(widths, i).apply(x)).collect()
            }
            Op::Table { input, tables } => {
                elements(input).map(|(i, x)| repeating(tables, i).at(x)).collect()
            }
            Op::Compare { left, right } => {
                pairs(left, right).map(|(a, b)| i64::from(a >= b)).collect()
            }
            Op::Argmax { input } => {
                let x = of(input);
                vec![(0..x.len()).fold(0, |best, i| if x[i] > x[best] { i } else { best }) as i64]
            }
        }
    }
}

fn dot(weights: &[i32], values: &[i64]) -> i64 {
    weights.iter().zip(values).map(|(&weight, value)| i64::from(weight) * value).sum()
}
