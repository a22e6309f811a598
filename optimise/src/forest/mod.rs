//! The optimisers of forests. `prune` only cuts back and refits the trees that there are, and suits
//! any forest. `regrow` also moves their thresholds and grows them anew, and is nearly always the
//! cheaper where it can meet the tolerance.

mod monotonic;
mod ports;
mod prune;
mod regrow;
mod sums;
mod teacher;

use std::sync::Arc;

use trigsmith_codegen::fixed::Program;

use self::prune::Pruner;
pub(crate) use self::regrow::Booster;
use self::regrow::Regrower;
use self::teacher::Teacher;
pub(crate) use self::teacher::{Port, rows_to_fit};
use crate::Change;
use crate::controller::Entrant;
use crate::job::Job;

/// The optimisers, if the job's model is one forest. `rounded` has the ports that it would have
/// without them.
pub(crate) fn entrants<'a>(job: &Job<'a>, rounded: &Program) -> Vec<Entrant<'a>> {
    let Some(teacher) = Teacher::of(job, rounded).map(Arc::new) else { return vec![] };
    let regrower = Box::new(Regrower::new(Arc::clone(&teacher), job.request.progress));
    vec![
        Entrant { name: "pruning", change: Change::Pruned, optimiser: Box::new(Pruner(teacher)) },
        Entrant { name: "regrowing", change: Change::Refitted, optimiser: regrower },
    ]
}
