//! Every style of netlist, before and after pruning, against the interpreter.

use super::lower::{Products, Style, lower};
use super::sum::Adders;
use crate::fixed::{Program, random};

fn assert_exact(program: &Program, seed: u64) {
    let events: Vec<_> = program.edge_cases().take(150).map(|e| program.admit(&e)).collect();
    let expected: Vec<_> = events.iter().map(|event| program.interpret(event)).collect();
    for adders in [Adders::Words, Adders::Counters] {
        for products in [Products::Shifts, Products::Dsps, Products::Reused] {
            let style = Style { adders, products };
            let whole = lower(program, style);
            for netlist in [whole.clone(), whole.pruned()] {
                for (event, expected) in events.iter().zip(&expected) {
                    let found = netlist.evaluate(program, event);
                    assert_eq!(&found, expected, "seed {seed}, {style:?}, event {event:?}");
                }
            }
        }
    }
}

#[test]
fn random_forests_keep_their_bits() {
    (0..30).for_each(|seed| assert_exact(&random::forest(seed), seed));
}

#[test]
fn random_graphs_keep_their_bits() {
    (0..39).for_each(|seed| assert_exact(&random::graph(seed), seed));
}
