//! What `predict` may cost on a microcontroller.

use super::Footprint;

/// Limits that make `verify` fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "budget"))]
pub struct Budget {
    /// Fail if an event takes more instructions (not cycles) on a microcontroller
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_instructions: Option<u64>,
    /// Fail if `predict` takes more flash on a microcontroller
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES"))]
    pub max_flash: Option<u64>,
    /// Fail if `predict` takes more stack on a microcontroller
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES"))]
    pub max_stack: Option<u64>,
}

impl Budget {
    /// Whether there is any limit.
    pub fn is_set(&self) -> bool {
        *self != Budget::default()
    }

    /// Each limit that is passed, with what to try.
    pub(super) fn overruns(&self, footprint: &Footprint) -> Vec<String> {
        let shrink = "let the model shrink with [[for=mcu]] and [[tolerance]]";
        let checks = [
            (
                ("instructions", self.max_instructions, footprint.instructions_max),
                "instructions (not cycles)",
                format!("compile with [[optimize=speed]], or {shrink}"),
            ),
            (
                ("flash", self.max_flash, footprint.flash_bytes),
                "bytes of flash",
                format!("compile with [[optimize=size]], or {shrink}"),
            ),
            (
                ("stack", self.max_stack, footprint.stack_bytes),
                "bytes of stack",
                "it holds the inputs and the widest adjacent layers, so use fewer or narrower ones"
                    .into(),
            ),
        ];
        let overrun =
            |((flag, limit, found), unit, hint): ((&str, Option<u64>, u64), &str, String)| {
                let limit = limit.filter(|&limit| found > limit)?;
                Some(format!(
                    "`predict` takes {found} {unit}, and [[max_{flag}]] is {limit}: {hint}"
                ))
            };
        checks.into_iter().filter_map(overrun).collect()
    }
}
