//! Integer kernels and the trigger menu, without the standard library.

#![no_std]

pub mod kernels;
mod sources;

pub use sources::KERNEL_SOURCES;
