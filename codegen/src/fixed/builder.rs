//! Builds a program one operation at a time, with the range of every value at hand.

use super::{Format, Graph, Headroom, Op, Port, Program, Range, Value};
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
        let graph = Graph {
            inputs,
            missing_marker: None,
            outputs: vec![],
            ops: vec![Op::Inputs],
            scores: Value::INPUTS,
            score_formats: vec![],
            headroom: vec![],
        };
        Builder { graph, ranges }
    }

    /// Goes on from a finished program.
    pub fn resume(program: Program) -> Self {
        Builder { graph: program.graph, ranges: program.ranges }
    }

    /// Checks and appends an operation.
    pub fn push(&mut self, op: Op) -> Result<Value> {
        self.ranges.push(op.ranges(&self.ranges).map_err(Error::invalid)?);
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

    /// Says that the limits of a requantisation are headroom.
    pub fn mark_headroom(&mut self, limits: Headroom) {
        self.graph.headroom.push(limits);
    }

    /// Says which number stands for a missing value.
    pub fn mark_missing(&mut self, marker: Option<f64>) {
        self.graph.missing_marker = marker;
    }

    /// Says which value holds the raw scores.
    pub fn mark_scores(&mut self, value: Value, formats: Vec<Format>) {
        (self.graph.scores, self.graph.score_formats) = (value, formats);
    }

    /// Ends with the raw scores `value` on the outputs `out0`, `out1` and so on.
    pub fn finish(mut self, value: Value, formats: Vec<Format>) -> Result<Program> {
        let outputs = Port::numbered("out", formats.iter().copied());
        self.mark_scores(value, formats);
        self.finish_with(value, outputs)
    }

    /// Ends with `value` as whole numbers, on outputs just wide enough for its ranges.
    pub fn finish_whole(self, value: Value) -> Result<Program> {
        let format = |range: &Range| Format::covering(range.low, range.high, 1.0, 0.0);
        let formats = self.ranges(value).iter().map(format).collect();
        self.finish(value, formats)
    }

    /// Ends with `value`, which follows from the marked scores, on `outputs`. Drops the operations
    /// that it does not use.
    pub fn finish_with(self, value: Value, outputs: Vec<Port>) -> Result<Program> {
        let mut graph = Graph { outputs, ..self.graph };
        let mut used = vec![false; graph.ops.len()];
        (used[0], used[value.0]) = (true, true);
        for (index, op) in graph.ops.iter().enumerate().rev() {
            if used[index] {
                op.operands().into_iter().for_each(|operand| used[operand.0] = true);
            }
        }
        let mut renumbered = vec![Value::INPUTS; used.len()];
        for (index, mut op) in std::mem::take(&mut graph.ops).into_iter().enumerate() {
            if used[index] {
                op.operands_mut().into_iter().for_each(|operand| *operand = renumbered[operand.0]);
                renumbered[index] = graph.push(op);
            }
        }
        let kept = graph.headroom.iter().filter(|limits| used[limits.value().0]);
        graph.headroom = kept.map(|limits| limits.moved(renumbered[limits.value().0])).collect();
        graph.scores = renumbered[graph.scores.0];
        Program::new(graph)
    }
}
