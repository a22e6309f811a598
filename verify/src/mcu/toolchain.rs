//! Builds a generated crate for a bare-metal target, calling rustc as Cargo would.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::software::rust;
use crate::{Failure, tools};

/// The compiler for one target, with the crate `model` built in a scratch folder.
pub struct Toolchain {
    target: &'static str,
    compiler: PathBuf,
    scratch: PathBuf,
}

impl Toolchain {
    /// Builds the crate that is in `folder`. `version` keeps its symbols apart from other models'.
    pub fn build(
        folder: &Path,
        version: &str,
        target: &'static str,
        scratch: &Path,
    ) -> Result<Self, Failure> {
        if folder.join("src").is_dir() && !folder.join("src/mcu.rs").exists() {
            return Err(Failure::Unavailable(
                "the model is too large for a microcontroller".into(),
            ));
        }
        let toolchain = Toolchain { target, compiler: compiler(target)?, scratch: scratch.into() };
        let script = scratch.join("build-script");
        tools::run(
            rust::rustc(&toolchain.compiler).arg(folder.join("build.rs")).arg("-o").arg(&script),
        )?;
        let printed = tools::run(Command::new(script).env("TARGET", target))?;
        let printed = String::from_utf8_lossy(&printed);
        let settings = printed.lines().filter_map(|line| line.strip_prefix("cargo::rustc-cfg="));
        let mut rustc = toolchain.rustc();
        rustc.arg(format!("-Cmetadata={version}"));
        rustc
            .args(settings.map(|setting| format!("--cfg={setting}")))
            .arg(folder.join("src/lib.rs"));
        tools::run(
            rustc.args(["--crate-type=rlib", "--crate-name=model", "--out-dir"]).arg(scratch),
        )?;
        Ok(toolchain)
    }

    /// A command that builds a source file which uses `model`.
    pub fn dependent(&self, source: &Path) -> Command {
        let mut rustc = self.rustc();
        rustc.arg(source).args(["--extern=model", "-L"]).arg(&self.scratch);
        rustc
    }

    fn rustc(&self) -> Command {
        let mut rustc = rust::rustc(&self.compiler);
        rustc.args(["--target", self.target, "-Copt-level=3", "-Ccodegen-units=1"]);
        rustc
    }
}

/// The rustc that has a target: the one on PATH, or else the one in the tools folder.
pub fn compiler(target: &str) -> Result<PathBuf, Failure> {
    let has_target = |sysroot: &Path| sysroot.join("lib/rustlib").join(target).is_dir();
    let own = rust::compiler()?;
    let sysroot = tools::run(Command::new(&own).args(["--print", "sysroot"]))?;
    if has_target(Path::new(String::from_utf8_lossy(&sysroot).trim())) {
        return Ok(own);
    }
    let other = tools::folder().map(|folder| folder.join("rust")).filter(|path| has_target(path));
    let absent = || format!("Rust's target was not found: run `rustup target add {target}`");
    other.map(|other| other.join("bin/rustc")).ok_or_else(|| Failure::Unavailable(absent()))
}
