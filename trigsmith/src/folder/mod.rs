//! Compiled folders: reading one, and writing one whole.

mod manifest;
mod replace;

use std::path::Path;

use serde::Deserialize;
use trigsmith_codegen::emit::{File, names};
use trigsmith_codegen::fixed::{Port, Program};
use trigsmith_codegen::quantise::{DeclaredPort, ports_file};

pub(crate) use self::manifest::hash;
pub use self::manifest::{Hashes, Manifest, PortEntry, Saturation};
pub(crate) use self::replace::lock;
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
        if dir.join(replace::JOURNAL).exists() {
            let cause = "a compile into this folder did not finish, so it holds no design: compile it again";
            return Err(Error::in_file(dir)(cause));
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
            Header { version: 1..=manifest::VERSION, .. } => serde_json::from_slice(&bytes)
                .map_err(Error::invalid)
                .map_err(Error::in_file(&path)),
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
        let _lock = lock(dir, false);
        let manifest = Manifest::read(dir)?;
        names::check(&manifest.name).map_err(Error::in_file(&dir.join(MANIFEST)))?;
        let hashes = &manifest.hashes;
        let (model, program) = rayon::join(
            || {
                read_hashed(&dir.join(MODEL), &hashes.model, Model::from_json, |model| {
                    model.to_json()
                })
            },
            || read_hashed(&dir.join(PROGRAM), &hashes.fixed, Program::from_text, Program::to_text),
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
            || program.inputs.len() < inputs
            || program.score_formats.len() != outputs
            || program.outputs.len() < outputs
        {
            let cause =
                format!("{MANIFEST}, {MODEL} and {PROGRAM} are not of one model; compile it again");
            return Err(Error::in_file(dir)(cause));
        }
        Compiled::new(model, program, manifest).map_err(Error::in_file(dir))
    }

    /// Refuses a place that `write` would refuse, so that no work is spent first.
    pub fn check_destination(dir: &Path) -> Result<()> {
        let _lock = lock(dir, false);
        replace::owned(dir).map(drop)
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
        Compiled::check_destination(dir)?;
        let (mut files, mut manifest) = self.generate(progress)?;
        progress.advance(0)?;
        let (model, program) = (&self.model, &self.program);
        let (model, program) = rayon::join(|| model.to_json(), || program.to_text());
        files.extend([
            File::new(MODEL, model),
            File::new(PROGRAM, program),
            File::new(PORTS, self.ports_file()),
        ]);
        files.extend(more);
        manifest.files = files.iter().map(|file| file.path.clone()).collect();
        manifest.files.sort();
        let text = serde_json::to_string_pretty(&manifest).map_err(Error::invalid)?;
        files.push(File::new(MANIFEST, text + "\n"));
        let Some(previous) = replace::write(dir, &files)? else { return Ok(manifest) };

        let unlike = manifest.ports_unlike(&previous);
        if !unlike.is_empty() {
            progress.note(&format!(
                "The ports differ from those of the design that this replaces, at {:?}{}. Firmware \
                 around it must change too. To keep an interface, compile with [[ports]] and its {PORTS}.",
                &unlike[..unlike.len().min(5)],
                if unlike.len() > 5 { " and more" } else { "" }
            ));
        }
        if let (Some(before), Some(now)) = (previous.latency_cycles, manifest.latency_cycles)
            && before != now
        {
            progress.note(&format!(
                "The latency has changed: latency_cycles was {before}, and is {now}. Firmware around \
                 it must change too. To keep a latency, compile with [[stages={before}]]."
            ));
        }
        Ok(manifest)
    }

    /// The ports as a ports file declares them. Decisions follow from the options.
    fn ports_file(&self) -> String {
        let (manifest, link) = (&self.manifest, self.manifest.options.link);
        let declare = |port: &PortEntry| (port.name.clone(), port.declared(port.format()));
        let inputs = manifest.inputs[..self.first_threshold()].iter().map(declare).collect();
        let outputs = manifest.outputs[..self.model.outputs()].iter().map(declare);
        let linked = |(name, port): (String, DeclaredPort)| {
            (name, DeclaredPort { link, saturate: port.saturate && !link, ..port })
        };
        ports_file([inputs, outputs.map(linked).collect()])
    }
}

/// Reads one of a folder's models, whose text must have the hash that the manifest gives.
fn read_hashed<T>(
    path: &Path,
    expected: &str,
    parse: fn(&[u8]) -> Result<T>,
    print: fn(&T) -> Vec<u8>,
) -> Result<T> {
    let bytes = files::read(path)?;
    let content = parse(&bytes).map_err(Error::in_file(path))?;
    // Version control may change the ends of lines.
    if hash(&bytes) == expected || hash(&print(&content)) == expected {
        return Ok(content);
    }
    Err(Error::in_file(path)("it has changed since the folder was compiled: compile it again"))
}

/// The name of the demo's report in its folder.
pub(crate) const DEMO_PAGE: &str = "report.html";

/// Whether a path is one of the files of a compiled folder.
pub(crate) fn is_part_of_design(path: &Path) -> bool {
    // The demo lists its page so that the next design removes it.
    let found = path.canonicalize().ok().filter(|path| !path.ends_with(DEMO_PAGE));
    let Some(path) = found else { return false };
    path.ancestors().skip(1).take(4).any(|dir| {
        let listed = |manifest: Manifest| {
            manifest
                .files
                .iter()
                .map(String::as_str)
                .chain([MANIFEST])
                .any(|file| dir.join(file) == path)
        };
        Manifest::read(dir).is_ok_and(listed)
    })
}
