//! What a fixed model costs on each target.

use std::collections::HashSet;

use trigsmith_codegen::fixed::{Op, Program, Value};
use trigsmith_codegen::netlist;
use trigsmith_cost::Prices;
use trigsmith_cost::mcu::{self, Cost};

/// A key that orders designs from the cheapest. Those that fit no FPGA come last there, in the
/// order of their cost in software.
pub(crate) type Price = (u64, u64);

pub(crate) fn price(program: &Program, prices: &Prices) -> Price {
    let sites = match prices {
        Prices::Fpga(fabric) => {
            netlist::estimate(program, fabric).map_or(u64::MAX, |estimate| estimate.sites)
        }
        Prices::Mcu => 0,
    };
    (sites, program.ops.iter().map(|op| software(program, op)).sum::<Cost>().price() as u64)
}

fn software(program: &Program, op: &Op) -> Cost {
    let width = |value: &Value| program.ranges(*value).len();
    match op {
        Op::Forest { input, forest, .. } => {
            let mut tests = vec![HashSet::new(); width(input)];
            for split in forest.splits() {
                tests[split.feature].insert(&split.test);
            }
            let trees = forest.trees.iter().map(|tree| mcu::tree(tree.depth(), tree.splits.len()));
            trees.chain(tests.iter().map(|tests| mcu::feature(tests.len()))).sum()
        }
        Op::Matrix { input, bias, .. } => mcu::layer(width(input), bias.len(), 1),
        Op::Convolution { window, weights, .. } => {
            mcu::layer(window.filter_len(), weights.len() / window.filter_len(), window.positions())
        }
        _ => Cost::default(),
    }
}
