//! trigsmith's own model file.

use crate::json::Stored;
use crate::{CheckedModel, Error, Function, Link, Model, Op, Result};

const FILE: Stored = Stored { name: Model::FORMAT, newest: 2 };

impl Model {
    /// The name that a model's file starts by giving its format.
    pub const FORMAT: &str = "trigsmith-model";

    /// The bytes of the model's file. The same model always gives the same bytes.
    pub fn to_json(&self) -> Vec<u8> {
        FILE.write(if self.fits_version_1() { 1 } else { 2 }, self)
    }

    fn fits_version_1(&self) -> bool {
        let is_new = |op: &Op| match op {
            Op::Apply { function, .. } => {
                matches!(function, Function::Truncate | Function::Power { .. })
            }
            Op::Quantise { formats, .. } => formats.iter().any(|format| format.single_precision),
            _ => matches!(op, Op::Clip { .. } | Op::Wrap { .. }),
        };
        self.output_names.is_empty()
            && self.firmware.is_none()
            && self.inputs.iter().all(|input| input.label.is_none() && !input.integer)
            && !matches!(self.link, Link::Sort | Link::Heads(_))
            && !self.ops.iter().any(is_new)
    }

    /// Reads and checks a file that [`Model::to_json`] wrote.
    pub fn from_json(bytes: &[u8]) -> Result<CheckedModel> {
        CheckedModel::new(FILE.read(bytes).map_err(Error::invalid)?)
    }
}
