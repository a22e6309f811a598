//! Arithmetic on 32-bit registers. It wraps, and on Arm it may change the flags.

use super::{Asm, Line, Reg, SP};
use crate::mcu::Core;

/// An operation on two registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    /// `a & !b`.
    Clear,
    Or,
    Xor,
}

/// A shift by a constant.
#[derive(Clone, Copy)]
pub enum Shift {
    Left,
    /// Right, filling with zeros.
    Logical,
    /// Right, filling with the sign.
    Arithmetic,
}

impl Shift {
    fn arm_verb(self) -> &'static str {
        match self {
            Shift::Left => "lsls",
            Shift::Logical => "lsrs",
            Shift::Arithmetic => "asrs",
        }
    }
}

/// Whether most Thumb-2 instructions can carry the value: it is one byte, shifted.
pub(super) fn is_shifted_byte(value: i32) -> bool {
    value == 0 || value.leading_zeros() + value.trailing_zeros() >= 24
}

/// Splits a value as RISC-V's `lui` and `addi` need it.
fn upper_and_lower(value: i32) -> (u32, i32) {
    let lower = value << 20 >> 20;
    (value.wrapping_sub(lower) as u32 >> 12, lower)
}

impl Asm {
    pub fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            let ([d, a], verb) = (self.names([to, from]), self.verb("mov", "mv"));
            self.put(&[to], format!("{verb} {d}, {a}"));
        }
    }

    pub fn constant(&mut self, to: Reg, value: i32) {
        if self.known == Some((to, value)) && self.drift[usize::from(to.0)] == 0 {
            return;
        }
        let d = self.name(to);
        match self.core {
            Core::Riscv32 => self.riscv_constant(to, value),
            _ if to.is_low() && (0..256).contains(&value) => {
                self.put(&[to], format!("movs {d}, #{value}"));
            }
            Core::CortexM0 => self.m0_constant(to, value),
            _ if is_shifted_byte(!value) => self.put(&[to], format!("mvn {d}, #{}", !value as u32)),
            _ if is_shifted_byte(value) => self.put(&[to], format!("mov {d}, #{}", value as u32)),
            Core::CortexM4 => {
                self.put(&[to], format!("movw {d}, #{}", value as u16));
                if value >> 16 != 0 {
                    self.put(&[to], format!("movt {d}, #{}", (value >> 16) as u16));
                }
            }
        }
        self.known = Some((to, value));
    }

    fn riscv_constant(&mut self, to: Reg, value: i32) {
        let (d, (upper, lower)) = (self.name(to), upper_and_lower(value));
        if upper == 0 {
            return self.put(&[to], format!("li {d}, {lower}"));
        }
        self.put(&[to], format!("lui {d}, {upper}"));
        if lower != 0 {
            self.put(&[to], format!("addi {d}, {d}, {lower}"));
        }
    }

    fn m0_constant(&mut self, to: Reg, value: i32) {
        let d = self.name(to);
        if (-256..0).contains(&value) {
            self.constant(to, !value);
            self.put(&[to], format!("mvns {d}, {d}"));
        } else if is_shifted_byte(value) {
            let zeros = value.trailing_zeros();
            self.constant(to, (value as u32 >> zeros) as i32);
            self.shift(Shift::Left, to, to, zeros);
        } else {
            self.literal(to, &value.to_string());
        }
    }

    /// Loads a word that lies among the instructions, and steps over it.
    pub(super) fn literal(&mut self, to: Reg, word: &str) {
        let (place, after) = (self.label(), self.label());
        self.put(&[to], format!("ldr {}, {}f", self.name(to), place.0));
        self.put(&[], format!("b {}f", after.0));
        self.push(Line::Word(place, word.into()), 6);
        self.push(Line::Label(after), 0);
    }

    /// `to = a OP b`. Unless the operation commutes, `to` must not be `b`.
    pub fn binary(&mut self, operation: Binary, to: Reg, a: Reg, b: Reg) {
        let (a, b) = if to == b { (b, a) } else { (a, b) };
        let verb = match operation {
            Binary::Add => self.verb("add", "add"),
            Binary::Subtract => self.verb("sub", "sub"),
            Binary::Multiply => self.verb("mul", "mul"),
            Binary::And => self.verb("and", "and"),
            Binary::Or => self.verb("orr", "or"),
            Binary::Xor => self.verb("eor", "xor"),
            Binary::Clear if self.is_riscv() => {
                self.binary(Binary::Or, to, a, b);
                return self.binary(Binary::Xor, to, to, b);
            }
            Binary::Clear => "bic",
        };
        let [d, x, y] = self.names([to, a, b]);
        let all_low = [to, a, b].iter().all(|reg| reg.is_low());
        let has_three_operands = matches!(operation, Binary::Add | Binary::Subtract);
        // On Arm the forms that set the flags are the short ones.
        if self.is_riscv() {
            self.put(&[to], format!("{verb} {d}, {x}, {y}"));
        } else if all_low && has_three_operands {
            self.put(&[to], format!("{verb}s {d}, {x}, {y}"));
        } else if self.is_m4() && !(all_low && to == a) {
            self.put(&[to], format!("{verb} {d}, {x}, {y}"));
        } else {
            self.copy(to, a);
            self.put(&[to], format!("{verb}{} {d}, {y}", if all_low { "s" } else { "" }));
        }
    }

    /// `sum += x * factor`, which may overwrite `factor`.
    pub fn multiply_add(&mut self, sum: Reg, x: Reg, factor: Reg) {
        if self.is_m4() {
            let [s, x, f] = self.names([sum, x, factor]);
            return self.put(&[sum], format!("mla {s}, {x}, {f}, {s}"));
        }
        self.binary(Binary::Multiply, factor, factor, x);
        self.binary(Binary::Add, sum, sum, factor);
    }

    /// Adds the products of both 16-bit halves of two registers. Cortex-M4 only.
    pub fn multiply_add_pairs(&mut self, sum: Reg, x: Reg, factors: Reg) {
        let [s, x, f] = self.names([sum, x, factors]);
        self.put(&[sum], format!("smlad {s}, {x}, {f}, {s}"));
    }

    /// Widens the even or the odd bytes of a register into two halves. Cortex-M4 only.
    pub fn widen_bytes(&mut self, to: Reg, from: Reg, odd: bool) {
        let [d, a] = self.names([to, from]);
        self.put(&[to], format!("sxtb16 {d}, {a}{}", if odd { ", ror #8" } else { "" }));
    }

    /// `to = from + value`. `scratch` must not be `from`.
    pub fn add_constant(&mut self, to: Reg, from: Reg, value: i32, scratch: Reg) {
        if value == 0 {
            return self.copy(to, from);
        }
        let [d, a] = self.names([to, from]);
        let (verb, size) = (if value < 0 { "sub" } else { "add" }, value.unsigned_abs());
        let is_short = to.is_low() && from.is_low() && size < if to == from { 256 } else { 8 };
        let text = match self.core {
            Core::Riscv32 if (-2048..2048).contains(&value) => format!("addi {d}, {a}, {value}"),
            Core::Riscv32 => return self.add_large(to, from, value, scratch),
            _ if is_short => format!("{verb}s {d}, {a}, #{size}"),
            _ if from == SP && (0..1024).contains(&value) && value % 4 == 0 => {
                format!("add {d}, sp, #{value}")
            }
            Core::CortexM4 if size < 4096 => format!("{verb}w {d}, {a}, #{size}"),
            Core::CortexM4 if is_shifted_byte(size as i32) => format!("{verb} {d}, {a}, #{size}"),
            _ => return self.add_large(to, from, value, scratch),
        };
        self.put(&[to], text);
    }

    /// Adds what one instruction cannot: in a few steps, or else through a register.
    fn add_large(&mut self, to: Reg, from: Reg, value: i32, scratch: Reg) {
        let size = value.unsigned_abs();
        let first = match self.core {
            Core::CortexM0 if from != SP && to != from && size < 256 => 0,
            Core::CortexM0 if to == from && size <= 3 * 255 => 255 * value.signum(),
            Core::CortexM4 if size < 1 << 20 => value / 4096 * 4096,
            Core::Riscv32 if size <= 2 * 2047 => 2047 * value.signum(),
            _ => {
                self.constant(scratch, value);
                if from == SP {
                    self.binary(Binary::Add, scratch, scratch, SP);
                    return self.copy(to, scratch);
                }
                return self.binary(Binary::Add, to, from, scratch);
            }
        };
        self.add_constant(to, from, first, scratch);
        self.add_constant(to, to, value - first, scratch);
    }

    /// Shifts by less than 32 bits.
    pub fn shift(&mut self, shift: Shift, to: Reg, from: Reg, bits: u32) {
        if bits == 0 {
            return self.copy(to, from);
        }
        let verb = match shift {
            _ if !self.is_riscv() => shift.arm_verb(),
            Shift::Left => "slli",
            Shift::Logical => "srli",
            Shift::Arithmetic => "srai",
        };
        let ([d, a], mark) = (self.names([to, from]), self.verb("#", ""));
        self.put(&[to], format!("{verb} {d}, {a}, {mark}{bits}"));
    }

    /// All ones if `from` is negative, and otherwise 0.
    pub fn sign_mask(&mut self, to: Reg, from: Reg) {
        self.shift(Shift::Arithmetic, to, from, 31);
    }

    pub fn negate(&mut self, to: Reg, from: Reg) {
        let ([d, a], verb) = (self.names([to, from]), self.verb("negs", "neg"));
        self.put(&[to], format!("{verb} {d}, {a}"));
    }

    /// `to = base + shift(index)`, by way of `scratch`, which must not be `base`.
    pub fn add_shifted(
        &mut self,
        [to, base, index]: [Reg; 3],
        shift: Shift,
        bits: u32,
        scratch: Reg,
    ) {
        if bits == 0 {
            return self.binary(Binary::Add, to, base, index);
        }
        if self.is_m4() {
            let ([d, a, b], verb) = (self.names([to, base, index]), &shift.arm_verb()[..3]);
            return self.put(&[to], format!("add {d}, {a}, {b}, {verb} #{bits}"));
        }
        self.shift(shift, scratch, index, bits);
        self.binary(Binary::Add, to, base, scratch);
    }

    /// `index = 2 * index + (a >= b)`, with no signs. It may overwrite `b`.
    pub fn descend(&mut self, index: Reg, a: Reg, b: Reg) {
        if self.is_riscv() {
            self.binary(Binary::Add, index, index, index);
            return self.step(index, 0, a, b);
        }
        let [i, x, y] = self.names([index, a, b]);
        self.put(&[], format!("cmp {x}, {y}"));
        self.put(&[index], format!("adcs {i}, {i}"));
    }

    /// `index += distance + (a >= b)`, with no signs. It may overwrite `b`.
    pub fn step(&mut self, index: Reg, distance: u8, a: Reg, b: Reg) {
        let [i, x, y] = self.names([index, a, b]);
        if self.is_riscv() {
            self.put(&[b], format!("sltu {y}, {x}, {y}"));
            self.binary(Binary::Subtract, index, index, b);
            return self.add_constant(index, index, i32::from(distance) + 1, b);
        }
        self.put(&[], format!("cmp {x}, {y}"));
        if self.is_m4() {
            return self.put(&[index], format!("adc {i}, {i}, #{distance}"));
        }
        // Loading a byte leaves the carry as it is.
        self.constant(b, distance.into());
        self.put(&[index], format!("adcs {i}, {y}"));
    }

    /// The spelling for this core.
    pub(super) fn verb(&self, arm: &'static str, riscv: &'static str) -> &'static str {
        if self.is_riscv() { riscv } else { arm }
    }
}
