//! Chooses an input's port: where it lies, and how few bits it needs.

use trigsmith_cost::{Fabric, Prices};
use trigsmith_model::Format;

/// The bits that a port may have before it is narrowed to those that its thresholds use. The first
/// keeps the comparisons of low bits few and small; two LUTs compare the second, and three the last.
const PORT_BITS: [u32; 3] = [9, 11, FINEST_BITS];
const FINEST_BITS: u32 = 16;
/// A port is placed where this many bits do best.
const PLACING_BITS: u32 = 9;
/// How many spans of a port are tried, each half the last, how many places for each, and on how
/// many of the heaviest thresholds.
const SPANS: i32 = 8;
const PLACES: usize = 48;
const PLACING_THRESHOLDS: usize = 256;

/// A value at which the teacher's score jumps.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    pub at: f64,
    /// The mean squared jump.
    pub weight: f64,
}

/// What is known of one input.
pub(super) struct Feature {
    /// The port that it would have without shrinking.
    pub default: Format,
    /// Whether it may have another.
    pub free: bool,
    /// The heaviest first.
    pub thresholds: Vec<Threshold>,
    /// A sample, in ascending order.
    values: Vec<f64>,
}

impl Feature {
    pub fn new(default: Format, free: bool, values: Vec<f64>, mut all: Vec<Threshold>) -> Self {
        all.sort_by(|a, b| a.at.total_cmp(&b.at));
        let merged = |same: &[Threshold]| Threshold {
            weight: same.iter().map(|threshold| threshold.weight).sum(),
            ..same[0]
        };
        let mut thresholds: Vec<_> = all.chunk_by(|a, b| a.at == b.at).map(merged).collect();
        thresholds.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Feature { default, free, thresholds, values }
    }

    fn rank(&self, x: f64) -> usize {
        self.values.partition_point(|&value| value <= x)
    }

    /// The mean squared error from moving a threshold to just below a code.
    pub fn loss(&self, threshold: &Threshold, port: &Format, code: i64) -> f64 {
        let crossed = self.rank(threshold.at).abs_diff(self.rank(edge(port, code)));
        threshold.weight * crossed as f64 / self.values.len().max(1) as f64
    }

    /// The same for moving each to the nearest boundary between two codes.
    fn total_loss(&self, thresholds: &[Threshold], port: &Format) -> f64 {
        let [low, high] = port.ordinary();
        let code = |threshold: &Threshold| first_above(port, threshold.at).min(high).max(low + 1);
        thresholds.iter().map(|threshold| self.loss(threshold, port, code(threshold))).sum()
    }

    /// The default port, less as many low bits as a mean squared error of `budget` allows.
    pub fn coarsened(&self, budget: f64) -> Format {
        let Format { bits, step, missing, .. } = self.default;
        let start = edge(&self.default, self.default.codes()[0]);
        let port = |fewer: u32| {
            unsigned(start, step * (1u64 << (bits - fewer)) as f64, fewer, missing.is_some())
        };
        let mut ports = (2..bits).filter(|_| self.free).map(port);
        ports.find(|port| self.total_loss(&self.thresholds, port) <= budget).unwrap_or(self.default)
    }

    /// A port with bits to spare, whose top bits fall close to the thresholds that matter. It
    /// is only as fine as a mean squared error of `budget` demands.
    pub fn placed(&self, budget: f64) -> Format {
        match self.free.then(|| self.best_place(budget)) {
            Some(Some(port)) if port.check().is_ok() => port,
            Some(None) => self.unused(),
            _ => self.default,
        }
    }

    fn best_place(&self, budget: f64) -> Option<Format> {
        let ranks = self.thresholds.iter().map(|threshold| self.rank(threshold.at));
        let ranks = ranks.filter(|rank| (1..self.values.len()).contains(rank));
        let (low, high) = (self.values[ranks.clone().min()? - 1], self.values[ranks.max()?]);
        let widest = libm::log2(high - low).ceil().min(f64::from(f64::MAX_EXP)) as i32 + 1;
        let port = |start: f64, span: f64, bits: u32| {
            // A quarter of a step off the grid, no boundary falls on a round number.
            let finest = span / f64::from(1 << FINEST_BITS);
            let start = ((start / finest).floor() + 0.25) * finest;
            unsigned(start, span / f64::from(1 << bits), bits, self.default.missing.is_some())
        };
        let heaviest = &self.thresholds[..self.thresholds.len().min(PLACING_THRESHOLDS)];
        let places = (0..SPANS).flat_map(|halvings| {
            let span = libm::ldexp(1.0, widest - halvings);
            (0..PLACES).map(move |place| {
                // Steps of the golden ratio try every phase of the cells, too.
                let phase = (place as f64 * std::f64::consts::GOLDEN_RATIO).fract() - 0.5;
                let along = (high - low - span) * place as f64 / PLACES as f64;
                (low + along + phase * span / f64::from(1 << PLACING_BITS), span)
            })
        });
        let priced = places.map(|(start, span)| {
            (self.total_loss(heaviest, &port(start, span, PLACING_BITS)), start, span)
        });
        let (_, start, span) = priced.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let loss = |port: &Format| self.total_loss(&self.thresholds, port);
        let least = loss(&port(start, span, FINEST_BITS));
        if least > budget && self.default.bits > FINEST_BITS {
            // The thresholds span too many decades for so few bits.
            return Some(self.coarsened(budget));
        }
        let mut ports = PORT_BITS.into_iter().map(|bits| port(start, span, bits));
        ports.find(|port| loss(port) - least <= budget)
    }

    /// The port for an input that no tree reads.
    pub fn unused(&self) -> Format {
        if self.free { unused(self.default.missing.is_some()) } else { self.default }
    }

    /// The port on which the boundaries of `wide` that are just below `cuts` cost least. A boundary
    /// in the middle of a port is its top bit, so each is tried there.
    pub fn narrowed(&self, wide: &Format, cuts: &[i64], fabric: &'static Fabric) -> Format {
        if *wide == self.default || wide.bits > FINEST_BITS {
            return if cuts.is_empty() { self.unused() } else { *wide };
        }
        let about = |middle: i64| {
            let distances = || cuts.iter().map(|cut| cut - middle);
            let dropped = distances().map(i64::trailing_zeros).min()?.min(wide.bits);
            let reserved = wide.missing.is_some();
            let reach = distances().map(|d| (d >> dropped).abs() + i64::from(d >= 0 && reserved));
            let half = (reach.max()? as u64 + 1).next_power_of_two() as i64;
            let start = edge(wide, middle - (half << dropped));
            let step = wide.step * f64::from(1 << dropped);
            let port = unsigned(start, step, half.ilog2() + 1, reserved);
            Some((comparators(&port, distances().map(|d| half + (d >> dropped)), fabric), port))
        };
        let middles = cuts.iter().copied().chain([(1 << wide.bits) / 2]);
        let best = middles
            .filter_map(about)
            .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.bits.cmp(&b.1.bits)));
        best.map_or(self.unused(), |(_, port)| port)
    }
}

/// The narrowest port, which tells only whether a value is missing.
pub(super) fn unused(missing: bool) -> Format {
    unsigned(-0.5, 1.0, missing.into(), missing)
}

/// A port whose cells begin at `start`. A missing value takes the top code.
fn unsigned(start: f64, step: f64, bits: u32, missing: bool) -> Format {
    let top = (1 << bits) - 1;
    Format { missing: missing.then_some(top), ..Format::covering(0, top, step, start + step / 2.0) }
}

/// The boundary between a code and the one below it.
pub(super) fn edge(port: &Format, code: i64) -> f64 {
    port.value(code) - port.step / 2.0
}

/// The first code whose value is above a threshold.
pub(super) fn first_above(port: &Format, threshold: f64) -> i64 {
    (((threshold - port.offset) / port.step).floor() as i64).saturating_add(1)
}

/// A comparator reads its port's top few bits, and a comparison of the lower bits, which those with
/// the same lower bits share. This gives those bits of a cut, and how many of them matter.
pub(super) fn low_part(port: &Format, cut: i64, fabric: &Fabric) -> (i64, u32) {
    let bits = port.bits.saturating_sub(fabric.table_inputs as u32);
    let low = (cut - port.codes()[0]) & ((1 << bits) - 1);
    (low, bits.saturating_sub(low.trailing_zeros()))
}

/// The sites of a port's comparators. That in the middle is a wire.
fn comparators(port: &Format, cuts: impl Iterator<Item = i64>, fabric: &'static Fabric) -> f64 {
    let (middle, prices) = (1 << (port.bits - 1), Prices::Fpga(fabric));
    let mut lows: Vec<_> =
        cuts.filter(|&cut| cut != middle).map(|c| low_part(port, c, fabric)).collect();
    let tops: f64 = lows.iter().map(|&(_, bits)| prices.threshold(bits > 0)).sum();
    lows.sort_unstable();
    lows.dedup();
    tops + lows.iter().map(|&(_, bits)| prices.low_bits(bits)).sum::<f64>()
}
