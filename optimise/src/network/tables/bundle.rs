//! The tables that read one code and add to sixteen nodes, one table in each vector lane.
//!
//! A table is a curve through a few knots between 0 and 1, times a span, rounded to its node's
//! unit. Its width in bits follows from the span, so the gradient can trade error for logic.

use fearless_simd::{f32x16, prelude::*};
use trigsmith_trainer::network::Moments;

pub(super) const LANES: usize = 16;
/// The number of straight pieces in a table's curve.
pub(super) const SEGMENTS: usize = 16;
const KNOTS: usize = SEGMENTS + 1;
/// How much faster than its knots a span changes, so that tables that do not pay go early.
const SPAN_HASTE: f32 = 3.0;

/// One number for each of sixteen nodes.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, term: f32x16<S>) {
        (self.load(simd) + term).store_array(&mut self.0);
    }
}

#[derive(Clone)]
pub(super) struct Bundle {
    /// Which sixteen nodes the tables add to.
    pub group: usize,
    /// The distance from each table's lowest value to its highest; 0 where there is no table.
    pub spans: Lanes,
    /// The tables whose span is fixed at a whole number of bits.
    pub settled: [bool; LANES],
    /// The rounded tables, centred on 0.
    pub values: Vec<Lanes>,
    /// The curves' slopes at each code, per segment.
    slopes: Vec<Lanes>,
    /// The loss's derivatives by `values`.
    by_values: Vec<Lanes>,
    knots: [[f32; LANES]; KNOTS],
    moments: [Moments; 2],
}

/// The loss's derivatives by a bundle's parameters.
pub(super) struct Gradient {
    by_knots: [[f32; LANES]; KNOTS],
    /// By the logarithms of the spans.
    pub by_spans: [f32; LANES],
    /// By the logarithms of the nodes' units, through the errors of rounding.
    pub by_units: [f32; LANES],
}

/// How far one step goes.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub rate: f32,
    /// How much of a knot's gradient its neighbour shares, so that curves move as a whole at first.
    pub blur: f32,
}

impl Bundle {
    /// `curve` gives a lane's first value at a share of the way along the knots.
    pub fn new(group: usize, spans: Lanes, curve: impl Fn(usize, f32) -> f32) -> Self {
        use std::array::from_fn;
        Bundle {
            group,
            spans,
            settled: [false; LANES],
            values: vec![],
            slopes: vec![],
            by_values: vec![],
            knots: from_fn(|knot| from_fn(|lane| curve(lane, knot as f32 / SEGMENTS as f32))),
            moments: [Moments::new(KNOTS * LANES), Moments::new(LANES)],
        }
    }

    /// The lanes that have a table.
    pub fn live(&self) -> impl Iterator<Item = usize> + use<> {
        let spans = self.spans.0;
        (0..LANES).filter(move |&lane| spans[lane] > 0.0)
    }

    /// Fills in the tables, for codes that lie at `places` among the knots.
    #[inline(always)]
    pub fn tabulate<S: Simd>(&mut self, simd: S, places: &[f32], units: &Lanes) {
        self.values.resize(places.len(), Lanes::default());
        self.slopes.resize(places.len(), Lanes::default());
        let (spans, units) = (self.spans.load(simd), units.load(simd));
        let levels = spans / units;
        for ((&place, value), slope) in places.iter().zip(&mut self.values).zip(&mut self.slopes) {
            let (segment, share) = split(place);
            let low = f32x16::load_array_ref(simd, &self.knots[segment]);
            let rise = f32x16::load_array_ref(simd, &self.knots[segment + 1]) - low;
            let rounded = ((low + rise * share) * levels).round_ties_even();
            ((rounded - levels * 0.5) * units).store_array(&mut value.0);
            (rise * spans).store_array(&mut slope.0);
        }
    }

    /// Adds the tables' values at each event's code to its sums.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, codes: &[u8], sums: &mut [Lanes]) {
        for (&code, sum) in codes.iter().zip(sums) {
            sum.add(simd, self.values[usize::from(code)].load(simd));
        }
    }

    /// Adds the derivatives by each event's place among the knots to `by_places`.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        codes: &[u8],
        by_sums: &[Lanes],
        by_places: &mut [f32],
    ) {
        for ((&code, by_sum), by_place) in codes.iter().zip(by_sums).zip(by_places) {
            *by_place +=
                (self.slopes[usize::from(code)].load(simd) * by_sum.load(simd)).reduce_sum();
        }
    }

    #[inline(always)]
    pub fn gradient<S: Simd>(
        &mut self,
        simd: S,
        places: &[f32],
        codes: &[u8],
        by_sums: &[Lanes],
    ) -> Gradient {
        self.by_values.clear();
        self.by_values.resize(places.len(), Lanes::default());
        for (&code, by_sum) in codes.iter().zip(by_sums) {
            self.by_values[usize::from(code)].add(simd, by_sum.load(simd));
        }
        let mut by_curve = [Lanes::default(); KNOTS];
        let mut by_rounded = f32x16::splat(simd, 0.0);
        for ((&place, by_value), value) in places.iter().zip(&self.by_values).zip(&self.values) {
            let ((segment, share), by_value) = (split(place), by_value.load(simd));
            by_curve[segment].add(simd, by_value * (1.0 - share));
            by_curve[segment + 1].add(simd, by_value * share);
            by_rounded += by_value * value.load(simd);
        }
        let mut by_knots = [[0.0; LANES]; KNOTS];
        let mut by_spans = f32x16::splat(simd, 0.0);
        for ((by_curve, by_knot), knot) in by_curve.iter().zip(&mut by_knots).zip(&self.knots) {
            let scaled = by_curve.load(simd) * self.spans.load(simd);
            by_spans += scaled * (f32x16::load_array_ref(simd, knot) - 0.5);
            scaled.store_array(by_knot);
        }
        Gradient {
            by_knots,
            by_spans: by_spans.to_array(),
            by_units: (by_rounded - by_spans).to_array(),
        }
    }

    #[inline(always)]
    pub fn update(&mut self, mut gradient: Gradient, pace: Pace) {
        let by_knots = &mut gradient.by_knots;
        for (to, from) in
            (1..KNOTS).zip(0..).chain((0..SEGMENTS).map(|knot| (knot, knot + 1)).rev())
        {
            let shared = by_knots[from];
            by_knots[to]
                .iter_mut()
                .zip(shared)
                .for_each(|(own, shared)| *own += pace.blur * shared);
        }
        let knots = self.knots.as_flattened_mut();
        self.moments[0].adam(knots, by_knots.as_flattened(), pace.rate);
        knots.iter_mut().for_each(|knot| *knot = knot.clamp(0.0, 1.0));

        let mut growth = [1.0; LANES];
        self.moments[1].adam(&mut growth, &gradient.by_spans, SPAN_HASTE * pace.rate);
        for ((span, growth), settled) in self.spans.0.iter_mut().zip(growth).zip(self.settled) {
            *span *= if settled { 1.0 } else { growth };
        }
    }
}

/// The segment that a place is in, and how far along it.
#[inline(always)]
fn split(place: f32) -> (usize, f32) {
    let segment = (place as u8).min(SEGMENTS as u8 - 1);
    (usize::from(segment), place - f32::from(segment))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    const CODES: [u8; 6] = [0, 3, 1, 3, 2, 4];
    const PLACES: [f32; 5] = [0.4, 3.3, 7.5, 11.8, 15.6];
    /// Units so fine that rounding does not show.
    const FINE: f32 = 1e-6;

    fn by_sums() -> Vec<Lanes> {
        let lanes = |event| std::array::from_fn(|lane| libm::cosf((event * LANES + lane) as f32));
        (0..CODES.len()).map(|event| Lanes(lanes(event))).collect()
    }

    /// One lane's part of a loss that has the derivatives `by_sums`.
    fn loss(bundle: &mut Bundle, places: &[f32], unit: f32, lane: usize) -> f32 {
        let mut sums = vec![Lanes::default(); CODES.len()];
        dispatch!(Level::new(), simd => {
            bundle.tabulate(simd, places, &Lanes([unit; LANES]));
            bundle.forward(simd, &CODES, &mut sums);
        });
        sums.iter().zip(by_sums()).map(|(sum, by_sum)| sum.0[lane] * by_sum.0[lane]).sum()
    }

    #[test]
    fn gradients_match_finite_differences() {
        let curve = |lane: usize, along: f32| 0.5 + 0.4 * libm::sinf(lane as f32 + 5.0 * along);
        let mut bundle = Bundle::new(0, Lanes([0.7; LANES]), curve);
        let gradient_at = |bundle: &mut Bundle, unit| {
            loss(bundle, &PLACES, unit, 0);
            dispatch!(Level::new(), simd => bundle.gradient(simd, &PLACES, &CODES, &by_sums()))
        };
        let (coarse, fine) = (gradient_at(&mut bundle, 0.1), gradient_at(&mut bundle, FINE));
        let difference = |lane, change: &dyn Fn(&mut Bundle, &mut [f32], f32)| {
            let [up, down] = [0.01, -0.01].map(|step| {
                let (mut bundle, mut places) = (bundle.clone(), PLACES);
                change(&mut bundle, &mut places, step);
                loss(&mut bundle, &places, FINE, lane)
            });
            (up - down) / 0.02
        };
        let agree = |a: f32, b: f32| assert!((a - b).abs() < 2e-3, "{a} against {b}");
        for lane in 0..LANES {
            for (knot, by_knot) in fine.by_knots.iter().enumerate() {
                agree(by_knot[lane], difference(lane, &|b, _, step| b.knots[knot][lane] += step));
            }
            agree(fine.by_spans[lane], difference(lane, &|b, _, s| b.spans.0[lane] *= 1.0 + s));
            // The error of rounding is taken to grow in proportion to the unit.
            let [rounded, exact] =
                [0.1, FINE].map(|unit| loss(&mut bundle.clone(), &PLACES, unit, lane));
            agree(coarse.by_units[lane], rounded - exact);
        }
        let mut by_places = [0.0; CODES.len()];
        dispatch!(Level::new(), simd => bundle.backward(simd, &CODES, &by_sums(), &mut by_places));
        let of_lane = |lane| difference(lane, &|_, places, step| places[3] += step);
        agree(by_places[1] + by_places[3], (0..LANES).map(of_lane).sum());
    }
}
