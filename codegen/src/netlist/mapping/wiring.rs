//! Checks a mapped netlist against what a slice can wire (UG474, UG574).
//!
//! A LUT has its own output pin, and one more that it shares with its position's sum and carry. It
//! has one bypass pin, which the first position of a block shares with the chain's carry in.

use super::primitive::{BLOCK, CARRY_OUT};
use super::{Kind, Primitive};
use crate::netlist::{Bit, Cell, Netlist};

impl Netlist {
    /// The first rule that a cell breaks, if any does.
    pub(in crate::netlist) fn check_wiring(&self, stages: &[u32]) -> Result<(), String> {
        let mut readers: Vec<Vec<u32>> =
            self.nodes.iter().map(|node| vec![0; node.width as usize]).collect();
        for bit in self.nodes.iter().flat_map(|node| node.cell.reads()).chain(self.outputs.concat())
        {
            match bit {
                Bit::Wire { inverted: true, .. } => {
                    return Err("a wire is inverted outside a LUT".into());
                }
                Bit::Wire { node, index, .. } => readers[node as usize][usize::from(index)] += 1,
                Bit::Constant(_) => {}
            }
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let Cell::Primitive(Primitive { kind: Kind::Carry, inputs }) = &node.cell else {
                continue;
            };
            let require = |holds: bool, rule: &str| {
                holds.then_some(()).ok_or_else(|| format!("cell {index}: {rule}"))
            };
            // The kind of cell that drives a pin and nothing else, in the same clock, and by which output.
            let own = |bit: Bit| {
                let Bit::Wire { node, index: output, .. } = bit else { return None };
                let (node, output) = (node as usize, usize::from(output));
                let Cell::Primitive(driver) = &self.nodes[node].cell else { return None };
                (readers[node][output] == 1 && stages[node] == stages[index])
                    .then_some((driver.kind, output))
            };
            let (cascade, first) = (inputs[2 * BLOCK], inputs[2 * BLOCK + 1]);
            let is_cascaded = own(cascade) == Some((Kind::Carry, CARRY_OUT)) && first == Bit::ZERO;
            require(
                cascade == Bit::ZERO || is_cascaded,
                "CI must come from the block below alone",
            )?;
            let carries = &readers[index][BLOCK..CARRY_OUT];
            require(carries == [0; BLOCK - 1], "a carry and a sum cannot both leave a position")?;
            for (place, (&select, &direct)) in
                inputs.iter().zip(&inputs[BLOCK..2 * BLOCK]).enumerate()
            {
                let is_dual = matches!(own(select), Some((Kind::DualLut(_), 0)));
                let is_single = !select.is_wire() || matches!(own(select), Some((Kind::Lut(_), 0)));
                require(is_single || is_dual, "S must come from a LUT of its own")?;
                let stays = direct.node() == select.node() && matches!(own(direct), Some((_, 1)));
                require(!is_dual || stays, "O5 and a sum cannot both leave a position")?;
                require(
                    is_dual || place > 0 || !first.is_wire(),
                    "DI and CYINIT cannot both take the bypass pin",
                )?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::netlist::{Node, bit};

    /// What is said of a block with these on its first S and DI, and on CI and CYINIT.
    fn verdict(pins: [Bit; 4], output: Bit) -> Result<(), String> {
        let x = bit::of_node(0, 6);
        let mut block = vec![Bit::ZERO; 10];
        [0, 4, 8, 9].into_iter().zip(pins).for_each(|(place, bit)| block[place] = bit);
        let cells = [(Kind::Lut(6), x[..2].to_vec()), (Kind::DualLut(9), x), (Kind::Carry, block)];
        let cells = cells.map(|(kind, inputs)| Primitive { kind, inputs });
        let nodes = cells.map(|cell| Node { width: cell.width(), cell: Cell::Primitive(cell) });
        let nodes = [Node { width: 6, cell: Cell::Input(0) }].into_iter().chain(nodes).collect();
        Netlist { nodes, tables: vec![], outputs: vec![vec![output]] }.check_wiring(&[0; 4])
    }

    #[test]
    fn each_rule_refuses_what_breaks_it() {
        let [x, lut, dual, block] = [0, 1, 2, 3].map(|node| bit::of_node(node, 8));
        let (zero, sum) = (Bit::ZERO, block[0]);
        assert_eq!(verdict([lut[0], x[0], zero, Bit::ONE], sum), Ok(()));
        assert_eq!(verdict([dual[0], dual[1], zero, x[0]], sum), Ok(()));
        let cases = [
            ([x[0], x[1], zero, zero], sum, "S must"),
            ([lut[0], x[0], zero, zero], lut[0], "S must"),
            ([dual[0], dual[1], zero, zero], dual[1], "O5 and a sum"),
            ([lut[0], x[0], zero, x[1]], sum, "bypass pin"),
            ([lut[0], x[0], x[1], zero], sum, "CI must"),
            ([lut[0], x[0], zero, zero], block[4], "a carry and a sum"),
            ([lut[0], !x[0], zero, zero], sum, "inverted"),
        ];
        for (pins, output, rule) in cases {
            assert!(verdict(pins, output).unwrap_err().contains(rule), "{rule}");
        }
    }
}
