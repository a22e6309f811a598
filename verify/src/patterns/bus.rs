//! Where each port's bits are on the links.

use std::ops::Range;

use trigsmith_codegen::fixed::Port;

use super::{Frame, Pattern};

const WORD: usize = u64::BITS as usize;

/// Ports packed as in the RTL, the first in the lowest bits, and cut into a word for each link.
pub struct Bus<'a> {
    ports: &'a [Port],
    links: Vec<usize>,
}

/// The part of a port that one link carries.
pub(super) struct Piece {
    /// The link's place in the bus.
    pub column: usize,
    /// The bits of its word.
    pub bits: Range<usize>,
    /// The bit of the port that is lowest among them.
    pub first: usize,
}

impl Piece {
    pub fn read(&self, frames: &[Frame]) -> u64 {
        frames[self.column].data >> self.bits.start & self.mask()
    }

    fn mask(&self) -> u64 {
        (1 << self.bits.len()) - 1
    }
}

impl<'a> Bus<'a> {
    /// The ports on these links, or if none are given on links 0, 1 and so on.
    pub fn new(ports: &'a [Port], links: &[usize]) -> Result<Self, String> {
        let bits: usize = ports.iter().map(|port| port.format.bits as usize).sum();
        let needed = bits.div_ceil(WORD).max(1);
        let links = if links.is_empty() { (0..needed).collect() } else { links.to_vec() };
        if links.len() != needed {
            return Err(format!(
                "{bits} bits fill {needed} links of 64 bits, but it names {}",
                links.len()
            ));
        }
        if !links.is_sorted_by(|a, b| a < b) {
            return Err("the links must be in rising order, each once".into());
        }
        Ok(Bus { ports, links })
    }

    /// The links' numbers, from that of the lowest bits.
    pub fn links(&self) -> &[usize] {
        &self.links
    }

    /// Each port, with its pieces.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&'a Port, Vec<Piece>)> {
        let mut end = 0;
        self.ports.iter().map(move |port| {
            let start = end;
            end += port.format.bits as usize;
            let piece = |column: usize| {
                let (low, high) = (start.max(column * WORD), end.min((column + 1) * WORD));
                (low < high).then(|| Piece {
                    column,
                    bits: low % WORD..high - column * WORD,
                    first: low - start,
                })
            };
            (port, (start / WORD..end.div_ceil(WORD)).filter_map(piece).collect())
        })
    }

    /// Each piece of each port, as `(port, link, bits of the link's word, lowest bit of the port)`.
    pub fn map(&self) -> impl Iterator<Item = (&'a Port, usize, Range<usize>, usize)> {
        self.fields().flat_map(move |(port, pieces)| {
            pieces
                .into_iter()
                .map(move |piece| (port, self.links[piece.column], piece.bits, piece.first))
        })
    }

    /// The frames that carry one event's codes.
    pub fn pack(&self, codes: &[i64]) -> Vec<Frame> {
        let mut frames = vec![Frame { data: 0, valid: true }; self.links.len()];
        for ((_, pieces), &code) in self.fields().zip(codes) {
            for piece in pieces {
                frames[piece.column].data |=
                    ((code >> piece.first) as u64 & piece.mask()) << piece.bits.start;
            }
        }
        frames
    }

    /// The codes that one clock's frames carry.
    pub fn unpack(&self, frames: &[Frame]) -> Vec<i64> {
        let code = |(port, pieces): (&Port, Vec<Piece>)| {
            let bits =
                pieces.iter().map(|piece| piece.read(frames) << piece.first).sum::<u64>() as i64;
            if bits > port.format.codes()[1] { bits - (1 << port.format.bits) } else { bits }
        };
        self.fields().map(code).collect()
    }

    /// A pattern of `len` clocks, idle but for each event at its clock.
    pub fn pattern<'e>(
        &self,
        len: usize,
        events: impl Iterator<Item = (usize, &'e [i64])>,
    ) -> Pattern {
        let mut clocks = vec![vec![Frame::default(); self.links.len()]; len];
        events.for_each(|(clock, codes)| clocks[clock] = self.pack(codes));
        Pattern { links: self.links.clone(), clocks, has_flags: true }
    }

    /// Each event of a pattern of this bus's links, with its clock.
    pub fn events(&self, pattern: &Pattern) -> Result<Vec<(usize, Vec<i64>)>, String> {
        let mut events = vec![];
        for (clock, frames) in pattern.clocks.iter().enumerate() {
            if frames.iter().any(|frame| frame.valid != frames[0].valid) {
                return Err(format!("at clock {clock} only some of the links are valid"));
            }
            events.extend(frames[0].valid.then(|| (clock, self.unpack(frames))));
        }
        Ok(events)
    }
}
