//! Integer kernels and the trigger menu, without the standard library.

#![no_std]

pub mod kernels;
#[cfg(feature = "menu")]
pub mod menu;
mod sources;

pub use sources::KERNEL_SOURCES;
