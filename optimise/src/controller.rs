//! The one interface of an optimiser, and the one loop that steers it to a goal, by false position.
//!
//! An optimiser only aims, by its own estimate of an error or an area. Each model that it gives is
//! built and measured, and the aim is corrected until the measure just meets the goal.

use trigsmith_model::Model;

use crate::{Change, Result};

/// The most that the aim changes by in one correction.
const STRIDE: f64 = 2.0;
/// Aims that are closer than this give the same design.
const RESOLUTION: f64 = 1.005;

/// A method that trades a model's error against its cost.
pub(crate) trait Optimiser: Send {
    /// A model of about the score error, or the LUTs, `aim`. It may go on from its last one. An
    /// error says why it has none.
    fn fit(&mut self, aim: f64) -> Result<Fitted>;
}

/// An optimiser that suits a model.
pub(crate) struct Entrant<'a> {
    pub name: &'static str,
    pub change: Change,
    pub optimiser: Box<dyn Optimiser + 'a>,
}

/// What an optimiser gives.
pub(crate) struct Fitted {
    /// An ordinary model, whose formats are pinned where the optimiser chose them.
    pub model: Model,
    /// Its loss on labels, to compare it with others of the same training set.
    pub loss: f32,
}

impl From<Model> for Fitted {
    fn from(model: Model) -> Self {
        Fitted { model, loss: 0.0 }
    }
}

/// The aims that were tried, each with its excess: the measure as a share of what is allowed.
pub(crate) struct Controller {
    first: f64,
    trials: Vec<[f64; 2]>,
}

impl Controller {
    pub fn new(first_aim: f64) -> Self {
        Controller { first: first_aim, trials: vec![] }
    }

    /// Makes attempts until an excess is in the `window`. `patience` has the most attempts once one
    /// is under the window's top, and the most in all. An attempt with no excess ends the search.
    pub fn steer(
        &mut self,
        [low, high]: [f64; 2],
        patience: [usize; 2],
        mut attempt: impl FnMut(f64) -> Result<Option<f64>>,
    ) -> Result<()> {
        for count in 0..patience[1] {
            let best = self
                .trials
                .iter()
                .map(|[_, excess]| *excess)
                .filter(|&e| e <= high)
                .reduce(f64::max);
            if best.is_some_and(|best| best >= low || count >= patience[0]) {
                break;
            }
            let Some(aim) = self.next_aim(low.midpoint(high), high) else { break };
            let Some(excess) = attempt(aim)? else { break };
            self.trials.push([aim, excess.clamp(1e-6, 1e6)]);
        }
        Ok(())
    }

    /// By false position on logarithms, once the target is bracketed. There is none if no aim is
    /// left between the two, or if lowering the aim has stopped helping.
    fn next_aim(&self, target: f64, most: f64) -> Option<f64> {
        let Some(&[aim, excess]) = self.trials.last() else { return Some(self.first) };
        let by_aim = |a: &[f64; 2], b: &[f64; 2]| a[0].total_cmp(&b[0]);
        let passing = self.trials.iter().copied().filter(|trial| trial[1] <= most).max_by(by_aim);
        let is_above =
            |trial: &[f64; 2]| trial[1] > most && passing.is_none_or(|pass| trial[0] > pass[0]);
        match (passing, self.trials.iter().copied().filter(is_above).min_by(by_aim)) {
            (Some([a, under]), Some([b, over])) => {
                let share = libm::log(target / under) / libm::log(over / under);
                (b / a > RESOLUTION).then(|| a * libm::pow(b / a, share.clamp(0.15, 0.85)))
            }
            _ => {
                // The excess may follow the aim less than in proportion.
                let slope = match self.trials[..] {
                    [.., [before, then], _] => libm::log(excess / then) / libm::log(aim / before),
                    _ => 1.0,
                };
                let is_stuck =
                    passing.is_none() && self.first / aim > STRIDE * STRIDE && slope < 0.1;
                let slope = if slope.is_nan() { 1.0 } else { slope.clamp(0.4, 1.0) };
                let factor = libm::pow(target / excess, slope.recip());
                (!is_stuck).then(|| aim * factor.clamp(STRIDE.recip(), STRIDE))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excesses(excess: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut controller = Controller::new(1.0);
        controller.steer([0.97, 1.0], [12, 12], |aim| Ok(Some(excess(aim)))).unwrap();
        controller.trials.iter().map(|trial| trial[1]).collect()
    }

    #[test]
    fn it_reaches_the_window_from_either_side_whatever_the_slope() {
        for (scale, power) in [(0.3, 1.0), (2.5, 0.5), (1.4, 3.0), (0.6, 0.4)] {
            let tried = excesses(|aim| scale * libm::pow(aim, power));
            assert!(tried.len() <= 7 && (0.97..=1.0).contains(tried.last().unwrap()), "{tried:?}");
        }
    }

    #[test]
    fn it_stops_at_a_cliff_and_gives_up_on_a_floor() {
        let tried = excesses(|aim| if aim < 0.8 { 0.5 } else { 1.5 });
        assert!(tried.contains(&0.5), "{tried:?}");
        assert!(excesses(|aim| 3.0 + 0.01 * aim).len() <= 4);
    }
}
