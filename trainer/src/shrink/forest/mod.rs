//! Shrinks a forest, in two ways. `prune` only cuts back and refits the trees that there are, and
//! suits any forest. `regrow` also moves their thresholds and grows them anew, and is nearly always
//! the cheaper where it can meet the tolerance.

mod ports;
mod prune;
mod regrow;
mod tally;
mod teacher;

use std::sync::Arc;

use trigsmith_data::Cancelled;
use trigsmith_model::Model;

pub(crate) use self::regrow::Booster;
pub use self::regrow::Draft;
use self::teacher::Teacher;
pub(crate) use self::teacher::{Port, rows_to_fit};
use super::Job;

/// The models that pass, or none if the job's model is not a forest.
pub(super) fn shrink(job: &Job) -> Result<Vec<Model>, Cancelled> {
    let Some(teacher) = Teacher::of(job).map(Arc::new) else { return Ok(vec![]) };
    let (pruned, regrown) =
        rayon::join(|| prune::shrink(job, &teacher), || regrow::shrink(job, &teacher));
    Ok([pruned?, regrown?].into_iter().flatten().collect())
}
