//! What a netlist computes: the meaning that each emitter must keep.

use super::bit::{self, Bit};
use super::{Cell, Lookup, Netlist, Node, Part};
use crate::fixed::Program;

impl Netlist {
    /// The output codes for one event, whose codes are within the formats of `program`'s ports.
    pub fn evaluate(&self, program: &Program, inputs: &[i64]) -> Vec<i64> {
        let mut results: Vec<u64> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            results.push(self.result(node, inputs, &|bit| is_set(&results, bit)));
        }
        let ports = self.outputs.iter().zip(&program.outputs);
        let code = |bits: &[Bit], signed| number(bits, signed, &|bit| is_set(&results, bit));
        ports.map(|(bits, port)| code(bits, port.format.signed)).collect()
    }

    /// One node's result, given the bits that it reads.
    pub(super) fn result(&self, node: &Node, inputs: &[i64], is_set: &impl Fn(Bit) -> bool) -> u64 {
        let unsigned = |bits: &[Bit]| bit::pack(bits, is_set);
        let signed = |bits: &[Bit]| number(bits, true, is_set);
        let entry = |at: &Lookup| self.tables[at.table].values[unsigned(&at.address) as usize];
        let whole = match &node.cell {
            Cell::Input(port) => inputs[*port] as u64,
            Cell::AtLeast { value, threshold } => u64::from(unsigned(value) >= *threshold),
            Cell::Lookup(lookup) => entry(lookup),
            Cell::Select { cases, otherwise } => {
                let chosen = cases.iter().find(|(condition, _)| is_set(*condition));
                unsigned(chosen.map_or(otherwise, |(_, value)| value))
            }
            Cell::Add { left, right, carry } => {
                let [left, right] = [left, right].map(|parts| {
                    parts.iter().rev().fold(0u64, |above, part| match part {
                        Part::Bits(bits) => above.unbounded_shl(bits.len() as u32) | unsigned(bits),
                        Part::Lookup(at) => {
                            above.unbounded_shl(self.tables[at.table].width) | entry(at)
                        }
                    })
                });
                left.wrapping_add(right).wrapping_add(is_set(*carry).into())
            }
            Cell::Multiply { left, right, addend } => {
                (signed(left) * signed(right) + signed(addend)) as u64
            }
            Cell::Primitive(primitive) => primitive.result(unsigned(&primitive.inputs)),
            Cell::Dot { operands, weights, bias } => {
                let products = operands.iter().zip(weights).map(|(x, &w)| signed(x) * i64::from(w));
                (bias + products.sum::<i64>()) as u64
            }
        };
        whole & bit::mask(node.width)
    }
}

fn is_set(results: &[u64], bit: Bit) -> bool {
    match bit {
        Bit::Constant(value) => value,
        Bit::Wire { node, index, inverted } => {
            (results[node as usize] >> index & 1 == 1) != inverted
        }
    }
}

fn number(bits: &[Bit], signed: bool, is_set: &impl Fn(Bit) -> bool) -> i64 {
    let negative = signed && bits.last().is_some_and(|&sign| is_set(sign));
    let extension = if negative { !bit::mask(bits.len() as u32) } else { 0 };
    (bit::pack(bits, is_set) | extension) as i64
}
