//! `--targets`: a regression with several outputs, whose columns are read along with the features.

use trigsmith_trainer::Targets;

use super::table::Table;
use super::{Options, Task};
use crate::{Error, Result};

/// Takes the targets' columns out of the table's features.
pub(super) fn take(table: &mut Table, has_labels: bool, options: &Options) -> Result<Targets> {
    if has_labels
        || options.teacher.is_some()
        || options.balance
        || options.task == Some(Task::Classification)
    {
        return Err(Error::invalid(
            "[[targets]] is a regression on those columns, so it does not go with [[label]], [[signal]], \
             [[teacher]], [[balance]] or [[task=classification]]",
        ));
    }
    let width = table.names.len();
    let mut outputs = vec![];
    for pattern in &options.targets {
        let matches = |column: &usize| match pattern.strip_suffix('*') {
            Some(prefix) => table.names[*column].starts_with(prefix),
            None => table.names[*column] == *pattern,
        };
        let before = outputs.len();
        outputs.extend((0..width).filter(matches));
        if outputs.len() == before {
            return Err(Error::invalid(format!(
                "no column matches {pattern:?} in [[targets]]; with [[features]], list them there too"
            )));
        }
    }
    let mut is_output = vec![false; width];
    outputs.iter().for_each(|&column| is_output[column] = true);
    let inputs: Vec<usize> = (0..width).filter(|&column| !is_output[column]).collect();
    let pick = |columns: &[usize]| -> Vec<f32> {
        table
            .features
            .chunks(width)
            .flat_map(|row| columns.iter().map(|&column| row[column]))
            .collect()
    };
    let values = pick(&outputs);
    if let Some(at) = values.iter().position(|value| value.is_nan()) {
        let (name, event) = (&table.names[outputs[at % outputs.len()]], at / outputs.len() + 1);
        return Err(Error::invalid(format!("the target {name:?} of event {event} is missing")));
    }
    table.features = pick(&inputs);
    table.names = inputs.iter().map(|&column| table.names[column].clone()).collect();
    Ok(Targets::Quantities { outputs: outputs.len(), values })
}
