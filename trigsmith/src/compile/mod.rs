//! `compile`: from a float model to a fixed one, and from that to files.

pub(crate) mod calibration;
mod emit;
mod options;

use std::path::Path;
use std::sync::OnceLock;

use trigsmith_codegen::emit::names;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::plan::Engine;
use trigsmith_codegen::quantise::{self, Decisions, Declared, Quantised, Request};

use self::calibration::Calibration;
pub use self::options::{Language, Optimize, Options};
use crate::folder::{Hashes, Manifest, hash};
pub use crate::shrink::{EfficiencyLimit, Share};
use crate::{Error, Model, Progress, Result, Source, load_model, shrink};
pub use trigsmith_trainer::shrink::Target;

/// Fewer events than this say little of how the inputs and scores spread.
const FEW_EVENTS: usize = 20;

/// A float model with its fixed model: what a compiled folder holds, apart from generated code.
pub struct Compiled {
    /// The float model.
    pub model: Model,
    /// The fixed model.
    pub program: Program,
    /// The ports, options and figures. Those of generated code are filled in when it is written.
    pub manifest: Manifest,
    /// The kernels for the outputs, and for the raw scores where those differ.
    engines: [OnceLock<Engine>; 2],
}

/// Compiles a model file. Unless the options give a name, it comes from the file's.
pub fn compile_file(
    path: &Path,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Compiled> {
    let name = options.name.clone().or_else(|| Some(default_name(path)));
    compile(load_model(path, progress)?, source, &Options { name, ..options.clone() }, progress)
}

/// The name that a design takes from its model's file.
pub fn default_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = Path::new(file.trim_end_matches(".gz")).file_stem().unwrap_or_default();
    names::clean(&stem.to_string_lossy())
}

/// Turns a float model into a fixed one that keeps the tolerance on the source's events.
pub fn compile(
    mut model: Model,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Compiled> {
    options.check()?;
    model.missing_marker = source.missing_marker(&model).filter(|marker| marker.is_finite());
    let declared = match &options.ports {
        Some(path) => read_ports(path, &model)?,
        None => Declared::nothing(&model),
    };
    let calibration = Calibration::read(&model, source, progress)?;
    let events = calibration.rows.len() / model.inputs.len();
    if (1..FEW_EVENTS).contains(&events) {
        progress.note(&format!(
            "With under {FEW_EVENTS} events the formats may be far too wide or too narrow. Give a \
             thousand or more; trees do better with none."
        ));
    }
    progress.start("Choosing formats", None);
    let request = Request {
        model: &model,
        rows: &calibration.rows,
        extremes: &calibration.extremes,
        missing: &calibration.missing,
        declared: &declared,
        tolerance: options.tolerance(),
    };
    let (quantised, tolerance) = shrink::as_asked(request, source, options, progress)?;
    progress.advance(0)?;

    let Quantised { program, error, bounds, notes } = quantised;
    notes.iter().for_each(|note| progress.note(note));
    let program = extend(program, &model, options)?;
    let mut options = Options { tolerance, ..options.clone() };
    options.name.get_or_insert_with(|| "model".into());
    let settings = serde_json::to_vec(&(&options, &declared)).map_err(Error::invalid)?;
    let hashes = Hashes {
        model: hash(&model.to_json()),
        data: calibration.hash,
        options: hash(&settings),
        fixed: hash(&program.to_text()),
    };
    let manifest = Manifest::new(&program, options, hashes, error, bounds);
    let mut compiled = Compiled::new(model, program, manifest);
    compiled.manifest.saturation = compiled.saturation(&calibration.rows);
    Ok(compiled)
}

/// The ports that a file declares for a model.
pub(crate) fn read_ports(path: &Path, model: &Model) -> Result<Declared> {
    let text = std::fs::read_to_string(path).map_err(Error::in_file(path))?;
    Declared::parse(&text, model).map_err(Error::in_file(path))
}

/// Appends the link and the decisions that the options ask for.
fn extend(mut program: Program, model: &Model, options: &Options) -> Result<Program> {
    let &Options { link, thresholds, class, argmax, .. } = options;
    if link {
        program = quantise::add_link(program, model.link)?;
    }
    if thresholds > 0 || argmax {
        program = quantise::add_decisions(program, Decisions { thresholds, class, argmax })?;
    }
    Ok(program)
}

impl Compiled {
    pub(crate) fn new(model: Model, program: Program, manifest: Manifest) -> Self {
        Compiled { model, program, manifest, engines: Default::default() }
    }

    /// The kernels that give the output codes, as the generated crate does.
    pub fn engine(&self) -> &Engine {
        self.engines[0].get_or_init(|| Engine::new(&self.program))
    }

    /// The kernels that give the codes of the raw scores.
    pub fn score_engine(&self) -> &Engine {
        if self.program.scores == self.program.output() {
            return self.engine();
        }
        self.engines[1].get_or_init(|| Engine::new(&self.program.scoring()))
    }
}
