//! Puts a fixed model behind other input ports: its own in another order, and more.

use std::collections::HashMap;

use crate::Result;
use crate::fixed::{Builder, Op, Port, Program, Value};

/// The same function of `ports`, among which are all of the program's own, by name.
pub fn behind_ports(program: Program, ports: Vec<Port>) -> Result<Program> {
    if ports == program.inputs {
        return Ok(program);
    }
    let graph = program.into_graph();
    let by_name: HashMap<&str, usize> = ports.iter().map(|port| &*port.name).zip(0..).collect();
    let places: Vec<usize> = graph.inputs.iter().map(|port| by_name[&*port.name]).collect();
    let (count, mut builder) = (ports.len(), Builder::new(ports));
    let mut moved =
        vec![builder.push(Op::Gather { input: Value::INPUTS, indices: places.clone() })?];
    for mut op in graph.ops.into_iter().skip(1) {
        match &mut op {
            // Back ends are fastest on a forest that reads the ports themselves.
            Op::Forest { input: Value::INPUTS, missing, forest } => {
                let own = std::mem::replace(missing, vec![None; count]);
                places.iter().zip(own).for_each(|(&place, code)| missing[place] = code);
                let splits = forest.trees.iter_mut().flat_map(|tree| &mut tree.splits);
                splits.for_each(|split| split.feature = places[split.feature]);
            }
            op => op.operands_mut().into_iter().for_each(|operand| *operand = moved[operand.0]),
        }
        moved.push(builder.push(op)?);
    }
    for limits in &graph.headroom {
        builder.mark_headroom(limits.moved(moved[limits.value().0]));
    }
    builder.mark_missing(graph.missing_marker);
    builder.mark_scores(moved[graph.scores.0], graph.score_formats);
    builder.finish_with(moved[moved.len() - 1], graph.outputs)
}
