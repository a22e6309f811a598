//! Builds a generated crate into a static library for C.

use std::fs;
use std::path::Path;

use trigsmith_codegen::emit::{Design, c};

use super::toolchain::Toolchain;
use crate::{Failure, tools};

/// The bytes of `libNAME.a`, from the crate in `folder`, for a Rust target.
pub fn static_library(
    folder: &Path,
    design: &Design,
    target: &'static str,
) -> Result<Vec<u8>, Failure> {
    let scratch = tempfile::Builder::new().prefix("trigsmith-library-").tempdir()?;
    let (source, library) = (scratch.path().join("exports.rs"), scratch.path().join("library.a"));
    fs::write(&source, c::exports(design))?;
    let mut rustc =
        Toolchain::build(folder, design.hash, target, scratch.path())?.dependent(&source);
    // Link-time optimisation hides the panic handler, of which two libraries would have one each.
    rustc.args(["--crate-type=staticlib", "-Clto", "--remap-path-prefix"]);
    rustc.arg(format!("{}=.", scratch.path().display()));
    tools::run(
        rustc.arg(format!("--crate-name=trigsmith_{}", design.hash)).arg("-o").arg(&library),
    )?;
    Ok(fs::read(library)?)
}
