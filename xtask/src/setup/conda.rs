//! Packages from conda-forge, through micromamba.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Tool, announce, write_script};
use crate::process::Run;

/// Installs tools into `conda/`.
pub(super) fn install_tools(folder: &Path, tools: &[&Tool]) -> Result<()> {
    let packages: Vec<_> = tools.iter().filter_map(|tool| tool.conda).collect();
    announce(&packages.join(", "));
    micromamba(&folder.join("conda")).args(packages).read()?;
    for program in tools.iter().flat_map(|tool| tool.programs) {
        // Verilator looks on PATH for the compiler that came with it.
        let body =
            format!(r#"PATH="$PATH:$tools/conda/bin" exec "$tools/conda/bin/{program}" "$@""#);
        write_script(folder, program, &body)?;
    }
    Ok(())
}

/// A command that installs the packages that follow into `prefix`.
pub(super) fn micromamba(prefix: &Path) -> Command {
    let verb = if prefix.join("conda-meta").exists() { "install" } else { "create" };
    let mut command = Command::new("micromamba");
    command.args([verb, "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(prefix);
    command
}
