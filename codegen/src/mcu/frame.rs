//! Where vectors are kept: in the caller's arrays, or in the stack frame.

use std::collections::BTreeMap;

use super::asm::{Asm, Place, RESERVED_BYTES, Reg, SP, Slot, Type, is_narrow};
use crate::fixed::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Inputs,
    Outputs,
    /// At this offset, which is a whole number of words.
    Stack(usize),
}

/// A vector in memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub home: Home,
    pub kind: Type,
    pub len: usize,
}

impl Buffer {
    /// Points a register at the first element.
    pub fn point(self, asm: &mut Asm, pointer: Reg) -> Place {
        match self.home {
            Home::Inputs => asm.load(pointer, Slot::Inputs.into()),
            Home::Outputs => asm.load(pointer, Slot::Outputs.into()),
            Home::Stack(offset) => asm.add_constant(pointer, SP, offset as i32, pointer),
        }
        Place::new(pointer, self.kind)
    }

    /// The first element, through `pointer` only if the stack pointer does not reach them all.
    pub fn place(self, asm: &mut Asm, pointer: Reg) -> Place {
        match self.on_stack() {
            Some(first) if asm.reaches(first.at(self.len)) => first,
            _ => self.point(asm, pointer),
        }
    }

    /// The first element of a buffer that [`Frame::allocate`] gave.
    pub fn in_frame(self) -> Place {
        self.on_stack().expect("the buffer is in the frame")
    }

    /// The first element, if it is in the frame.
    pub fn on_stack(self) -> Option<Place> {
        let Home::Stack(offset) = self.home else { return None };
        Some(Place::new(SP, self.kind).plus(offset as i32))
    }
}

/// The type that values are kept in between operations. 16 bits suit the Cortex-M4's paired
/// multiplies, and a Cortex-M0 loads them faster without a sign.
pub fn storage(range: Range) -> Type {
    match Type::holding(range) {
        Type { bytes: 1 | 2, signed } => Type { bytes: 2, signed },
        _ if is_narrow(range) => Type::WORD,
        _ => Type { bytes: 8, signed: true },
    }
}

/// The stack frame. Space is used again once its vector has been read for the last time.
pub struct Frame {
    /// The end of each live buffer, by its start.
    live: BTreeMap<usize, usize>,
    /// The most that has been in use.
    pub bytes: usize,
}

impl Frame {
    pub fn new() -> Self {
        Frame { live: BTreeMap::new(), bytes: RESERVED_BYTES }
    }

    /// Takes the first gap that is large enough.
    pub fn allocate(&mut self, kind: Type, len: usize) -> Buffer {
        let bytes = (kind.bytes * len.max(1)).next_multiple_of(4);
        let mut offset = RESERVED_BYTES;
        for (&start, &end) in &self.live {
            if offset + bytes <= start {
                break;
            }
            offset = end;
        }
        self.live.insert(offset, offset + bytes);
        self.bytes = self.bytes.max(offset + bytes);
        Buffer { home: Home::Stack(offset), kind, len }
    }

    pub fn free(&mut self, buffer: Buffer) {
        if let Home::Stack(offset) = buffer.home {
            self.live.remove(&offset);
        }
    }
}
