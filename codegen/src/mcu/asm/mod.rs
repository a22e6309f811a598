//! One small instruction layer over the three cores.
//!
//! Each method emits the shortest sequence that its core has for the job, with no branch on data
//! unless its name says so. [`Asm`] counts instructions and bytes as it goes, so that paths can be
//! padded to one length and the cheapest of several lowerings can be kept.

mod arithmetic;
mod flow;
mod memory;
mod number;
mod print;

use std::collections::HashMap;

pub use self::arithmetic::{Binary, Shift};
use self::flow::Label;
pub use self::flow::{Join, Subroutine};
pub use self::memory::{Place, Type};
pub use self::number::{Num, is_narrow};
use super::{Core, Optimize};

/// A register, by our own numbering. The first eight are the ones that a Cortex-M0 can compute in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u8);

/// The scratch register.
pub const T: Reg = Reg(0);
/// The registers that hold pointers.
pub const P: [Reg; 3] = [Reg(5), Reg(6), Reg(7)];
/// A second scratch register, since a RISC-V has no flags to keep a carry in.
const RISCV_SPARE: Reg = Reg(13);
/// The stack pointer.
pub const SP: Reg = Reg(31);

const ARM_NAMES: [&str; 14] =
    ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr"];
const RISCV_NAMES: [&str; 27] = [
    "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "s0",
    "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
];

/// The words at the bottom of the stack frame. Loop counters follow these.
#[derive(Clone, Copy)]
pub enum Slot {
    /// The address of the caller's inputs.
    Inputs,
    /// The address of the caller's outputs.
    Outputs,
    /// A pointer that a kernel has no register for.
    Spill,
}

const SLOTS: usize = 3;
const MAX_LOOP_DEPTH: usize = 5;
/// The bytes of the frame that slots and loop counters take.
pub const RESERVED_BYTES: usize = 4 * (SLOTS + MAX_LOOP_DEPTH);

enum Line {
    Instruction(String),
    Label(Label),
    /// Its form depends on the distance, which is known only at the end.
    Jump(Label),
    /// A constant among the instructions.
    Word(Label, String),
}

/// A routine that is being written.
pub struct Asm {
    pub core: Core,
    pub optimize: Optimize,
    /// The instructions that run from the routine's start to here.
    pub count: u64,
    /// At least the bytes of code so far.
    pub code_bytes: usize,
    /// Registers that loops may count in. Without one, a loop counts on the stack.
    pub counters: Vec<Reg>,
    /// Each line, with the most bytes that it can take.
    lines: Vec<(Line, usize)>,
    subroutines: Vec<(Line, usize)>,
    tables: HashMap<Vec<u8>, Label>,
    table_bytes: usize,
    labels: u32,
    loop_depth: usize,
    /// A bit for each register that has been written.
    written: u32,
    /// The last constant that was loaded, while its register still holds it.
    known: Option<(Reg, i32)>,
    /// How far each register is past the address that it stands for. See [`Asm::advance`].
    drift: [i32; 32],
}

impl Asm {
    pub fn new(core: Core, optimize: Optimize) -> Self {
        let mut asm = Asm {
            core,
            optimize,
            count: 0,
            code_bytes: 0,
            counters: vec![],
            lines: vec![],
            subroutines: vec![],
            tables: HashMap::new(),
            table_bytes: 0,
            labels: 0,
            loop_depth: 0,
            written: 0,
            known: None,
            drift: [0; 32],
        };
        asm.count_in_high_registers();
        asm
    }

    /// Every register that a kernel may use. A Cortex-M0 needs `lr` for long jumps.
    pub fn registers(&self) -> Vec<Reg> {
        let count = match self.core {
            Core::CortexM0 => ARM_NAMES.len() - 1,
            Core::CortexM4 => ARM_NAMES.len(),
            Core::Riscv32 => RISCV_NAMES.len(),
        };
        (0..count as u8).map(Reg).filter(|&reg| !self.is_riscv() || reg != RISCV_SPARE).collect()
    }

    /// Lets loops count in registers that kernels on the first eight leave alone.
    pub fn count_in_high_registers(&mut self) {
        self.counters = if self.is_m0() { vec![] } else { (8..13).map(Reg).collect() };
    }

    /// At least the bytes of code and tables so far.
    pub fn bytes(&self) -> usize {
        self.code_bytes + self.table_bytes
    }

    /// The instructions and bytes that `emit` would add. Nothing is kept.
    pub fn trial(&self, emit: impl FnOnce(&mut Asm)) -> (u64, usize) {
        let mut trial = Asm::new(self.core, self.optimize);
        emit(&mut trial);
        (trial.count, trial.bytes())
    }

    pub fn is_m0(&self) -> bool {
        self.core == Core::CortexM0
    }

    pub fn is_m4(&self) -> bool {
        self.core == Core::CortexM4
    }

    pub fn is_riscv(&self) -> bool {
        self.core == Core::Riscv32
    }

    pub fn for_speed(&self) -> bool {
        self.optimize == Optimize::Speed
    }

    fn name(&self, reg: Reg) -> &'static str {
        match reg {
            SP => "sp",
            _ if self.is_riscv() => RISCV_NAMES[usize::from(reg.0)],
            _ => ARM_NAMES[usize::from(reg.0)],
        }
    }

    fn names<const N: usize>(&self, regs: [Reg; N]) -> [&'static str; N] {
        regs.map(|reg| self.name(reg))
    }

    /// Emits one instruction that writes these registers.
    fn put(&mut self, writes: &[Reg], text: String) {
        self.clobber(writes);
        self.count += 1;
        self.push(Line::Instruction(text), self.instruction_bytes());
    }

    fn clobber(&mut self, regs: &[Reg]) {
        for &reg in regs {
            self.written |= 1 << reg.0;
            self.drift[usize::from(reg.0)] = 0;
            self.known = self.known.filter(|&(holder, _)| holder != reg);
        }
    }

    fn push(&mut self, line: Line, bytes: usize) {
        self.code_bytes += bytes;
        self.lines.push((line, bytes));
    }

    fn instruction_bytes(&self) -> usize {
        if self.is_m0() { 2 } else { 4 }
    }
}

impl Reg {
    /// Whether every Cortex-M0 instruction can name it.
    pub fn is_low(self) -> bool {
        self.0 < 8
    }
}
