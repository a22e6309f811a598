//! The integer types of a generated crate's ports.

use super::{Port, Range};

/// One of Rust's primitive integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// 8, 16, 32 or 64.
    pub bits: u32,
    /// Whether it is in two's complement.
    pub signed: bool,
}

impl Primitive {
    /// The narrowest that holds every code of every port, and of those the signed one.
    pub fn holding(ports: &[Port]) -> Self {
        let codes = Range::hull(ports.iter().map(|port| Range::of_format(&port.format)));
        let mut narrow = [8, 16, 32]
            .into_iter()
            .flat_map(|bits| [true, false].map(|signed| Primitive { bits, signed }));
        narrow
            .find(|primitive| primitive.range().covers(codes))
            .unwrap_or(Primitive { bits: 64, signed: true })
    }

    /// Its name, such as `i16`.
    pub fn name(self) -> String {
        format!("{}{}", if self.signed { 'i' } else { 'u' }, self.bits)
    }

    /// Its values.
    pub fn range(self) -> Range {
        let high = i64::MAX >> (i64::BITS - self.bits).saturating_sub(u32::from(!self.signed));
        Range { low: if self.signed { !high } else { 0 }, high }
    }
}
