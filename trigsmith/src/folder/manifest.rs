//! `manifest.json`: what a compiled folder holds, for people and for scripts.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use trigsmith_codegen::fixed::{Format, Port, Program};
use trigsmith_codegen::netlist::{Estimate, Timing};
use trigsmith_codegen::quantise::{Declared, DeclaredPort, InputRange, Listed};
use trigsmith_model::Rounding;
use trigsmith_optimise::judge::Rules;
use trigsmith_optimise::{Attempt, Change, Design};

use crate::compile::Options;

pub(super) const FORMAT: &str = "trigsmith-folder";
pub(super) const VERSION: u32 = 2;

/// What a compiled folder holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: String,
    version: u32,
    /// The program and release that wrote it.
    pub generator: String,
    /// The name of the crate, namespace, module and entity.
    pub name: String,
    /// The input ports, in order.
    pub inputs: Vec<PortEntry>,
    /// The output ports, in order.
    pub outputs: Vec<PortEntry>,
    /// The registers between the RTL's inputs and outputs, if there is RTL.
    pub latency_cycles: Option<u32>,
    /// The clocks from one event to the next, if there is hardware.
    pub interval: Option<u32>,
    /// How long the RTL takes, by the delay model.
    pub timing: Option<Timing>,
    /// The estimated area.
    pub estimate: Option<Estimate>,
    /// Whether the float model was rounded, pruned, refitted or replaced. Version 1 does not say.
    #[serde(default)]
    pub optimiser: Option<Change>,
    /// The score error that was to be kept.
    pub tolerance: f64,
    /// Whether the error was measured on the user's events. If not, the next two are absent.
    pub error_measured: bool,
    /// The score error, on the certifying rows.
    pub score_error: Option<f64>,
    /// The worst RMS error in a 1% tail, on the same scale and rows.
    pub tail_error: Option<f64>,
    /// The figure under each rule, on those rows and their probes.
    #[serde(default)]
    pub rules: Rules,
    /// The score error on seeded rows, where there were no events.
    pub seeded_score_error: Option<f64>,
    /// The number of rows behind those figures.
    pub error_rows: u64,
    /// How often the sampled events were past the ports' ranges.
    pub saturation: Saturation,
    /// How many of the first of them saturated inside the model, and how many were looked at.
    #[serde(default)]
    pub saturation_inside: [u64; 2],
    /// How many of those had a value wrap inside the model.
    #[serde(default)]
    pub wrapped_inside: u64,
    /// Whether the source wraps the inputs that the ports saturate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub source_wraps_inputs: bool,
    /// Whether the user said that no number stands for a missing value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub missing_none: bool,
    /// Every candidate design that was tried, and what became of it.
    #[serde(default)]
    pub candidates: Vec<Attempt>,
    /// The options, as resolved.
    pub options: Options,
    /// What the design was made from.
    pub hashes: Hashes,
    /// Every file that trigsmith wrote here, and so may replace.
    pub files: Vec<String>,
}

/// One port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortEntry {
    /// The source's name for it, or `x0`, `out0` and so on.
    pub name: String,
    /// The width.
    pub bits: u32,
    /// Whether codes are in two's complement.
    pub signed: bool,
    /// The distance between the values of adjacent codes.
    pub step: f64,
    /// The value of code 0.
    pub offset: f64,
    /// The code of a missing value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<i64>,
    /// How values are encoded, if not to the nearest code with ties to even.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounding: Option<Rounding>,
    /// Whether a value is divided by the step in `f32`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub single_precision: bool,
    /// The limits that this input was probed within.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The part of those in which the scores are followed, if it is not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub followed: Option<[f64; 2]>,
    /// Whether this output is declared to clip the score.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub saturate: bool,
    /// A proven bound on how far this output's raw score is from the float model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_bound: Option<f64>,
}

/// How often events were past the ports' ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saturation {
    /// The events that were looked at.
    pub rows: u64,
    /// Those in which some input saturated.
    pub saturated_rows: u64,
    /// For each input, those in which it saturated.
    pub inputs: Vec<u64>,
}

/// SHA-256 hashes of content, which do not depend on how a file spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hashes {
    /// Of the float model, as imported.
    pub model: String,
    /// Of the parsed values of the events.
    pub data: Option<String>,
    /// Of the options and the declared ports.
    pub options: String,
    /// Of the fixed model.
    pub fixed: String,
}

/// The SHA-256 of some bytes, in hexadecimal.
pub(crate) fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl std::ops::AddAssign for Saturation {
    fn add_assign(&mut self, more: Saturation) {
        self.rows += more.rows;
        self.saturated_rows += more.saturated_rows;
        self.inputs.resize(self.inputs.len().max(more.inputs.len()), 0);
        self.inputs.iter_mut().zip(more.inputs).for_each(|(count, more)| *count += more);
    }
}

impl Hashes {
    /// Sixteen digits that tell this design from any other.
    pub fn design(&self) -> String {
        hash(format!("{}{}", self.fixed, self.options).as_bytes())[..16].into()
    }
}

impl PortEntry {
    /// What the port's codes mean.
    pub fn format(&self) -> Format {
        let PortEntry { bits, signed, step, offset, missing, .. } = *self;
        let (rounding, single_precision) =
            (self.rounding.unwrap_or_default(), self.single_precision);
        Format { bits, signed, step, offset, missing, rounding, single_precision }
    }

    /// How far an input was probed. One of version 1 was not.
    pub fn input_range(&self) -> Option<InputRange> {
        self.range.map(|limits| InputRange { limits, followed: self.followed.unwrap_or(limits) })
    }

    /// What a ports file says to keep it, if its codes have this format.
    pub(crate) fn declared(&self, format: Format) -> DeclaredPort {
        DeclaredPort {
            format: Some(format),
            range: self.range,
            saturate: self.saturate,
            link: false,
        }
    }

    pub(crate) fn of(port: &Port) -> Self {
        let Format { bits, signed, step, offset, missing, rounding, single_precision } =
            port.format;
        let rounding = Some(rounding).filter(|rounding| *rounding != Rounding::default());
        PortEntry {
            name: port.name.clone(),
            bits,
            signed,
            step,
            offset,
            missing,
            rounding,
            single_precision,
            range: None,
            followed: None,
            saturate: false,
            error_bound: None,
        }
    }
}

impl Manifest {
    pub(crate) fn new(
        (program, places): (&Program, &[usize]),
        options: Options,
        hashes: Hashes,
        design: Design,
        declared: &Declared,
    ) -> Self {
        let mut outputs: Vec<PortEntry> = program.outputs.iter().map(PortEntry::of).collect();
        for (output, bound) in outputs.iter_mut().zip(design.quantised.bounds.unwrap_or_default()) {
            output.error_bound = Some(bound).filter(|bound| bound.is_finite());
        }
        outputs
            .iter_mut()
            .zip(&declared.outputs)
            .for_each(|(port, own)| port.saturate = own.saturate);
        let mut inputs: Vec<PortEntry> = program.inputs.iter().map(PortEntry::of).collect();
        for (&place, InputRange { limits, followed }) in places.iter().zip(design.ranges) {
            (inputs[place].range, inputs[place].followed) =
                (Some(limits), Some(followed).filter(|part| *part != limits));
        }
        for (port, listed) in inputs.iter_mut().zip(&declared.order) {
            if let Listed::Unused(_, range) = listed {
                port.range = *range;
            }
        }
        let (found, none) = (design.verdict.rules(), Rules::default());
        let (rules, seeded) = if hashes.data.is_some() { (found, none) } else { (none, found) };
        Manifest {
            format: FORMAT.into(),
            version: VERSION,
            generator: concat!("trigsmith ", env!("CARGO_PKG_VERSION")).into(),
            name: options.name.clone().unwrap_or_default(),
            inputs,
            outputs,
            latency_cycles: None,
            interval: None,
            timing: None,
            estimate: None,
            tolerance: options.tolerance(),
            optimiser: Some(design.change),
            error_measured: rules.overall.is_some(),
            score_error: rules.overall,
            tail_error: rules.tails,
            rules,
            seeded_score_error: seeded.overall,
            error_rows: if found.overall.is_some() { design.verdict.rows } else { 0 },
            saturation: Saturation::default(),
            saturation_inside: [0; 2],
            wrapped_inside: 0,
            source_wraps_inputs: false,
            missing_none: false,
            candidates: design.log,
            options,
            hashes,
            files: vec![],
        }
    }

    /// Whether it was made under the rules of the first release, which had no probes.
    pub fn is_of_first_release(&self) -> bool {
        self.version == 1
    }

    /// The names of the ports that another design does not have in the same place and format.
    pub(super) fn ports_unlike(&self, other: &Manifest) -> Vec<String> {
        let bare = |port: &PortEntry| (port.name.clone(), port.format());
        let sides = [(&self.inputs, &other.inputs), (&self.outputs, &other.outputs)];
        let unlike = sides.into_iter().flat_map(|(own, theirs)| {
            let differs =
                move |&index: &usize| own.get(index).map(bare) != theirs.get(index).map(bare);
            let name =
                move |index: usize| own.get(index).unwrap_or_else(|| &theirs[index]).name.clone();
            (0..own.len().max(theirs.len())).filter(differs).map(name)
        });
        unlike.collect()
    }
}
