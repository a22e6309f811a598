//! Data augmentation. A student that sees only real events can learn them by heart; with more it
//! must learn its teacher's function.
//!
//! A new row is a real one whose features move toward or away from its neighbours', or are taken
//! from them, as in MUNGE (Bucila, Caruana and Niculescu-Mizil, 2006). Whole numbers, categories and
//! missing values stay what they are, and near neighbours keep the correlations.

use rand::RngExt;
use rayon::prelude::*;
use trigsmith_model::Input;
use trigsmith_trainer::random;

use super::hull;

/// A network learns from this many events, unless they hold more values, or take its teacher more
/// work, than this.
const EVENTS: usize = 1 << 18;
const VALUES: usize = 1 << 23;
const WORK: usize = 1 << 35;
/// Fewer real events than this have no near neighbours.
const FEWEST_EVENTS: usize = 32;
const NEIGHBOURS: usize = 16;
/// Neighbours are looked for within groups of at most this many rows, so that time stays linear.
const GROUP: usize = 256;
/// The chance that a feature is taken from a neighbour.
const SWAP: f64 = 0.25;
/// How far a feature may move toward a neighbour's, or away, as a share of the way.
const JITTER: f32 = 0.5;
/// How far a made event then moves, as a share of the way between two random ones.
const SHAKE: f64 = 0.1;

/// How many events a network should learn from, if there are so many `real` ones: whole passes.
pub(crate) fn augmented_len(real: usize, width: usize, teacher_work: usize) -> usize {
    real * (EVENTS.min(VALUES / width).min(WORK / teacher_work.max(1)) / real).max(1)
}

/// The real `rows`, and then made ones up to `count`: event `n` is like real event `n` modulo their
/// number. A made event then moves a little, so that it is not bound to the values that occurred.
pub(crate) fn augment(rows: &[f64], inputs: &[Input], count: usize, seed: u64) -> Vec<f64> {
    let (width, events) = (inputs.len(), rows.len() / inputs.len());
    if count <= events || events < FEWEST_EVENTS {
        return rows[..events.min(count) * width].to_vec();
    }
    let neighbours = Neighbours::among(rows, inputs);
    let mut made = neighbours.cross(count - events, seed);
    let bounds = |column: &Column| {
        let ordered = &column.sorted[..column.ordered];
        (hull(ordered.iter().map(|&x| [x; 2])), ordered.iter().all(|x| x.fract() == 0.0))
    };
    let bounds: Vec<([f64; 2], bool)> = neighbours.columns.iter().map(bounds).collect();
    let mut random = random::stream(seed, 4);
    for row in made.chunks_exact_mut(width) {
        let [from, to] =
            [(); 2].map(|()| &rows[random.random_range(0..events as u32) as usize * width..]);
        for (((x, from), to), &([low, high], is_whole)) in
            row.iter_mut().zip(from).zip(to).zip(&bounds)
        {
            let moved = *x + SHAKE * (to - from);
            if !moved.is_nan() && low <= high {
                *x = if is_whole { moved.round() } else { moved }.clamp(low, high);
            }
        }
    }
    [rows, &made].concat()
}

/// Rows as ranks, so that no unit or outlier rules the distances, and some rows near each.
struct Neighbours {
    columns: Vec<Column>,
    near: Vec<[u32; NEIGHBOURS]>,
}

struct Column {
    /// The values in ascending order, the missing ones last.
    sorted: Vec<f64>,
    /// For each row, the middle of its value's places in `sorted`.
    ranks: Vec<f32>,
    /// How many of the values have others near them: none of a category's, and no missing one.
    ordered: usize,
}

impl Neighbours {
    fn among(rows: &[f64], inputs: &[Input]) -> Self {
        let column = |(feature, input): (usize, &Input)| {
            Column::new(rows.iter().skip(feature).step_by(inputs.len()).copied().collect(), input)
        };
        let columns: Vec<Column> = inputs.par_iter().enumerate().map(column).collect();
        let mut order: Vec<u32> = (0..(rows.len() / inputs.len()) as u32).collect();
        let mut found = search(&columns, &mut order);
        found.sort_unstable_by_key(|(row, _)| *row);
        Neighbours { columns, near: found.into_iter().map(|(_, near)| near).collect() }
    }

    /// `count` new rows, made from each of the real ones in turn.
    fn cross(&self, count: usize, seed: u64) -> Vec<f64> {
        let width = self.columns.len();
        let mut made = vec![0.0; count * width];
        made.par_chunks_mut(self.near.len() * width).enumerate().for_each(|(pass, block)| {
            let mut random = random::stream(seed, pass as u64 + 1);
            for (row, new) in block.chunks_exact_mut(width).enumerate() {
                for (value, column) in new.iter_mut().zip(&self.columns) {
                    let [donor, guide] = [(); 2]
                        .map(|()| self.near[row][random.random_range(0..NEIGHBOURS)] as usize);
                    let source = if random.random_bool(SWAP) { donor } else { row };
                    *value = column.between(source, guide, random.random_range(-JITTER..JITTER));
                }
            }
        });
        made
    }
}

impl Column {
    fn new(values: Vec<f64>, input: &Input) -> Self {
        let order = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        let mut sorted = values.clone();
        sorted.sort_by(order);
        let middle_rank = |x: &f64| {
            let below = sorted.partition_point(|y| order(y, x).is_lt());
            (below + sorted.partition_point(|y| order(y, x).is_le())) as f32 / 2.0
        };
        let ranks = values.iter().map(middle_rank).collect();
        let ordered = if input.categorical { 0 } else { sorted.partition_point(|x| !x.is_nan()) };
        Column { sorted, ranks, ordered }
    }

    /// The value that is a `share` of the way from one row's to another's.
    fn between(&self, from: usize, to: usize, share: f32) -> f64 {
        let (from, to) = (self.ranks[from], self.ranks[to]);
        if from.max(to) as usize >= self.ordered {
            return self.sorted[from as usize];
        }
        self.sorted[((from + share * (to - from)) as usize).min(self.ordered - 1)]
    }
}

/// Halves the rows along their most spread feature until the groups are small.
fn search(columns: &[Column], group: &mut [u32]) -> Vec<(u32, [u32; NEIGHBOURS])> {
    let values: Vec<Vec<f32>> = columns
        .iter()
        .map(|all| group.iter().map(|&row| all.ranks[row as usize]).collect())
        .collect();
    if group.len() <= GROUP {
        return (0..group.len()).map(|at| (group[at], nearest(&values, at, group))).collect();
    }
    let spreads = values.into_iter().map(|column| {
        let mean = column.iter().sum::<f32>() / column.len() as f32;
        column.iter().map(|x| (x - mean).abs()).sum::<f32>()
    });
    let widest = spreads.zip(columns).max_by(|a, b| a.0.total_cmp(&b.0)).expect("a feature").1;
    let widest = &widest.ranks;
    group.sort_by(|&a, &b| widest[a as usize].total_cmp(&widest[b as usize]));
    let (low, high) = group.split_at_mut(group.len() / 2);
    let (low, high) = rayon::join(|| search(columns, low), || search(columns, high));
    [low, high].concat()
}

fn nearest(columns: &[Vec<f32>], at: usize, group: &[u32]) -> [u32; NEIGHBOURS] {
    let mut distances = vec![0.0f32; group.len()];
    for column in columns {
        let own = column[at];
        distances.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - own) * (x - own));
    }
    distances[at] = f32::INFINITY;
    // The bits of non-negative floats are in the same order as their values.
    let mut others: Vec<u64> = distances
        .iter()
        .zip(group)
        .map(|(d, &row)| u64::from(d.to_bits()) << 32 | u64::from(row))
        .collect();
    others.select_nth_unstable(NEIGHBOURS);
    others[..NEIGHBOURS].sort_unstable();
    std::array::from_fn(|index| others[index] as u32)
}
