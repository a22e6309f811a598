//! Drops the nodes and tables that no output depends on.

use super::{Bit, Netlist};

impl Netlist {
    pub(super) fn pruned(self) -> Netlist {
        let live = self.live_nodes();
        let mut kept = Netlist { outputs: self.outputs, ..Netlist::default() };
        let mut new_nodes = vec![0; self.nodes.len()];
        let mut new_tables = vec![None; self.tables.len()];
        for (old, mut node) in self.nodes.into_iter().enumerate().filter(|(old, _)| live[*old]) {
            node.cell.rewire(|bits| renumber(bits, &new_nodes));
            for table in node.cell.tables_mut() {
                *table = *new_tables[*table].get_or_insert_with(|| {
                    kept.tables.push(self.tables[*table].clone());
                    kept.tables.len() - 1
                });
            }
            new_nodes[old] = kept.nodes.len() as u32;
            kept.nodes.push(node);
        }
        kept.outputs.iter_mut().for_each(|bits| renumber(bits, &new_nodes));
        kept
    }

    fn live_nodes(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        for node in self.outputs.iter().flatten().filter_map(|bit| bit.node()) {
            live[node] = true;
        }
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if live[index] {
                node.cell.reads().iter().filter_map(|bit| bit.node()).for_each(|n| live[n] = true);
            }
        }
        live
    }
}

fn renumber(bits: &mut [Bit], new_nodes: &[u32]) {
    for bit in bits {
        if let Bit::Wire { node, .. } = bit {
            *node = new_nodes[*node as usize];
        }
    }
}
