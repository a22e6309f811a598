//! A report in steps, so that the events can be shared out among machines.

use serde::{Deserialize, Serialize};
use trigsmith_data::stats::{self, Goal, Scored};

use super::scoring::{Question, RowCounts, Scorer, fixed};
use super::{Options, Report};
use crate::{Columns, Error, Events, Predictor, Progress, Result, Source};

/// A report between two rounds over the events. There are two rounds, or a few more if the scores
/// are so many that they are binned.
///
/// In each, [`Study::accumulate`] every part of the events, [`Statistics::merge`] the results
/// in any order,
/// and [`Study::absorb`] their sum. The report is the same to the last bit as that of [`super::report`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Study {
    pub(super) options: Options,
    pub(super) question: Question,
    /// From the first round.
    pub(super) counts: RowCounts,
    rounds: stats::Study,
}

/// One round's counts over some of the events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statistics {
    scores: stats::Statistics,
    counts: RowCounts,
}

impl Study {
    /// A study before its first round.
    pub fn new(predictor: &Predictor, options: &Options) -> Result<Self> {
        if let Some(rate) = options.rate
            && !(0.0 < rate.hertz() && rate <= options.input_rate())
        {
            let input = options.input_rate();
            return Err(Error::invalid(format!(
                "[[rate]] is {rate}, but only {input} come in ([[input_rate]])"
            )));
        }
        if options.event.is_some() && options.rate.is_some() && options.background_events.is_none()
        {
            return Err(Error::invalid(
                "a crossing with no candidate has no row, but counts in the rate: say how many \
                 crossings the background stands for with [[background_events]], or give \
                 [[background_events=rows]] if each has a row",
            ));
        }
        let question = Question::new(predictor.model(), options)?;
        let rounds = stats::Study::new(Goal {
            is_regression: matches!(question, Question::Quantity(_)),
            has_fixed: fixed(predictor).is_some(),
            budget: options.budget(),
            crossings: options.crossings(),
            distinct_scores: Goal::DISTINCT_SCORES,
        });
        Ok(Self { options: options.clone(), question, counts: RowCounts::default(), rounds })
    }

    /// This round's statistics of some events, which must not part the rows of one event.
    pub fn accumulate(
        &self,
        predictor: &Predictor,
        source: Source,
        progress: &dyn Progress,
    ) -> Result<Statistics> {
        self.accumulate_and_keep(predictor, source, progress, |_| Ok(()))
    }

    /// Ends a round with the statistics of all the events. `None` asks for another round.
    pub fn absorb(
        &mut self,
        predictor: &Predictor,
        statistics: Statistics,
    ) -> Result<Option<Report>> {
        if self.counts.rows == 0 {
            self.counts = statistics.counts;
        } else if ![0, self.counts.rows].contains(&statistics.counts.rows) {
            let (now, before) = (statistics.counts.rows, self.counts.rows);
            return Err(Error::invalid(format!(
                "this round has {now} rows, but the first had {before}"
            )));
        }
        let findings = self.rounds.absorb(statistics.scores)?;
        findings.map(|findings| Report::new(predictor, self, findings)).transpose()
    }

    pub(super) fn empty_statistics(&self) -> Statistics {
        Statistics { scores: self.rounds.empty_statistics(), counts: RowCounts::default() }
    }

    pub(super) fn accumulate_and_keep(
        &self,
        predictor: &Predictor,
        source: Source,
        progress: &dyn Progress,
        mut keep: impl FnMut(&Scored) -> Result<()> + Send,
    ) -> Result<Statistics> {
        let Statistics { mut scores, mut counts } = self.empty_statistics();
        let mut add = |scored: Scored| {
            scores.add(&scored);
            keep(&scored)
        };
        let mut scorer = Scorer::new(predictor, &self.question, &self.options);
        let mut waiting = Scored::default();
        self.each_block(predictor, source, progress, |rows, is_signal| {
            let marker = source.missing_marker(predictor.model());
            // One block is tallied, which is mostly one thread's work, while the next is scored.
            let (added, scored) = rayon::join(
                || add(std::mem::take(&mut waiting)),
                || scorer.score(rows, is_signal, &mut counts),
            );
            let mut scored = added.and(scored)?;
            scored.versus.iter_mut().filter(|x| Some(**x) == marker).for_each(|x| *x = f64::NAN);
            waiting = scorer.join(rows, scored)?;
            Ok(())
        })?;
        add(waiting)?;
        add(scorer.finish()?)?;
        Ok(Statistics { scores, counts })
    }

    /// Reads the source, or else the files of background and signal, and says which each block is.
    fn each_block(
        &self,
        predictor: &Predictor,
        source: Source,
        progress: &dyn Progress,
        mut each: impl FnMut(&Events, Option<bool>) -> Result<()>,
    ) -> Result<()> {
        let (model, options) = (predictor.model(), &self.options);
        let Source::Files(columns) = source else {
            let blocks = source.blocks(model, Vec::new(), progress)?;
            return blocks
                .filter(|rows| !matches!(rows, Ok(rows) if rows.rows() == 0))
                .try_for_each(|rows| each(&rows?, None));
        };
        let extras: Vec<_> = options.versus.iter().chain(&options.event).cloned().collect();
        let mut columns = columns.clone();
        if model.feature_names().is_none() {
            columns.exclude.extend(options.event.clone());
        }
        for (data, is_signal) in samples(&columns, options)? {
            let sample = Columns { data, ..columns.clone() };
            for rows in Source::Files(&sample).blocks(model, extras.clone(), progress)? {
                let rows = rows?;
                each(&rows, is_signal)?;
                // The first file's order holds for the other sample too.
                if model.feature_names().is_none() {
                    columns.features = rows.names;
                }
            }
        }
        Ok(())
    }
}

/// Lists of files, each with whether it is signal if no label says.
fn samples(
    columns: &Columns,
    options: &Options,
) -> Result<Vec<(Vec<std::path::PathBuf>, Option<bool>)>> {
    let problem = match (options.has_samples(), !columns.data.is_empty(), columns.label.is_some()) {
        (false, true, true) => return Ok(vec![(columns.data.clone(), None)]),
        (true, false, false) if !options.background.is_empty() => {
            let samples =
                [(options.background.clone(), Some(false)), (options.signal.clone(), Some(true))];
            return Ok(samples.into_iter().filter(|(files, _)| !files.is_empty()).collect());
        }
        (true, false, false) => "[[signal]] needs [[background]]",
        (true, ..) => {
            "[[background]] and [[signal]] stand in place of [[data]] and [[label]]; give one pair"
        }
        (false, ..) => "give [[data]] and [[label]], or the files of [[background]] and [[signal]]",
    };
    Err(Error::invalid(problem))
}

impl Statistics {
    /// Adds the same round's statistics of other events.
    pub fn merge(&mut self, other: Statistics) -> Result<()> {
        self.scores.merge(other.scores)?;
        self.counts += other.counts;
        Ok(())
    }

    pub(super) fn add_scored(&mut self, scored: &Scored) {
        self.scores.add(scored);
    }
}
