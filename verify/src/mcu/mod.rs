//! Builds the generated crate into firmware, and runs that in QEMU.

mod firmware;
mod library;
mod toolchain;

use std::path::Path;

use trigsmith_codegen::fixed::Primitive;
use trigsmith_codegen::fixed::Range;
use trigsmith_codegen::mcu::Core;

pub use self::firmware::{Board, Firmware, Run, Side};
pub use self::library::static_library;
pub use self::toolchain::compiler;
use crate::{Failure, Footprint, Job, Runner};

struct Emulation {
    firmware: Firmware,
    sides: [Side; 2],
    footprint: Option<Footprint>,
}

pub(crate) fn build(core: Core, job: &Job, scratch: &Path) -> Result<Box<dyn Runner>, Failure> {
    let firmware = Firmware::build(&job.dir.join("rust"), core, scratch)?;
    let sides = [&job.program.inputs, &job.program.outputs];
    let sides = sides.map(|ports| (Primitive::holding(ports), ports.len()));
    Ok(Box::new(Emulation { firmware, sides, footprint: None }))
}

impl Runner for Emulation {
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure> {
        let Run { outputs, instructions, flash_bytes, stack_bytes } =
            self.firmware.run(inputs, self.sides[0], self.sides[1])?;
        for count in instructions {
            let so_far = self.footprint.get_or_insert(Footprint {
                instructions_min: count,
                instructions_max: count,
                flash_bytes,
                stack_bytes,
            });
            so_far.instructions_min = so_far.instructions_min.min(count);
            so_far.instructions_max = so_far.instructions_max.max(count);
            so_far.stack_bytes = so_far.stack_bytes.max(stack_bytes);
        }
        Ok(outputs)
    }

    fn carrier(&self) -> Option<Range> {
        Some(self.sides[0].0.range())
    }

    fn footprint(&self) -> Option<Footprint> {
        self.footprint
    }
}
