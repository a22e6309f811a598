//! Cuts a netlist into stages, with registers between them, by as-soon-as-possible (ASAP) scheduling.
//!
//! The first stage follows the user's register on `x`, and the last ends at the user's register
//! on `y`, so `latency` registers make `latency + 1` stages and no clock is spent on wires alone.

use trigsmith_cost::Fabric;

use super::Netlist;

/// When each node is computed.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The registers between the inputs and the outputs.
    pub latency: u32,
    /// Each node's stage, from 0 to `latency`.
    pub stages: Vec<u32>,
    /// For each node, the last stage that reads it.
    pub last_reads: Vec<u32>,
    /// The picoseconds that the slowest stage takes, its register included.
    pub(super) period: u32,
}

/// Finds schedules for one netlist.
pub(super) struct Scheduler<'a> {
    netlist: &'a Netlist,
    operands: Vec<Vec<usize>>,
    /// The picoseconds of each node, and of a register.
    delays: Vec<u32>,
    register: u32,
}

impl Schedule {
    pub(super) fn new(netlist: &Netlist, stages: Vec<u32>, latency: u32, period: u32) -> Self {
        let mut last_reads = stages.clone();
        let by_nodes =
            netlist.nodes.iter().zip(&stages).map(|(node, &stage)| (node.cell.reads(), stage));
        for (bits, stage) in by_nodes.chain([(netlist.outputs.concat(), latency)]) {
            for node in bits.into_iter().filter_map(super::Bit::node) {
                last_reads[node] = stage.max(last_reads[node]);
            }
        }
        Schedule { latency, stages, last_reads, period }
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(netlist: &'a Netlist, fabric: &Fabric, is_mapped: bool) -> Self {
        let operands = netlist.nodes.iter().map(|node| {
            let mut operands: Vec<_> = node.cell.reads().iter().filter_map(|b| b.node()).collect();
            operands.dedup();
            operands
        });
        let delays = netlist.nodes.iter().map(|node| node.delay(fabric, is_mapped)).collect();
        Scheduler {
            netlist,
            operands: operands.collect(),
            delays,
            register: fabric.delays.register,
        }
    }

    /// The shortest period that any number of registers can give.
    pub fn shortest_period(&self) -> u32 {
        self.register + self.delays.iter().max().unwrap_or(&0)
    }

    /// The fewest registers for a period, which is at least the shortest.
    pub fn registers_for(&self, period: u32) -> u32 {
        self.earliest(period).iter().map(|end| end.0).max().unwrap_or(0)
    }

    /// The shortest period with this many registers.
    pub fn period_with(&self, latency: u32) -> u32 {
        let mut fast = self.shortest_period();
        let whole = self.earliest(u32::MAX).iter().map(|end| end.1).max();
        let mut slow = whole.unwrap_or(0).max(fast);
        while fast < slow {
            let middle = fast.midpoint(slow);
            if self.registers_for(middle) <= latency { slow = middle } else { fast = middle + 1 }
        }
        slow
    }

    /// The fastest schedule with this many registers.
    pub fn schedule(&self, latency: u32) -> Schedule {
        let period = self.period_with(latency);
        let stages = self.earliest(period).into_iter().map(|end| end.0).collect();
        Schedule::new(self.netlist, stages, latency, period)
    }

    /// For each node, the earliest stage that it fits in and the picoseconds into it that it ends.
    fn earliest(&self, period: u32) -> Vec<(u32, u32)> {
        let mut ends: Vec<(u32, u32)> = Vec::with_capacity(self.operands.len());
        for (&delay, operands) in self.delays.iter().zip(&self.operands) {
            let ready = operands.iter().map(|&operand| ends[operand]).max();
            let (stage, start) = ready.unwrap_or((0, self.register));
            let end = start.saturating_add(delay);
            ends.push(if end <= period {
                (stage, end)
            } else {
                (stage + 1, self.register + delay)
            });
        }
        ends
    }
}
