//! Loads, stores, pointers and tables.

use super::{Asm, Binary, Reg, SP, Shift, Slot, T};
use crate::fixed::Range;
use crate::mcu::Core;

/// How an integer is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// 1, 2, 4 or 8.
    pub bytes: usize,
    pub signed: bool,
}

impl Type {
    pub const WORD: Type = Type { bytes: 4, signed: true };

    /// The narrowest type that holds a range.
    pub fn holding(range: Range) -> Type {
        let bytes = range.bits().div_ceil(8).next_power_of_two();
        Type { bytes: bytes as usize, signed: range.signed() }
    }

    /// Every integer that it can hold, as far as an `i64` goes.
    pub fn range(self) -> Range {
        let unused = 64 - 8 * self.bytes as u32;
        if self.signed || unused == 0 {
            Range::new(i64::MIN >> unused, i64::MAX >> unused)
        } else {
            Range::new(0, i64::MAX >> (unused - 1))
        }
    }

    /// The bytes of these values, each cut to the type's width.
    pub fn pack(self, values: impl IntoIterator<Item = i64>) -> Vec<u8> {
        values.into_iter().flat_map(|x| x.to_le_bytes().into_iter().take(self.bytes)).collect()
    }

    /// The shift that turns an index into an offset.
    pub fn scale(self) -> u32 {
        self.bytes.ilog2()
    }
}

/// An integer in memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Reg,
    pub offset: i32,
    pub kind: Type,
}

impl Place {
    /// What a pointer points at.
    pub fn new(base: Reg, kind: Type) -> Self {
        Place { base, offset: 0, kind }
    }

    /// The place so many elements on.
    pub fn at(self, index: usize) -> Place {
        self.plus((index * self.kind.bytes) as i32)
    }

    /// The place so many bytes on.
    pub fn plus(self, bytes: i32) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }

    /// The low word of a 64-bit place. Any other place is its own.
    pub(super) fn low_word(self) -> Place {
        if self.kind.bytes == 8 { Place { kind: Type::WORD, ..self } } else { self }
    }
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Place {
        Place::new(SP, Type::WORD).at(slot as usize)
    }
}

impl Asm {
    /// Loads an integer, or its low word. `to` may be the base only where the offset is small.
    pub fn load(&mut self, to: Reg, place: Place) {
        let place = place.low_word();
        let address = self.address(place, to);
        self.load_from(to, place.kind, &address, false);
    }

    /// Loads element `index` of the array at `base`.
    pub fn load_indexed(&mut self, to: Reg, base: Reg, index: Reg, kind: Type) {
        let [b, i, d] = self.names([base, index, to]);
        if self.is_m4() {
            let scale = if kind.bytes > 1 { format!(", lsl #{}", kind.scale()) } else { "".into() };
            return self.load_from(to, kind, &format!("[{b}, {i}{scale}]"), true);
        }
        let (offset, name) = if kind.bytes > 1 { (to, d) } else { (index, i) };
        self.shift(Shift::Left, offset, index, kind.scale());
        if self.is_m0() {
            return self.load_from(to, kind, &format!("[{b}, {name}]"), true);
        }
        self.binary(Binary::Add, to, base, offset);
        self.load(to, Place::new(to, kind));
    }

    fn load_from(&mut self, to: Reg, kind: Type, address: &str, is_indexed: bool) {
        let d = self.name(to);
        // A Cortex-M0 has signed loads only with an index register.
        let extends_apart = self.is_m0() && !is_indexed && kind.signed && kind.bytes < 4;
        let verb = match (kind.bytes, kind.signed && !extends_apart) {
            (1, false) => self.verb("ldrb", "lbu"),
            (1, true) => self.verb("ldrsb", "lb"),
            (2, false) => self.verb("ldrh", "lhu"),
            (2, true) => self.verb("ldrsh", "lh"),
            _ => self.verb("ldr", "lw"),
        };
        self.put(&[to], format!("{verb} {d}, {address}"));
        if extends_apart {
            self.put(&[to], format!("sxt{} {d}, {d}", if kind.bytes == 1 { "b" } else { "h" }));
        }
    }

    /// Loads ascending registers from aligned words at `place`, on Arm in one instruction.
    pub fn load_many(&mut self, regs: &[Reg], place: Place) {
        if self.is_riscv() || regs.len() < 2 {
            let first = Place { kind: Type::WORD, ..place };
            return regs.iter().enumerate().for_each(|(i, &reg)| self.load(reg, first.at(i)));
        }
        self.seek(place.base, place.offset, regs[0]);
        let list: Vec<_> = regs.iter().map(|&reg| self.name(reg)).collect();
        self.put(regs, format!("ldm {}!, {{{}}}", self.name(place.base), list.join(", ")));
        self.drift[usize::from(place.base.0)] += 4 * regs.len() as i32;
    }

    /// Stores a register, or as much of it as fits. A far place overwrites [`T`].
    pub fn store(&mut self, from: Reg, place: Place) {
        let place = place.low_word();
        let verb = match place.kind.bytes {
            1 => self.verb("strb", "sb"),
            2 => self.verb("strh", "sh"),
            _ => self.verb("str", "sw"),
        };
        let address = self.address(place, T);
        self.put(&[], format!("{verb} {}, {address}", self.name(from)));
    }

    /// Whether one instruction can load from this far past a register.
    pub fn reaches(&self, Place { base, offset, kind }: Place) -> bool {
        let bytes = kind.bytes.min(4) as i32;
        match self.core {
            Core::CortexM0 if base == SP => bytes == 4 && (0..1024).contains(&offset),
            Core::CortexM0 => offset % bytes == 0 && (0..32 * bytes).contains(&offset),
            Core::CortexM4 => (-255..4096).contains(&offset),
            Core::Riscv32 => (-2048..2048).contains(&offset),
        }
    }

    /// The operand that names a place, once a register has been brought near it.
    fn address(&mut self, place: Place, scratch: Reg) -> String {
        let mut near = place.plus(-self.drift[usize::from(place.base.0)]);
        if !self.reaches(near) {
            if place.base == SP {
                self.add_constant(scratch, SP, place.offset, scratch);
                near.base = scratch;
            } else {
                self.seek(place.base, place.offset, scratch);
            }
            near.offset = 0;
        }
        let (base, offset) = (self.name(near.base), near.offset);
        if self.is_riscv() { format!("{offset}({base})") } else { format!("[{base}, #{offset}]") }
    }

    /// Moves a pointer on. That costs nothing yet: later offsets make up for it, and the register
    /// itself moves only when one is out of reach, or in [`Asm::settle`].
    pub fn advance(&mut self, pointer: Reg, bytes: isize) {
        self.drift[usize::from(pointer.0)] -= bytes as i32;
    }

    /// Makes each register hold the very address that it stands for. It may overwrite [`T`].
    pub fn settle(&mut self, pointers: &[Reg]) {
        for &pointer in pointers {
            self.seek(pointer, 0, T);
        }
    }

    fn seek(&mut self, pointer: Reg, offset: i32, scratch: Reg) {
        let distance = offset - self.drift[usize::from(pointer.0)];
        self.add_constant(pointer, pointer, distance, scratch);
        self.drift[usize::from(pointer.0)] = offset;
    }

    /// Points a register at a table in flash, which is aligned to a word.
    pub fn point_at_table(&mut self, to: Reg, table: Vec<u8>) {
        let (fresh, bytes) = (self.label(), &mut self.table_bytes);
        let label = *self.tables.entry(table).or_insert_with_key(|table| {
            *bytes += table.len().next_multiple_of(4);
            fresh
        });
        let (d, address) = (self.name(to), format!("{}f", label.0));
        let halves = match self.core {
            Core::CortexM0 => return self.literal(to, &address),
            Core::CortexM4 => {
                [format!("movw {d}, :lower16:{address}"), format!("movt {d}, :upper16:{address}")]
            }
            Core::Riscv32 => {
                [format!("lui {d}, %hi({address})"), format!("addi {d}, {d}, %lo({address})")]
            }
        };
        for text in halves {
            self.put(&[to], text);
        }
    }
}
