//! More events than were given, for a teacher to score. A student that sees only real events can
//! learn them by heart; with these it must learn the teacher's function.

use rand::RngExt;
use trigsmith_model::{Model, Op};

use crate::random;
use crate::shrink::synthetic::Neighbours;

/// Events are made until there are this many, or this many values.
const EVENTS: usize = 1 << 18;
const VALUES: usize = 1 << 23;
/// The most multiplications that scoring them may take.
const MULTIPLIES: usize = 1 << 35;
/// Fewer real events than this have no near neighbours.
const FEWEST_EVENTS: usize = 32;
/// How far a made event moves, as a share of the way between two random events.
const SHAKE: f64 = 0.1;

/// The real `rows`, then whole passes of made ones: event `n` is like real event `n` modulo their
/// number. `multiplies` is what the teacher takes to score one.
pub(crate) fn more_rows(rows: &[f64], width: usize, multiplies: usize, seed: u64) -> Vec<f64> {
    let events = rows.len() / width;
    let wanted = EVENTS.min(VALUES / width).min(MULTIPLIES / multiplies.max(1));
    let passes = (wanted / events).saturating_sub(1);
    if passes == 0 || events < FEWEST_EVENTS {
        return rows.to_vec();
    }
    let inputs = vec![trigsmith_model::Input::default(); width];
    let mut made = Neighbours::among(rows, &inputs).cross(passes * events, seed);
    let column =
        |feature| rows.iter().skip(feature).step_by(width).copied().filter(|x| !x.is_nan());
    let bounds: Vec<(f64, f64, bool)> = (0..width)
        .map(|feature| {
            let is_whole = column(feature).all(|x| x.fract() == 0.0);
            (
                column(feature).fold(f64::MAX, f64::min),
                column(feature).fold(f64::MIN, f64::max),
                is_whole,
            )
        })
        .collect();
    let mut random = random::stream(seed, 4);
    for row in made.chunks_exact_mut(width) {
        let [from, to] =
            [(); 2].map(|()| &rows[random.random_range(0..events as u32) as usize * width..]);
        for (((x, from), to), &(low, high, is_whole)) in
            row.iter_mut().zip(from).zip(to).zip(&bounds)
        {
            let moved = *x + SHAKE * (to - from);
            if !moved.is_nan() {
                *x = if is_whole { moved.round() } else { moved }.clamp(low, high);
            }
        }
    }
    [rows, &made].concat()
}

/// The multiplications in one event of a model's dense and convolution layers.
pub(crate) fn multiplies(model: &Model) -> usize {
    let each = model.ops.iter().map(|op| match op {
        Op::Dense { weights, .. } => weights.len(),
        Op::Convolution { window, weights, .. } => window.positions() * weights.len(),
        _ => 0,
    });
    each.sum()
}
