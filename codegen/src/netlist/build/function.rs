//! Functions of a few bits, given by their values.

use super::Builder;
use crate::fixed::Range;
use crate::netlist::Cell;
use crate::netlist::bit::{self, Bit};

/// An integer for each value of `inputs`. It takes no logic until it is built.
#[derive(Clone, Debug)]
pub(in crate::netlist) struct Function {
    pub inputs: Vec<Bit>,
    pub values: Vec<i64>,
}

impl Function {
    pub fn new(inputs: Vec<Bit>, value_at: impl FnMut(u64) -> i64) -> Self {
        Function { values: (0..1 << inputs.len()).map(value_at).collect(), inputs }
    }

    pub fn map(&self, change: impl Fn(i64) -> i64) -> Function {
        Function::new(self.inputs.clone(), |address| change(self.values[address as usize]))
    }

    pub fn range(&self) -> Range {
        Range::of(self.values.iter().copied())
    }

    /// The lowest value, the number of low bits that are the same in all values, and the number
    /// of bits above those that the differences from the lowest need.
    pub fn span(&self) -> (i64, u32, u32) {
        let low = self.range().low;
        let used = self.values.iter().fold(0, |used, value| used | value.abs_diff(low));
        let shift = used.trailing_zeros() % u64::BITS;
        (low, shift, bit::width_of(used >> shift))
    }

    /// The same function without the inputs that are constant, repeated or ignored.
    pub fn simplified(mut self) -> Function {
        for place in (0..self.inputs.len()).rev() {
            let input = self.inputs[place];
            let twin = self.inputs[..place].iter().position(|bit| bit.plain() == input.plain());
            let ignored = || {
                let mut pairs = self.values.chunks(2 << place);
                pairs.all(|pair| pair[..1 << place] == pair[1 << place..])
            };
            if input.is_wire() && twin.is_none() && !ignored() {
                continue;
            }
            let level = |address: u64| match twin {
                Some(twin) if input.is_wire() => {
                    (address >> twin & 1 == 1) == (self.inputs[twin] == input)
                }
                _ => input == Bit::ONE,
            };
            let others = [&self.inputs[..place], &self.inputs[place + 1..]].concat();
            self = Function::new(others, |address| {
                let low = address & bit::mask(place as u32);
                let whole = (address - low) << 1 | u64::from(level(address)) << place | low;
                self.values[whole as usize]
            });
        }
        self
    }

    /// The constant or the input that one bit of the values always equals, if there is one.
    pub fn wire_for(&self, column: u32) -> Option<Bit> {
        let is_set = |address: usize| self.values[address] >> column & 1 == 1;
        let first = is_set(0);
        let leader = (0..self.inputs.len()).find(|place| is_set(1 << place) != first);
        let led = |address: usize| leader.is_some_and(|place| address >> place & 1 == 1);
        let follows =
            (0..self.values.len()).all(|address| is_set(address) == (led(address) != first));
        follows.then(|| leader.map_or(Bit::ZERO, |place| self.inputs[place]).flipped_if(first))
    }
}

impl Builder {
    /// The fewest wires that settle all of `bits`. Where several of them test the same few bits
    /// of one number, those bits stand in for the tests.
    pub fn support(&self, bits: impl IntoIterator<Item = Bit>) -> Vec<Bit> {
        let source = |bit: &Bit| self.tested(*bit).map_or(*bit, |tested| tested[0]).node();
        let mut wires = bit::wires(bits);
        wires.sort_by_key(source);
        let groups = wires.chunk_by(|a, b| source(a) == source(b)).flat_map(|group| {
            let beneath =
                group.iter().map(|bit| self.tested(*bit).unwrap_or(std::slice::from_ref(bit)));
            let beneath = bit::wires(beneath.flatten().copied());
            if beneath.len() <= group.len() { beneath } else { group.to_vec() }
        });
        bit::wires(groups)
    }

    /// Whether `bit` is set when the wires of a support that settles it spell `address`.
    pub fn is_set(&self, bit: Bit, support: &[Bit], address: u64) -> bool {
        let direct = |bit: Bit| {
            let place = support.iter().position(|&wire| wire == bit.plain());
            place.map(|place| (address >> place & 1 == 1) != bit.is_inverted())
        };
        let Some(node) = bit.node() else { return bit == Bit::ONE };
        direct(bit).unwrap_or_else(|| {
            let operand = |bit| direct(bit).unwrap_or(bit == Bit::ONE);
            let result = self.netlist.result(&self.netlist.nodes[node], &[], &operand);
            (result == 1) != bit.is_inverted()
        })
    }

    /// The bits that `bit` is a test on, if it is one LUT's.
    fn tested(&self, bit: Bit) -> Option<&[Bit]> {
        let node = &self.netlist.nodes[bit.node()?];
        match &node.cell {
            Cell::AtLeast { value, .. } => Some(value),
            Cell::Lookup(lookup) if node.width == 1 => Some(&lookup.address),
            _ => None,
        }
    }
}
