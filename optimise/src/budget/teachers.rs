//! The real events and many made ones like them, with targets that teachers give.

use rayon::prelude::*;
use trigsmith_data::{Progress, Unseen};
use trigsmith_model::{Input, Model, Task};
use trigsmith_trainer::network::{self, Kind, Options};
use trigsmith_trainer::{Sample, Targets};

use crate::Result;
use crate::sample::{augment, augmented_len};

/// How many float networks are averaged.
const NETWORKS: u64 = 4;

/// Gives the targets of any events, such as a trusted model's probabilities.
pub type Teach<'a> = &'a (dyn Fn(&Sample) -> Result<Sample> + Sync);

/// Float networks that stand in for a teacher, with one vote each.
pub(super) fn networks(
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<(Model, f64)>> {
    progress.start("Training float networks to learn from", None);
    let network = |number: u64| {
        let seed = options.seed.wrapping_mul(NETWORKS).wrapping_add(number);
        let hidden = options.hidden.clone().or(Some(vec![128, 64]));
        network::fit(
            Kind::Mlp,
            sample,
            &Options { seed, hidden, ..options.clone() },
            &Unseen(progress),
        )
        .map(|model| (model, 1.0))
    };
    (0..NETWORKS).into_par_iter().map(network).collect()
}

/// The events as a given teacher scores them.
pub(super) fn by(teach: Teach, sample: &Sample, seed: u64) -> Result<Sample> {
    teach(&enlarge(sample, 1, seed)?)
}

/// The events as the mean of some models scores them. Each has so many votes.
pub(super) fn by_mean_of(
    teachers: &[(Model, f64)],
    sample: &Sample,
    seed: u64,
    progress: &dyn Progress,
) -> Result<Sample> {
    let large = enlarge(sample, teachers.iter().map(|(model, _)| model.work()).sum(), seed)?;
    let outputs = sample.outputs();
    let mut scores = vec![0.0; large.len() * outputs];
    let all_votes: f64 = teachers.iter().map(|(_, votes)| votes).sum();
    for (teacher, votes) in teachers {
        let own = scores.iter_mut().zip(large.scores(teacher));
        own.for_each(|(sum, score)| *sum += score * votes / all_votes);
        progress.advance(0)?;
    }
    scores.chunks_mut(outputs).for_each(|event| teachers[0].0.link.apply(event));
    with_values(&large, sample, scores.into_iter().map(|score| score as f32).collect())
}

/// Gives the `real` events among those `taught` their own targets back.
pub(super) fn with_real_targets(taught: &Sample, real: &Sample) -> Result<Sample> {
    // Without the negative weights that correct them, the real targets would be biased.
    let is_unbiased = real.weights().iter().all(|&weight| weight >= 0.0);
    let targets = |event: usize| {
        let source = if is_unbiased && event < real.len() { real } else { taught };
        (0..real.outputs()).map(move |output| source.target(event, output))
    };
    with_values(taught, real, (0..taught.len()).flat_map(targets).collect())
}

/// The `events` with targets of the kind that `like` has.
fn with_values(events: &Sample, like: &Sample, values: Vec<f32>) -> Result<Sample> {
    events.with_targets(match like.task() {
        Task::Regression => Targets::Quantities { outputs: like.outputs(), values },
        _ => Targets::Probabilities { classes: like.classes().to_vec(), values },
    })
}

/// The sample and made events like it, whose targets are yet to be given.
fn enlarge(sample: &Sample, teacher_work: usize, seed: u64) -> Result<Sample> {
    let rows: Vec<f64> = sample.rows().flatten().map(|&x| f64::from(x)).collect();
    let count = augmented_len(sample.len(), sample.width(), teacher_work);
    let rows = augment(&rows, &vec![Input::default(); sample.width()], count, seed);
    let events = rows.len() / sample.width();
    // A teacher's targets have taken the negative weights into account.
    let weights: Vec<f64> =
        sample.weights().iter().cycle().take(events).map(|w| f64::from(w.abs())).collect();
    let blank = Targets::Quantities { outputs: 1, values: vec![0.0; events] };
    let features = rows.into_iter().map(|x| x as f32).collect();
    Sample::new(sample.names().to_vec(), features, blank, Some(&weights))
}
