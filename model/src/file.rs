//! trigsmith's own model file.

use crate::json::Stored;
use crate::{Error, Model, Result};

const FILE: Stored = Stored { name: Model::FORMAT, newest: 1 };

impl Model {
    /// The name that a model's file starts by giving its format.
    pub const FORMAT: &str = "trigsmith-model";

    /// The bytes of the model's file. The same model always gives the same bytes.
    pub fn to_json(&self) -> Vec<u8> {
        FILE.write(1, self)
    }

    /// Reads and checks a file that [`Model::to_json`] wrote.
    pub fn from_json(bytes: &[u8]) -> Result<Model> {
        let model: Model = FILE.read(bytes).map_err(Error::Invalid)?;
        model.check()?;
        Ok(model)
    }
}
