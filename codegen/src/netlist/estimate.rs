//! Counts what a scheduled netlist takes, without synthesis.

use serde::{Deserialize, Serialize};
use trigsmith_cost::area::{self, mapped};

use super::{Cell, Netlist, Schedule, bit};

/// What a design should take of an UltraScale+ device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// LUTs, with shift registers, inverters and bare carry-chain positions.
    pub luts: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// DSP blocks.
    pub dsps: u64,
    /// The most LUTs one after another in any stage.
    pub levels: u32,
}

impl Estimate {
    pub(super) fn new(netlist: &Netlist, schedule: &Schedule) -> Self {
        let inverted = netlist.outputs.iter().flatten().copied().filter(|bit| bit.is_inverted());
        let mut estimate = Estimate { luts: bit::wires(inverted).len() as u64, ..Self::default() };
        estimate.luts += logic_luts(netlist).round() as u64;
        estimate.wait(schedule.latency);
        let mut levels = vec![];
        for (index, node) in netlist.nodes.iter().enumerate() {
            let stage = schedule.stages[index];
            if let Cell::Multiply { left, right } = &node.cell {
                estimate.dsps += area::dsps(left.len(), right.len());
            }
            schedule.last_reads[index].iter().for_each(|last| estimate.wait(last - stage));
            let operands = node.cell.reads().into_iter().filter_map(|bit| bit.node());
            let before = operands.filter(|&o| schedule.stages[o] == stage).map(|o| levels[o]).max();
            levels.push(before.unwrap_or(0) + node.levels());
        }
        Estimate { levels: levels.into_iter().max().unwrap_or(0), ..estimate }
    }

    /// Counts one bit that waits for some clocks.
    fn wait(&mut self, clocks: u32) {
        match area::waiting(clocks) {
            0 => self.flip_flops += u64::from(clocks),
            shift_registers => self.luts += shift_registers,
        }
    }
}

fn logic_luts(netlist: &Netlist) -> f64 {
    let mut feeds_a_word = vec![false; netlist.nodes.len()];
    let words = netlist.nodes.iter().filter(|node| node.width > 1).map(|node| node.cell.reads());
    for bits in words.chain([netlist.outputs.concat()]) {
        bits.iter().filter_map(|bit| bit.node()).for_each(|node| feeds_a_word[node] = true);
    }
    let luts = netlist.nodes.iter().zip(feeds_a_word).map(|(node, feeds_a_word)| match node.cell {
        Cell::AtLeast { .. } if !feeds_a_word => mapped::INNER_COMPARATOR,
        _ => node.luts(&netlist.tables),
    });
    luts.sum()
}
