//! Finds a wild value, which would spoil a method that scales its features by their spread.

use trigsmith_common::Moments;
use trigsmith_trainer::Sample;

use crate::{Error, Result};

/// A value is far out at this many standard deviations.
const FAR: f64 = 8.0;
/// Far values are wild if they are at most this share of the events, or a single one, and yet make
/// the spread this many times that of the others.
const RARE: f64 = 1e-3;
const SWAMPING: f64 = 100.0;
/// A feature is sparse if it is 0 in this share of the events.
const SPARSE: f64 = 0.9;

/// Refuses a feature whose spread is nearly all that of a very few events. A sparse feature is
/// judged by the events in which it fires.
pub(super) fn refuse_wild_values(sample: &Sample) -> Result<()> {
    let rows = || {
        sample
            .rows()
            .zip(sample.weights())
            .filter(|(_, weight)| **weight != 0.0)
            .map(|(row, _)| row)
    };
    let mut zeros = vec![0; sample.width()];
    rows().for_each(|row| zeros.iter_mut().zip(row).for_each(|(n, &x)| *n += u32::from(x == 0.0)));
    let is_sparse: Vec<bool> =
        zeros.iter().map(|&n| f64::from(n) > SPARSE * sample.len() as f64).collect();
    let within = |bounds: &[[f64; 2]]| {
        let mut all = vec![Moments::default(); sample.width()];
        for row in rows() {
            for (((moments, &x), [low, high]), &is_sparse) in
                all.iter_mut().zip(row).zip(bounds).zip(&is_sparse)
            {
                let x = f64::from(x);
                if !(is_sparse && x == 0.0) && (low..=high).contains(&&x) {
                    moments.add(x, 1.0);
                }
            }
        }
        all
    };
    let all = within(&vec![[f64::MIN, f64::MAX]; sample.width()]);
    let bounds: Vec<_> =
        all.iter().map(|all| [-FAR, FAR].map(|z| all.mean + z * all.deviation())).collect();
    for (feature, (all, rest)) in all.iter().zip(within(&bounds)).enumerate() {
        let is_rare = (1.0..=(RARE * all.weight).max(1.0)).contains(&(all.weight - rest.weight));
        // Rounding leaves a constant some spread.
        let varies = rest.deviation() > 1e-6 * rest.mean.abs();
        if is_rare && varies && all.deviation() > SWAMPING * rest.deviation() {
            let values = rows().map(|row| f64::from(row[feature])).filter(|x| !x.is_nan());
            let distance = |x: &f64| (x - rest.mean).abs();
            let wildest =
                values.max_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default();
            return Err(Error::invalid(format!(
                "{:?} has the value {:e}, where its others are {:.2e} ± {:.1e}. That would swamp \
                 the feature's scaling: correct it, give it as [[missing]], or give [[missing=none]] if it is an ordinary value",
                sample.names()[feature],
                wildest as f32,
                rest.mean,
                rest.deviation()
            )));
        }
    }
    Ok(())
}
