//! Seeded mutations of the fixtures. Each must give an error or a model that runs, never a panic.

use std::panic::catch_unwind;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_import::from_bytes;

use crate::{bytes, models};

/// Set `TRIGSMITH_MUTATIONS` for a longer run.
const MUTATIONS_PER_FILE: u64 = 150;

const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "-1",
    "-2",
    "NaN",
    "1e39",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
];

fn mutate(content: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.random_range(0..content.len());
    let end = (at + rng.random_range(1..16)).min(content.len());
    match rng.random_range(0..8) {
        0 => content[at] = rng.random(),
        1 => content[at] ^= 1 << rng.random_range(0..8),
        2 => drop(content.splice(at + 1..end.max(at + 1), [])),
        3 => drop(content.splice(at..at, content[at..end].to_vec())),
        // Sizes and indices are small bytes in binary files, and short numbers in text.
        4 | 5 => {
            let small = content[at..].iter_mut().find(|byte| **byte < 8);
            small
                .into_iter()
                .for_each(|byte| *byte = *[0, 1, 2, 3, 4, 9, 127, 255].choose(rng).unwrap());
        }
        _ => {
            let is_lone_digit = |w: &[u8]| {
                w[1].is_ascii_digit() && b"[,=\" ".contains(&w[0]) && b"],\n\" ".contains(&w[2])
            };
            if let Some(offset) = content[at..].windows(3).position(is_lone_digit) {
                content
                    .splice(at + offset + 1..at + offset + 2, NUMBERS.choose(rng).unwrap().bytes());
            }
        }
    }
}

fn survives(original: &[u8], seed: u64) -> bool {
    let (mut content, mut rng) = (original.to_vec(), ChaCha8Rng::seed_from_u64(seed));
    for _ in 0..rng.random_range(1..=3) {
        mutate(&mut content, &mut rng);
    }
    let run = || {
        if let Ok(imported) = from_bytes(&content) {
            let model = imported.model;
            assert_eq!(model.predict(&vec![0.5; model.inputs.len()]).len(), model.outputs());
        }
    };
    catch_unwind(run).is_ok()
}

#[test]
fn no_mutation_panics() {
    let count =
        std::env::var("TRIGSMITH_MUTATIONS").map_or(MUTATIONS_PER_FILE, |n| n.parse().unwrap());
    let frameworks =
        ["xgboost", "lightgbm", "sklearn", "pytorch", "onnx", "keras", "tmva", "conifer"];
    // A checksum stops nearly every change to a `.keras` archive, and those of these are large.
    let bare = ["qkeras", "particles"].into_iter().flat_map(models).filter(|n| n.contains(".h5"));
    let names: Vec<_> = frameworks.into_iter().flat_map(models).chain(bare).collect();
    let failure = |name: &String| {
        let original = bytes(name);
        (0..count)
            .find(|&seed| !survives(&original, seed))
            .map(|seed| format!("{name}, seed {seed}"))
    };
    assert_eq!(names.par_iter().filter_map(failure).collect::<Vec<_>>(), [""; 0]);
}
