//! A model as bytes in memory, for a front that sends it to another process.

use trigsmith_codegen::fixed::Program;

use crate::{Compiled, Error, Model, Predictor, Result};

impl Predictor {
    /// The float model's file, followed for a fixed model by its program and its manifest.
    pub fn to_parts(&self) -> Vec<Vec<u8>> {
        let mut parts = vec![self.model().to_json()];
        if let Predictor::Fixed(compiled) = self {
            let manifest = serde_json::json!(compiled.manifest).to_string();
            parts.extend([compiled.program.to_text(), manifest.into()]);
        }
        parts
    }

    /// The inverse of [`Predictor::to_parts`].
    pub fn from_parts(parts: &[Vec<u8>]) -> Result<Self> {
        match parts {
            [model] => Ok(Model::from_json(model)?.into()),
            [model, program, manifest] => {
                let (model, program) = (Model::from_json(model)?, Program::from_text(program)?);
                let manifest = serde_json::from_slice(manifest).map_err(Error::invalid)?;
                Ok(Compiled::new(model, program, manifest)?.into())
            }
            _ => Err(Error::invalid("these are not the parts of a model")),
        }
    }
}
