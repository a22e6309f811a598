//! Technology mapping: a scheduled netlist as single LUTs and carry chains, and those as sites.
//!
//! Every fabric's estimate comes from this. For AMD's slices it can also be printed.
//!
//! | module | job |
//! |---|---|
//! | `blast` | takes each node to LUTs and positions of chains |
//! | `position` | what one position of a chain can be wired to do |
//! | `collapse` | drops unread bits, and merges LUTs into their readers |
//! | `pair` | finds the LUTs that share a site |
//! | `instantiate`, `primitive` | give the result as a netlist of AMD's cells |
//! | `wiring` | checks that a slice can wire those |

mod blast;
mod collapse;
mod instantiate;
mod pair;
mod position;
mod primitive;
mod wiring;

use trigsmith_cost::Fabric;

pub(super) use self::pair::Pairs;
use self::position::Position;
pub use self::primitive::{Kind, Pin, Primitive};
use super::logic::Logic;
use super::{Bit, Cell, Netlist, Node, Schedule};

/// Gates whose wires are [`Bit`]s, with a gate's number as the node. Each reads only earlier ones,
/// until inverters are added.
pub(super) struct Network {
    pub fabric: &'static Fabric,
    /// Whether we wire the sites ourselves, and so can use both outputs of an adder's LUT.
    pub is_own: bool,
    pub gates: Vec<Gate>,
    pub stages: Vec<u32>,
    pub outputs: Vec<Vec<Bit>>,
}

pub(super) enum Gate {
    /// An input or a DSP block.
    Word(Node),
    Lut(Logic),
    /// Each position gives one bit of a sum.
    Chain {
        carry: Bit,
        positions: Vec<Position>,
    },
    /// What nothing reads any more.
    Unused,
}

impl Network {
    pub fn new(
        netlist: &Netlist,
        schedule: &Schedule,
        fabric: &'static Fabric,
        is_own: bool,
    ) -> Self {
        let mut network =
            Network { fabric, is_own, gates: vec![], stages: vec![], outputs: vec![] };
        network.blast(netlist, schedule);
        network.trim();
        network.collapse();
        network.settle_polarities();
        network
    }

    fn push(&mut self, gate: Gate, stage: u32) -> u32 {
        self.gates.push(gate);
        self.stages.push(stage);
        self.gates.len() as u32 - 1
    }

    /// For each gate, the LUTs one after another from the start of its stage to its result.
    pub fn levels(&self) -> Vec<u32> {
        let mut levels = vec![0; self.gates.len()];
        // Inverters come last in the list, but are read by gates before them.
        for gate in 0..self.gates.len() {
            let level_of = |operand: usize| match &self.gates[operand] {
                _ if self.stages[operand] < self.stages[gate] => 0,
                inverter if operand > gate => {
                    let source =
                        inverter.reads()[0].node().filter(|&s| self.stages[s] == self.stages[gate]);
                    1 + source.map_or(0, |source| levels[source])
                }
                _ => levels[operand],
            };
            let before =
                self.gates[gate].reads().into_iter().filter_map(Bit::node).map(level_of).max();
            levels[gate] = before.map_or(0, |before| before + 1);
        }
        levels
    }
}

impl Gate {
    /// Every bit that it reads.
    pub fn reads(&self) -> Vec<Bit> {
        match self {
            Gate::Word(node) => node.cell.reads(),
            Gate::Lut(logic) => logic.inputs.to_vec(),
            Gate::Chain { carry, positions } => {
                positions.iter().flat_map(Position::reads).chain([*carry]).collect()
            }
            Gate::Unused => vec![],
        }
    }

    pub fn is_dsp(&self) -> bool {
        matches!(self, Gate::Word(Node { cell: Cell::Multiply { .. }, .. }))
    }
}
