//! `train`: from events to a float model, and a measure of how good it is.
//!
//! All that is common to the kinds of model is done here, once: reading, labels, weights, the
//! teacher and the checks of quality. The methods themselves are in the trainer.

mod budget;
mod check;
mod labels;
mod method;
mod options;
mod outliers;
mod table;
mod targets;
mod teacher;

use trigsmith_data::Features;
pub use trigsmith_trainer::quality::Quality;
use trigsmith_trainer::{Sample, Targets};

pub use self::budget::{BudgetOptions, Front, Size};
use self::check::Training;
use self::method::Method;
pub use self::options::{ClassicOptions, Distance, Kind, Options, Task, TreeOptions};
use self::table::Table;
use self::teacher::Teacher;
use crate::{CheckedModel, Columns, Error, Events, Missing, Model, Progress, Result};

/// What training gives.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model, fitted to all rows but those that early stopping watched.
    pub model: CheckedModel,
    /// The number of rows.
    pub rows: usize,
    /// How good the method is, unless the checks were turned off or there were too few rows.
    pub quality: Option<Quality>,
    /// What the model takes of an FPGA, if it was trained for a budget.
    pub size: Option<Size>,
    /// The other models of a sweep, the largest first.
    pub smaller: Vec<Trained>,
}

/// Trains on the files that `columns` or `options` name.
pub fn train(options: &Options, columns: &Columns, progress: &dyn Progress) -> Result<Trained> {
    let job = Job::new(options, columns, progress)?;
    job.run(Table::read(options, &job.columns, job.features(), progress)?)
}

/// Trains on events in memory. Of `columns`, `features`, `exclude` and `missing` apply.
pub fn train_events(
    options: &Options,
    columns: &Columns,
    events: Events,
    progress: &dyn Progress,
) -> Result<Trained> {
    let job = Job::new(options, columns, progress)?;
    job.run(Table::of(events, &job.columns, job.features())?)
}

struct Job<'a> {
    options: &'a Options,
    columns: Columns,
    teacher: Option<Teacher>,
    progress: &'a dyn Progress,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options, columns: &Columns, progress: &'a dyn Progress) -> Result<Self> {
        options.check()?;
        let load = |given| Teacher::load(given, options.task, progress);
        let teacher = options.teacher.as_ref().map(load).transpose()?;
        let inherited = teacher.as_ref().and_then(|teacher| teacher.model.missing_marker);
        let inherited = inherited.map(Missing::Number);
        let columns = Columns { missing: columns.missing.or(inherited), ..columns.clone() };
        Ok(Job { options, columns, teacher, progress })
    }

    fn features(&self) -> Features {
        self.teacher.as_ref().map_or(Features::All, Teacher::features)
    }

    fn run(&self, table: Table) -> Result<Trained> {
        let method = Method::new(self.options, &table.names)?;
        self.teacher.iter().try_for_each(|teacher| teacher.check(&table))?;
        if let (Some(place), kind @ (Kind::Qda | Kind::Knn)) =
            (&table.first_missing, self.options.kind)
        {
            return Err(Error::invalid(format!(
                "{place} is missing, which {kind} does not take; name the column in [[exclude]], or \
                 train trees or a network"
            )));
        }
        let labelled = table.labels.is_some() || !self.options.targets.is_empty();
        let truth = self.sample(table)?;
        self.teacher.iter().filter(|_| labelled).try_for_each(|t| t.check_labels(&truth))?;
        let taught = self.teacher.as_ref().map(|t| t.teach(&truth, self.progress)).transpose()?;
        let sample = taught.as_ref().unwrap_or(&truth);
        let truth = if labelled { &truth } else { sample };
        let train = |luts| Training { job: self, method: &method, sample, truth, luts }.run();
        let mut budgets = self.options.budget.budgets().into_iter();
        let mut trained = train(budgets.next())?;
        for luts in budgets {
            match train(Some(luts)) {
                Err(cause) if !cause.is_cancelled() => {
                    self.progress.note(&format!("the sweep ends here: {}", cause.message()));
                    break;
                }
                smaller => trained.smaller.push(smaller?),
            }
        }
        Ok(trained)
    }

    /// The events with their labels and final weights. A teacher's events need no labels.
    fn sample(&self, mut table: Table) -> Result<Sample> {
        let options = self.options;
        if let Some(name) = self.columns.weight.as_ref().filter(|name| table.names.contains(name)) {
            return Err(Error::invalid(format!(
                "column {name:?} is both a feature and [[weight]]"
            )));
        }
        let task = self.teacher.as_ref().map(Teacher::task_of_labels).or(options.task);
        let rows = table.rows();
        let targets = match table.labels.take() {
            labels if !options.targets.is_empty() => {
                targets::take(&mut table, labels.is_some(), options)?
            }
            Some(labels) => labels::targets(labels, task.unwrap_or(Task::Classification), options)?,
            None if self.teacher.is_some() && !options.balance => {
                Targets::Quantities { outputs: 1, values: vec![0.0; rows] }
            }
            None => return Err(Error::invalid("give [[label]], or [[signal]] and [[background]]")),
        };
        if let Targets::Labels { classes, .. } = &targets
            && let [background, signal] = &classes[..]
            && signal != "1"
        {
            self.progress
                .note(&format!("{signal:?} is the signal, and {background:?} the background"));
        }
        let sample = Sample::new(table.names, table.features, targets, table.weights.as_deref())?;
        if self.columns.features.is_empty() && self.teacher.is_none() {
            labels::refuse_giveaways(&sample)?;
        }
        if options.scales_features() && self.columns.missing != Some(Missing::None) {
            outliers::refuse_wild_values(&sample)?;
        }
        labels::weigh(sample, options.balance, self.progress)
    }

    /// Adds to a fitted model what its method does not know.
    fn finish(&self, mut model: Model) -> Result<CheckedModel> {
        model.missing_marker =
            self.columns.missing.and_then(Missing::number).filter(|x| x.is_finite());
        if !self.options.signal.is_empty() {
            model.classes.clear();
        }
        self.teacher.iter().for_each(|teacher| teacher.hand_on(&mut model));
        CheckedModel::new(model).map_err(|error| error.at("the fit failed"))
    }
}
