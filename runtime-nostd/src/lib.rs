//! Integer kernels and the trigger menu, without the standard library.
