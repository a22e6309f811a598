//! Loops, subroutines, and branches whose paths are padded to one length.

use std::collections::BTreeMap;
use std::mem;

use super::arithmetic::is_shifted_byte;
use super::{Asm, Binary, Line, MAX_LOOP_DEPTH, Num, Place, Reg, SLOTS, SP, T, Type};
use crate::mcu::Core;

/// A place in the code. Labels are numbers, which cannot collide with those of another model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub(super) u32);

/// A place where paths meet, with an entrance for each number of instructions run so far.
#[derive(Default)]
pub struct Join(BTreeMap<u64, Label>);

/// A conditional branch that has not been given its target yet.
pub struct Branch {
    line: usize,
    /// The instruction without its target, and the same with the opposite condition.
    forms: [String; 2],
    count: u64,
    code_bytes: usize,
}

/// Code that is written once and called many times.
#[derive(Clone, Copy)]
pub struct Subroutine {
    label: Label,
    count: u64,
}

impl Asm {
    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Defines a label that other paths reach.
    fn place(&mut self, label: Label) {
        self.known = None;
        self.push(Line::Label(label), 0);
    }

    fn jump(&mut self, label: Label) {
        self.count += 1;
        self.push(Line::Jump(label), 4);
    }

    /// Whether a conditional branch spans so many bytes. The assembler widens those of Thumb-2.
    fn is_near(&self, bytes: usize) -> bool {
        match self.core {
            Core::CortexM0 => bytes <= 250,
            Core::CortexM4 => true,
            Core::Riscv32 => bytes <= 4080,
        }
    }

    /// Runs `body` so many times. It may advance `pointers`, and must keep nothing in [`T`].
    pub fn repeat(&mut self, times: usize, pointers: &[Reg], body: impl FnOnce(&mut Asm)) {
        match times {
            0 => return,
            1 => return body(self),
            _ => self.settle(pointers),
        }
        assert!(self.loop_depth < MAX_LOOP_DEPTH, "each loop has a word of the frame");
        let slot = Place::new(SP, Type::WORD).at(SLOTS + self.loop_depth);
        let held = self.counters.pop();
        let counter = held.unwrap_or(T);
        self.constant(counter, times as i32);
        if held.is_none() {
            self.store(T, slot);
        }
        let (top, count, bytes) = (self.label(), self.count, self.code_bytes);
        self.place(top);
        self.loop_depth += 1;
        body(self);
        self.loop_depth -= 1;
        self.settle(pointers);
        if held.is_none() {
            self.load(T, slot);
        }
        let c = self.name(counter);
        let text =
            if self.is_riscv() { format!("addi {c}, {c}, -1") } else { format!("subs {c}, #1") };
        self.put(&[counter], text);
        if held.is_none() {
            self.store(T, slot);
        }
        let skipped = self.branch_back(counter, top, self.code_bytes - bytes);
        self.count = count + (self.count - count) * times as u64 - skipped;
        self.counters.extend(held);
    }

    /// Goes back while a counter is not 0. Gives the instructions that the last pass skips.
    fn branch_back(&mut self, counter: Reg, top: Label, distance: usize) -> u64 {
        let tested = if self.is_riscv() { format!("z {},", self.name(counter)) } else { "".into() };
        if self.is_near(distance) {
            self.put(&[], format!("bne{tested} {}b", top.0));
            return 0;
        }
        let done = self.label();
        self.put(&[], format!("beq{tested} {}f", done.0));
        self.jump(top);
        self.place(done);
        1
    }

    /// As [`Asm::repeat`], with `unroll` copies of the body in each pass, which are numbered.
    pub fn sweep(
        &mut self,
        times: usize,
        unroll: usize,
        pointers: &[Reg],
        mut body: impl FnMut(&mut Asm, usize),
    ) {
        self.repeat(times / unroll, pointers, |asm| (0..unroll).for_each(|copy| body(asm, copy)));
        (0..times % unroll).for_each(|copy| body(self, copy));
    }

    /// Writes a subroutine that works through `pointers`. Call it at this depth of loops only.
    pub fn subroutine(&mut self, pointers: &[Reg], body: impl FnOnce(&mut Asm)) -> Subroutine {
        let label = self.label();
        let (lines, count) = (mem::take(&mut self.lines), mem::take(&mut self.count));
        let drift = mem::take(&mut self.drift);
        self.place(label);
        body(self);
        self.settle(pointers);
        self.put(&[], self.verb("bx lr", "ret").into());
        self.subroutines.extend(mem::replace(&mut self.lines, lines));
        (self.drift, self.known) = (drift, None);
        Subroutine { label, count: mem::replace(&mut self.count, count) }
    }

    pub fn call(&mut self, subroutine: Subroutine, pointers: &[Reg]) {
        self.settle(pointers);
        let text = format!("{} {}f", self.verb("bl", "jal"), subroutine.label.0);
        self.push(Line::Instruction(text), 4);
        self.count += 1 + subroutine.count;
        self.known = None;
    }

    /// Whether comparing with a constant takes no more than with any other.
    pub fn is_immediate(&self, value: i64) -> bool {
        match self.core {
            Core::CortexM0 => (0..256).contains(&value),
            Core::CortexM4 => i32::try_from(value.abs()).is_ok_and(is_shifted_byte),
            Core::Riscv32 => (-2048..2048).contains(&value),
        }
    }

    /// Compares with a constant, through [`Num::B`] if it is not an immediate. Arm only.
    pub(super) fn compare(&mut self, x: Reg, value: i32) {
        let [x, scratch] = self.names([x, Num::B.low]);
        let text = match self.is_immediate(value.into()) {
            true if value < 0 => format!("cmn {x}, #{}", -value),
            true => format!("cmp {x}, #{value}"),
            false => {
                self.constant(Num::B.low, value);
                format!("cmp {x}, {scratch}")
            }
        };
        self.put(&[], text);
    }

    /// Branches on data: if `x > cut` when `above`, and otherwise if `x <= cut`.
    pub fn branch(&mut self, x: Reg, cut: i32, above: bool) -> Branch {
        let mut forms = if self.is_riscv() {
            self.constant(Num::B.low, cut);
            let [x, cut] = self.names([x, Num::B.low]);
            [format!("bgt {x}, {cut},"), format!("ble {x}, {cut},")]
        } else {
            self.compare(x, cut);
            ["bgt".into(), "ble".into()]
        };
        if !above {
            forms.reverse();
        }
        self.put(&[], String::new());
        Branch { line: self.lines.len() - 1, forms, count: self.count, code_bytes: self.code_bytes }
    }

    /// Makes a branch come here. The code before must have left by [`Asm::leave`].
    pub fn arrive(&mut self, branch: Branch) {
        let (here, [taken, opposite]) = (self.label(), branch.forms);
        self.count = branch.count;
        if self.is_near(self.code_bytes - branch.code_bytes) {
            self.lines[branch.line].0 = Line::Instruction(format!("{taken} {}f", here.0));
        } else {
            let (skip, next) = (self.label(), branch.line + 1);
            self.lines[branch.line].0 = Line::Instruction(format!("{opposite} {}f", skip.0));
            self.lines.splice(next..next, [(Line::Jump(here), 4), (Line::Label(skip), 0)]);
            self.code_bytes += 4;
            self.count += 1;
        }
        self.place(here);
    }

    /// Ends this path at a join.
    pub fn leave(&mut self, join: &mut Join) {
        let count = self.count + 1;
        let entrance = *join.0.entry(count).or_insert_with(|| self.label());
        self.jump(entrance);
    }

    /// Adds a constant to a sum and leaves. A Cortex-M0 finds a large one just past the jump.
    pub fn add_and_leave(&mut self, sum: Reg, value: i32, join: &mut Join) {
        if !self.is_m0() || value.unsigned_abs() <= 2 * 255 {
            self.add_constant(sum, sum, value, T);
            return self.leave(join);
        }
        let word = self.label();
        self.put(&[T], format!("ldr {}, {}f", self.name(T), word.0));
        self.binary(Binary::Add, sum, sum, T);
        self.leave(join);
        self.push(Line::Word(word, value.to_string()), 6);
    }

    /// Puts a join here. A path that is early slides down idle instructions to meet the last.
    pub fn join(&mut self, join: Join) {
        self.count = join.0.keys().next().copied().unwrap_or(self.count);
        for (count, entrance) in join.0 {
            while self.count < count {
                self.put(&[], "nop".into());
            }
            self.place(entrance);
        }
    }
}
