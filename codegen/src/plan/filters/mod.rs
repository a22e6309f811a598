//! Plans matrices and convolutions. A matrix is a convolution with one position.

mod geometry;

use std::collections::HashMap;

use trigsmith_runtime_nostd::kernels::{Code, Dense, FILTERS, INTS, Region, WideDense, Word};

use self::geometry::Geometry;
use super::lower::Planner;
use super::{Step, Table, index, limits};
use crate::fixed::{Op, Program, Range, Rescale, Value, Window, repeating};

const SHORT: Range = Range { low: i16::MIN as i64, high: i16::MAX as i64 };
const UNCHANGED: [i32; 4] = [0, 0, i32::MIN, i32::MAX];

/// A matrix or a convolution, and how it can be computed.
pub struct Filters<'a> {
    pub input: Value,
    /// The requantisation that comes next, if the same step does it.
    pub rescales: Option<&'a [Rescale]>,
    window: Window,
    weights: &'a [i32],
    bias: &'a [i64],
    count: usize,
    /// All that an input or its padding can be.
    operands: Range,
    /// Whether inputs and weights fit 16 bits, and the sum of two products fits 32.
    is_narrow: bool,
    /// Whether, as well, each whole sum fits 32 bits.
    is_direct: bool,
}

impl<'a> Filters<'a> {
    /// The filters that give `value`, if any do.
    pub fn of(program: &'a Program, value: Value, has_one_reader: bool) -> Option<Self> {
        let (input, window, weights, bias) = match &program.ops[value.0] {
            Op::Matrix { input, weights, bias } => {
                (*input, Window::new([1, 1], program.ranges(*input).len(), [1, 1]), weights, bias)
            }
            Op::Convolution { input, window, weights, bias } => {
                (*input, window.clone(), weights, bias)
            }
            _ => return None,
        };
        let hull = |value| Range::hull(program.ranges(value).iter().copied());
        let (count, int) = (weights.len() / window.filter_len(), limits::<i32>());
        let operands = Range::hull([hull(input), Range::point(0)]);
        let factors = Range::of(weights.iter().map(|&weight| weight.into()));
        let is_narrow = SHORT.covers(operands)
            && SHORT.covers(factors)
            && int.covers(operands.times(factors).scaled(2));
        let is_direct = is_narrow && int.covers(hull(value));
        let rescales = match program.ops.get(value.0 + 1) {
            Some(Op::Requantise { input, rescales })
                if *input == value && has_one_reader && is_direct =>
            {
                let is_plain = |rescale: &Rescale| {
                    let sums = Range::sum([hull(value), Range::point(rescale.addend)]);
                    rescale.multiplier == 1
                        && !rescale.to_even
                        && rescale.shift < 32
                        && sums.is_some_and(|sums| int.covers(sums))
                };
                let fuses = rescales.iter().all(is_plain) && int.covers(hull(Value(value.0 + 1)));
                fuses.then_some(rescales.as_slice())
            }
            _ => None,
        };
        Some(Filters {
            input,
            rescales,
            window,
            weights,
            bias,
            count,
            operands,
            is_narrow,
            is_direct,
        })
    }

    fn each(&self) -> impl Iterator<Item = &'a [i32]> + use<'a> {
        self.weights.chunks_exact(self.window.filter_len())
    }

    /// `[bias, shift, min, max]` of a filter at a position.
    fn rule(&self, position: usize, filter: usize) -> [i32; 4] {
        if !self.is_direct || filter >= self.count {
            return UNCHANGED;
        }
        let result = position * self.count + filter;
        let unscaled = Rescale::clamp(i64::MIN, i64::MAX);
        let rescale = self.rescales.map_or(&unscaled, |rescales| repeating(rescales, result));
        let bias = i32::wrap(repeating(self.bias, result) + rescale.addend);
        [bias, rescale.shift as i32, i32::saturate(rescale.min), i32::saturate(rescale.max)]
    }

    /// Each position's first rule, and the rules of each bank. Equal positions share theirs.
    fn rules(&self, positions: usize) -> (Table<u32>, Table<[[i32; FILTERS]; 4]>) {
        let (mut all, mut firsts) = (vec![], HashMap::new());
        let variant = |position: usize| {
            let bank = |bank: usize| {
                let rules: [_; FILTERS] =
                    std::array::from_fn(|filter| self.rule(position, bank * FILTERS + filter));
                [0, 1, 2, 3].map(|part| rules.map(|rule| rule[part]))
            };
            let banks: Vec<_> = (0..self.count.div_ceil(FILTERS)).map(bank).collect();
            *firsts.entry(banks).or_insert_with_key(|banks| {
                all.extend_from_slice(banks);
                index(all.len() - banks.len())
            })
        };
        let variants = (0..positions).map(variant).collect();
        (variants, all.into())
    }

    /// The most pairs in a span, and the most spans in a run, whose sum is sure to fit 32 bits.
    fn runs(&self, geometry: &Geometry) -> (usize, usize) {
        let fits = |weights: &[i32]| {
            let sum = Range::sum(weights.iter().map(|&weight| self.operands.scaled(weight.into())));
            sum.is_some_and(|sum| limits::<i32>().covers(sum))
        };
        let (mut pairs, mut run) = (geometry.span.div_ceil(2), geometry.spans.len());
        let holds = |pairs: usize, run: usize| match run {
            1 => {
                self.weights.chunks(geometry.span).flat_map(|span| span.chunks(2 * pairs)).all(fits)
            }
            _ => self.each().flat_map(|filter| filter.chunks(run * geometry.span)).all(fits),
        };
        while !self.is_direct && !holds(pairs, run) {
            if run > 1 { run /= 2 } else { pairs = pairs.div_ceil(2) }
        }
        (pairs, run)
    }

    /// The weights in spans of `pairs`, with those of a bank of filters side by side.
    fn banks(&self, geometry: &Geometry, pairs: usize) -> Table<[[i16; 2]; FILTERS]> {
        let len = geometry.spans.len() * geometry.span.div_ceil(2 * pairs) * pairs;
        let mut banks = vec![[[0; 2]; FILTERS]; self.count.div_ceil(FILTERS) * len];
        for (number, filter) in self.each().enumerate() {
            let spans = filter.chunks(geometry.span).flat_map(|span| span.chunks(2 * pairs));
            for (bank, span) in banks[number / FILTERS * len..].chunks_mut(pairs).zip(spans) {
                for (place, &weight) in span.iter().enumerate() {
                    bank[place / 2][number % FILTERS][place % 2] = weight as i16;
                }
            }
        }
        banks.into()
    }
}

impl<W: Word> Planner<'_, W> {
    pub fn filters(&mut self, filters: &Filters, input: Region) -> Region {
        let geometry = Geometry::new(&filters.window);
        let padded = geometry.sources.as_ref().map(|sources| {
            let padded = self.place(sources.len());
            self.gather(input, padded, sources.iter().copied());
            padded
        });
        let image = padded.unwrap_or(input);
        let sums = if filters.is_narrow {
            self.narrow(filters, &geometry, image)
        } else {
            self.wide(filters, &geometry, image)
        };
        padded.into_iter().for_each(|padded| self.arena.release(padded));
        if filters.is_direct {
            return sums;
        }
        let output = self.arena.take(sums.len);
        let add = |&addend: &i64| Rescale { addend, ..Rescale::clamp(i64::MIN, i64::MAX) };
        self.requantise(sums, output, &Vec::from_iter(filters.bias.iter().map(add)));
        self.arena.release(sums);
        output
    }

    fn narrow(&mut self, filters: &Filters, geometry: &Geometry, input: Region) -> Region {
        let (lanes, (pairs, run)) = (self.lanes, filters.runs(geometry));
        let len = geometry.origins.len() * filters.count * lanes;
        let spare =
            if lanes == 1 { filters.count.next_multiple_of(FILTERS) - filters.count } else { 0 };
        let output = self.arena.take(len + spare);
        let spans = geometry
            .spans
            .iter()
            .flat_map(|&start| (start..start + geometry.span).step_by(2 * pairs));
        let odd = geometry.origins.iter().chain(&geometry.spans).any(|place| place % 2 == 1);
        let (variants, rules) = filters.rules(geometry.origins.len());
        let dense = Dense {
            input,
            output,
            lanes,
            filters: filters.count,
            origins: geometry.origins.iter().copied().map(index).collect(),
            spans: spans.map(index).collect(),
            pairs,
            odd,
            run,
            weights: filters.banks(geometry, pairs),
            variants,
            rules,
        };
        let overrun = geometry.span.next_multiple_of(2 * pairs) - geometry.span;
        let elements = input.len / lanes + overrun;
        let shorts = if lanes == 1 {
            elements
        } else {
            elements.next_multiple_of(2) * INTS * (1 + usize::from(odd))
        };
        self.push_with_work(Step::Dense(dense), shorts * size_of::<i16>());
        Region { len, ..output }
    }

    fn wide(&mut self, filters: &Filters, geometry: &Geometry, input: Region) -> Region {
        let output = self.place(geometry.origins.len() * filters.count);
        self.steps.push(Step::WideDense(WideDense {
            input,
            output,
            lanes: self.lanes,
            filters: filters.count,
            origins: geometry.origins.iter().copied().map(index).collect(),
            spans: geometry.spans.iter().copied().map(index).collect(),
            span: geometry.span,
            weights: filters.weights.to_vec().into(),
        }));
        output
    }
}
