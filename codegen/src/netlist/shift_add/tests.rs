use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const BYTE: Input = Input { range: [-128, 127], depth: 0 };

/// Each output's weights and least depth, worked out from the graph.
fn expand(graph: &Graph, inputs: &[Input]) -> Vec<(Vec<i64>, u32)> {
    let unit = |at: usize| (0..inputs.len()).map(|i| i64::from(i == at)).collect();
    let mut nodes: Vec<(Vec<i64>, u32)> =
        inputs.iter().enumerate().map(|(i, input)| (unit(i), input.depth)).collect();
    let sum = |terms: &[Term], nodes: &[(Vec<i64>, u32)]| {
        let weight = |i: usize, term: &Term| {
            (nodes[term.node].0[i] << term.shift) * if term.negative { -1 } else { 1 }
        };
        let weights = (0..inputs.len()).map(|i| terms.iter().map(|term| weight(i, term)).sum());
        let load: u64 = terms.iter().map(|term| 1 << nodes[term.node].1).sum();
        (weights.collect(), load.next_power_of_two().ilog2())
    };
    for terms in &graph.adders {
        assert!(!terms[0].negative && terms[0].shift.min(terms[1].shift) == 0, "{terms:?}");
        nodes.push(sum(terms, &nodes));
    }
    graph.outputs.iter().map(|terms| sum(terms, &nodes)).collect()
}

fn check(weights: &[i32], inputs: &[Input], extra_depth: u32) {
    let rows = || weights.chunks(inputs.len());
    let least = rows().map(|row| load(row, inputs)).max().unwrap().next_power_of_two().ilog2();
    let whole = summed(weights, inputs, extra_depth);
    assert!(whole.outputs.iter().all(|terms| terms.len() <= 1));
    for graph in [share(weights, inputs, extra_depth), whole] {
        assert_eq!(graph.outputs.len(), rows().len());
        for (row, (built, depth)) in rows().zip(expand(&graph, inputs)) {
            assert_eq!(built, row.iter().map(|&weight| i64::from(weight)).collect::<Vec<_>>());
            assert!(depth <= least + extra_depth, "depth {depth} for {least} + {extra_depth}");
        }
    }
}

#[test]
fn random_matrices_are_exact_and_within_their_depth() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..300 {
        let inputs: Vec<Input> = (0..rng.random_range(1..9))
            .map(|_| Input {
                range: [rng.random_range(-99..=0), rng.random_range(0..999)],
                depth: rng.random_range(0..3),
            })
            .collect();
        let (dropped_bits, density) = (rng.random_range(0..31), rng.random_range(0.1..1.0));
        let weights: Vec<i32> = (0..inputs.len() * rng.random_range(1..9))
            .map(|_| (rng.random::<i32>() >> dropped_bits) * i32::from(rng.random_bool(density)))
            .collect();
        check(&weights, &inputs, rng.random_range(0..3));
    }
}

#[test]
fn extreme_weights_are_exact() {
    check(&[i32::MIN, i32::MAX, 1, i32::MAX, 1, i32::MIN, 0, 0, 0], &[BYTE; 3], 1);
}

#[test]
fn matrices_of_several_blocks_are_exact() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (outputs, inputs) in [(3, 300), (300, 3)] {
        let weights: Vec<i32> = (0..900).map(|_| rng.random_range(-128..128)).collect();
        assert!(blocks(&weights.chunks(inputs).collect::<Vec<_>>(), inputs).len() > 2, "{outputs}");
        check(&weights, &vec![BYTE; inputs], 0);
    }
}

#[test]
fn a_sum_is_shared_whichever_way_its_weights_are_written() {
    // 3a + b and a + b share a + b only if 3 is read as 2 + 1, not as 4 - 1.
    assert_eq!(summed(&[3, 1, 1, 1], &[BYTE; 2], 2).adders.len(), 2);
}

#[test]
fn sharing_halves_the_adders_of_a_dense_matrix() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let weights: Vec<i32> = (0..32 * 32).map(|_| rng.random_range(-128..128)).collect();
    let unshared = load(&weights, &[BYTE; 32 * 32]) as usize - 32;
    assert!(2 * summed(&weights, &[BYTE; 32], 2).adders.len() < unshared);
}
