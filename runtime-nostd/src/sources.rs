//! The kernels as text, which generated crates carry so as to have no dependencies.

macro_rules! sources {
    ($($file:literal)*) => { &[$(($file, include_str!(concat!("kernels/", $file)))),*] };
}

/// The name and text of each file of [`crate::kernels`].
pub const KERNEL_SOURCES: &[(&str, &str)] = sources! {
    "mod.rs" "dense.rs" "elementwise.rs" "encode.rs" "isa.rs" "keys.rs" "memory.rs"
    "number.rs" "portable.rs" "reshape.rs" "schedule.rs" "scratch.rs" "slices.rs"
    "sweep.rs" "walk.rs" "wide.rs" "x86/mod.rs" "x86/avx2.rs" "x86/avx512.rs"
};
