//! Firmware around a generated crate, and the emulated board that runs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use trigsmith_codegen::fixed::Primitive;
use trigsmith_codegen::mcu::Core;

use super::toolchain::Toolchain;
use crate::{Failure, tools};

/// One of QEMU's machines.
pub struct Board {
    /// The Rust target.
    pub target: &'static str,
    /// Where its flash starts.
    pub flash: u32,
    ram: u32,
    emulator: &'static str,
    debian_package: &'static str,
    options: &'static str,
    /// With `-icount shift=N` each instruction takes 2^N ns of the clock that the harness reads.
    ticks_per_instruction: f64,
}

impl Board {
    /// The board that stands for a core.
    pub fn of(core: Core) -> Board {
        let arm = Board {
            target: "thumbv7em-none-eabihf",
            flash: 0,
            ram: 0x2000_0000,
            emulator: "qemu-system-arm",
            debian_package: "qemu-system-arm",
            options: "-M mps2-an386 -icount shift=8",
            ticks_per_instruction: 256e-9 * 25e6,
        };
        match core {
            Core::CortexM4 => arm,
            Core::CortexM0 => Board {
                target: "thumbv6m-none-eabi",
                options: "-M microbit -icount shift=9 \
                          -global nrf51-soc.flash-size=4194304 -global nrf51-soc.sram-size=4194304",
                ticks_per_instruction: 512e-9 * 16e6,
                ..arm
            },
            Core::Riscv32 => Board {
                target: "riscv32imac-unknown-none-elf",
                flash: 0x8000_0000,
                ram: 0x8040_0000,
                emulator: "qemu-system-riscv32",
                debian_package: "qemu-system-misc",
                options: "-M virt -bios none -icount shift=0",
                ticks_per_instruction: 1.0,
            },
        }
    }

    /// A command that runs a program, which may use semihosting.
    pub fn emulator(&self, program: &Path) -> Result<Command, Failure> {
        let install = format!("install QEMU (on Debian, {})", self.debian_package);
        let mut qemu = tools::command(&[self.emulator], &install)?;
        let plain = "-display none -nic none -monitor none -serial none -semihosting -kernel";
        qemu.args(self.options.split_whitespace()).args(plain.split(' ')).arg(program);
        Ok(qemu)
    }
}

/// A linked program that calls a crate's `predict`.
pub struct Firmware {
    board: Board,
    /// The ELF file.
    pub program: PathBuf,
    /// More options for QEMU.
    pub options: Vec<String>,
    scratch: PathBuf,
}

/// One side of `predict`: so many codes of a type.
pub type Side = (Primitive, usize);

/// What the firmware did with a block of events.
pub struct Run {
    /// The output codes of each event, one after another.
    pub outputs: Vec<i64>,
    /// For each event, the instructions beyond those of an empty call.
    pub instructions: Vec<u64>,
    /// The code and constants that `predict` needs.
    pub flash_bytes: u64,
    /// The deepest that the stack went below the caller's.
    pub stack_bytes: u64,
}

impl Firmware {
    /// Builds it from the crate in `folder`. `scratch` is an empty folder that outlives it.
    pub fn build(folder: &Path, core: Core, scratch: &Path) -> Result<Self, Failure> {
        let (board, program) = (Board::of(core), scratch.join("firmware.elf"));
        board.emulator(&program)?;
        let toolchain = Toolchain::build(folder, "alone", board.target, scratch)?;
        let (source, script) = (scratch.join("harness.rs"), scratch.join("harness.ld"));
        fs::write(&source, include_str!("harness.rs"))?;
        let memory = format!("flash = {:#x};\nram = {:#x};\n", board.flash, board.ram);
        fs::write(&script, memory + include_str!("harness.ld"))?;
        let link =
            [format!("-Clink-arg=-T{}", script.display()), "-Clink-arg=--entry=flash".into()];
        tools::run(toolchain.dependent(&source).args(link).arg("-o").arg(&program))?;
        Ok(Firmware { board, program, options: vec![], scratch: scratch.into() })
    }

    /// Runs events, whose codes are one after another.
    pub fn run(&self, codes: &[i64], input: Side, output: Side) -> Result<Run, Failure> {
        let [input_bytes, output_bytes] = [input, output].map(|side| side.0.bits as usize / 8);
        let bytes = codes.iter().flat_map(|code| code.to_le_bytes().into_iter().take(input_bytes));
        fs::write(self.scratch.join("samples"), Vec::from_iter(bytes))?;
        let mut qemu = self.board.emulator(&self.program)?;
        tools::run(qemu.args(&self.options).current_dir(&self.scratch))
            .map_err(|failure| Failure::Broken(format!("the firmware crashed: {failure}")))?;

        let results = fs::read(self.scratch.join("results"))?;
        let record = output.1 * output_bytes + 4;
        if results.len() != codes.len() / input.1 * record + 8 {
            return Err(Failure::Broken("the crate's ports are not those of fixed.ir".into()));
        }
        let word = |bytes: &[u8]| integer(bytes, false) as u64;
        let (records, totals) = results.split_at(results.len() - 8);
        let (flash_bytes, stack_bytes) = (word(&totals[..4]), word(&totals[4..]));
        let mut run = Run { outputs: vec![], instructions: vec![], flash_bytes, stack_bytes };
        for (scores, ticks) in records.chunks(record).map(|bytes| bytes.split_at(record - 4)) {
            run.outputs
                .extend(scores.chunks(output_bytes).map(|code| integer(code, output.0.signed)));
            run.instructions
                .push((word(ticks) as f64 / self.board.ticks_per_instruction).round() as u64);
        }
        Ok(run)
    }
}

/// Reads a little-endian integer.
fn integer(bytes: &[u8], signed: bool) -> i64 {
    let fill = if signed && bytes.last().is_some_and(|&top| top >= 0x80) { -1 } else { 0 };
    bytes.iter().rfold(fill, |value, &byte| value << 8 | i64::from(byte))
}
