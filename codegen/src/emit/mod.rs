//! The emitters, one module per language. They print, and decide nothing.

pub mod c;
mod circuit;
mod emulator;
pub mod hls;
pub mod names;
pub mod rtl;
pub mod rust;
pub mod verilog;
pub mod vhdl;

use crate::fixed::Program;

/// What every emitter is given.
pub struct Design<'a> {
    /// The name of the crate, namespace, module and entity. It has passed [`names::check`].
    pub name: &'a str,
    /// The fixed model.
    pub program: &'a Program,
    /// Whether values are encoded from `f32`, and not from `f64`.
    pub takes_f32: bool,
    /// Sixteen hexadecimal digits that tell this version of the design from any other.
    pub hash: &'a str,
    /// Lines for the comment that opens each file: the generator, and the hashes of what it was
    /// given. They are safe in a comment of any language.
    pub provenance: &'a [String],
    /// Events for the test benches to carry. Every code is within its format.
    pub vectors: &'a [Vector],
}

/// One event, and the interpreter's answer to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vector {
    /// The input codes.
    pub inputs: Vec<i64>,
    /// The output codes.
    pub outputs: Vec<i64>,
}

impl Vector {
    /// The event with these codes, each brought within its format.
    pub fn new(program: &Program, codes: &[i64]) -> Self {
        Vector { inputs: program.admit(codes), outputs: program.interpret(codes) }
    }
}

/// A generated file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its place in the compiled folder, with `/` between the parts, such as `hls/NAME.cpp`.
    pub path: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl File {
    /// A file with this content.
    pub fn new(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        File { path: path.into(), bytes: bytes.into() }
    }
}

impl<'a> Design<'a> {
    /// A design with no history, and no events for its test benches.
    pub fn new(name: &'a str, program: &'a Program, hash: &'a str) -> Self {
        Design {
            name,
            program,
            takes_f32: program.takes_f32(),
            hash,
            provenance: &[],
            vectors: &[],
        }
    }
}
