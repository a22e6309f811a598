//! Builds a generated crate for a bare-metal target, calling rustc as Cargo would.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::software::rust;
use crate::{Failure, tools};

/// The compiler for one target, with the crate `model` built in a scratch folder.
pub struct Toolchain {
    target: &'static str,
    /// Where the target's `core` is, if not with the compiler.
    sysroot: Option<PathBuf>,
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
        let toolchain = Toolchain { target, sysroot: sysroot(target)?, scratch: scratch.into() };
        let script = scratch.join("build-script");
        tools::run(rust::rustc()?.arg(folder.join("build.rs")).arg("-o").arg(&script))?;
        let printed = tools::run(Command::new(script).env("TARGET", target))?;
        let printed = String::from_utf8_lossy(&printed);
        let settings = printed.lines().filter_map(|line| line.strip_prefix("cargo::rustc-cfg="));
        let mut rustc = toolchain.rustc()?;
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
    pub fn dependent(&self, source: &Path) -> Result<Command, Failure> {
        let mut rustc = self.rustc()?;
        rustc.arg(source).args(["--extern=model", "-L"]).arg(&self.scratch);
        Ok(rustc)
    }

    fn rustc(&self) -> Result<Command, Failure> {
        let mut rustc = rust::rustc()?;
        rustc.args(["--target", self.target, "-Copt-level=3", "-Ccodegen-units=1"]);
        if let Some(sysroot) = &self.sysroot {
            rustc.arg("--sysroot").arg(sysroot);
        }
        Ok(rustc)
    }
}

/// The folder to pass as `--sysroot`, unless the compiler has the target itself.
pub fn sysroot(target: &str) -> Result<Option<PathBuf>, Failure> {
    let has_target = |sysroot: &Path| sysroot.join("lib/rustlib").join(target).is_dir();
    let own = tools::run(rust::rustc()?.args(["--print", "sysroot"]))?;
    if has_target(Path::new(String::from_utf8_lossy(&own).trim())) {
        return Ok(None);
    }
    let built =
        tools::folder().map(|folder| folder.join("sysroot")).filter(|path| has_target(path));
    let absent = || format!("Rust's target was not found: run `rustup target add {target}`");
    built.map(Some).ok_or_else(|| Failure::Unavailable(absent()))
}
