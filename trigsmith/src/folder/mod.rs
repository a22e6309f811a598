//! Compiled folders: reading one, and writing one whole.

mod manifest;
mod replace;

use std::path::Path;

use serde::Deserialize;
use trigsmith_codegen::emit::{File, names};
use trigsmith_codegen::fixed::{Port, Program};
use trigsmith_codegen::quantise::ports_file;

pub(crate) use self::manifest::hash;
pub use self::manifest::{Hashes, Manifest, PortEntry, Saturation};
use crate::{Compiled, Error, Model, Progress, Result, files};

const MANIFEST: &str = "manifest.json";
const MODEL: &str = "model.json";
const PROGRAM: &str = "fixed.ir";
const PORTS: &str = "ports.toml";
/// What `verify` last found. It describes one design, so it goes when that is replaced.
pub const VERIFICATION: &str = "verification.json";

impl Manifest {
    /// Reads the manifest of a compiled folder.
    pub fn read(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let path = dir.join(MANIFEST);
        if !path.exists() {
            let cause = if dir.exists() {
                "not a compiled folder: it has no manifest.json"
            } else {
                "there is no such folder"
            };
            return Err(Error::in_file(dir)(cause));
        }
        let bytes = files::read(&path)?;
        let foreign = |cause| Error::in_file(&path)(format!("not a trigsmith manifest: {cause}"));
        match serde_json::from_slice::<Header>(&bytes)
            .map_err(|error| foreign(error.to_string()))?
        {
            Header { format, .. } if format != manifest::FORMAT => {
                Err(foreign(format!("its format is {format:?}")))
            }
            Header { version: 1..=manifest::VERSION, .. } => {
                serde_json::from_slice(&bytes).map_err(Error::in_file(&path))
            }
            Header { version, .. } => Err(Error::in_file(&path)(format!(
                "it has version {version}, and this release reads up to version {}: upgrade trigsmith",
                manifest::VERSION
            ))),
        }
    }
}

impl Compiled {
    /// Reads a compiled folder, and checks its models.
    pub fn open(dir: &Path) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        names::check(&manifest.name).map_err(Error::in_file(&dir.join(MANIFEST)))?;
        let (model_path, program_path) = (dir.join(MODEL), dir.join(PROGRAM));
        let (model, program) = rayon::join(
            || Model::from_json(&files::read(&model_path)?).map_err(Error::in_file(&model_path)),
            || {
                Program::from_text(&files::read(&program_path)?)
                    .map_err(Error::in_file(&program_path))
            },
        );
        let (model, program) = (model?, program?);
        let inputs = model.inputs.len().saturating_add(manifest.options.thresholds);
        let outputs = model.outputs();
        let agree = |entries: &[PortEntry], ports: &[Port]| {
            entries.iter().map(PortEntry::format).eq(ports.iter().map(|port| port.format))
        };
        let listed =
            agree(&manifest.inputs, &program.inputs) && agree(&manifest.outputs, &program.outputs);
        if !listed
            || program.inputs.len() != inputs
            || program.score_formats.len() != outputs
            || program.outputs.len() < outputs
        {
            let cause =
                format!("{MANIFEST}, {MODEL} and {PROGRAM} are not of one model; compile it again");
            return Err(Error::in_file(dir)(cause));
        }
        Ok(Compiled::new(model, program, manifest))
    }

    /// Refuses a place that `write` would refuse, so that no work is spent first.
    pub fn check_destination(dir: &Path) -> Result<()> {
        replace::previous(dir).map(drop)
    }

    /// Generates the code, and writes the folder whole or not at all. Gives the final manifest.
    pub fn write(&self, dir: &Path, progress: &dyn Progress) -> Result<Manifest> {
        self.write_with(dir, vec![], progress)
    }

    /// The same, with some more files that belong to the folder.
    pub(crate) fn write_with(
        &self,
        dir: &Path,
        more: Vec<File>,
        progress: &dyn Progress,
    ) -> Result<Manifest> {
        let previous = replace::previous(dir)?;
        let (mut files, mut manifest) = self.generate(progress)?;
        progress.advance(0)?;
        let (model, program) = (&self.model, &self.program);
        // Only raw scores have formats that a ports file can declare.
        let inputs = manifest.inputs[..model.inputs.len()].iter().map(|port| (port, port.format()));
        let outputs = manifest.outputs.iter().zip(program.score_formats.iter().copied());
        let declare = |(port, format): (&PortEntry, _)| (port.name.clone(), port.declared(format));
        let ports = ports_file([inputs.map(declare).collect(), outputs.map(declare).collect()]);
        let (model, program) = rayon::join(|| model.to_json(), || program.to_text());
        files.extend([
            File::new(MODEL, model),
            File::new(PROGRAM, program),
            File::new(PORTS, ports),
        ]);
        files.extend(more);
        manifest.files = files.iter().map(|file| file.path.clone()).collect();
        manifest.files.sort();
        let text = serde_json::to_string_pretty(&manifest).map_err(Error::invalid)?;
        files.push(File::new(MANIFEST, text + "\n"));
        replace::write(dir, &files, previous.as_ref())?;

        let unlike = previous.map(|previous| manifest.ports_unlike(&previous)).unwrap_or_default();
        if !unlike.is_empty() {
            progress.note(&format!(
                "The ports differ from those of the design that this replaces, at {:?}{}. Firmware \
                 around it must change too. To keep an interface, compile with --ports and its {PORTS}.",
                &unlike[..unlike.len().min(5)],
                if unlike.len() > 5 { " and more" } else { "" }
            ));
        }
        Ok(manifest)
    }
}
