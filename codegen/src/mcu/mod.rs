//! Assembly for microcontrollers, which runs the same number of instructions for every event.
//!
//! `lower` takes the operations in order. `elements`, `window`, `dense` and `forest` write their
//! kernels once, on the instruction layer in `asm`, which is all that knows how each core spells.

mod asm;
mod dense;
mod elements;
mod forest;
mod frame;
mod lower;
mod window;

use serde::{Deserialize, Serialize};

use self::asm::{Asm, Type};
use self::lower::Lowering;
use crate::fixed::Primitive;
use crate::fixed::{Op, Program, Value};

/// No routine is made that would pass these, since no microcontroller would hold it.
const MAX_FLASH_BYTES: usize = 3 << 20;
const MAX_STACK_BYTES: usize = 1 << 20;
/// The reach of a RISC-V's jump.
const MAX_CODE_BYTES: usize = 1 << 20;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Core {
    /// Armv6-M, which every Cortex-M runs.
    CortexM0,
    /// Armv7E-M, with the DSP instructions.
    CortexM4,
    /// RV32IMC.
    Riscv32,
}

/// What the code for microcontrollers is tuned for. The bits are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Optimize {
    /// The fewest instructions.
    #[default]
    Speed,
    /// The least flash, and no branch that depends on the data.
    Size,
}

/// `predict` for one core, as the C function `void (const Input *, Output *)`.
pub struct Routine {
    /// The assembly, from the first instruction to the end of its tables.
    pub text: String,
    /// What it runs for each event, its return included.
    pub instructions: u64,
    /// The stack that it takes.
    pub stack_bytes: usize,
}

impl Core {
    /// Every core.
    pub const ALL: [Core; 3] = [Core::CortexM0, Core::CortexM4, Core::Riscv32];

    /// Its name on the command line and in file names.
    pub fn name(self) -> &'static str {
        match self {
            Core::CortexM0 => "cortex-m0",
            Core::CortexM4 => "cortex-m4",
            Core::Riscv32 => "riscv32",
        }
    }

    /// How the names of the Rust targets that can run its code begin.
    pub fn targets(self) -> &'static [&'static str] {
        match self {
            Core::CortexM0 => &["thumbv6m-", "thumbv7m-", "thumbv8m."],
            Core::CortexM4 => &["thumbv7em-"],
            Core::Riscv32 => &["riscv32imc-", "riscv32imac-", "riscv32imafc-"],
        }
    }

    /// The core whose code a Rust target runs.
    pub fn of_target(target: &str) -> Option<Core> {
        let runs = |core: &Core| core.targets().iter().any(|start| target.starts_with(start));
        Core::ALL.into_iter().find(runs)
    }
}

/// Writes `predict` for a core, unless the model is too large for any microcontroller.
pub fn routine(program: &Program, core: Core, optimize: Optimize) -> Option<Routine> {
    if is_plainly_too_large(program) {
        return None;
    }
    let types = [&program.inputs, &program.outputs].map(|ports| {
        let Primitive { bits, signed } = Primitive::holding(ports);
        Type { bytes: bits as usize / 8, signed }
    });
    let mut lowering = Lowering::new(Asm::new(core, optimize), program, types);
    lowering.run();
    let Lowering { asm, frame, .. } = lowering;
    let fits = asm.bytes() <= MAX_FLASH_BYTES
        && asm.code_bytes <= MAX_CODE_BYTES
        && frame.bytes <= MAX_STACK_BYTES;
    match optimize {
        _ if fits => Some(asm.finish(frame.bytes)),
        Optimize::Speed => routine(program, core, Optimize::Size),
        Optimize::Size => None,
    }
}

/// Whether the constants or one vector alone pass the limits, so that trying would be a waste.
fn is_plainly_too_large(program: &Program) -> bool {
    let least_flash = |op: &Op| match op {
        Op::Forest { forest, .. } => {
            forest.trees.iter().map(|tree| 4 * tree.splits.len() + tree.leaves.len()).sum()
        }
        Op::Matrix { weights, .. } | Op::Convolution { weights, .. } => weights.len(),
        _ => 0,
    };
    let longest_vector = |(index, op): (usize, &Op)| match op {
        Op::Convolution { window, .. } | Op::Pool { window, .. } => {
            let [rows, columns] = window::padded(window).image;
            (rows * columns).saturating_mul(window.channels).max(program.ranges(Value(index)).len())
        }
        _ => program.ranges(Value(index)).len(),
    };
    program.ops.iter().map(least_flash).sum::<usize>() > MAX_FLASH_BYTES
        || program.ops.iter().enumerate().map(longest_vector).any(|len| len > MAX_STACK_BYTES / 2)
}
