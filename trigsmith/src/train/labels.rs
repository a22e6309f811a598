//! From labels and weights to a sample, with the checks that a careful analysis makes.

use trigsmith_data::{Classes, Labels};
use trigsmith_trainer::{Sample, Targets};

use super::{Options, Task};
use crate::{Error, Progress, Result};

const MAX_CLASSES: usize = 256;
/// The fewest events, in all and in each class, in which a perfect separation is no accident.
const LARGE_SAMPLE: usize = 1000;
const LARGE_CLASS: usize = 10;
/// How many times heavier one class may be than another before `--balance` is suggested.
const LOPSIDED: f64 = 100.0;

/// What the labels ask a model to learn.
pub(super) fn targets(labels: Labels, task: Task, options: &Options) -> Result<Targets> {
    match (task, labels) {
        (Task::Regression, _) if options.balance || options.signal_label.is_some() => {
            Err(Error::invalid("[[balance]] and [[signal_label]] do not apply to a regression"))
        }
        (Task::Regression, Labels::Numbers(numbers)) => Ok(Targets::Quantities {
            outputs: 1,
            values: numbers.iter().map(|&y| y as f32).collect(),
        }),
        (Task::Regression, Labels::Text(_)) => {
            Err(Error::invalid("a regression needs numbers in [[label]], and some labels are text"))
        }
        (Task::Classification, labels) => {
            let fractions =
                matches!(&labels, Labels::Numbers(all) if all.iter().any(|y| y.fract() != 0.0));
            let Classes { names: mut classes, indices: mut labels } = labels.classes();
            if classes.len() > MAX_CLASSES || (fractions && classes.len() > 2) {
                return Err(Error::invalid(format!(
                    "the label has {} distinct values, and classes are up to {MAX_CLASSES} words or \
                     whole numbers; for a quantity, add [[task=regression]]",
                    classes.len()
                )));
            }
            check_spellings(&classes)?;
            if signal_is_first(&classes, options)? {
                classes.reverse();
                labels.iter_mut().for_each(|label| *label = 1 - *label);
            }
            Ok(Targets::Labels { classes, labels })
        }
    }
}

/// Refuses labels that differ only in case.
fn check_spellings(classes: &[String]) -> Result<()> {
    let mut seen = std::collections::HashMap::new();
    for class in classes {
        if let Some(other) = seen.insert(class.to_lowercase(), class) {
            return Err(Error::invalid(format!(
                "the labels {other:?} and {class:?} differ only in case; spell them alike if they \
                 are one class, and rename one if they are two"
            )));
        }
    }
    Ok(())
}

fn signal_is_first(classes: &[String], options: &Options) -> Result<bool> {
    let usual = |name: &String| ["s", "sig", "signal"].contains(&name.to_lowercase().as_str());
    match (classes, &options.signal_label) {
        ([first, second], None) => Ok(usual(first) && !usual(second)),
        ([first, _], Some(signal)) if classes.contains(signal) => Ok(first == signal),
        (_, None) => Ok(false),
        (_, Some(signal)) => Err(Error::invalid(format!(
            "[[signal_label]] is {signal:?}, but must be one of two labels, and they are {classes:?}"
        ))),
    }
}

/// Checks that every class has some net weight, balances the classes if asked, and says how
/// negative weights are treated.
pub(super) fn weigh(sample: Sample, balance: bool, progress: &dyn Progress) -> Result<Sample> {
    let (classes, weights) = (sample.classes(), sample.weights());
    let mut totals = vec![0.0; classes.len().max(1)];
    for (event, &weight) in weights.iter().enumerate() {
        totals[sample.class(event)] += f64::from(weight);
    }
    if let Some(class) = totals.iter().position(|&total| total <= 0.0) {
        let whose =
            classes.get(class).map_or("the events".into(), |name| format!("class {name:?}"));
        return Err(Error::invalid(format!("the weights of {whose} do not add up to more than 0")));
    }
    let negative = weights.iter().filter(|&&weight| weight < 0.0).count();
    if negative > 0 {
        progress.note(&format!(
            "{negative} events have negative weights; they count against their label"
        ));
    }
    if balance {
        let scaled =
            weights.iter().enumerate().map(|(e, &w)| f64::from(w) / totals[sample.class(e)]);
        return sample.with_weights(&scaled.collect::<Vec<_>>());
    }
    if totals.iter().any(|light| totals.iter().any(|heavy| light * LOPSIDED < *heavy)) {
        progress.note(&format!(
            "one class weighs over {LOPSIDED} times more than another; [[balance]] may train better"
        ));
    }
    Ok(sample)
}

/// Refuses a feature that tells the classes apart by itself, as bookkeeping columns do.
pub(super) fn refuse_giveaways(sample: &Sample) -> Result<()> {
    let (width, classes) = (sample.width(), sample.classes().len());
    if sample.len() < LARGE_SAMPLE || classes == 0 {
        return Ok(());
    }
    let mut counts = vec![0; classes];
    let mut lows = vec![f32::INFINITY; classes * width];
    let mut highs = vec![f32::NEG_INFINITY; classes * width];
    for (event, row) in sample.rows().enumerate() {
        let class = sample.class(event);
        counts[class] += 1;
        let ends = lows[class * width..].iter_mut().zip(&mut highs[class * width..]);
        for ((low, high), &value) in ends.zip(row) {
            // Being missing can give a class away too, so it counts as the lowest value.
            let value = if value.is_nan() { f32::MIN } else { value };
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    let separates = |feature: &usize| {
        let ends = (*feature..lows.len()).step_by(width).map(|at| (lows[at], highs[at]));
        let mut ranges: Vec<_> = ends.collect();
        ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranges.windows(2).all(|pair| pair[0].1 < pair[1].0)
    };
    let names: Vec<_> =
        (0..width).filter(separates).map(|f| format!("{:?}", sample.names()[f])).collect();
    if names.is_empty() || counts.iter().any(|&count| count < LARGE_CLASS) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "column {} separates the classes perfectly on its own, so it is likely bookkeeping that \
         real events lack; name it in [[exclude]], or ask for it in [[features]]",
        names.join(" and column ")
    )))
}
