//! Single wires. A number is a list of them, lowest first.

/// A constant, or one bit of a node's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Bit {
    /// Always this value.
    Constant(bool),
    /// Bit `index` of `node`, or its complement.
    Wire { node: u32, index: u8, inverted: bool },
}

/// Adjacent bits that print as one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Run {
    /// A constant of `width` bits.
    Constant { value: u64, width: u32 },
    /// `width` bits of `node` from bit `low` up, or their complements.
    Slice { node: usize, low: u32, width: u32, inverted: bool },
}

impl Bit {
    pub(super) const ZERO: Bit = Bit::Constant(false);
    pub(super) const ONE: Bit = Bit::Constant(true);

    /// The node that drives it.
    pub fn node(self) -> Option<usize> {
        match self {
            Bit::Constant(_) => None,
            Bit::Wire { node, .. } => Some(node as usize),
        }
    }

    pub(super) fn is_wire(self) -> bool {
        self.node().is_some()
    }

    pub(super) fn is_inverted(self) -> bool {
        matches!(self, Bit::Wire { inverted: true, .. })
    }

    /// The same wire, not inverted.
    pub(super) fn plain(self) -> Bit {
        self.flipped_if(self.is_inverted())
    }

    pub(super) fn flipped_if(self, flip: bool) -> Bit {
        match self {
            Bit::Constant(value) => Bit::Constant(value != flip),
            Bit::Wire { node, index, inverted } => {
                Bit::Wire { node, index, inverted: inverted != flip }
            }
        }
    }
}

impl std::ops::Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.flipped_if(true)
    }
}

impl Run {
    /// The number of bits.
    pub fn width(self) -> u32 {
        let (Run::Constant { width, .. } | Run::Slice { width, .. }) = self;
        width
    }
}

/// At most 64 bits as the fewest runs, lowest first.
pub fn runs(bits: &[Bit]) -> Vec<Run> {
    let continues = |a: &Bit, b: &Bit| match *a {
        Bit::Constant(_) => !b.is_wire(),
        Bit::Wire { node, index, inverted } => *b == Bit::Wire { node, index: index + 1, inverted },
    };
    let run = |bits: &[Bit]| {
        let width = bits.len() as u32;
        match bits[0] {
            Bit::Constant(_) => Run::Constant { value: pack(bits, |bit| bit == Bit::ONE), width },
            Bit::Wire { node, index, inverted } => {
                Run::Slice { node: node as usize, low: index.into(), width, inverted }
            }
        }
    };
    bits.chunk_by(continues).map(run).collect()
}

/// The number that at most 64 bits spell.
pub(super) fn pack(bits: &[Bit], is_set: impl Fn(Bit) -> bool) -> u64 {
    bits.iter().rev().fold(0, |number, &bit| number << 1 | u64::from(is_set(bit)))
}

/// A number in two's complement.
pub(super) fn constant(value: i64, width: u32) -> Vec<Bit> {
    (0..width).map(|index| Bit::Constant(value >> index.min(63) & 1 == 1)).collect()
}

/// The distinct wires among some bits, in order and not inverted.
pub(super) fn wires(bits: impl IntoIterator<Item = Bit>) -> Vec<Bit> {
    let mut wires: Vec<Bit> = bits.into_iter().filter(|b| b.is_wire()).map(Bit::plain).collect();
    wires.sort_unstable();
    wires.dedup();
    wires
}

/// The number whose lowest `width` bits are set.
pub(super) fn mask(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

/// The bits that an unsigned number needs.
pub(super) fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The first `width` bits of a node.
pub(super) fn of_node(node: u32, width: usize) -> Vec<Bit> {
    (0..width as u8).map(|index| Bit::Wire { node, index, inverted: false }).collect()
}

/// Puts in each wire's place the bit that `results` has for it.
pub(super) fn translate(bits: &mut [Bit], results: &[Vec<Bit>]) {
    for bit in bits {
        if let Bit::Wire { node, index, inverted } = *bit {
            *bit = results[node as usize][usize::from(index)].flipped_if(inverted);
        }
    }
}
