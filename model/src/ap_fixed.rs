//! Fixed point as AMD's `ap_fixed` has it, and with it conifer, hls4ml and HGQ.

use crate::{Format, Rounding};

/// What a source does with a value that is past its format's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// It takes the nearest code.
    Saturate,
    /// The same, but a signed format does not use its lowest code.
    Symmetric,
    /// It loses its high bits.
    Wrap,
}

impl Overflow {
    /// The mode with this name in AMD's `ap_fixed`, less its `AP_`.
    pub fn named(name: &str) -> Option<Self> {
        [("SAT", Self::Saturate), ("SAT_SYM", Self::Symmetric), ("WRAP", Self::Wrap)]
            .into_iter()
            .find_map(|(known, mode)| (known == name).then_some(mode))
    }

    /// The lowest and highest numbers that a format then gives.
    pub fn limits(self, format: &Format) -> [f64; 2] {
        let [low, high] = format.limits();
        [if self == Overflow::Symmetric { low.max(0.0 - high) } else { low }, high]
    }
}

impl Rounding {
    /// The mode with this name in AMD's `ap_fixed`, less its `AP_`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "TRN" => Rounding::Floor,
            "TRN_ZERO" => Rounding::TowardZero,
            "RND" => Rounding::HalfUp,
            "RND_ZERO" => Rounding::HalfTowardZero,
            "RND_INF" => Rounding::HalfAwayFromZero,
            "RND_CONV" => Rounding::HalfEven,
            _ => return None,
        })
    }
}

impl Format {
    /// `bits` bits, of which `fraction` follow the binary point.
    pub fn fixed_point(bits: u32, signed: bool, fraction: i32, rounding: Rounding) -> Self {
        Format {
            bits,
            signed,
            rounding,
            ..Format::covering(0, 0, libm::ldexp(1.0, -fraction), 0.0)
        }
    }

    /// Reads one of AMD's types, such as `ap_fixed<12,4>` or `ap_ufixed<9,9,AP_RND,AP_SAT>`.
    pub fn of_ap_type(text: &str) -> Result<(Self, Overflow), String> {
        let unknown = || format!("{text:?} is not a type such as ap_fixed<12,4,AP_RND,AP_SAT>");
        let (name, rest) = text.trim().split_once('<').ok_or_else(unknown)?;
        let parts: Vec<&str> =
            rest.strip_suffix('>').ok_or_else(unknown)?.split(',').map(str::trim).collect();
        let (bits, whole, modes) = match (name.trim(), &parts[..]) {
            ("ap_int" | "ap_uint", [bits]) => (bits, bits, &["AP_TRN_ZERO"][..]),
            ("ap_fixed" | "ap_ufixed", [bits, whole, modes @ ..]) => (bits, whole, modes),
            _ => return Err(unknown()),
        };
        let (Ok(bits), Ok(whole), None | Some(&"0"), None) =
            (bits.parse::<u8>(), whole.parse::<i8>(), modes.get(2), modes.get(3))
        else {
            return Err(unknown());
        };
        let mode =
            |at: usize, default| modes.get(at).map_or(default, |m| m.trim_start_matches("AP_"));
        let refuse = |at: usize| format!("the mode {:?} is not supported", modes[at]);
        let rounding = Rounding::named(mode(0, "TRN")).ok_or_else(|| refuse(0))?;
        let overflow = Overflow::named(mode(1, "WRAP")).ok_or_else(|| refuse(1))?;
        let fraction = i32::from(bits) - i32::from(whole);
        let format =
            Format::fixed_point(bits.into(), !name.starts_with("ap_u"), fraction, rounding);
        format.check().map(|()| (format, overflow))
    }

    /// The number that a source makes of `x` in this format.
    pub fn cast(&self, x: f64, overflow: Overflow) -> f64 {
        match overflow {
            Overflow::Wrap if self.bits > 0 && x.is_finite() => {
                let [low, high] = self.codes().map(|code| code as f64);
                let code = self.rounding.apply(self.in_steps(x)) % (high - low + 1.0);
                self.value(((code - low).rem_euclid(high - low + 1.0) + low) as i64)
            }
            _ => {
                let [low, high] = overflow.limits(self);
                self.round(x).clamp(low, high)
            }
        }
    }
}
