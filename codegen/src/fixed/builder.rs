//! Builds a program one operation at a time, with the range of every value at hand.

use super::{Format, Graph, Op, Port, Program, Range, Value};
use crate::{Error, Result};

/// A program under construction.
pub struct Builder {
    graph: Graph,
    ranges: Vec<Vec<Range>>,
}

impl Builder {
    /// Starts from the input ports, whose formats have been checked.
    pub fn new(inputs: Vec<Port>) -> Self {
        let ranges = vec![inputs.iter().map(|port| Range::of_format(&port.format)).collect()];
        Builder { graph: Graph { inputs, outputs: vec![], ops: vec![Op::Inputs] }, ranges }
    }

    /// Goes on from a finished program.
    pub fn resume(program: Program) -> Self {
        Builder { graph: program.graph, ranges: program.ranges }
    }

    /// Checks and appends an operation.
    pub fn push(&mut self, op: Op) -> Result<Value> {
        self.ranges.push(op.ranges(&self.ranges).map_err(Error)?);
        Ok(self.graph.push(op))
    }

    /// The input ports.
    pub fn inputs(&self) -> &[Port] {
        &self.graph.inputs
    }

    /// The operations so far.
    pub fn ops(&self) -> &[Op] {
        &self.graph.ops
    }

    /// The proven range of each element of a value.
    pub fn ranges(&self, value: Value) -> &[Range] {
        &self.ranges[value.0]
    }

    /// Ends with `value` on the outputs `out0`, `out1` and so on, and drops what that does not use.
    pub fn finish(mut self, value: Value, formats: Vec<Format>) -> Result<Program> {
        let port = |(index, format)| Port { name: format!("out{index}"), format };
        self.graph.outputs = formats.into_iter().enumerate().map(port).collect();
        self.graph.ops.truncate(value.0 + 1);

        let mut used = vec![false; value.0 + 1];
        (used[0], used[value.0]) = (true, true);
        for (index, op) in self.graph.ops.iter().enumerate().rev() {
            if used[index] {
                op.operands().into_iter().for_each(|operand| used[operand.0] = true);
            }
        }
        let mut renumbered = vec![Value::INPUTS; used.len()];
        for (index, mut op) in std::mem::take(&mut self.graph.ops).into_iter().enumerate() {
            if used[index] {
                op.operands_mut().into_iter().for_each(|operand| *operand = renumbered[operand.0]);
                renumbered[index] = self.graph.push(op);
            }
        }
        Program::new(self.graph)
    }
}
