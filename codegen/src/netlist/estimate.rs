//! Counts what a mapped design takes, without synthesis.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use trigsmith_cost::{Fabric, Rates, Site};

use super::mapping::{Gate, Network, Pairs};
use super::{Bit, Cell, Lookup, Netlist, Node, Part, Schedule, bit};

/// What a design should take of its fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// The fabric's logic cells, where two LUTs that fit in one count once. The first release did
    /// not count them.
    #[serde(default)]
    pub sites: u64,
    /// LUTs, with shift registers, inverters and bare carry-chain positions. A LUT6_2 is one.
    pub luts: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// DSP blocks.
    pub dsps: u64,
    /// The most LUTs one after another in any stage.
    pub levels: u32,
}

impl Estimate {
    pub(super) fn new(
        netlist: &Netlist,
        schedule: &Schedule,
        network: &Network,
        pairs: &Pairs,
    ) -> Self {
        let (fabric, latency) = (network.fabric, schedule.latency);
        let [mut positions, mut small, mut full] = [0.0; 3];
        for gate in &network.gates {
            match gate {
                Gate::Lut(logic) if logic.inputs.len() < fabric.lut_inputs => small += 1.0,
                Gate::Lut(_) => full += 1.0,
                Gate::Chain { carry, positions: all } => {
                    positions += fabric.synthesised.chain;
                    // Only on AMD's fabrics does a carry out go without a LUT.
                    let is_amd = matches!(fabric.site, Site::Slice | Site::Versal);
                    positions += all
                        .iter()
                        .enumerate()
                        .filter(|(place, own)| {
                            own.has_lut(*place > 0 || !carry.is_wire()) || !is_amd
                        })
                        .count() as f64;
                }
                _ => {}
            }
        }
        small -= pairs.joined.len() as f64;
        let small_sites = match fabric.site {
            Site::Slice | Site::Versal => small - pairs.loose as f64,
            Site::Alm => small / 2.0,
            Site::Lut4 => small,
        };
        full += if network.is_own { inverted_sums(network) } else { 0.0 };
        let exact = Rates {
            position: 1.0,
            small: 1.0,
            full: 1.0,
            table: 0.0,
            clamped: 0.0,
            ..fabric.synthesised
        };
        let rates = if network.is_own { exact } else { fabric.synthesised };
        let rest = full * rates.full
            + full_table_sites(netlist, fabric) * rates.table
            + clamped_table_bits(netlist, schedule) * rates.clamped;
        let total = |positions: f64, small: f64| {
            (positions * rates.position + small * rates.small + rest).round() as u64
        };
        let mut estimate = Estimate {
            sites: total(positions * fabric.position, small_sites),
            luts: total(positions, small),
            flip_flops: 0,
            dsps: network.gates.iter().filter(|gate| gate.is_dsp()).count() as u64,
            levels: pairs.levels.iter().copied().max().unwrap_or(0),
        };
        for clocks in waits(network, latency).into_iter().chain([latency]) {
            let shift_registers = fabric.shift_registers(clocks);
            estimate.flip_flops += if shift_registers == 0 { clocks.into() } else { 0 };
            estimate.luts += shift_registers;
            estimate.sites += shift_registers;
        }
        estimate
    }
}

/// The chains whose carry in is 1 and whose lowest sum is read. Yosys makes that sum with an
/// inverter, so one is counted, lest a budget be passed.
fn inverted_sums(network: &Network) -> f64 {
    let is_inverted = |bit: &Bit| match *bit {
        Bit::Wire { node, index: 0, .. } => {
            matches!(network.gates[node as usize], Gate::Chain { carry: Bit::ONE, .. })
        }
        _ => false,
    };
    let reads = network.gates.iter().flat_map(Gate::reads).chain(network.outputs.concat());
    bit::wires(reads.filter(is_inverted)).len() as f64
}

/// The sites of the tables of several bits that fill their LUTs.
fn full_table_sites(netlist: &Netlist, fabric: &Fabric) -> f64 {
    let sites = |node: &Node| match &node.cell {
        Cell::Lookup(at) if node.width > 1 && at.address.len() >= fabric.lut_inputs => {
            fabric.table(&netlist.tables[at.table].values, node.width)
        }
        _ => 0.0,
    };
    netlist.nodes.iter().map(sites).sum()
}

/// The bits of the tables that read a choice of their own stage.
fn clamped_table_bits(netlist: &Netlist, schedule: &Schedule) -> f64 {
    let mut bits = 0;
    for (node, &stage) in netlist.nodes.iter().zip(&schedule.stages) {
        let lookups: Vec<&Lookup> = match &node.cell {
            Cell::Lookup(lookup) => vec![lookup],
            Cell::Add { right, .. } => right
                .iter()
                .filter_map(
                    |part| if let Part::Lookup(lookup) = part { Some(lookup) } else { None },
                )
                .collect(),
            _ => continue,
        };
        for Lookup { table, address } in lookups {
            // A counter reads several numbers, and a table one.
            let source = address.first().and_then(|bit| bit.node());
            let is_clamp = |&source: &usize| {
                schedule.stages[source] == stage
                    && matches!(netlist.nodes[source].cell, Cell::Select { .. })
            };
            if address.len() > 3
                && address.iter().all(|bit| bit.node() == source)
                && source.filter(is_clamp).is_some()
            {
                bits += netlist.tables[*table].width;
            }
        }
    }
    bits.into()
}

/// The clocks that each bit waits for, from where it is made or read to where it is next read.
fn waits(network: &Network, latency: u32) -> Vec<u32> {
    let mut taps: HashMap<Bit, Vec<u32>> = HashMap::new();
    let by_gates = network.gates.iter().map(Gate::reads).zip(network.stages.iter().copied());
    for (bits, stage) in by_gates.chain([(network.outputs.concat(), latency)]) {
        for bit in bits {
            if let Some(made) =
                bit.node().map(|gate| network.stages[gate]).filter(|&made| made < stage)
            {
                taps.entry(bit).or_insert_with(|| vec![made]).push(stage);
            }
        }
    }
    let between = |mut stages: Vec<u32>| {
        stages.sort_unstable();
        stages.array_windows().map(|[from, to]| to - from).collect::<Vec<_>>()
    };
    taps.into_values().flat_map(between).collect()
}
