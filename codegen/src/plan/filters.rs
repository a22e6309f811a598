//! Plans matrices and convolutions. A matrix is a convolution with one position.

use trigsmith_runtime_nostd::kernels::{Code, Dense, FILTERS, Region, WideDense, Word};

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
    /// Whether, as well, each filter has one bias and its whole sum fits 32 bits.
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
        let is_direct = is_narrow && bias.len() == count && int.covers(hull(value));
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
                let fuses = count.is_multiple_of(rescales.len())
                    && rescales.iter().all(is_plain)
                    && int.covers(hull(Value(value.0 + 1)));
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

    /// `[bias, shift, min, max]` of a filter.
    fn rule(&self, filter: usize) -> [i32; 4] {
        if !self.is_direct || filter >= self.count {
            return UNCHANGED;
        }
        let unscaled = Rescale::clamp(i64::MIN, i64::MAX);
        let rescale = self.rescales.map_or(&unscaled, |rescales| repeating(rescales, filter));
        let bias = i32::wrap(self.bias[filter] + rescale.addend);
        [bias, rescale.shift as i32, i32::saturate(rescale.min), i32::saturate(rescale.max)]
    }

    /// How many taps in a row are sure to have a sum that fits 32 bits.
    fn run(&self, taps: &[Tap]) -> usize {
        let fits = |filter: &[i32], run: &[Tap]| {
            let weights = run.iter().flat_map(|tap| tap.weights(filter));
            let sum = Range::sum(weights.map(|weight| self.operands.scaled(weight.into())));
            sum.is_some_and(|sum| limits::<i32>().covers(sum))
        };
        let mut run = taps.len();
        while !self.is_direct
            && !self.each().all(|filter| taps.chunks(run).all(|run| fits(filter, run)))
        {
            run /= 2;
        }
        run
    }
}

/// Two adjacent elements of the image, and the one or two weights of a filter that they meet.
struct Tap {
    offset: usize,
    weight: usize,
    is_pair: bool,
}

impl Tap {
    fn weights(&self, filter: &[i32]) -> [i16; 2] {
        let second = if self.is_pair { filter[self.weight + 1] } else { 0 };
        [filter[self.weight] as i16, second as i16]
    }
}

/// One axis of the image with its padding written out.
struct Axis {
    /// The input pixel at each place.
    pixels: Vec<Option<usize>>,
    /// The places from one position to the next, and from one tap to the next.
    stride: usize,
    dilation: usize,
}

impl Axis {
    fn new(window: &Window, axis: usize) -> Self {
        let (image, kernel, before) =
            (window.image[axis], window.kernel[axis], window.pad_before[axis]);
        let (stride, dilation) = (window.stride[axis], window.dilation[axis]);
        let pixel = |place: usize| place.checked_sub(before).filter(|&pixel| pixel < image);
        let (padded, read) =
            (before + image + window.pad_after[axis], window.output()[axis] * kernel);
        if padded <= image + read {
            return Axis { pixels: (0..padded).map(pixel).collect(), stride, dilation };
        }
        // Most of the padding is never read, so each position gets a copy of its own taps.
        let pixels =
            (0..read).map(|place| pixel(place / kernel * stride + place % kernel * dilation));
        Axis { pixels: pixels.collect(), stride: kernel, dilation: 1 }
    }
}

/// Where the positions, and the elements that a filter reads, are in the padded image.
struct Geometry {
    origins: Vec<usize>,
    offsets: Vec<usize>,
}

impl Geometry {
    fn new(window: &Window, [rows, columns]: &[Axis; 2]) -> Self {
        let grid = |counts: [usize; 2], steps: [usize; 2]| {
            let element = move |i: usize| {
                let (row, column) = (i / counts[1] * steps[0], i % counts[1] * steps[1]);
                (row * columns.pixels.len() + column) * window.channels
            };
            (0..counts[0] * counts[1]).map(element)
        };
        let taps = grid(window.kernel, [rows.dilation, columns.dilation]);
        Geometry {
            origins: grid(window.output(), [rows.stride, columns.stride]).collect(),
            offsets: taps.flat_map(|first| first..first + window.channels).collect(),
        }
    }

    /// The runs of adjacent elements that a filter reads.
    fn spans(&self) -> impl Iterator<Item = &[usize]> {
        self.offsets.chunk_by(|a, b| a + 1 == *b)
    }

    fn taps(&self) -> Vec<Tap> {
        let mut next = 0;
        let tap = |offsets: &[usize]| {
            next += offsets.len();
            Tap { offset: offsets[0], weight: next - offsets.len(), is_pair: offsets.len() == 2 }
        };
        self.spans().flat_map(|span| span.chunks(2)).map(tap).collect()
    }
}

impl<W: Word> Planner<'_, W> {
    pub fn filters(&mut self, filters: &Filters, input: Region) -> Region {
        let window = &filters.window;
        let axes = [0, 1].map(|axis| Axis::new(window, axis));
        let padded = self.pad(window, &axes, input);
        let (image, geometry) = (padded.unwrap_or(input), Geometry::new(window, &axes));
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

    /// A copy of the image with its padding, if it has any.
    fn pad(
        &mut self,
        window: &Window,
        [rows, columns]: &[Axis; 2],
        input: Region,
    ) -> Option<Region> {
        if [window.pad_before, window.pad_after] == [[0; 2]; 2] {
            return None;
        }
        let pixels = rows.pixels.iter().flat_map(|&row| {
            columns.pixels.iter().map(move |&column| Some(row? * window.image[1] + column?))
        });
        let channels = window.channels;
        let sources = pixels
            .flat_map(|pixel| (0..channels).map(move |channel| Some(pixel? * channels + channel)));
        let padded = self.place(rows.pixels.len() * columns.pixels.len() * channels);
        self.gather(input, padded, sources);
        Some(padded)
    }

    fn narrow(&mut self, filters: &Filters, geometry: &Geometry, input: Region) -> Region {
        let (lanes, taps) = (self.lanes, geometry.taps());
        let len = geometry.origins.len() * filters.count * lanes;
        let output = self.arena.take(if lanes == 1 {
            len - filters.count + filters.count.next_multiple_of(FILTERS)
        } else {
            len
        });
        let offsets = || taps.iter().map(|tap| tap.offset);
        let all_even =
            geometry.origins.iter().copied().chain(offsets()).all(|place| place % 2 == 0);
        let pitch = if lanes > 1 && all_even { 2 } else { 1 };
        let rules = |bank: usize| {
            let rules: [_; FILTERS] =
                std::array::from_fn(|filter| filters.rule(bank * FILTERS + filter));
            [0, 1, 2, 3].map(|part| rules.map(|rule| rule[part]))
        };
        let dense = Dense {
            input,
            output,
            lanes,
            filters: filters.count,
            pitch,
            origins: geometry.origins.iter().map(|origin| index(origin / pitch)).collect(),
            taps: offsets().map(|offset| index(offset / pitch)).collect(),
            run: filters.run(&taps),
            weights: banks(filters, &taps),
            rules: (0..filters.count.div_ceil(FILTERS)).map(rules).collect(),
        };
        let elements = input.len / lanes;
        let work = if lanes == 1 {
            (elements + 1).next_multiple_of(FILTERS) * 2
        } else {
            elements.div_ceil(pitch) * 4 * FILTERS
        };
        self.push_with_work(Step::Dense(dense), work);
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
            spans: geometry.spans().map(|span| [span[0], span.len()].map(index)).collect(),
            weights: filters.weights.to_vec().into(),
        }));
        output
    }
}

/// The weights, with those of a bank of filters side by side.
fn banks(filters: &Filters, taps: &[Tap]) -> Table<[[i16; 2]; FILTERS]> {
    let mut banks = vec![[[0; 2]; FILTERS]; filters.count.div_ceil(FILTERS) * taps.len()];
    for (number, filter) in filters.each().enumerate() {
        for (pairs, tap) in banks[number / FILTERS * taps.len()..].iter_mut().zip(taps) {
            pairs[number % FILTERS] = tap.weights(filter);
        }
    }
    banks.into()
}
