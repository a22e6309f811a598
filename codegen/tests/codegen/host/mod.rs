//! The engine and the generated Rust, against the interpreter.

mod encode;
mod engine;
mod generated;
mod programs;
