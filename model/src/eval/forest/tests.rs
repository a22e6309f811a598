use std::convert::Infallible;

use super::*;
use crate::{Growth, Test, Tree};

const WIDTH: usize = 5;
const VALUES: [f64; 10] =
    [f64::MIN, -2.5, -0.0, 0.0, 0.1, 0.1f64.next_up(), 1.0, 7.0, 1e300, f64::MAX];

/// Numbers below a bound, from a fixed sequence.
fn dice(mut state: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    }
}

fn forest(seed: u64, depth: usize, with_sets: bool) -> Forest<f64> {
    let mut roll = dice(seed);
    let mut tree = |_| {
        let width = 1 + roll(3);
        let Ok(tree) = Tree::grow(roll(4 - width), width, depth, |depth| {
            if depth == 0 || roll(6) == 0 {
                return Ok::<_, Infallible>(Growth::Leaf(
                    (0..width).map(|_| roll(999) as f64 / 7.0).collect(),
                ));
            }
            let value = VALUES[roll(VALUES.len())];
            let is_set = with_sets && roll(20) == 0;
            let test = if is_set {
                Test::Within(vec![[value, value.max(1.0)]])
            } else {
                Test::AtMost(value)
            };
            let (feature, missing_left) = (1 + roll(WIDTH - 1), roll(2) == 0);
            Ok(Growth::Split { feature, test, missing_left, left: depth - 1, right: depth - 1 })
        });
        tree
    };
    Forest { base: vec![0.1, -3.0, 5.0], trees: (0..12).map(&mut tree).collect() }
}

#[test]
fn every_way_gives_the_bits_of_the_plain_walk() {
    let values: Vec<f64> =
        VALUES.into_iter().chain([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 3.0]).collect();
    for seed in 0..40 {
        let (depth, with_sets) = (seed as usize % 10, seed % 3 == 2);
        let forest = forest(seed, depth, with_sets);
        let mut roll = dice(!seed);
        let rows: Vec<f64> =
            (0..WIDTH * (1 + roll(400))).map(|_| values[roll(values.len())]).collect();
        let expected: Vec<f64> =
            rows.chunks(WIDTH).flat_map(|row| forest.sum(features(row))).collect();

        assert_eq!(Walk::new(&forest).sums(&forest, &rows, WIDTH), expected);
        assert_eq!(Prepared::default().sums(&forest, &rows, WIDTH), expected);
        match Lanes::new(&forest) {
            Some(lanes) => assert_eq!(lanes.sums(&forest.base, &rows, WIDTH), expected),
            None => assert!(with_sets || depth > 7),
        }
    }
}
