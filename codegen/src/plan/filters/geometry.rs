//! Where a filter's elements are, in an image whose padding is written out.

use crate::fixed::Window;

pub struct Geometry {
    /// The source of each element of the padded image, if there is any padding.
    pub sources: Option<Vec<Option<usize>>>,
    /// The first element of each position.
    pub origins: Vec<usize>,
    /// The first element, counted from there, of each span of adjacent ones that a filter reads.
    pub spans: Vec<usize>,
    /// The elements in a span.
    pub span: usize,
}

impl Geometry {
    pub fn new(window: &Window) -> Self {
        let [rows, columns] = &[0, 1].map(|axis| Axis::new(window, axis));
        let (channels, [height, width]) = (window.channels, window.kernel);
        let grid = |counts: [usize; 2], steps: [usize; 2]| {
            let element = |i: usize| {
                let (row, column) = (i / counts[1] * steps[0], i % counts[1] * steps[1]);
                (row * columns.pixels.len() + column) * channels
            };
            (0..counts[0] * counts[1]).map(element).collect()
        };
        let pixels = rows.pixels.iter().flat_map(|&row| {
            columns.pixels.iter().map(move |&column| Some(row? * window.image[1] + column?))
        });
        let sources = pixels
            .flat_map(|pixel| (0..channels).map(move |channel| Some(pixel? * channels + channel)));
        let joined = if columns.dilation == 1 { width } else { 1 };
        Geometry {
            sources: ([window.pad_before, window.pad_after] != [[0; 2]; 2])
                .then(|| sources.collect()),
            origins: grid(window.output(), [rows.stride, columns.stride]),
            spans: grid([height, width / joined], [rows.dilation, columns.dilation]),
            span: joined * channels,
        }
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
