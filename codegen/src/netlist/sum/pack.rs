//! Merges the small functions of a sum, as one table of their total costs little more than one.

use trigsmith_cost::area::PAIRED_INPUTS;

use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{Builder, Function};

/// How many of the latest groups a function may join, so that time stays linear.
const OPEN_GROUPS: usize = 128;

struct Group<'a> {
    support: Vec<Bit>,
    members: Vec<&'a Function>,
}

/// Synthesis often makes two LUTs of one that has six inputs: a position of an adder, or a table.
const SPLIT_POSITION: f64 = 1.4;
const SPLIT_TABLE: f64 = 1.15;

impl Builder {
    /// About the sites that it takes to add a function to a long sum.
    pub fn summed_cost(&self, function: &Function) -> f64 {
        let (fabric, inputs) = (self.fabric, function.inputs.len());
        let unless_mapped = |factor: f64| if self.is_mapped { 1.0 } else { factor };
        let per_bit = match inputs {
            PAIRED_INPUTS if inputs <= fabric.addend_inputs => unless_mapped(SPLIT_POSITION),
            _ if inputs <= fabric.addend_inputs => fabric.position,
            _ if inputs <= fabric.table_inputs => fabric.twin + fabric.summed_bit,
            _ => fabric.lut[inputs] * unless_mapped(SPLIT_TABLE) + fabric.summed_bit,
        };
        let as_table = || f64::from(function.span().2) * per_bit + fabric.summed_bit / 2.0;
        wiring(function).map_or_else(as_table, |wires| wires as f64 * fabric.summed_bit)
    }
}

/// The wires that a function adds to a sum, if it needs no logic at all.
pub(super) fn wiring(function: &Function) -> Option<usize> {
    let (low, shift, width) = function.span();
    let above = function.map(|value| (value - low) >> shift);
    (0..width).map(|column| above.wire_for(column).map(|bit| usize::from(bit.is_wire()))).sum()
}

/// Functions with the same sum, merged while they read at most `limit` wires together.
pub(super) fn pack(builder: &Builder, functions: &[Function], limit: usize) -> Vec<Function> {
    let mut functions: Vec<&Function> = functions.iter().collect();
    functions.sort_by_key(|function| std::cmp::Reverse((function.inputs.len(), function.span().2)));
    let mut groups: Vec<Group> = vec![];
    for function in functions {
        let fits =
            groups.iter().enumerate().rev().take(OPEN_GROUPS).filter_map(|(index, group)| {
                let inputs = group.members.iter().chain([&function]).flat_map(|f| &f.inputs);
                let support = builder.support(inputs.copied());
                let growth = support.len() as isize - group.support.len() as isize;
                (support.len() <= limit || growth <= 0).then_some((growth, index, support))
            });
        match fits.min() {
            Some((_, index, support)) => {
                groups[index].support = support;
                groups[index].members.push(function);
            }
            None => {
                groups.push(Group { support: function.inputs.clone(), members: vec![function] })
            }
        }
    }
    groups.into_iter().flat_map(|group| merged(builder, group)).collect()
}

/// A group as one function, unless its members are cheaper apart.
fn merged(builder: &Builder, Group { support, members }: Group) -> Vec<Function> {
    if let [only] = members[..] {
        return vec![only.clone()];
    }
    let whole = Function::new(support.clone(), |address| {
        let is_set = |bit| builder.is_set(bit, &support, address);
        members.iter().map(|member| member.values[bit::pack(&member.inputs, is_set) as usize]).sum()
    });
    let whole = whole.simplified();
    let apart: f64 = members.iter().map(|member| builder.summed_cost(member)).sum();
    if builder.summed_cost(&whole) <= apart {
        vec![whole]
    } else {
        members.into_iter().cloned().collect()
    }
}
