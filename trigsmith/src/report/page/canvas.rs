//! Turns points into the paths, ticks and legend of one SVG plot.

use std::fmt::Write;

use serde::Serialize;
use trigsmith_data::stats::{Axis, Estimate};

use crate::report::Rate;
use crate::report::text::digits;

/// The edges of the drawing area, in the units of the SVG's view box, from low values to high.
const ACROSS: [f64; 2] = [78.0, 406.0];
const UP: [f64; 2] = [236.0, 10.0];

/// One axis.
pub(super) struct Scale {
    label: String,
    range: [f64; 2],
    is_logarithmic: bool,
    write: fn(f64) -> String,
}

/// What the template draws.
#[derive(Serialize)]
pub(super) struct Plot {
    title: &'static str,
    caption: String,
    x: Ticks,
    y: Ticks,
    /// Each with its CSS class and its path.
    shapes: Vec<(String, String)>,
    /// Each with its CSS class and its name.
    legend: Vec<(&'static str, &'static str)>,
}

#[derive(Serialize)]
struct Ticks {
    label: String,
    ends: [f64; 2],
    ticks: Vec<(f64, String)>,
}

pub(super) struct Canvas {
    x: Scale,
    y: Scale,
    shapes: Vec<(String, String)>,
    legend: Vec<(&'static str, &'static str)>,
}

impl Scale {
    pub fn linear(label: &str, range: [f64; 2]) -> Self {
        Self { label: label.into(), range, is_logarithmic: false, write: digits }
    }

    /// All the bins of an axis.
    pub fn of_bins(label: &str, axis: Axis) -> Self {
        Self::linear(label, [axis.low, axis.at(axis.bins as f64)])
    }

    /// From 0 to 100%.
    pub fn percent(label: &str) -> Self {
        Self { write: |share| format!("{:.0}%", 100.0 * share), ..Self::linear(label, [0.0, 1.0]) }
    }

    /// Whole decades from below `low`, up to `high`.
    pub fn logarithmic(label: &str, [low, high]: [f64; 2]) -> Self {
        let low = libm::pow(10.0, libm::log10(low.clamp(high * 1e-12, high / 10.0)).floor());
        Self { is_logarithmic: true, ..Self::linear(label, [low, high]) }
    }

    pub fn rate(range: [f64; 2]) -> Self {
        Self { write: |hertz| Rate(hertz).to_string(), ..Self::logarithmic("Rate", range) }
    }

    /// Where a value is drawn, to a tenth of a unit. One outside the range is at its edge.
    fn place(&self, value: f64, [start, end]: [f64; 2]) -> f64 {
        let value = value.max(self.range[0]).min(self.range[1]);
        let [value, low, high] = [value, self.range[0], self.range[1]]
            .map(|x| if self.is_logarithmic { libm::log(x) } else { x });
        ((start + (end - start) * (value - low) / (high - low)) * 10.0).round() / 10.0
    }

    fn ticks(self, ends: [f64; 2]) -> Ticks {
        let [low, high] = self.range;
        let values: Vec<_> = if self.is_logarithmic {
            let (first, last) = (libm::log10(low).round() as i32, libm::log10(high).floor() as i32);
            (first..=last)
                .step_by((last - first) as usize / 6 + 1)
                .map(|power| 10f64.powi(power))
                .collect()
        } else {
            let step = Axis::covering(self.range, 7).step;
            let [first, last] =
                [(low / step - 1e-6).ceil(), (high / step + 1e-6).floor()].map(|n| n as i64);
            (first..=last).map(|tick| tick as f64 * step).collect()
        };
        let ticks = values
            .into_iter()
            .map(|value| (self.place(value, ends), (self.write)(value)))
            .collect();
        Ticks { label: self.label, ends, ticks }
    }
}

impl Canvas {
    pub fn new(x: Scale, y: Scale) -> Self {
        Self { x, y, shapes: Vec::new(), legend: Vec::new() }
    }

    /// Gives a class of lines a place in the legend.
    pub fn name(&mut self, class: &'static str, name: &'static str) {
        self.legend.push((class, name));
    }

    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let path = self.path(points);
        self.draw(class, path);
    }

    pub fn vertical(&mut self, class: &str, x: f64) {
        self.line(class, self.y.range.map(|y| (x, y)));
    }

    pub fn horizontal(&mut self, class: &str, y: f64) {
        self.line(class, self.x.range.map(|x| (x, y)));
    }

    /// The outline of a histogram.
    pub fn steps(&mut self, class: &str, axis: Axis, heights: impl Iterator<Item = f64>) {
        let edges = |(bin, height)| [bin, bin + 1].map(|edge| (axis.at(edge as f64), height));
        self.line(class, heights.enumerate().flat_map(edges));
    }

    /// Dots with error bars.
    pub fn dots(&mut self, class: &str, points: impl IntoIterator<Item = (f64, Estimate)>) {
        let (mut dots, mut bars) = (String::new(), String::new());
        for (x, Estimate { value, low, high }) in points {
            dots += &(self.path([(x, value)]) + "h0");
            bars += &self.path([(x, low), (x, high)]);
        }
        self.draw(&format!("{class} bar"), bars);
        self.draw(&format!("{class} dot"), dots);
    }

    /// Filled rectangles, each given by two corners.
    pub fn cells(&mut self, class: &str, corners: impl Iterator<Item = [(f64, f64); 2]>) {
        let outline = |[(x0, y0), (x1, y1)]: [(f64, f64); 2]| {
            self.path([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) + "z"
        };
        let path = corners.map(outline).collect();
        self.draw(class, path);
    }

    fn draw(&mut self, class: &str, path: String) {
        if !path.is_empty() {
            self.shapes.push((class.into(), path));
        }
    }

    fn path(&self, points: impl IntoIterator<Item = (f64, f64)>) -> String {
        let mut path = String::new();
        for (x, y) in points {
            let verb = if path.is_empty() { 'M' } else { 'L' };
            let (x, y) = (self.x.place(x, ACROSS), self.y.place(y, UP));
            write!(path, "{verb}{x} {y}").expect("a string takes any text");
        }
        path
    }

    /// The plot, unless nothing was drawn.
    pub fn finish(self, title: &'static str, caption: impl Into<String>) -> Option<Plot> {
        let Self { x, y, shapes, legend } = self;
        let (x, y) = (x.ticks(ACROSS), y.ticks(UP));
        (!shapes.is_empty()).then(|| Plot { title, caption: caption.into(), x, y, shapes, legend })
    }
}
