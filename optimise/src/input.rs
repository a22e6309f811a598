//! How features enter a model whose formats are pinned.

use trigsmith_model::{Format, Model, Op, Rounding, Value};

/// The terms on which one feature arrives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputQuantiser {
    /// Its port, if that is not free to choose.
    pub declared: Option<Format>,
    /// Whether a chosen port must have a code for a missing value.
    pub may_be_missing: bool,
    /// What a missing value counts as.
    pub fill: f64,
}

impl InputQuantiser {
    /// The step nearest above `wanted` that hardware gets by dropping bits.
    pub fn step_from(&self, wanted: f64) -> f64 {
        let base = self.declared.map_or(1.0, |port| port.step);
        let power = libm::log2(wanted / base).ceil().clamp(-200.0, 200.0) as i32;
        libm::ldexp(base, if self.declared.is_some() { power.max(0) } else { power })
    }

    /// An unsigned format that starts near `start`. Behind a declared port it only drops low bits
    /// and saturates, and none of that port's codes falls on a tie.
    pub fn format(&self, bits: u32, step: f64, start: f64) -> Format {
        let (origin, rounding) = match self.declared {
            Some(port) => (port.offset + (step - port.step) / 2.0, Rounding::HalfUp),
            None => (0.0, Rounding::HalfEven),
        };
        let offset = origin + ((start - origin) / step).round() * step;
        Format { bits, rounding, ..Format::covering(0, 0, step, offset) }
    }

    /// The port that `formats` are taken from, and those as they follow from it by dropping bits
    /// and saturating. The coarsest is then its top bits.
    fn port(&self, formats: &[Format]) -> (Format, Vec<Format>) {
        let used = || formats.iter().filter(|format| format.bits > 0);
        let by_step = |a: &&Format, b: &&Format| a.step.total_cmp(&b.step);
        let mut port = *used().next().unwrap_or(&formats[0]);
        let mut own = formats.to_vec();
        if let (Some(fine), Some(coarse), 2..) =
            (used().min_by(by_step), used().max_by(by_step), used().count())
        {
            let [low, high] = crate::sample::hull(used().map(Format::limits));
            let edge =
                coarse.offset - if coarse.step > fine.step { coarse.step / 2.0 } else { 0.0 };
            let start = edge - ((edge - low) / coarse.step).ceil().max(0.0) * coarse.step;
            port = Format::covering(0, ((high - start) / fine.step) as i64, fine.step, start);
            for format in own.iter_mut().filter(|f| f.step > port.step && self.declared.is_none()) {
                (format.offset, format.rounding) =
                    (format.offset - port.step / 2.0, Rounding::HalfUp);
            }
        }
        if self.may_be_missing {
            port = Format { bits: port.bits + 1, missing: Some((2 << port.bits) - 1), ..port };
        }
        (self.declared.unwrap_or(port), own)
    }
}

/// Appends the ports to a model that has only its inputs, and gives the features in the `formats`.
/// Those go through the inputs in turn, once or more.
pub(crate) fn push_ports(
    model: &mut Model,
    inputs: &[InputQuantiser],
    formats: &mut [Format],
) -> Value {
    let mut ports = vec![];
    for (at, input) in inputs.iter().enumerate() {
        let (port, own) =
            input.port(&formats[at..].iter().step_by(inputs.len()).copied().collect::<Vec<_>>());
        formats[at..]
            .iter_mut()
            .step_by(inputs.len())
            .zip(own)
            .for_each(|(format, own)| *format = own);
        ports.push(port);
    }
    model.accepts_missing = ports.iter().any(|port| port.missing.is_some());
    model.push(Op::Quantise { input: Value::INPUTS, formats: ports.clone() });
    if model.accepts_missing {
        let values =
            inputs.iter().zip(&ports).map(|(input, port)| port.round(input.fill)).collect();
        model.push(Op::Fill { input: model.output(), values });
    }
    if formats.len() > ports.len() {
        let indices = (0..formats.len()).map(|at| at % ports.len()).collect();
        model.push(Op::Gather { input: model.output(), indices });
    }
    if ports != formats {
        model.push(Op::Quantise { input: model.output(), formats: formats.to_vec() });
    }
    model.output()
}
