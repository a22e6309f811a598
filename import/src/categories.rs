//! Categorical features. Trees test category codes; a model trained on a data frame also stores
//! the value that each code stands for, and the user's columns hold those values.

use std::collections::HashSet;

use super::boundary::Set;
use super::errors::entry;
use crate::Result;
use trigsmith_model::Input;

/// The inputs of a model whose splits may test categories.
pub(super) struct Columns {
    pub inputs: Vec<Input>,
    /// For each feature, each value with its code. Empty where the column holds the codes.
    codes: Vec<Vec<(f64, usize)>>,
}

/// A data frame's categories for one column.
pub(super) enum Stored {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Stored {
    /// The values that the user's column holds, unless it holds the codes.
    fn values(&self) -> Option<&[f64]> {
        let Stored::Numbers(values) = self else { return None };
        let differ = values.iter().enumerate().any(|(code, value)| code as f64 != *value);
        (differ && values.iter().all(|value| value.fract() == 0.0)).then_some(values)
    }
}

impl Columns {
    pub fn new(inputs: Vec<Input>) -> Self {
        Columns { codes: vec![vec![]; inputs.len()], inputs }
    }

    fn name(&self, feature: usize) -> Result<String> {
        let name = entry(&self.inputs, feature, "features")?.name.as_ref();
        Ok(name.map_or(feature.to_string(), |name| format!("{name:?}")))
    }

    /// Takes whole numbers as they are in the data frame. Anything else must come as its code.
    pub fn store(&mut self, feature: usize, stored: Stored, notes: &mut Vec<String>) -> Result<()> {
        let name = self.name(feature)?;
        if let Some(values) = stored.values() {
            notes.push(format!(
                "Feature {name} takes the values that it had in the data frame, not their codes."
            ));
            self.codes[feature] = values.iter().copied().zip(0..).collect();
            return Ok(());
        }
        let spelt = match stored {
            Stored::Numbers(values) if values.iter().all(|value| value.fract() == 0.0) => {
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

    /// For a column that had `count` codes, and any one of some categories or none. If it is
    /// unordered and no value has two meanings, all those readings can hold at once.
    pub fn store_any(
        &mut self,
        feature: usize,
        readings: Vec<Option<Stored>>,
        (count, is_unordered): (usize, bool),
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let name = self.name(feature)?;
        let mut readings: Vec<_> =
            readings.iter().map(|r| r.as_ref().and_then(Stored::values)).collect();
        readings.dedup();
        match readings[..] {
            [None] => return Ok(()),
            [Some(values)] => return self.store(feature, Stored::Numbers(values.into()), notes),
            _ => {}
        }
        let pairs = |values: &Option<&[f64]>| {
            let value = |code: usize| values.map_or(code as f64, |values| values[code]);
            (0..count).map(|code| (value(code), code)).collect::<Vec<_>>()
        };
        let mut codes: Vec<(f64, usize)> = readings.iter().flat_map(pairs).collect();
        codes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        codes.dedup();
        if !is_unordered || codes.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            unsupported!(
                "the file does not say which columns were pandas categories, and feature {name} may \
                 have been one or not. Set the booster's `pandas_categorical` to None before you \
                 save it, and give each such column as its `.cat.codes`"
            );
        }
        notes.push(format!(
            "The file does not say whether feature {name} was a pandas category, so it takes the \
             values of either reading."
        ));
        self.codes[feature] = codes;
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
        let (known, codes) =
            (entry(&self.codes, feature, "features")?, HashSet::<_>::from_iter(codes));
        self.inputs[feature].categorical = true;
        let mut members: Vec<f64> = match known.is_empty() {
            true => codes.into_iter().map(|code| code as f64).collect(),
            false => {
                known.iter().filter(|(_, code)| codes.contains(code)).map(|(x, _)| *x).collect()
            }
        };
        members.sort_by(f64::total_cmp);
        let runs = members.chunk_by(|a, b| b - a <= 1.0);
        Ok(Set::union(runs.map(|run| Set::between(whole, run[0], run[run.len() - 1]))))
    }

    /// The values of a feature whose codes, if it has any, are in a set of numbers. A value that
    /// has no code is missing.
    pub fn ordered(&mut self, feature: usize, codes: Set, missing_inside: bool) -> Result<Set> {
        let known = entry(&self.codes, feature, "features")?.len();
        if known == 0 {
            return Ok(codes);
        }
        let unlike = (0..known).filter(|&code| codes.contains(code as f64) != missing_inside);
        let unlike = self.members(feature, unlike, f64::trunc)?;
        Ok(if missing_inside { unlike.complement() } else { unlike })
    }
}
