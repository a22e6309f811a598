//! Turns a model file into a module, from a crate's `build.rs`.
//!
//! ```no_run
//! // build.rs
//! trigsmith::build_script::Module::new("jets", "models/jets.json").ports("ports.toml").generate()?;
//! # Ok::<(), trigsmith::Error>(())
//! ```
//!
//! The crate then has `mod jets { include!(concat!(env!("OUT_DIR"), "/jets/mod.rs")); }`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use trigsmith_codegen::emit::{names, rust};
use trigsmith_codegen::mcu::Core;

use crate::compile::{Optimize, Options, Target, compile_file};
use crate::hint::{self, Hint};
use crate::{Columns, Compiled, Error, Given, Progress, Result, Source, files};

/// A module to generate.
pub struct Module {
    name: String,
    model: PathBuf,
    /// The events to calibrate on, as `--data` and its fellows give them.
    pub columns: Columns,
    /// The settings, as `compile` takes them.
    pub options: Options,
}

/// Shows notes among Cargo's warnings.
struct Cargo;

impl Progress for Cargo {
    fn note(&self, message: &str) {
        hint::word(message, Hint::as_field)
            .lines()
            .for_each(|line| println!("cargo::warning={line}"));
    }
}

impl Module {
    /// `model` is a model file, or a compiled folder, which keeps the settings that it was made with.
    pub fn new(name: &str, model: impl Into<PathBuf>) -> Self {
        let options = Options { target: Target::Mcu, ..Options::default() };
        Module { name: name.into(), model: model.into(), columns: Columns::default(), options }
    }

    /// Adds a file of events to calibrate on.
    pub fn data(mut self, file: impl Into<PathBuf>) -> Self {
        self.columns.data.push(file.into());
        self
    }

    /// Declares the formats of the inputs and outputs.
    pub fn ports(mut self, file: impl Into<PathBuf>) -> Self {
        self.options.ports = Some(Given::File(file.into()));
        self
    }

    /// Chooses between speed and size.
    pub fn optimize(mut self, optimize: Optimize) -> Self {
        self.options.optimize = optimize;
        self
    }

    /// Writes `$OUT_DIR/NAME/mod.rs` and its parts, for the target that Cargo is building.
    pub fn generate(self) -> Result<()> {
        names::check(&self.name)?;
        let variable = |name| {
            env::var(name)
                .map_err(|_| Error::invalid(format!("${name} is not set: call this from build.rs")))
        };
        let folder = Path::new(&variable("OUT_DIR")?).join(&self.name);
        let core = Core::of_target(&variable("TARGET")?);
        for path in self
            .columns
            .data
            .iter()
            .chain(self.options.ports.iter().flat_map(Given::file))
            .chain([&self.model])
        {
            // `FILE.root:TREE` is not a path.
            let text = path.to_string_lossy();
            let file =
                text.rsplit_once(':').filter(|_| !path.exists()).map_or(&*text, |(file, _)| file);
            println!("cargo::rerun-if-changed={file}");
        }
        let compiled = self.compile()?;
        let optimize = compiled.manifest.options.optimize;
        let sources = compiled.with_design(|design| rust::module(design, core, optimize));
        if core.is_some() && !sources.iter().any(|file| file.path == "mcu.rs") {
            return Err(Error::in_file(&self.model)(
                "the model is too large for a microcontroller",
            ));
        }
        for file in sources {
            let path = folder.join(file.path);
            fs::create_dir_all(files::parent(&path)).map_err(Error::in_file(&path))?;
            files::write_whole(&path, &file.bytes)?;
        }
        Ok(())
    }

    fn compile(&self) -> Result<Compiled> {
        if !self.model.is_dir() {
            let options = Options { name: Some(self.name.clone()), ..self.options.clone() };
            return compile_file(&self.model, Source::Files(&self.columns), &options, &Cargo);
        }
        if self.options != Module::new("", "").options || !self.columns.data.is_empty() {
            let cause = "a compiled folder takes no settings: give them to `trigsmith compile`";
            return Err(Error::in_file(&self.model)(cause));
        }
        Compiled::open(&self.model)
    }
}
