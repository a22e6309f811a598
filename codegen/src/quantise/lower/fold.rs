//! Folds the addend of a requantisation into the sum before it, which saves an adder.

use crate::Result;
use crate::fixed::{Op, Program, Value, shortest_repeat};

/// Moves the addend of each plain requantisation into the bias of the sum that only it reads.
pub(super) fn fold_addends(program: Program) -> Result<Program> {
    let widths: Vec<usize> =
        (0..program.ops.len()).map(|index| program.ranges(Value(index)).len()).collect();
    let mut graph = program.into_graph();
    let read: Vec<Value> = graph.ops.iter().flat_map(Op::operands).collect();
    for index in 1..graph.ops.len() {
        let (before, rest) = graph.ops.split_at_mut(index);
        let Op::Requantise { input, rescales } = &mut rest[0] else { continue };
        let alone = read.iter().filter(|value| *value == input).count() == 1;
        if !alone || rescales.iter().any(|rescale| rescale.multiplier != 1) {
            continue;
        }
        let bias = match &mut before[input.0] {
            Op::Matrix { bias, .. } | Op::Convolution { bias, .. } => bias,
            Op::Forest { forest, .. } => &mut forest.base,
            _ => continue,
        };
        if !bias.len().is_multiple_of(rescales.len()) {
            *bias = bias.iter().copied().cycle().take(widths[input.0]).collect();
        }
        bias.iter_mut()
            .zip(rescales.iter().cycle())
            .for_each(|(bias, rescale)| *bias += rescale.addend);
        rescales.iter_mut().for_each(|rescale| rescale.addend = 0);
        *rescales = shortest_repeat(std::mem::take(rescales));
    }
    Program::new(graph)
}
