//! How a feature becomes the code that its tables read.

use trigsmith_model::Format;

use super::bundle::SEGMENTS;
use super::training_set::Feature;

/// The widest code that a table reads.
const MAX_BITS: u32 = 8;
/// The number of codes before a format is chosen. They are even among the knots.
const FIRST_CODES: usize = 64;

/// A feature's format, and its code in every event.
#[derive(Clone)]
pub(super) struct Port {
    pub format: Format,
    pub codes: Vec<u8>,
}

impl Port {
    /// A stand-in that no hardware has, to learn which values matter. Also gives its codes' places.
    pub fn provisional(feature: &Feature) -> (Port, Vec<f32>) {
        let scale = (FIRST_CODES - 1) as f32 / SEGMENTS as f32;
        let codes = feature.places.iter().map(|place| (place * scale + 0.5) as u8).collect();
        let format = Format::covering(0, FIRST_CODES as i64 - 1, 1.0, 0.0);
        (Port { format, codes }, (0..FIRST_CODES).map(|code| code as f32 / scale).collect())
    }

    /// The port with a format, and its codes' places.
    pub fn new(feature: &Feature, format: Format) -> (Port, Vec<f32>) {
        let codes = encode(&format, &feature.values);
        let places = mean_places(&format, &codes, &feature.places, std::iter::repeat(1.0));
        (Port { format, codes }, places)
    }
}

/// The format that costs least in loss and logic together. `curvatures` has, for the first events,
/// the loss's second derivative by their place. `prices` has the loss that the feature's tables are
/// worth, by their index bits.
pub(super) fn choose(feature: &Feature, curvatures: &[f32], prices: [f32; 9]) -> Format {
    let (values, places) =
        (&feature.values[..curvatures.len()], &feature.places[..curvatures.len()]);
    let cost = |format: &Format| {
        let codes = encode(format, values);
        let means = mean_places(format, &codes, places, curvatures.iter().copied());
        let errors =
            codes.iter().zip(places).map(|(&code, place)| place - means[usize::from(code)]);
        let loss: f32 =
            errors.zip(curvatures).map(|(error, curvature)| curvature * error * error).sum();
        0.5 * loss / curvatures.len() as f32 + prices[format.bits as usize]
    };
    let priced = candidates(feature).into_iter().map(|format| (cost(&format), format));
    let constant =
        || feature.quantiser.format(0, feature.quantiser.step_from(1.0), f64::from(values[0]));
    priced.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(constant, |(_, format)| format)
}

/// Formats of each width: one that covers all values, and finer ones that give up on the tails.
fn candidates(feature: &Feature) -> Vec<Format> {
    let (quantiles, last) = (&feature.quantiles, feature.quantiles.len() - 1);
    let at = |rank: usize| f64::from(quantiles[rank.min(last)]);
    // Outliers must not set every step, so some cover only the middle of the values.
    let ranges = [at(last) - at(0), at(last - last / 100) - at(last / 100)];
    let mut formats = vec![];
    for bits in 1..=MAX_BITS {
        let top = f64::from((1u32 << bits) - 1);
        let ranges = ranges.iter().flat_map(|range| [1.0, 0.5, 0.25].map(|share| share * range));
        for range in ranges.filter(|&range| range > 0.0) {
            let step = feature.quantiser.step_from(range / top);
            let outside = |rank: usize| {
                rank + last + 1
                    - quantiles.partition_point(|&x| f64::from(x) <= at(rank) + top * step)
            };
            let best = (0..last).step_by(8).min_by_key(|&rank| outside(rank)).unwrap_or(0);
            let lost = outside(best);
            for rank in [0, lost / 8, lost / 3, best, lost * 2 / 3, lost] {
                let format = feature.quantiser.format(
                    bits,
                    step,
                    at(rank).min(at(last) - top * step).max(at(0)),
                );
                if !formats.contains(&format) {
                    formats.push(format);
                }
            }
        }
    }
    formats
}

fn encode(format: &Format, values: &[f32]) -> Vec<u8> {
    let (top, scale) = (format.codes()[1] as f64, format.step.recip());
    let code = |&x: &f32| ((f64::from(x) - format.offset) * scale).clamp(0.0, top);
    // Adding 2^52 rounds to the nearest whole number, ties to even, and leaves it in the low bits.
    values.iter().map(|x| (code(x) + (1u64 << 52) as f64).to_bits() as u8).collect()
}

/// The mean place of each code's events. A code that has none takes that of the one before.
fn mean_places(
    format: &Format,
    codes: &[u8],
    places: &[f32],
    weights: impl Iterator<Item = f32>,
) -> Vec<f32> {
    let mut sums = vec![(0.0, 0.0); 1 << format.bits];
    for ((&code, &place), weight) in codes.iter().zip(places).zip(weights) {
        let (sum, total) = &mut sums[usize::from(code)];
        *sum += f64::from(weight * place);
        *total += f64::from(weight);
    }
    let means = sums.into_iter().scan(0.0, |mean, (sum, total)| {
        *mean = if total > 0.0 { (sum / total) as f32 } else { *mean };
        Some(*mean)
    });
    means.collect()
}
