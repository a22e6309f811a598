//! `compile`: from a float model to a fixed one, and from that to files.

mod efficiency;
mod emit;
mod options;

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use sha2::{Digest, Sha256};
use trigsmith_codegen::emit::names;
use trigsmith_codegen::fixed::Program;
use trigsmith_codegen::plan::Engine;
pub use trigsmith_codegen::quantise::Ports;
use trigsmith_codegen::quantise::{self, Decisions, Declared, Listed};
use trigsmith_data::stats::rms;
use trigsmith_optimise::efficiency::{Limit, smallest_within};
use trigsmith_optimise::judge::pooled_spread;
use trigsmith_optimise::sample::check_sentinels;
use trigsmith_optimise::{Design, Request, round, shrink};

pub use self::efficiency::{EfficiencyLimit, Share};
pub use self::options::{Language, Optimize, Options, Target};
use crate::folder::{Hashes, Manifest, hash};
use crate::report::Labelling;
use crate::reservoir::Reservoir;
use crate::{CheckedModel, Error, Given, Missing, Model, Progress, Result, Source, load_model};

/// The most rows, and the most values in all, that are kept. A working point needs many more.
const SAMPLE: [usize; 2] = [200_000, 1 << 23];
const LABELLED_SAMPLE: [usize; 2] = [usize::MAX, 1 << 24];

/// A float model with its fixed model: what a compiled folder holds, apart from generated code.
pub struct Compiled {
    /// The float model.
    pub model: CheckedModel,
    /// The fixed model.
    pub program: Program,
    /// The ports, options and figures. Those of generated code are filled in when it is written.
    pub manifest: Manifest,
    /// For each of the float model's inputs, its place among the input ports.
    pub(crate) places: Vec<usize>,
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
    model: CheckedModel,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Compiled> {
    options.check()?;
    let marker = source.missing_marker(&model);
    let missing_marker = marker.filter(|marker| marker.is_finite());
    let declared = declared(&options.ports, &model, options.link)?;
    let source_model = Model { missing_marker, ..model.into_model() };
    let dropped = (options.requantise && source_model.pins_formats()).then(|| source_model.clone());
    let mut model = if options.requantise {
        source_model.without_formats()
    } else {
        source_model.as_firmware()?
    };
    let source_wraps_inputs =
        model.saturate_ports(&Vec::from_iter(declared.inputs.iter().map(|port| port.format)));
    let model = CheckedModel::new(model)?;
    let terms = options.efficiency.terms()?;
    let output = terms.map(|_| efficiency::cut_output(&model, options.class)).transpose()?;
    let (sample, data) = read_sample(&model, source, output, progress)?;
    if let Some(note) =
        dropped.and_then(|source| distance_note(&source, &model, &sample.events.rows))
    {
        progress.note(&note);
    }
    let says_none = source.missing() == Some(Missing::None);
    if model.missing_marker.is_none() && !says_none {
        check_sentinels(&model, &sample.events.rows)?;
    }

    progress.start("Choosing formats", None);
    let request = Request {
        model: &model,
        events: &sample.events,
        declared: &declared,
        reserve_missing: marker.is_some(),
        shared_outputs: options.link
            || options.argmax
            || options.thresholds > 0 && options.class.is_none(),
        tolerance: options.tolerance(),
        prices: options.prices(),
        progress,
    };
    let (design, tolerance) = match (terms.zip(output), options.tolerance) {
        (Some(((loss, budget), output)), loosest) => {
            let limit = Limit { is_signal: &sample.is_signal, output, loss, budget, loosest };
            smallest_within(request, limit).map(|(design, spent)| (design, Some(spent)))?
        }
        (None, Some(spent)) => (shrink(request)?, Some(spent)),
        (None, None) => (round(request)?, None),
    };
    progress.advance(0)?;
    let Design { quantised, notes, .. } = &design;
    notes.iter().for_each(|note| progress.note(note));

    let program = extend(quantised.program.clone(), &model, &declared, options)?;
    let places = places(&model, &program)?;
    let (own, listed) = (model.inputs.len(), &declared.order);
    if !places.iter().copied().eq(0..own) || listed.len() > own {
        let unused = listed.iter().filter_map(|port| match port {
            Listed::Unused(port, _) => {
                Some(format!(" The model has no input {:?}, so that port is not read.", port.name))
            }
            Listed::Input(_) => None,
        });
        progress.note(&format!(
            "The input ports are in the order of the ports file.{}",
            unused.collect::<String>()
        ));
    }
    let mut options = Options { tolerance, ..options.clone() };
    options.name.get_or_insert_with(|| "model".into());
    let settings = serde_json::to_vec(&(&options, &declared)).map_err(Error::invalid)?;
    let (options_hash, fixed) = (hash(&settings), hash(&program.to_text()));
    let hashes = Hashes { model: hash(&model.to_json()), data, options: options_hash, fixed };
    let mut manifest = Manifest::new((&program, &places), options, hashes, design, &declared);
    (manifest.missing_none, manifest.source_wraps_inputs) = (says_none, source_wraps_inputs);
    let mut compiled = Compiled::new(model, program, manifest)?;
    compiled.manifest.saturation = compiled.saturation(&sample.events.rows);
    let [saturated, wrapped, rows] = compiled.overflows_inside(&sample.events.rows);
    (compiled.manifest.saturation_inside, compiled.manifest.wrapped_inside) =
        ([saturated, rows], wrapped);
    Ok(compiled)
}

/// How far dropping a model's formats moves its scores, if there are rows to tell by.
fn distance_note(source: &Model, model: &Model, rows: &[f64]) -> Option<String> {
    let rows = &rows[..rows.len().min(2000 * model.inputs.len())];
    let (before, after) = (source.scores(rows), model.scores(rows));
    let distance = rms(&after, &before, None)? / pooled_spread(&before, model.outputs());
    Some(format!(
        "Without its own rounding the model's scores move by {distance:.4} of their spread. The \
         score error is measured from there."
    ))
}

/// A sample of the events, and the SHA-256 of all their values. If there is an `output` to cut on,
/// the sample says which events are its signal.
fn read_sample(
    model: &Model,
    source: Source,
    output: Option<usize>,
    progress: &dyn Progress,
) -> Result<(Reservoir, Option<String>)> {
    let unlabelled =
        || Error::invalid("[[max_efficiency_loss]] needs events with [[data]] and [[label]]");
    let mut sample = Reservoir::new(model.inputs.len(), output.map_or(SAMPLE, |_| LABELLED_SAMPLE));
    if !source.is_given() {
        return output.map_or(Ok((sample, None)), |_| Err(unlabelled()));
    }
    let signal = output.map(|output| if model.outputs() == 1 { 1 } else { output });
    let (labelling, mut hasher) =
        (signal.map(|_| Labelling::new(model, None)).transpose()?, Sha256::new());
    for block in source.blocks(model, vec![], progress)? {
        let block = block?;
        // The numbers and not their spelling, so that any file of the same events agrees.
        let canonical = |&x: &f64| if x.is_nan() { f64::NAN } else { x + 0.0 }.to_le_bytes();
        let weight = |row: usize| block.weights.iter().map(move |weights| &weights[row]);
        let values = block
            .features
            .chunks(block.width())
            .enumerate()
            .flat_map(|(at, row)| row.iter().chain(weight(at)));
        hasher.update(values.map(canonical).collect::<Vec<_>>().as_flattened());
        let classes = match &labelling {
            Some(_) if block.labels.is_none() => return Err(unlabelled()),
            Some(labelling) => labelling.classes(&block)?,
            None => vec![],
        };
        sample.add(
            &block,
            &classes.into_iter().map(|class| Some(class) == signal).collect::<Vec<_>>(),
        );
    }
    Ok((sample, Some(hex::encode(hasher.finalize()))))
}

/// The ports that the user declares for a model.
pub(crate) fn declared(
    ports: &Option<Given<Ports>>,
    model: &Model,
    with_link: bool,
) -> Result<Declared> {
    let Some(ports) = ports else { return Ok(Declared::nothing(model)) };
    let file = ports.get(|path| std::fs::read_to_string(path)?.parse());
    file.and_then(|file| Declared::new(file.into_owned(), model, with_link)).map_err(ports.blame())
}

/// Puts the ports in their declared order, and appends the link and decisions that are asked for.
fn extend(
    program: Program,
    model: &Model,
    declared: &Declared,
    options: &Options,
) -> Result<Program> {
    let ports = declared.interface(&program.inputs);
    let mut program = quantise::behind_ports(program, ports)?;
    let &Options { link, thresholds, class, argmax, .. } = options;
    if link {
        program = quantise::add_link(program, &model.link, &declared.linked)?;
    }
    if thresholds > 0 || argmax {
        program = quantise::add_decisions(program, Decisions { thresholds, class, argmax })?;
    }
    Ok(program)
}

fn places(model: &Model, program: &Program) -> Result<Vec<usize>> {
    let by_name: HashMap<&String, usize> =
        program.inputs.iter().map(|port| &port.name).zip(0..).collect();
    let places = model.port_names().iter().map(|name| by_name.get(name).copied()).collect();
    Option::ok_or_else(places, || Error::invalid("the fixed model lacks an input of the float one"))
}

impl Compiled {
    pub(crate) fn new(model: CheckedModel, program: Program, manifest: Manifest) -> Result<Self> {
        let places = places(&model, &program)?;
        Ok(Compiled { model, program, manifest, places, engines: Default::default() })
    }

    /// The place of the first threshold among the input ports.
    pub(crate) fn first_threshold(&self) -> usize {
        self.program.inputs.len() - self.manifest.options.thresholds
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
