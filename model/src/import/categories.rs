//! Categorical features. Trees test category codes; a model trained on a data frame also stores
//! the value that each code stands for, and the user's columns hold those values.

use super::boundary::Set;
use super::errors::entry;
use crate::{Input, Result};

/// The inputs of a model whose splits may test categories.
pub(super) struct Columns {
    pub inputs: Vec<Input>,
    /// For each feature, the value of each code. Empty where the column holds the codes.
    values: Vec<Vec<f64>>,
}

/// A data frame's categories for one column.
pub(super) enum Stored {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Columns {
    pub fn new(inputs: Vec<Input>) -> Self {
        Columns { values: vec![vec![]; inputs.len()], inputs }
    }

    /// Takes whole numbers as they are in the data frame. Anything else must come as its code.
    pub fn store(&mut self, feature: usize, stored: Stored, notes: &mut Vec<String>) -> Result<()> {
        let name = match &entry(&self.inputs, feature, "features")?.name {
            Some(name) => format!("{name:?}"),
            None => feature.to_string(),
        };
        let spelt = match stored {
            Stored::Numbers(values) if values.iter().all(|value| value.fract() == 0.0) => {
                if values.iter().enumerate().any(|(code, value)| code as f64 != *value) {
                    notes.push(format!(
                        "Feature {name} takes the values that it had in the data frame, not their codes."
                    ));
                    self.values[feature] = values;
                }
                return Ok(());
            }
            Stored::Numbers(values) => values.iter().map(f64::to_string).collect(),
            Stored::Text(texts) => texts,
        };
        let codes =
            spelt.iter().take(3).enumerate().map(|(code, text)| format!("{code} for {text:?}"));
        let (codes, more) =
            (codes.collect::<Vec<_>>().join(", "), if spelt.len() > 3 { " and so on" } else { "" });
        notes.push(format!("Feature {name} takes its data frame's category codes: {codes}{more}."));
        Ok(())
    }

    /// The values of a feature that fall in one of these categories. `whole` is how the framework
    /// makes a whole number of a value.
    pub fn members(
        &mut self,
        feature: usize,
        codes: impl Iterator<Item = usize>,
        whole: fn(f64) -> f64,
    ) -> Result<Set> {
        let values = entry(&self.values, feature, "features")?;
        self.inputs[feature].categorical = true;
        let value = |code: usize| {
            if values.is_empty() { Some(code as f64) } else { values.get(code).copied() }
        };
        let mut members: Vec<_> = codes.filter_map(value).collect();
        members.sort_by(f64::total_cmp);
        let runs = members.chunk_by(|a, b| b - a <= 1.0);
        Ok(Set::union(runs.map(|run| Set::between(whole, run[0], run[run.len() - 1]))))
    }
}
