//! `manifest.json`: what a compiled folder holds, for people and for scripts.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use trigsmith_codegen::fixed::{Format, Port, Program};
use trigsmith_codegen::netlist::{Estimate, Timing};
use trigsmith_model::{Rounding, ScoreError};

use crate::compile::Options;

pub(super) const FORMAT: &str = "trigsmith-folder";
pub(super) const VERSION: u32 = 1;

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
    /// The score error that was to be kept.
    pub tolerance: f64,
    /// Whether the error was measured on the user's events. If not, the next two are absent.
    pub error_measured: bool,
    /// The score error, on rows that were not fitted.
    pub score_error: Option<f64>,
    /// The worst RMS error in a 1% tail, on the same scale and rows.
    pub tail_error: Option<f64>,
    /// The score error on seeded rows, where there were no events.
    pub seeded_score_error: Option<f64>,
    /// The number of rows behind those figures.
    pub error_rows: u64,
    /// How often the sampled events were past the ports' ranges.
    pub saturation: Saturation,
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
    /// The feature's name, or `out0` and so on.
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
        Format { bits, signed, step, offset, missing, rounding: self.rounding.unwrap_or_default() }
    }

    pub(crate) fn of(port: &Port) -> Self {
        let Format { bits, signed, step, offset, missing, rounding } = port.format;
        let rounding = Some(rounding).filter(|rounding| *rounding != Rounding::default());
        PortEntry {
            name: port.name.clone(),
            bits,
            signed,
            step,
            offset,
            missing,
            rounding,
            error_bound: None,
        }
    }
}

impl Manifest {
    pub(crate) fn new(
        program: &Program,
        options: Options,
        hashes: Hashes,
        error: Option<ScoreError>,
        bounds: Option<Vec<f64>>,
    ) -> Self {
        let mut outputs: Vec<PortEntry> = program.outputs.iter().map(PortEntry::of).collect();
        for (output, bound) in outputs.iter_mut().zip(bounds.unwrap_or_default()) {
            output.error_bound = Some(bound).filter(|bound| bound.is_finite());
        }
        let (measured, seeded) = if hashes.data.is_some() { (error, None) } else { (None, error) };
        Manifest {
            format: FORMAT.into(),
            version: VERSION,
            generator: concat!("trigsmith ", env!("CARGO_PKG_VERSION")).into(),
            name: options.name.clone().unwrap_or_default(),
            inputs: program.inputs.iter().map(PortEntry::of).collect(),
            outputs,
            latency_cycles: None,
            interval: None,
            timing: None,
            estimate: None,
            tolerance: options.tolerance(),
            error_measured: measured.is_some(),
            score_error: measured.map(|error| error.overall.value),
            tail_error: measured.map(|error| error.tail.value),
            seeded_score_error: seeded.map(|error| error.overall.value),
            error_rows: error.map_or(0, |error| error.rows),
            saturation: Saturation::default(),
            options,
            hashes,
            files: vec![],
        }
    }

    /// The names of the ports that another design does not have in the same place and format.
    pub(super) fn ports_unlike(&self, other: &Manifest) -> Vec<String> {
        let bare = |port: &PortEntry| PortEntry { error_bound: None, ..port.clone() };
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
