//! Debian's packages, unpacked rather than installed: that needs no root, and cannot conflict with
//! what the machine has.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Tool, announce, write_script};
use crate::process::Run;

/// Unpacks tools, and the libraries that the machine lacks for them, into `debian/`.
pub(super) fn install_tools(folder: &Path, tools: &[&Tool]) -> Result<()> {
    let packages: Vec<_> = tools.iter().map(|tool| tool.debian).collect();
    announce(&packages.join(", "));
    let scratch = tempfile::tempdir_in(folder)?;
    for part in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(scratch.path().join(part))?;
    }
    apt_get(scratch.path()).arg("update").read()?;
    let download = ["install", "--reinstall", "--download-only", "--no-install-recommends"];
    apt_get(scratch.path()).args(download).args(packages).read()?;
    for entry in fs::read_dir(scratch.path().join("archives"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "deb") {
            Command::new("dpkg").arg("--extract").arg(path).arg(folder.join("debian")).read()?;
        }
    }
    for program in tools.iter().flat_map(|tool| tool.programs) {
        write_script(folder, program, &launcher(program))?;
    }
    Ok(())
}

/// `apt-get`, with its lists and downloads in a folder of ours.
fn apt_get(scratch: &Path) -> Command {
    let mut command = Command::new("apt-get");
    command.args(["--yes", "--quiet", "-o", "Debug::NoLocking=1", "-o"]);
    command.arg(format!("Dir::State::Lists={}/lists", scratch.display())).arg("-o");
    command.arg(format!("Dir::State::extended_states={}/states", scratch.display())).arg("-o");
    command.arg(format!("Dir::Cache={}", scratch.display()));
    command
}

/// Where Chromium finds a private library, and fonts on a machine that has none.
const CHROMIUM_ENVIRONMENT: &str = r#"LD_LIBRARY_PATH="$LD_LIBRARY_PATH:$libraries/pulseaudio" \
FONTCONFIG_PATH="$usr/../etc/fonts" XDG_DATA_HOME="$usr/share" "#;

/// A script that tells a program where its files are, since it expects them under `/usr`.
fn launcher(program: &str) -> String {
    let (environment, flags) = match program {
        "ghdl" => (r#"GHDL_PREFIX="$usr/lib/ghdl/mcode" "#, ""),
        "iverilog" => ("", r#" -B "$libraries/ivl""#),
        "vvp" => ("", r#" -M "$libraries/ivl""#),
        "verilator" => {
            (r#"VERILATOR_ROOT="$usr/share/verilator" VERILATOR_BIN=../../bin/verilator_bin "#, "")
        }
        "chromium" => (CHROMIUM_ENVIRONMENT, ""),
        _ => ("", ""),
    };
    // Its file in `bin` is a script that knows only the paths of a real installation.
    let folder = if program == "chromium" { "lib/chromium" } else { "bin" };
    format!(
        r#"usr="$tools/debian/usr"
libraries="$usr/lib/$(uname -m)-linux-gnu"
export LD_LIBRARY_PATH="$libraries:$tools/debian/lib/${{libraries##*/}}" PATH="$PATH:$usr/bin"
{environment}exec "$usr/{folder}/{program}"{flags} "$@""#
    )
}
