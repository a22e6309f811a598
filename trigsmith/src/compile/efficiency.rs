//! The options of `compile --max-efficiency-loss`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use trigsmith_data::stats::Rate;

use crate::{Error, Model, Result};

/// A share of all signal events, written as `0.5%` or `0.005`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
        let share = number.trim().parse().map(|number: f64| Share(number / whole));
        share.map_err(|_| "give a share of the signal, such as 0.5% or 0.005")
    }
}

/// A limit on what the design may lose at a trigger's working point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default)]
pub struct EfficiencyLimit {
    /// Find the smallest design that loses at most this share of the signal at --rate, such as 0.5%
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", allow_hyphen_values = true))]
    pub max_efficiency_loss: Option<Share>,
    /// The background rate of that working point, such as 100kHz
    #[cfg_attr(feature = "cli", arg(long))]
    pub rate: Option<Rate>,
    /// The rate of background events before the cut [default: 40MHz]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub input_rate: Option<Rate>,
}

impl EfficiencyLimit {
    /// The most loss, and the share of the background that may pass, if there is a limit.
    pub(crate) fn terms(&self) -> Result<Option<(f64, f64)>> {
        let input = self.input_rate.unwrap_or(Rate::LHC);
        let cause = match (self.max_efficiency_loss, self.rate) {
            (None, None) if self.input_rate.is_none() => return Ok(None),
            (None, _) => "[[rate]] and [[input_rate]] are for [[max_efficiency_loss]]".into(),
            (Some(_), None) => "[[max_efficiency_loss]] needs [[rate]], such as 100kHz".into(),
            (Some(Share(loss)), _) if !(loss > 0.0 && loss < 1.0) => {
                "[[max_efficiency_loss]] must be above 0 and below 100%".into()
            }
            (Some(Share(loss)), Some(rate)) if rate < input => {
                return Ok(Some((loss, rate.hertz() / input.hertz())));
            }
            (_, Some(rate)) => format!("[[rate={rate}]] must be below the input rate of {input}"),
        };
        Err(Error::invalid(cause))
    }
}

/// The output that is cut on.
pub(super) fn cut_output(model: &Model, class: Option<usize>) -> Result<usize> {
    match (model.outputs(), class) {
        (1, _) => Ok(0),
        (outputs, Some(class)) if class < outputs => Ok(class),
        (outputs, _) => Err(Error::invalid(format!(
            "[[max_efficiency_loss]] needs [[class]], the output that is cut on: 0 to {}",
            outputs - 1
        ))),
    }
}
