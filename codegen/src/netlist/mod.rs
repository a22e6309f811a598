//! The fixed model as combinational hardware, and the schedule that cuts it into a pipeline.
//!
//! A [`Netlist`] is a list of [`Node`]s, each about one LUT deep. Their results are plain vectors
//! of bits: signs and offsets are settled while it is built, so the emitters only print. Every
//! step here is exact.
//!
//! | module | job |
//! |---|---|
//! | `size` | refuses at once what no FPGA could hold |
//! | `lower` | takes each operation of the program to the modules below |
//! | `forest` | turns each tree into a small table on shared comparators |
//! | `matrix`, [`shift_add`] | turn constant matrices into sums of shared, shifted terms |
//! | `table` | cuts large tables into smaller ones |
//! | `dsp` | leaves wide products to DSP blocks, if those are wanted |
//! | `sum` | adds many terms with few LUTs |
//! | `build` | makes nodes, folding constants and sharing equal ones |
//! | `prune` | drops the nodes that no output reads |
//! | `schedule` | places the registers |
//! | `mapping`, `estimate` | take the nodes to the fabric's own cells, and count those |

mod bit;
mod build;
mod dsp;
mod estimate;
mod evaluate;
mod forest;
mod hardware;
mod logic;
mod lower;
mod mapping;
mod matrix;
mod node;
mod options;
mod prune;
mod schedule;
pub mod shift_add;
mod size;
mod sum;
mod table;
#[cfg(test)]
mod tests;
mod word;

pub use self::bit::{Bit, Run, runs};
pub use self::estimate::Estimate;
pub use self::hardware::{Hardware, Pipeline, Timing, estimate};
pub use self::mapping::{Kind, Pin, Primitive};
pub use self::node::{Cell, Lookup, Node, Part, Table};
pub use self::options::{Clock, Multipliers, Options, Time};
pub use self::schedule::Schedule;
pub use self::size::check_size;

/// A combinational circuit.
#[derive(Clone, Debug, Default)]
pub struct Netlist {
    /// The nodes. Each reads only earlier ones.
    pub nodes: Vec<Node>,
    /// The contents of the tables, each given once.
    pub tables: Vec<Table>,
    /// The bits of each output port.
    pub outputs: Vec<Vec<Bit>>,
}
