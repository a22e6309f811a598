//! The geometry that convolutions and pools share.

use serde::{Deserialize, Serialize};

use crate::MAX_WIDTH;

/// A window that slides over an image. Pairs are `[rows, columns]`; a 1D signal has one row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The size of the input image.
    pub image: [usize; 2],
    /// The number of input channels.
    pub channels: usize,
    /// The size of the window.
    pub kernel: [usize; 2],
    /// How far the window moves at a time.
    pub stride: [usize; 2],
    /// The distance between the window's taps; 1 for adjacent pixels.
    pub dilation: [usize; 2],
    /// The padding above and to the left.
    pub pad_before: [usize; 2],
    /// The padding below and to the right.
    pub pad_after: [usize; 2],
}

impl Window {
    /// A window that moves one pixel at a time, with no padding.
    pub fn new(image: [usize; 2], channels: usize, kernel: [usize; 2]) -> Self {
        let (stride, dilation, pad_before, pad_after) = ([1, 1], [1, 1], [0, 0], [0, 0]);
        Window { image, channels, kernel, stride, dilation, pad_before, pad_after }
    }

    /// The size of the output image.
    pub fn output(&self) -> [usize; 2] {
        [0, 1].map(|axis| (self.padded(axis) - self.span(axis)) / self.stride[axis] + 1)
    }

    /// The number of output pixels.
    pub fn positions(&self) -> usize {
        self.output().iter().product()
    }

    /// The number of weights in one filter.
    pub fn filter_len(&self) -> usize {
        self.kernel[0] * self.kernel[1] * self.channels
    }

    /// The taps of one output pixel that fall on the image, as `(tap, input pixel)`. Multiply
    /// either by `channels` to index a filter or the input.
    pub fn taps(&self, position: usize) -> impl Iterator<Item = (usize, usize)> + '_ {
        let columns = self.output()[1];
        let along = move |axis: usize, place: usize| {
            (0..self.kernel[axis]).filter_map(move |tap| {
                let padded = place * self.stride[axis] + tap * self.dilation[axis];
                let pixel = padded.checked_sub(self.pad_before[axis])?;
                (pixel < self.image[axis]).then_some((tap, pixel))
            })
        };
        along(0, position / columns).flat_map(move |(tap_row, row)| {
            along(1, position % columns).map(move |(tap_column, column)| {
                (tap_row * self.kernel[1] + tap_column, row * self.image[1] + column)
            })
        })
    }

    /// Says what is wrong, if the window cannot slide over a vector of `width` elements.
    pub fn check(&self, width: usize) -> Result<(), String> {
        let positive = [self.image, self.kernel, self.stride, self.dilation, [self.channels; 2]];
        let padding = [self.pad_before, self.pad_after];
        if positive.as_flattened().contains(&0) {
            return Err("a size, stride or dilation is 0".into());
        }
        if positive.iter().chain(&padding).flatten().any(|&size| size > MAX_WIDTH) {
            return Err(format!("a size is past the limit of {MAX_WIDTH}"));
        }
        let ([rows, columns], channels) = (self.image, self.channels);
        if (rows * columns).checked_mul(channels) != Some(width) {
            return Err(format!(
                "a {rows}x{columns}x{channels} image does not have {width} values"
            ));
        }
        if (0..2).any(|axis| self.span(axis) > self.padded(axis)) {
            return Err("the window is larger than the padded image".into());
        }
        if self.positions() > MAX_WIDTH
            || (self.kernel[0] * self.kernel[1]).saturating_mul(channels) > MAX_WIDTH
        {
            return Err(format!(
                "the window or its result is past the limit of {MAX_WIDTH} values"
            ));
        }
        Ok(())
    }

    /// Whether some output pixel sees nothing but padding.
    pub fn has_empty_position(&self) -> bool {
        (0..self.positions()).any(|position| self.taps(position).next().is_none())
    }

    fn padded(&self, axis: usize) -> usize {
        self.pad_before[axis] + self.image[axis] + self.pad_after[axis]
    }

    fn span(&self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilation[axis] + 1
    }
}
