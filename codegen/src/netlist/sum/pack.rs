//! Merges the small functions of a sum, as one table of their total costs little more than one.

use trigsmith_cost::Fabric;

use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{Builder, Function};

/// How many of the latest groups a function may join, so that time stays linear.
const OPEN_GROUPS: usize = 128;

struct Group<'a> {
    support: Vec<Bit>,
    members: Vec<&'a Function>,
}

/// About the sites that it takes to add a function to a long sum.
pub(in crate::netlist) fn summed_cost(function: &Function, fabric: &Fabric) -> f64 {
    let per_bit = fabric.table_bit[function.inputs.len()];
    let as_table = || f64::from(function.span().2) * per_bit + fabric.summed_bit / 2.0;
    wiring(function).map_or_else(as_table, |wires| wires as f64 * fabric.summed_bit)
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
    let apart: f64 = members.iter().map(|member| summed_cost(member, builder.fabric)).sum();
    if summed_cost(&whole, builder.fabric) <= apart {
        vec![whole]
    } else {
        members.into_iter().cloned().collect()
    }
}
