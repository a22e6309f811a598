//! Models that carry their own fixed point: what `compile` follows of them.

use serde::{Deserialize, Serialize};

use crate::{Error, Format, Model, Op, Result, Value, repeating};
use trigsmith_common::ErrorKind;

/// What the source's firmware computes, where that is not what the source predicts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Firmware {
    /// These operations, on the same inputs.
    Ops(Vec<Op>),
    /// Something that is not reproduced, for this reason.
    Unsupported(String),
}

impl Model {
    /// Whether the model rounds some value to a format of its own.
    pub fn pins_formats(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Quantise { .. } | Op::Wrap { .. }))
    }

    /// The model that the source's firmware computes.
    pub fn as_firmware(mut self) -> Result<Model> {
        match self.firmware.take() {
            None => Ok(self),
            Some(Firmware::Ops(ops)) => Ok(Model { ops, ..self }),
            Some(Firmware::Unsupported(cause)) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{cause}; [[requantise]] derives new formats in place of the file's"),
            )),
        }
    }

    /// If all that the model does with its inputs is to wrap them, makes it saturate them, as ports
    /// do, and says so. Ports that are `declared` otherwise leave the wrapping to the model.
    pub fn saturate_ports(&mut self, declared: &[Option<Format>]) -> bool {
        let [(value, Op::Wrap { formats, .. })] =
            self.readers(Value::INPUTS).collect::<Vec<_>>()[..]
        else {
            return false;
        };
        let is_same = |(at, port): (usize, &Option<Format>)| *port == Some(*repeating(formats, at));
        let saturates = declared.contains(&None) || declared.iter().enumerate().all(is_same);
        if saturates {
            self.ops[value.0] = Op::Quantise { input: Value::INPUTS, formats: formats.clone() };
        }
        saturates
    }

    /// The model without its rounding. Its values keep their limits, which training has relied on.
    pub fn without_formats(mut self) -> Model {
        for op in &mut self.ops {
            if let Op::Quantise { input, formats } | Op::Wrap { input, formats } = op {
                *op = Op::Clip {
                    input: *input,
                    limits: formats.iter().map(Format::limits).collect(),
                };
            }
        }
        Model { firmware: None, ..self }
    }
}
