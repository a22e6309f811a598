//! The parts of a generated crate that are for microcontrollers: the assembly, the build script that
//! picks a core, and the self-test.

use proc_macro2::TokenStream;
use quote::quote;
use rayon::prelude::*;

use super::literal::number;
use crate::emit::{Design, File, Vector};
use crate::mcu::{self, Core, Optimize, Routine};

/// The most codes that the self-test keeps in flash, beyond those of its first event.
const MAX_SELF_TEST_CODES: usize = 1024;

/// The routines that a crate or module carries.
pub struct Routines {
    routines: Vec<(Core, Routine)>,
    /// Whether a build script picks among them. If not, there is at most one, and it is used.
    are_picked: bool,
}

impl Routines {
    pub fn for_crate(design: &Design, optimize: Optimize) -> Self {
        Routines { are_picked: true, ..Routines::for_cores(design, &Core::ALL, optimize) }
    }

    pub fn for_cores(design: &Design, cores: &[Core], optimize: Optimize) -> Self {
        let routine = |&core| Some((core, mcu::routine(design.program, core, optimize)?));
        Routines { routines: cores.par_iter().filter_map(routine).collect(), are_picked: false }
    }

    fn is_picked(&self, core: Core) -> TokenStream {
        let name = core.name();
        if self.are_picked { quote!(trigsmith_core = #name) } else { quote!(true) }
    }

    /// The `cfg` predicate under which `predict` is one of the routines, if there are any.
    pub fn are_used(&self) -> Option<TokenStream> {
        let picked = self.routines.iter().map(|&(core, _)| self.is_picked(core));
        match self.routines.len() {
            0 => None,
            1 => Some(quote!(#(#picked)*)),
            _ => Some(quote!(any(#(#picked),*))),
        }
    }

    /// Declares the module that suits the target, as `engine`. The portable one stays out of a
    /// microcontroller's build, since its scratch memory may need atomics that the core lacks.
    pub fn modules(&self) -> TokenStream {
        let Some(used) = self.are_used() else {
            return quote! { mod host; use self::host as engine; };
        };
        quote! {
            #[cfg(not(#used))]
            mod host;
            #[cfg(not(#used))]
            use self::host as engine;
            #[cfg(#used)]
            mod mcu;
            #[cfg(#used)]
            use self::mcu as engine;
        }
    }

    /// The module `mcu`.
    pub fn module(&self) -> TokenStream {
        let functions = self.routines.iter().map(|&(core, _)| {
            let (picked, path) = (self.is_picked(core), format!("mcu/{}.s", core.name()));
            quote! {
                /// # Safety
                /// `codes` must point at all the inputs, and `scores` at room for all the outputs.
                /// The assembly keeps the C calling convention, and touches no other memory but
                /// its own tables and stack frame.
                #[cfg(#picked)]
                #[unsafe(naked)]
                unsafe extern "C" fn run(codes: *const Input, scores: *mut Output) {
                    core::arch::naked_asm!(include_str!(#path), options(raw))
                }
            }
        });
        quote! {
            //! `predict` in assembly, which runs the same number of instructions for every event.

            use super::{INPUTS, Input, OUTPUTS, Output};

            #(#functions)*

            /// # Soundness
            /// Both arrays have the lengths that `run` needs, and it writes every output.
            #[inline]
            pub fn predict(codes: &[Input; INPUTS]) -> [Output; OUTPUTS] {
                let mut scores = core::mem::MaybeUninit::<[Output; OUTPUTS]>::uninit();
                unsafe {
                    run(codes.as_ptr(), scores.as_mut_ptr().cast());
                    scores.assume_init()
                }
            }

            pub fn predict_batch(codes: &[[Input; INPUTS]], scores: &mut [[Output; OUTPUTS]]) {
                scores.iter_mut().zip(codes).for_each(|(scores, codes)| *scores = predict(codes));
            }
        }
    }

    /// The assembly files, under a comment.
    pub fn assembly<'a>(&'a self, header: &'a str) -> impl Iterator<Item = File> + 'a {
        self.routines.iter().map(move |(core, Routine { text, instructions, stack_bytes })| {
            let costs =
                format!("{instructions} instructions an event, {stack_bytes} bytes of stack");
            File::new(format!("mcu/{}.s", core.name()), format!("{header}// {costs}.\n{text}"))
        })
    }
}

pub fn build_script() -> TokenStream {
    let cores = Core::ALL.map(|core| {
        let (name, targets) = (core.name(), core.targets());
        quote!((#name, &[#(#targets),*]))
    });
    let (count, names) = (number(cores.len()), Core::ALL.map(|core| format!("{:?}", core.name())));
    let known = format!("cargo::rustc-check-cfg=cfg(trigsmith_core, values({}))", names.join(", "));
    quote! {
        //! Picks the assembly that suits the target, since `cfg` cannot tell a Cortex-M4 from an M3.
        //! Any other target gets the portable code.

        const CORES: [(&str, &[&str]); #count] = [#(#cores),*];

        fn main() {
            println!("cargo::rerun-if-changed=build.rs");
            println!(#known);
            let target = std::env::var("TARGET").unwrap_or_default();
            for (core, starts) in CORES {
                if starts.iter().any(|start| target.starts_with(start)) {
                    println!("cargo::rustc-cfg=trigsmith_core=\"{core}\"");
                }
            }
        }
    }
}

/// The module `self_test`, in two parts: its code, and the text of its events.
pub fn self_test(design: &Design) -> (TokenStream, String) {
    let codes = design.program.inputs.len() + design.program.outputs.len();
    let stride = design.vectors.len().div_ceil(MAX_SELF_TEST_CODES.div_ceil(codes)).max(1);
    let row = |v: &Vector| format!("    ({:?}, {:?}),\n", v.inputs, v.outputs);
    let rows: Vec<_> = design.vectors.iter().step_by(stride).map(row).collect();
    let count = rows.len();
    let events = format!(
        "\nstatic EVENTS: [([Input; INPUTS], [Output; OUTPUTS]); {count}] = [\n{}];\n",
        rows.concat()
    );
    let code = quote! {
        //! Checks `predict` on the user's own board.

        use core::hint::black_box;

        use super::{INPUTS, Input, OUTPUTS, Output, predict};

        /// What [`self_test`] found.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(C)]
        pub struct SelfTest {
            /// The stored events that were run.
            pub events: u32,
            /// Those whose outputs were wrong.
            pub mismatches: u32,
            /// The fewest cycles for one event, with one reading of the counter.
            pub fewest_cycles: u32,
            /// The most cycles for one event, with one reading of the counter.
            pub most_cycles: u32,
        }

        /// Replays stored events, compares every bit, and times each event.
        ///
        /// `cycles` reads a counter that counts up and has `counter_bits` bits. Mask interrupts
        /// first, unless their time is to be counted too.
        pub fn self_test(counter_bits: u32, mut cycles: impl FnMut() -> u32) -> SelfTest {
            let mask = !u32::MAX.unbounded_shl(counter_bits);
            let mut found = SelfTest { events: 0, mismatches: 0, fewest_cycles: u32::MAX, most_cycles: 0 };
            for (codes, expected) in &EVENTS {
                let start = cycles();
                let scores = black_box(predict(black_box(codes)));
                let taken = cycles().wrapping_sub(start) & mask;
                found.events += 1;
                found.mismatches += u32::from(scores.iter().ne(expected));
                found.fewest_cycles = found.fewest_cycles.min(taken);
                found.most_cycles = found.most_cycles.max(taken);
            }
            found
        }
    };
    (code, events)
}
