//! How features enter a model whose formats are pinned.

use trigsmith_model::{Format, Model, Op, Rounding, Value};

/// The terms on which one feature arrives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inlet {
    /// Its port, if that is not free to choose.
    pub declared: Option<Format>,
    /// Whether a chosen port must have a code for a missing value.
    pub may_be_missing: bool,
    /// What a missing value counts as.
    pub fill: f64,
}

impl Inlet {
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
        Format { bits, signed: false, step, offset, missing: None, rounding }
    }

    fn port(&self, format: Format) -> Format {
        self.declared.unwrap_or(match self.may_be_missing {
            true => {
                Format { bits: format.bits + 1, missing: Some((2 << format.bits) - 1), ..format }
            }
            false => format,
        })
    }
}

/// Appends the ports to a model that has only its inputs, and gives the features in `formats`.
pub(crate) fn push_ports(model: &mut Model, inlets: &[Inlet], formats: &[Format]) -> Value {
    let ports: Vec<Format> = inlets.iter().zip(formats).map(|(inlet, &f)| inlet.port(f)).collect();
    model.accepts_missing = ports.iter().any(|port| port.missing.is_some());
    model.push(Op::Quantise { input: Value::INPUTS, formats: ports.clone() });
    if model.accepts_missing {
        let on_grid = |(inlet, port): (&Inlet, &Format)| {
            port.encode(inlet.fill).map_or(0.0, |code| port.value(code))
        };
        let values = inlets.iter().zip(&ports).map(on_grid).collect();
        model.push(Op::Fill { input: model.output(), values });
    }
    if ports != formats {
        model.push(Op::Quantise { input: model.output(), formats: formats.to_vec() });
    }
    model.output()
}
