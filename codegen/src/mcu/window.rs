//! What convolutions and pools share: padding, and sliding over an image.

use super::asm::{Asm, Num, P, Reg};
use super::elements::{self, Vector, difference, unrolling};
use super::frame::Buffer;
use crate::fixed::{Pooling, Range, Window};

/// The same window over an image that has its padding in it.
pub fn padded(window: &Window) -> Window {
    let image = [0, 1].map(|i| window.pad_before[i] + window.image[i] + window.pad_after[i]);
    Window { image, pad_before: [0, 0], pad_after: [0, 0], ..window.clone() }
}

/// Copies an image into `output`, with a border of `fill`.
pub fn pad(asm: &mut Asm, window: &Window, input: Vector, output: Buffer, fill: i64) {
    let [a, _] = Num::pair([input.hull()]);
    let [from, to] = [input.buffer.point(asm, P[0]), output.point(asm, P[1])];
    let border = |asm: &mut Asm, pixels: usize| {
        asm.sweep(pixels * window.channels, unrolling(asm), &[to.base], |asm, _| {
            asm.set(a, fill);
            asm.store_number(a, to);
            asm.advance(to.base, to.kind.bytes as isize);
        });
    };
    let columns = padded(window).image[1];
    border(asm, window.pad_before[0] * columns);
    asm.repeat(window.image[0], &P[..2], |asm| {
        border(asm, window.pad_before[1]);
        elements::copy(asm, a, [from, to], window.image[1] * window.channels, 1);
        border(asm, window.pad_after[1]);
    });
    border(asm, window.pad_after[0] * columns);
}

/// The bytes between pixels that are adjacent in each axis.
pub fn pitches(window: &Window, image: Buffer) -> [isize; 2] {
    [window.image[1], 1].map(|pixels| (pixels * window.channels * image.kind.bytes) as isize)
}

/// Runs `body` with `pointers[0]` at the corner of each position of a window that has no padding.
pub fn slide(
    asm: &mut Asm,
    window: &Window,
    image: Buffer,
    pointers: &[Reg],
    body: impl FnOnce(&mut Asm),
) {
    let ([rows, columns], pitches) = (window.output(), pitches(window, image));
    let [down, across] = [0, 1].map(|axis| pitches[axis] * window.stride[axis] as isize);
    asm.repeat(rows, pointers, |asm| {
        asm.repeat(columns, pointers, |asm| {
            body(asm);
            asm.advance(pointers[0], across);
        });
        asm.advance(pointers[0], down - across * columns as isize);
    });
}

/// Pools an image that has no padding.
pub fn pool(asm: &mut Asm, window: &Window, kind: Pooling, input: Vector, output: Vector) {
    let [a, b] = Num::pair(match kind {
        Pooling::Max => [input.hull(), difference(input.hull(), input.hull())],
        Pooling::Sum => [output.hull(), Range::point(0)],
    });
    let [from, to] = [input.buffer.point(asm, P[0]), output.buffer.point(asm, P[1])];
    let pitches = pitches(window, input.buffer);
    let [down, across] = [0, 1].map(|axis| pitches[axis] * window.dilation[axis] as isize);
    let [rows, columns] = window.kernel;
    let row = |asm: &mut Asm, taps: usize| {
        asm.sweep(taps, 4, &P[..1], |asm, _| {
            asm.load_number(b, from);
            match kind {
                Pooling::Max => asm.maximum(a, b),
                Pooling::Sum => asm.add(a, b),
            }
            asm.advance(from.base, across);
        });
        asm.advance(from.base, down - across * columns as isize);
    };
    slide(asm, window, input.buffer, &P[..2], |asm| {
        let unroll = if rows * columns <= 9 { unrolling(asm) } else { 1 };
        asm.sweep(window.channels, unroll, &P[..2], |asm, _| {
            asm.load_number(a, from);
            asm.advance(from.base, across);
            row(asm, columns - 1);
            asm.sweep(rows - 1, 2, &P[..1], |asm, _| row(asm, columns));
            asm.store_number(a, to);
            asm.advance(from.base, from.kind.bytes as isize - down * rows as isize);
            asm.advance(to.base, to.kind.bytes as isize);
        });
        asm.advance(from.base, -pitches[1]);
    });
}
