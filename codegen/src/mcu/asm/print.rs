//! Wraps the body in its entry and exit, and prints the whole routine.

use std::collections::HashMap;
use std::fmt::Write;
use std::mem;

use super::{Asm, Label, Line, Reg, SP, Slot};
use crate::mcu::{Core, Routine};

/// The reach of a Cortex-M0's short jump.
const M0_JUMP_BYTES: usize = 2040;

impl Asm {
    /// Finishes the C function `void (const Input *, Output *)`, whose frame has so many bytes.
    pub fn finish(mut self, frame_bytes: usize) -> Routine {
        let saved = self.saved();
        let frame = frame_bytes.next_multiple_of(if self.is_riscv() { 16 } else { 4 }) as i32;
        self.move_stack(frame);
        self.restore(&saved);
        let body = mem::take(&mut self.lines);
        let pushed = self.save(&saved);
        self.move_stack(-frame);
        self.store(Reg(0), Slot::Inputs.into());
        self.store(Reg(1), Slot::Outputs.into());
        self.lines.extend(body);
        self.lines.append(&mut self.subroutines);
        let text = self.print_code() + &self.print_tables();
        Routine { text, instructions: self.count, stack_bytes: pushed + frame as usize }
    }

    /// The registers that the caller expects to keep, and that have been written.
    fn saved(&self) -> Vec<Reg> {
        let kept = if self.is_riscv() { 15..27 } else { 4..12 };
        kept.filter(|number| self.written >> number & 1 == 1).map(Reg).collect()
    }

    fn list(&self, regs: impl IntoIterator<Item = Reg>, last: &[&'static str]) -> String {
        let names: Vec<_> = regs.into_iter().map(|reg| self.name(reg)).collect();
        format!("{{{}}}", [&names, last].concat().join(", "))
    }

    /// A Cortex-M0 pushes its high registers by way of low ones. Gives the low registers to push,
    /// and each high one with its carrier.
    fn m0_carriers(saved: &[Reg]) -> (Vec<Reg>, Vec<(Reg, Reg)>) {
        let (mut low, high): (Vec<Reg>, Vec<Reg>) = saved.iter().partition(|reg| reg.is_low());
        if !high.is_empty() {
            low = (4..8).map(Reg).collect();
        }
        let carried = high.into_iter().zip(low.iter().copied()).collect();
        (low, carried)
    }

    /// The registers that a RISC-V saves, and the bytes that they take.
    fn riscv_saved(&self, saved: &[Reg]) -> (Vec<&'static str>, usize) {
        let mut names: Vec<_> = saved.iter().map(|&reg| self.name(reg)).collect();
        names.extend((!self.subroutines.is_empty()).then_some("ra"));
        let bytes = (4 * names.len()).next_multiple_of(16);
        (names, bytes)
    }

    /// Gives the bytes that it pushes.
    fn save(&mut self, saved: &[Reg]) -> usize {
        if self.is_riscv() {
            let (names, bytes) = self.riscv_saved(saved);
            self.move_stack(-(bytes as i32));
            for (index, name) in names.iter().enumerate() {
                self.put(&[], format!("sw {name}, {}(sp)", 4 * index));
            }
            return bytes;
        }
        let (low, carried) =
            if self.is_m0() { Asm::m0_carriers(saved) } else { (saved.into(), vec![]) };
        self.put(&[], format!("push {}", self.list(low.iter().copied(), &["lr"])));
        if !carried.is_empty() {
            carried.iter().for_each(|&(high, carrier)| self.copy(carrier, high));
            self.put(&[], format!("push {}", self.list(carried.iter().map(|pair| pair.1), &[])));
        }
        4 * (low.len() + 1 + carried.len())
    }

    fn restore(&mut self, saved: &[Reg]) {
        if self.is_riscv() {
            let (names, bytes) = self.riscv_saved(saved);
            for (index, name) in names.iter().enumerate() {
                self.put(&[], format!("lw {name}, {}(sp)", 4 * index));
            }
            self.move_stack(bytes as i32);
            return self.put(&[], "ret".into());
        }
        let (low, carried) =
            if self.is_m0() { Asm::m0_carriers(saved) } else { (saved.into(), vec![]) };
        if !carried.is_empty() {
            self.put(&[], format!("pop {}", self.list(carried.iter().map(|pair| pair.1), &[])));
            carried.iter().for_each(|&(high, carrier)| self.copy(high, carrier));
        }
        self.put(&[], format!("pop {}", self.list(low, &["pc"])));
    }

    /// Moves the stack pointer in one step, so that an interrupt never finds it half way.
    fn move_stack(&mut self, bytes: i32) {
        let (verb, size) = (if bytes < 0 { "sub" } else { "add" }, bytes.unsigned_abs());
        let text = match self.core {
            _ if bytes == 0 => return,
            Core::Riscv32 if size < 2048 => format!("addi sp, sp, {bytes}"),
            Core::CortexM0 | Core::CortexM4 if size < 512 => format!("{verb} sp, #{size}"),
            _ => {
                self.known = None;
                self.constant(Reg(3), bytes);
                format!("add sp, {}{}", self.verb("", "sp, "), self.name(Reg(3)))
            }
        };
        self.put(&[SP], text);
    }

    fn print_code(&self) -> String {
        let mut addresses: HashMap<Label, usize> = HashMap::new();
        let mut here = 0;
        for (line, bytes) in &self.lines {
            if let Line::Label(label) = line {
                addresses.insert(*label, here);
            }
            here += bytes;
        }
        // The linker must not shorten anything, and link-time optimisation forgets the extensions.
        let mut text =
            self.verb("", ".option push\n.option norelax\n.option arch, +m, +c\n").to_owned();
        here = 0;
        for (line, bytes) in &self.lines {
            let _ = match line {
                Line::Instruction(instruction) => writeln!(text, "\t{instruction}"),
                Line::Label(label) => writeln!(text, "{}:", label.0),
                Line::Word(label, word) => {
                    writeln!(text, "\t.p2align 2\n{}:\t.word {word}", label.0)
                }
                Line::Jump(label) => {
                    let there = addresses[label];
                    let is_far = self.is_m0() && there.abs_diff(here) > M0_JUMP_BYTES;
                    let verb = if is_far { "bl" } else { self.verb("b", "j") };
                    writeln!(text, "\t{verb} {}{}", label.0, if there > here { 'f' } else { 'b' })
                }
            };
            here += bytes;
        }
        text
    }

    fn print_tables(&self) -> String {
        let mut tables: Vec<_> = self.tables.iter().collect();
        tables.sort_by_key(|&(_, label)| label);
        let mut text = String::from("\t.p2align 2\n");
        for (table, label) in tables {
            let _ = writeln!(text, "{}:", label.0);
            for row in table.chunks(32) {
                let word =
                    |bytes: &[u8]| bytes.iter().rfold(0, |word, &b| word << 8 | u32::from(b));
                let words: Vec<_> = row.chunks(4).map(|b| format!("{:#010x}", word(b))).collect();
                let _ = writeln!(text, "\t.word {}", words.join(", "));
            }
        }
        text + self.verb("", ".option pop\n")
    }
}
