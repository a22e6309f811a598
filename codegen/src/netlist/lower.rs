//! Takes each operation of a program to nodes.

use trigsmith_cost::Fabric;

use super::bit::Bit;
use super::build::Builder;
use super::matrix::{self, LastSearch};
use super::sum::{Adders, Terms};
use super::word::Word;
use super::{Cell, Netlist, forest};
use crate::fixed::{Op, Pooling, Program, Range, Rescale, Value, Window, repeating};

/// The choices that shape a netlist. None of them changes what it computes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub fabric: &'static Fabric,
    pub adders: Adders,
    pub products: Products,
}

/// How products are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Products {
    /// From shifts and sums.
    Shifts,
    /// In DSP blocks if they are wide.
    Dsps,
    /// Matrices stay whole, for an HLS compiler to share multipliers among their products.
    Reused,
}

/// An integer whose terms are not added yet, so that a sum of sums is made as one.
#[derive(Clone)]
pub(super) struct Sum {
    pub terms: Terms,
    pub range: Range,
}

pub(super) struct Lowering {
    pub builder: Builder,
    pub style: Style,
    pub last_search: LastSearch,
    /// The result of each operation so far.
    values: Vec<Vec<Sum>>,
}

impl From<&Word> for Sum {
    fn from(word: &Word) -> Self {
        Sum { terms: word.into(), range: word.range }
    }
}

impl Sum {
    fn times(&self, factor: i64) -> Sum {
        let mut terms = Terms::default();
        terms.add_times(&self.terms, factor);
        Sum { terms, range: self.range.scaled(factor) }
    }

    fn plus(mut self, other: &Sum) -> Sum {
        self.terms.add(&other.terms);
        let (a, b) = (self.range, other.range);
        Sum { range: Range::new(a.low + b.low, a.high + b.high), ..self }
    }
}

/// The netlist of a program, with the nodes that no output reads still in it.
pub(super) fn lower(program: &Program, style: Style) -> Netlist {
    let (builder, last_search) =
        (Builder::new(style.fabric, style.adders == Adders::DualCounters), LastSearch::default());
    let mut lowering = Lowering { builder, style, last_search, values: vec![] };
    let mut readers = vec![0; program.ops.len()];
    program.ops.iter().flat_map(Op::operands).for_each(|value| readers[value.0] += 1);
    for (index, op) in program.ops.iter().enumerate() {
        let mut sums = lowering.operation(op, program.ranges(Value(index)));
        if readers[index] > 1 {
            sums = as_sums(sums.into_iter().map(|sum| lowering.total(sum)).collect());
        }
        lowering.values.push(sums);
    }
    let ports = lowering.words(&program.output()).into_iter().zip(&program.outputs);
    let outputs = ports.map(|(word, port)| word.resized(port.format.bits)).collect();
    Netlist { outputs, ..lowering.builder.netlist }
}

/// Whether a matrix shifts each input into one output at most, so that it need not be made first.
fn only_adds(weights: &[i32], outputs: usize) -> bool {
    let inputs = weights.len() / outputs;
    let digits = |&weight: &i32| matrix::digits(weight.into());
    (0..inputs).all(|input| weights[input..].iter().step_by(inputs).map(digits).sum::<u32>() <= 1)
}

fn as_sums(words: Vec<Word>) -> Vec<Sum> {
    words.iter().map(Sum::from).collect()
}

impl Lowering {
    /// An operation's results, which the checker has proven to be in `ranges`.
    fn operation(&mut self, op: &Op, ranges: &[Range]) -> Vec<Sum> {
        match op {
            Op::Inputs => {
                as_sums(ranges.iter().enumerate().map(|(i, &r)| self.input(i, r)).collect())
            }
            Op::Gather { input, indices } => {
                let words = self.words(input);
                indices.iter().map(|&index| Sum::from(&words[index])).collect()
            }
            Op::Concat { inputs } => inputs.iter().flat_map(|v| self.values[v.0].clone()).collect(),
            Op::Replace { input, replacements } => self.each(input, |this, index, word| {
                let Some(replace) = repeating(replacements, index) else { return word.clone() };
                let steps = [replace.code, replace.code.saturating_add(1)];
                let [reaches, passes] = steps.map(|step| this.builder.at_least(word, step));
                let matches = this.builder.all(&[reaches, !passes]);
                let cases = [(matches, &Word::constant(replace.with))];
                this.builder.select(&cases, word).within(ranges[index])
            }),
            Op::Forest { input, missing, forest } => {
                let inputs = self.words(input);
                let sums = forest::lower(&mut self.builder, forest, &inputs, missing);
                sums.into_iter().map(|(terms, range)| Sum { terms, range }).collect()
            }
            Op::Matrix { input, weights, bias } if only_adds(weights, bias.len()) => {
                let terms = &self.values[input.0];
                let sum = |(weights, &bias): (&[i32], &i64)| {
                    let added = terms.iter().zip(weights).filter(|(_, weight)| **weight != 0);
                    added.fold(Sum::from(&Word::constant(bias)), |sum, (term, &weight)| {
                        sum.plus(&term.times(weight.into()))
                    })
                };
                weights.chunks_exact(terms.len()).zip(bias).map(sum).collect()
            }
            Op::Matrix { input, weights, bias } => {
                let inputs = self.words(input);
                self.matrix(&inputs, weights, bias)
            }
            Op::Convolution { input, window, weights, bias } => {
                let image = self.words(input);
                self.convolution(&image, window, weights, bias)
            }
            Op::Pool { input, window, kind } => {
                let mut image = self.values[input.0].clone();
                // A pixel that only enters one sum need not be made first.
                if *kind == Pooling::Max
                    || (0..2).any(|axis| window.stride[axis] < window.kernel[axis])
                {
                    image = as_sums(self.words(input));
                }
                (0..ranges.len()).map(|result| self.pool(&image, window, *kind, result)).collect()
            }
            Op::Add { left, right } => {
                let pairs = self.values[left.0].iter().zip(&self.values[right.0]);
                pairs.map(|(a, b)| a.clone().plus(b)).collect()
            }
            Op::Multiply { left, right } => {
                let pairs = self.words(left).into_iter().zip(self.words(right));
                pairs.map(|(a, b)| self.product(&a, &b)).collect()
            }
            Op::Requantise { input, rescales } => {
                let sums = self.values[input.0].clone().into_iter().zip(rescales.iter().cycle());
                sums.map(|(sum, rescale)| self.requantise(sum, rescale)).collect()
            }
            Op::Wrap { input, widths } => self.each(input, |_, index, word| {
                let width = repeating(widths, index);
                Word::new(word.resized(width.bits), width.range(word.range))
            }),
            Op::Table { input, tables } => {
                let words = self.words(input).into_iter().zip(tables.iter().cycle());
                words.map(|(word, table)| self.table(&word, table)).collect()
            }
            Op::Compare { left, right } => {
                let right = self.words(right);
                self.each(left, |this, index, a| Word::of_bit(this.not_less(a, &right[index])))
            }
            Op::Argmax { input } => {
                let words = self.words(input);
                as_sums(vec![self.largest(&words, 0).1])
            }
        }
    }

    fn total(&mut self, sum: Sum) -> Word {
        sum.terms.total(&mut self.builder, self.style.adders, sum.range)
    }

    fn words(&mut self, value: &Value) -> Vec<Word> {
        self.values[value.0].clone().into_iter().map(|sum| self.total(sum)).collect()
    }

    fn each(&mut self, value: &Value, make: impl Fn(&mut Self, usize, &Word) -> Word) -> Vec<Sum> {
        let words = self.words(value);
        as_sums(words.iter().enumerate().map(|(index, word)| make(self, index, word)).collect())
    }

    fn input(&mut self, port: usize, range: Range) -> Word {
        match range.bits() {
            0 => Word::constant(0),
            width => Word::new(self.builder.node(width, Cell::Input(port)), range),
        }
    }

    fn convolution(
        &mut self,
        image: &[Word],
        window: &Window,
        weights: &[i32],
        bias: &[i64],
    ) -> Vec<Sum> {
        let (channels, filters) = (window.channels, weights.len() / window.filter_len());
        let mut sums = vec![];
        for position in 0..window.positions() {
            let mut patch = vec![Word::constant(0); window.filter_len()];
            for (tap, pixel) in window.taps(position) {
                let pixel = &image[pixel * channels..][..channels];
                patch[tap * channels..][..channels].clone_from_slice(pixel);
            }
            let bias = &bias[position * filters % bias.len()..][..filters];
            sums.extend(self.matrix(&patch, weights, bias));
        }
        sums
    }

    fn pool(&mut self, image: &[Sum], window: &Window, kind: Pooling, result: usize) -> Sum {
        let channels = window.channels;
        let taps = window.taps(result / channels);
        let members = taps.map(|(_, pixel)| &image[pixel * channels + result % channels]);
        match kind {
            Pooling::Max => {
                let words: Vec<Word> = members.map(|member| self.total(member.clone())).collect();
                Sum::from(&self.largest(&words, 0).0)
            }
            Pooling::Sum => members.fold(Sum::from(&Word::constant(0)), Sum::plus),
        }
    }

    /// The first of the largest words and its index, by a tournament.
    fn largest(&mut self, words: &[Word], first_index: usize) -> (Word, Word) {
        if let [only] = words {
            return (only.clone(), Word::constant(first_index as i64));
        }
        let (early, late) = words.split_at(words.len().next_power_of_two() / 2);
        let (a, a_index) = self.largest(early, first_index);
        let (b, b_index) = self.largest(late, first_index + early.len());
        let a_wins = self.not_less(&a, &b);
        let range = Range::new(a.range.low.max(b.range.low), a.range.high.max(b.range.high));
        let value = self.builder.select(&[(a_wins, &a)], &b).within(range);
        (value, self.builder.select(&[(a_wins, &a_index)], &b_index))
    }

    /// Whether `a >= b`.
    fn not_less(&mut self, a: &Word, b: &Word) -> Bit {
        let range = Range::new(a.range.low - b.range.high, a.range.high - b.range.low);
        if b.range.low == b.range.high {
            return self.builder.at_least(a, b.range.low);
        }
        let mut terms = Terms::from(a);
        terms.add_shifted(&b.into(), 0, true);
        let difference = self.total(Sum { terms, range });
        self.builder.at_least(&difference, 0)
    }

    fn product(&mut self, a: &Word, b: &Word) -> Sum {
        let mut range = a.range.times(b.range);
        if a == b {
            range.low = range.low.max(0);
        }
        let mut terms = Terms::default();
        let mut operands = [a, b];
        operands.sort_by_key(|word| (word.range.low < word.range.high, word.bits.len()));
        let [short, long] = operands;
        if short.range.low == short.range.high {
            terms.add_times(&long.into(), short.range.low);
        } else if self.suits_dsp(a, b) {
            terms = self.dsp_sum(&[[a.clone(), b.clone()]]);
        } else {
            for (place, &bit) in short.bits.iter().enumerate() {
                let row = self.builder.select(&[(bit, long)], &Word::constant(0));
                let is_sign = short.range.signed() && place + 1 == short.bits.len();
                terms.add_shifted(&(&row).into(), place as u32, is_sign);
            }
        }
        Sum { terms, range }
    }

    fn requantise(&mut self, mut sum: Sum, rescale: &Rescale) -> Sum {
        let rounded = Range::new(rescale.round(sum.range.low), rescale.round(sum.range.high));
        let only_shifts =
            rescale.shift == 0 && matrix::digits(rescale.multiplier) == 1 && !rescale.to_even;
        if only_shifts && Range::new(rescale.min, rescale.max).covers(rounded) {
            return sum.times(rescale.multiplier).plus(&Sum::from(&Word::constant(rescale.addend)));
        }
        if rescale.multiplier != 1 {
            let (word, mut terms) = (self.total(sum), Terms::default());
            terms.add_times(&(&word).into(), rescale.multiplier);
            sum = Sum { terms, range: word.range.scaled(rescale.multiplier) };
        }
        let scaled = self.total(sum.plus(&Sum::from(&Word::constant(rescale.addend))));
        let mut dropped = scaled.resized(rescale.shift + rounded.bits());
        let mut kept = dropped.split_off(rescale.shift as usize);
        if let Some(lowest) = kept.first_mut().filter(|_| rescale.to_even) {
            let inexact = self.builder.spells_at_least(&dropped, 1);
            *lowest = self.builder.all(&[*lowest, inexact]);
        }
        Sum::from(&self.clamp(&Word::new(kept, rounded), rescale.min, rescale.max))
    }

    fn clamp(&mut self, word: &Word, min: i64, max: i64) -> Word {
        let range = Range::new(word.range.low.clamp(min, max), word.range.high.clamp(min, max));
        if range.low == range.high {
            return Word::constant(range.low);
        }
        let under = !self.builder.at_least(word, range.low);
        let rest = word.within(Range::new(range.low, word.range.high));
        let over = self.builder.at_least(&rest, range.high + 1);
        let (low, high) = (Word::constant(range.low), Word::constant(range.high));
        self.builder.select_within(range, &[(under, &low), (over, &high)], word)
    }
}
