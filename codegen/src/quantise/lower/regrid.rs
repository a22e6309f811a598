//! Moves a signal onto another grid, by one requantisation.

use super::{Lowering, Quantisation, Signal};
use crate::fixed::{Format, Headroom, Op, Range, Rescale, Value, shortest_repeat};
use crate::quantise::Spread;
use crate::quantise::grid::{coarsening_to_narrow, exact_step, log2, power_above, power_below};
use crate::{Error, Result};

/// How many times as far from its mean as any typical event a value may go before it saturates,
/// if the probes go no further. The second is taken where only that keeps it within 16 bits.
const HEADROOM: [f64; 2] = [4.0, 2.5];

/// Codes that are to stand for `anchor + step * code`, and to saturate at `codes`.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub step: f64,
    pub anchor: f64,
    pub codes: Range,
}

impl Grid {
    /// A grid that never saturates.
    pub fn new(step: f64, anchor: f64) -> Self {
        Grid { step, anchor, codes: Range::new(-Range::LIMIT, Range::LIMIT) }
    }
}

/// What an operation needs of its operand, besides that no clipping is still to be done.
#[derive(Clone, Copy)]
pub(super) struct Need {
    /// Elements this far apart must share a scale.
    pub period: usize,
    /// Whether code 0 must stand for 0.
    pub zero_based: bool,
    /// Whether values far past the rows may saturate.
    pub may_saturate: bool,
}

impl Lowering<'_> {
    /// A float value's codes, as narrow as its sensitivity allows.
    pub(super) fn operand(&mut self, node: Value, need: Need) -> Result<Signal> {
        let signal = self.signals[node.0].clone();
        let (ranges, exact) = (self.ranges(&signal), signal.pinned && signal.is_exact());
        let suits = |(i, (element, range)): (usize, (&Quantisation, &Range))| {
            let narrow = range.bits() <= 16 || (exact && range.bits() <= 24);
            let based = !need.zero_based || element.shift == 0.0;
            let shared = element.scale == signal.elements[i % need.period].scale;
            narrow
                && based
                && shared
                && element.limits(*range).next().is_none()
                && element.missing.is_none()
        };
        if signal.elements.iter().zip(ranges).enumerate().all(suits) {
            return Ok(signal.map(|_, element| {
                Quantisation::new(element.scale, element.shift, element.error_bound)
            }));
        }
        let width = ranges.len();
        let period =
            shortest_repeat(signal.elements.iter().map(|e| (e.scale, e.min, e.max)).collect())
                .len();
        // An image is treated by channel even where its reader does not need that.
        let period = if need.period.is_multiple_of(period) && self.is_image(node) {
            period
        } else {
            need.period
        };
        let groups: Vec<Vec<usize>> =
            (0..period).map(|first| (first..width).step_by(period).collect()).collect();
        let mut grids: Vec<Grid> = groups
            .iter()
            .map(|group| self.narrow_grid(node, &signal, group, need, exact))
            .collect();
        // Declared ports without data give no range to trust but the proven one.
        let saturates = need.may_saturate && !exact && !self.calibration.seeded;
        if saturates {
            self.leave_headroom(node, &signal, &groups, &mut grids);
        }
        let narrowed = self.regrid(&signal, |i| grids[i % period])?;
        self.count_clamps(&signal, &narrowed);
        self.signals[node.0] = narrowed.clone();
        Ok(narrowed)
    }

    /// Marks the limits at which a requantisation cuts off values that its operand can take.
    pub(super) fn count_clamps(&mut self, before: &Signal, after: &Signal) {
        let ends = self.extents(before).into_iter().zip(self.extents(after));
        let cut = |((a, b), element): (([f64; 2], [f64; 2]), &Quantisation)| {
            let half_step = element.scale.abs() / 2.0;
            // A value with one code was dropped, and is not read.
            [a[0] < b[0] - half_step, a[1] > b[1] + half_step].map(|is_cut| is_cut && b[0] < b[1])
        };
        let sides: Vec<[bool; 2]> = ends.zip(&after.elements).map(cut).collect();
        let is_clamp = matches!(self.builder.ops()[after.value.0], Op::Requantise { .. });
        if is_clamp && after.value != before.value && sides.as_flattened().contains(&true) {
            let (value, sides) = (after.value, shortest_repeat(sides));
            self.builder.mark_headroom(Headroom::Sides { value, sides });
        }
    }

    /// Clamps the inputs of a network where their scores need not be followed. A large score then
    /// stays large, which it might not if some activations saturated and others went on.
    pub(super) fn limit_inputs(&mut self, x: Signal) -> Result<Signal> {
        let ranges = self.request.ranges;
        if ranges.iter().all(|range| range.followed == range.limits)
            || self.model.port_value() != Value::INPUTS
            || x.elements.iter().any(|element| element.missing.is_some())
        {
            return Ok(x);
        }
        let limited = self.regrid(&x, |i| {
            let (Quantisation { scale, shift, .. }, range) = (x.elements[i], ranges[i]);
            let [low, high] = range.followed.map(|end| (end - shift) / scale);
            let codes = Range::new(low.floor() as i64, high.ceil() as i64);
            let whole = Grid::new(scale, shift);
            if range.followed == range.limits { whole } else { Grid { codes, ..whole } }
        })?;
        self.count_clamps(&x, &limited);
        Ok(limited)
    }

    /// Whether a value comes straight from a convolution or a pool.
    fn is_image(&self, node: Value) -> bool {
        use trigsmith_model::Op::{Affine, Apply, Convolution, Pool};
        match &self.model.ops[node.0] {
            Convolution { .. } | Pool { .. } => true,
            Affine { input, .. } | Apply { input, .. } => self.is_image(*input),
            _ => false,
        }
    }

    pub(super) fn extents(&self, signal: &Signal) -> Vec<[f64; 2]> {
        signal
            .elements
            .iter()
            .zip(self.ranges(signal))
            .map(|(element, &range)| element.extent(range))
            .collect()
    }

    /// The grid for a group of elements: a power of two times their scale, so that a shift does it.
    fn narrow_grid(
        &self,
        node: Value,
        signal: &Signal,
        group: &[usize],
        need: Need,
        is_exact: bool,
    ) -> Grid {
        let (first, ranges) = (signal.elements[group[0]], self.ranges(signal));
        let wanted = self.step_for(node, group);
        let limit = group.iter().find_map(|&i| signal.elements[i].limits(ranges[i]).next());
        let anchor = if need.zero_based { 0.0 } else { limit.unwrap_or(0.0) };
        if let Some(grid) = self.exact_grid(signal, group, anchor).filter(|_| is_exact) {
            return grid;
        }
        if first.scale == 0.0 || group.iter().any(|&i| signal.elements[i].scale != first.scale) {
            return Grid::new(wanted, anchor);
        }
        let scale = first.scale.abs();
        let step = scale
            * power_below(
                self.calibration.step(node, group, self.request.error).min(2.0 * wanted) / scale,
            );
        let lossless = group.iter().all(|&i| {
            let element = &signal.elements[i];
            element.limits(ranges[i]).chain([anchor]).all(|x| element.has_code_for(x))
        });
        let keep = is_exact && group.iter().all(|&i| ranges[i].bits() <= 24);
        Grid::new(if lossless && (keep || step < scale) { scale } else { step }, anchor)
    }

    /// The coarsest grid that holds every value of some elements, if the source pins their formats.
    pub(super) fn exact_grid(&self, signal: &Signal, group: &[usize], anchor: f64) -> Option<Grid> {
        /// A product of two such values still fits.
        const BITS: i32 = 30;
        let members = || group.iter().map(|&i| (&signal.elements[i], self.ranges(signal)[i]));
        let varying = || members().filter(|(e, range)| range.low < range.high && e.scale != 0.0);
        let unit =
            varying().map(|(element, _)| element.scale.abs()).reduce(f64::min).unwrap_or(1.0);
        let ends = members().flat_map(|(element, range)| element.extent(range));
        let numbers = (ends.chain(varying().map(|(element, _)| element.shift)).map(|x| x - anchor))
            .chain(varying().map(|(element, _)| element.scale));
        let step =
            exact_step(numbers.map(|x| x / unit), BITS).filter(|_| self.is_of_pinned_source)?;
        Some(Grid::new(step * unit, anchor))
    }

    /// Gives all the grids one width, which holds each group's probes, and headroom past its rows.
    pub(super) fn leave_headroom(
        &self,
        node: Value,
        signal: &Signal,
        groups: &[Vec<usize>],
        grids: &mut [Grid],
    ) {
        let (extents, mut widest) = (self.extents(signal), 1.0f64);
        for (group, grid) in groups.iter().zip(grids.iter_mut()) {
            let [spread, probed] = [&self.calibration.spreads, &self.calibration.probed]
                .map(|all| Spread::pooled(group.iter().map(|&i| all[node.0][i])));
            let proven = group
                .iter()
                .flat_map(|&i| extents[i])
                .map(|x| (x - grid.anchor).abs())
                .fold(0.0, f64::max);
            let reach = |factor| {
                let Quantisation { min, max, .. } = signal.elements[group[0]];
                let ends = spread.widened(factor).into_iter().chain([probed.low, probed.high]);
                let distances = ends.map(|x| (x.clamp(min, max) - grid.anchor).abs());
                distances.fold(0.0, f64::max).min(proven) / grid.step
            };
            let [ample, least] = HEADROOM.map(reach);
            let (reach, coarsening) = match [ample, least].map(coarsening_to_narrow) {
                [Some(factor), _] if factor <= 2.0 => (ample, factor),
                [_, Some(factor)] => (least, factor),
                _ => (ample, 1.0),
            };
            widest = widest.max(reach / coarsening + 1.0);
            grid.step *= coarsening;
        }
        let limit = power_above(widest.clamp(128.0, 1e18)) as i64;
        grids.iter_mut().for_each(|grid| grid.codes = Range::new(-limit, limit - 1));
    }

    /// The signal on a grid for each element, with its clipping done.
    pub(super) fn regrid(
        &mut self,
        signal: &Signal,
        grid: impl Fn(usize) -> Grid,
    ) -> Result<Signal> {
        let pairs = signal.elements.iter().zip(self.ranges(signal)).enumerate();
        let hull = Range::hull(self.ranges(signal).iter().copied());
        let (rescales, elements) =
            pairs.map(|(i, (element, &range))| nearest(element, range, hull, grid(i))).unzip();
        self.requantise(signal, rescales, elements)
    }

    /// Applies one rescale to each element, unless none of them would change a code.
    pub(super) fn requantise(
        &mut self,
        signal: &Signal,
        rescales: Vec<Rescale>,
        elements: Vec<Quantisation>,
    ) -> Result<Signal> {
        if signal.elements.iter().any(|element| element.missing.is_some()) {
            return Err(Error::invalid(
                "it is given missing values, and does not say what they do",
            ));
        }
        let idle = |(rescale, range): (&Rescale, &Range)| {
            *rescale == Rescale::clamp(rescale.min, rescale.max)
                && Range::new(rescale.min, rescale.max).covers(*range)
        };
        let value = if rescales.iter().zip(self.ranges(signal)).all(idle) {
            signal.value
        } else {
            self.builder
                .push(Op::Requantise { input: signal.value, rescales: shortest_repeat(rescales) })?
        };
        Ok(Signal { value, elements, pinned: signal.pinned })
    }
}

/// The rescale that takes some codes of one format to the nearest of another.
pub(in crate::quantise) fn conversion(from: &Format, range: Range, to: &Format) -> Rescale {
    let grid = Grid { step: to.step, anchor: to.offset, codes: Range::of_format(to) };
    nearest(&Quantisation::of(from), range, range, grid).0
}

/// The rescale that rounds an element to the nearest point of a grid, and its new quantisation. Its
/// precision suits any code in `hull`, so that like elements get like rescales.
pub(super) fn nearest(
    element: &Quantisation,
    range: Range,
    hull: Range,
    grid: Grid,
) -> (Rescale, Quantisation) {
    let (ratio, offset) = (element.scale / grid.step, (element.shift - grid.anchor) / grid.step);
    let (bits, size) =
        (hull.bits() as i32, log2(ratio.abs() * hull.magnitude() as f64 + offset.abs() + 1.0));
    let mut shift = (bits + 3).min(59 - size).clamp(0, 60);
    let mut multiplier = (ratio * 2f64.powi(shift)).round() as i64;
    let spare = (multiplier.trailing_zeros() as i32).min(shift);
    (multiplier, shift) = (multiplier >> spare, shift - spare);
    let unit = 2f64.powi(shift);
    let addend = ((offset + 0.5) * unit).floor() as i64;

    let place = |x: f64| (x - grid.anchor) / grid.step;
    let limit = |x: f64| (place(x).round() as i64).clamp(grid.codes.low, grid.codes.high);
    let rescale = Rescale {
        multiplier,
        addend,
        shift: shift as u32,
        to_even: false,
        min: limit(element.min),
        max: limit(element.max),
    };

    let rounding = if shift == 0 { (offset - addend as f64).abs() } else { 0.5 };
    let clipping =
        element.limits(range).map(|x| (place(x) - place(x).round()).abs()).fold(0.0, f64::max);
    let drift = (ratio - multiplier as f64 / unit).abs() * range.magnitude() as f64;
    let [low, high] = element.extent(range).map(place);
    let saturation = (grid.codes.low as f64 - low).max(high - grid.codes.high as f64).max(0.0);
    let steps = match range.low == range.high {
        true => (rescale.apply(range.low) as f64 - low).abs(),
        false => rounding.max(clipping) + drift + saturation,
    };
    let error_bound = element.error_bound + grid.step * steps;
    (rescale, Quantisation::new(grid.step, grid.anchor, error_bound))
}
