//! Tests of the compiler's stages, through their public interfaces.

mod host;
