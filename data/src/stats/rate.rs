//! Rates, as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Events per second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Rate(pub f64);

/// Each unit with its power of ten, the largest first.
const UNITS: [(&str, i32); 4] = [("GHz", 9), ("MHz", 6), ("kHz", 3), ("Hz", 0)];

impl Rate {
    /// The LHC's rate of bunch crossings.
    pub const LHC: Self = Self(40e6);

    /// The rate in hertz.
    pub fn hertz(self) -> f64 {
        self.0
    }

    /// The unit that suits the rate, and the hertz in one of it.
    pub fn unit(self) -> (&'static str, f64) {
        let units = UNITS.map(|(unit, power)| (unit, 10f64.powi(power)));
        units.into_iter().find(|(_, size)| self.0 >= *size).unwrap_or(("Hz", 1.0))
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let power = match &text.trim()[number.len()..] {
            "" => Some(0),
            "mHz" => Some(-3),
            unit => UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|u| u.1),
        };
        // Scaled as text, since 4.35 * 1000 is not 4350.
        let scaled = |power| format!("{}e{power}", number.trim().parse::<f64>().ok()?).parse().ok();
        let hertz = power.and_then(scaled).filter(|hertz: &f64| hertz.is_normal() && *hertz > 0.0);
        hertz
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a rate above zero, such as 5kHz or 40MHz"))
    }
}

impl fmt::Display for Rate {
    /// To four digits.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (unit, size) = self.unit();
        let rounded: f64 = format!("{:.3e}", self.0 / size).parse().unwrap_or(f64::NAN);
        write!(out, "{rounded} {unit}")
    }
}
