//! Operations that take one element at a time. Their constants become immediates, so the code
//! holds one period of a list that repeats.

use super::asm::{Asm, Binary, Num, P, Place, Reg, Shift, T, Type, is_narrow};
use super::frame::Buffer;
use crate::fixed::{Format, Range, Replacement, Rescale, Table, Width};

/// A vector, and the proven range of each of its elements.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub buffer: Buffer,
    pub ranges: &'a [Range],
}

impl Vector<'_> {
    pub fn hull(&self) -> Range {
        Range::hull(self.ranges.iter().copied())
    }

    /// The range of every `period`th element from `first`.
    pub fn every(&self, period: usize, first: usize) -> Range {
        Range::hull(self.ranges[first..].iter().step_by(period).copied())
    }
}

/// How many copies of a short body go in each pass of a loop.
pub fn unrolling(asm: &Asm) -> usize {
    if asm.for_speed() { 8 } else { 1 }
}

/// The shortest start of a list that gives the rest by repeating.
pub fn period<T: PartialEq>(list: &[T]) -> &[T] {
    let repeats =
        |&len: &usize| list.len().is_multiple_of(len) && list[len..] == list[..list.len() - len];
    &list[..(1..list.len()).find(repeats).unwrap_or(list.len())]
}

/// Runs `body` on each element's place in each buffer, with the element's index within a period.
fn each<const N: usize>(
    asm: &mut Asm,
    buffers: [Buffer; N],
    period: usize,
    mut body: impl FnMut(&mut Asm, usize, [Place; N]),
) {
    let (len, unroll) = (buffers[0].len, unrolling(asm).next_multiple_of(period));
    if len < 2 * unroll {
        let places: [_; N] = std::array::from_fn(|i| buffers[i].place(asm, P[i]));
        return (0..len).for_each(|index| body(asm, index % period, places.map(|p| p.at(index))));
    }
    let places = std::array::from_fn(|i| buffers[i].point(asm, P[i]));
    asm.sweep(len, unroll, &P[..N], |asm, index| {
        body(asm, index % period, places);
        places.iter().for_each(|place| asm.advance(place.base, place.kind.bytes as isize));
    });
}

/// Loads each element, changes it and stores it. `needs` gives the ranges that a change passes
/// through, besides that of the element.
fn map<T: PartialEq>(
    asm: &mut Asm,
    (input, output): (Vector, Buffer),
    list: &[T],
    needs: impl Fn(Range, &T) -> Range,
    change: impl Fn(&mut Asm, Num, Range, &T),
) {
    let list = period(list);
    let ranges: Vec<_> = (0..list.len()).map(|first| input.every(list.len(), first)).collect();
    each(asm, [input.buffer, output], list.len(), |asm, index, [from, to]| {
        let (range, entry) = (ranges[index], &list[index]);
        let [a, _] = Num::pair([range, needs(range, entry)]);
        asm.load_number(a, from);
        change(asm, a, range, entry);
        asm.store_number(a, to);
    });
}

/// What [`Format::admit`] needs of a format.
#[derive(Clone, Copy, PartialEq)]
pub struct Admission {
    pub ordinary: Range,
    pub missing: Option<i64>,
}

impl Admission {
    pub fn new(format: &Format) -> Self {
        let [low, high] = format.ordinary();
        Admission { ordinary: Range { low, high }, missing: format.missing }
    }

    /// Whether it leaves every integer of a range as it is.
    pub fn keeps(&self, range: Range) -> bool {
        let Range { low, high } = self.ordinary;
        let allowed = |end: i64| (low..=high).contains(&end) || Some(end) == self.missing;
        allowed(range.low) && allowed(range.high)
    }

    /// Clamps `a`, which is within `range`, except that the missing code becomes `stand_in`.
    pub fn apply(&self, asm: &mut Asm, a: Num, range: Range, stand_in: i64, mask: Reg) {
        if let Some(code) = self.missing {
            asm.differs(mask, a, code);
        }
        asm.clamp(a, range, self.ordinary);
        if self.missing.is_some() {
            asm.keep_or_set(mask, a, stand_in);
        }
    }
}

pub fn admit(asm: &mut Asm, inputs: Buffer, output: Buffer, admissions: &[Admission]) {
    let ranges = vec![inputs.kind.range(); inputs.len];
    let vectors = (Vector { buffer: inputs, ranges: &ranges }, output);
    map(
        asm,
        vectors,
        admissions,
        |range, _| range,
        |asm, a, range, admission| {
            if !admission.keeps(range) {
                admission.apply(asm, a, range, admission.missing.unwrap_or(0), P[2]);
            }
        },
    );
}

pub fn replace(asm: &mut Asm, input: Vector, output: Buffer, list: &[Option<Replacement>]) {
    let needs = |range, entry: &Option<Replacement>| entry.map_or(range, |r| Range::point(r.with));
    map(asm, (input, output), list, needs, |asm, a, range, entry| {
        if let Some(replacement) = entry.filter(|replacement| range.contains(replacement.code)) {
            asm.differs(T, a, replacement.code);
            asm.keep_or_set(T, a, replacement.with);
        }
    });
}

pub fn requantise(asm: &mut Asm, input: Vector, output: Buffer, rescales: &[Rescale]) {
    let needs = |range, rescale: &Rescale| Range::hull(Asm::rescale_ranges(range, rescale));
    map(asm, (input, output), rescales, needs, Asm::rescale);
}

pub fn wrap(asm: &mut Asm, input: Vector, output: Buffer, widths: &[Width]) {
    map(
        asm,
        (input, output),
        widths,
        |range, width| width.range(range),
        |asm, a, range, width| {
            if width.codes().covers(range) {
                return;
            }
            // The word with the highest bit that is kept goes up, and comes back with or without its sign.
            let word = if width.bits > 32 { a.top() } else { a.low };
            let spare = width.bits.next_multiple_of(32) - width.bits;
            if spare > 0 {
                asm.shift(Shift::Left, word, word, spare);
                asm.shift(
                    if width.signed { Shift::Arithmetic } else { Shift::Logical },
                    word,
                    word,
                    spare,
                );
            }
            match a.high.filter(|_| width.bits <= 32) {
                Some(high) if width.signed => asm.sign_mask(high, a.low),
                Some(high) => asm.constant(high, 0),
                None => {}
            }
        },
    );
}

pub fn look_up(asm: &mut Asm, input: Vector, output: Buffer, tables: &[Table]) {
    let values = |range: Range, table: &Table| -> Vec<i64> {
        (range.low..=range.high).map(|code| table.at(code)).collect()
    };
    let needs = |range, table: &Table| Range::of(values(range, table));
    if let ([table], range) = (period(tables), input.hull())
        && is_narrow(needs(range, table))
    {
        let kind = Type::holding(needs(range, table));
        // With one table, a pointer to where its code 0 would be can stay in a register.
        asm.point_at_table(P[2], kind.pack(values(range, table)));
        asm.add_constant(P[2], P[2], range.low.wrapping_mul(-(kind.bytes as i64)) as i32, T);
        return each(asm, [input.buffer, output], 1, |asm, _, [from, to]| {
            asm.load(Num::B.low, from);
            asm.load_indexed(Num::A.low, P[2], Num::B.low, kind);
            asm.store_number(Num::A.low.into(), to);
        });
    }
    map(asm, (input, output), tables, needs, |asm, a, range, table| {
        let kind = Type::holding(needs(range, table));
        asm.add_constant(a.low, a.low, range.low.wrapping_neg() as i32, T);
        asm.point_at_table(T, kind.pack(values(range, table)));
        asm.add_shifted([T, T, a.low], Shift::Left, kind.scale(), a.low);
        asm.load_number(a, Place::new(T, kind));
    });
}

/// An operation on two vectors.
#[derive(Clone, Copy)]
pub enum Pairing {
    Add,
    Multiply,
    Compare,
}

pub fn pair(asm: &mut Asm, pairing: Pairing, [left, right]: [Vector; 2], output: Vector) {
    // Sums and products wrap, so only the result's width matters.
    let [a, b] = Num::pair([match pairing {
        Pairing::Compare => difference(left.hull(), right.hull()),
        _ => output.hull(),
    }]);
    each(asm, [left.buffer, right.buffer, output.buffer], 1, |asm, _, [x, y, to]| {
        asm.load_number(a, x);
        asm.load_number(b, y);
        match pairing {
            Pairing::Add => asm.add(a, b),
            Pairing::Multiply => asm.multiply(a, b),
            Pairing::Compare => {
                asm.subtract(a, b);
                asm.sign_mask(a.low, a.top());
                asm.add_constant(a.low, a.low, 1, T);
                return asm.store_number(a.low.into(), to);
            }
        }
        asm.store_number(a, to);
    });
}

pub fn difference(a: Range, b: Range) -> Range {
    Range::new(a.low - b.high, a.high - b.low)
}

/// Adds a constant to each element, in place.
pub fn add_constants(asm: &mut Asm, vector: Vector, constants: &[i64]) {
    let kind = Type::holding(Range::of(constants.iter().copied()));
    let (to, [a, b]) = (vector.buffer.point(asm, P[0]), Num::pair([vector.hull()]));
    asm.point_at_table(P[1], kind.pack(constants.iter().copied()));
    asm.sweep(constants.len(), unrolling(asm), &P[..2], |asm, _| {
        asm.load_number(a, to);
        asm.load_number(b, Place::new(P[1], kind));
        asm.add(a, b);
        asm.store_number(a, to);
        asm.advance(P[0], to.kind.bytes as isize);
        asm.advance(P[1], kind.bytes as isize);
    });
}

/// Copies `len` elements that lie `stride` apart, and advances both pointers past them.
pub fn copy(asm: &mut Asm, a: Num, [from, to]: [Place; 2], len: usize, stride: isize) {
    let unroll = if len <= 4 { 4 } else { unrolling(asm) };
    asm.sweep(len, unroll, &[from.base, to.base], |asm, _| {
        asm.load_number(a, from);
        asm.store_number(a, to);
        asm.advance(from.base, stride * from.kind.bytes as isize);
        asm.advance(to.base, to.kind.bytes as isize);
    });
}

pub fn gather(asm: &mut Asm, input: Vector, output: Buffer, mut indices: &[usize]) {
    let places = [input.buffer.point(asm, P[0]), output.point(asm, P[1])];
    let [a, _] = Num::pair(indices.iter().map(|&index| input.ranges[index]));
    let step = |pair: &[usize]| pair[1] as isize - pair[0] as isize;
    while let Some(&first) = indices.first() {
        let stride = indices.get(..2).map_or(0, step);
        let len = 1 + indices.windows(2).take_while(|pair| step(pair) == stride).count();
        let bytes = input.buffer.kind.bytes as isize;
        asm.advance(P[0], first as isize * bytes);
        copy(asm, a, places, len, stride);
        asm.advance(P[0], -(first as isize + len as isize * stride) * bytes);
        indices = &indices[len..];
    }
}

pub fn concatenate(asm: &mut Asm, inputs: &[Vector], output: Buffer) {
    let to = output.point(asm, P[1]);
    for input in inputs {
        let (from, [a, _]) = (input.buffer.point(asm, P[0]), Num::pair([input.hull()]));
        copy(asm, a, [from, to], input.buffer.len, 1);
    }
}

pub fn argmax(asm: &mut Asm, input: Vector, output: Buffer) {
    let [best, next] = Num::pair([difference(input.hull(), input.hull())]);
    let (from, [_, index, winner]) = (input.buffer.point(asm, P[0]), P);
    asm.load_number(best, from);
    asm.constant(index, 0);
    asm.constant(winner, 0);
    asm.sweep(input.buffer.len - 1, unrolling(asm), &P[..1], |asm, _| {
        asm.advance(from.base, from.kind.bytes as isize);
        asm.add_constant(index, index, 1, T);
        asm.load_number(next, from);
        asm.maximum_with_mask(best, next);
        asm.binary(Binary::Subtract, next.low, index, winner);
        asm.binary(Binary::And, next.low, next.low, T);
        asm.binary(Binary::Add, winner, winner, next.low);
    });
    let to = output.place(asm, P[0]);
    asm.store_number(winner.into(), to);
}
