//! Tells a device's fabric from its name.

use crate::Fabric;

/// Whose tools a device needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the vendors' names")]
pub enum Vendor {
    Amd,
    Intel,
    Lattice,
    Microchip,
}

/// What a device's name tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// Its maker.
    pub vendor: Vendor,
    /// Its logic.
    pub fabric: &'static Fabric,
}

/// How the names of other vendors' devices begin.
const PREFIXES: [(&str, Vendor, &Fabric); 4] = [
    ("10m 10cl ep3c ep4c", Vendor::Intel, &Fabric::LUT4),
    ("10a 10cx 1s 5a 5c 5s a3c a5d a5e agf agi agm ep2a ep3s ep4s", Vendor::Intel, &Fabric::ALM),
    ("lfe5 lae5", Vendor::Lattice, &Fabric::LUT4),
    ("mpf rtpf", Vendor::Microchip, &Fabric::LUT4),
];

impl Part {
    /// The families that [`Part::named`] knows.
    pub const FAMILIES: &str = "AMD's 7 series, UltraScale, UltraScale+ and Versal; Intel's Agilex, \
        Arria, Cyclone, MAX 10 and Stratix; ECP5; and PolarFire";

    /// The device of this name, in any letter case, if its family is known.
    pub fn named(name: &str) -> Option<Part> {
        let name = name.to_ascii_lowercase();
        // AMD's grades: space, commercial, automotive and defence.
        if let Some(family) = ["xqr", "xc", "xa", "xq"].iter().find_map(|g| name.strip_prefix(g)) {
            return Some(Part { vendor: Vendor::Amd, fabric: amd(family)? });
        }
        let found = PREFIXES.iter().find(|(prefixes, ..)| begins(&name, prefixes));
        found.map(|&(_, vendor, fabric)| Part { vendor, fabric })
    }
}

fn begins(name: &str, prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| name.starts_with(prefix))
}

fn amd(family: &str) -> Option<&'static Fabric> {
    let is_plus = family
        .trim_start_matches(char::is_alphabetic)
        .trim_start_matches(char::is_numeric)
        .starts_with('p');
    Some(match family {
        _ if begins(family, "7a 7k 7s 7v 7z 6s 6v 5v") => &Fabric::SERIES_7,
        _ if begins(family, "vc ve vh vm vp vr v80 2ve 2vm") => &Fabric::VERSAL,
        _ if begins(family, "ku vu") && !is_plus => &Fabric::ULTRASCALE,
        _ if begins(family, "ku vu zu au su k24 k26 u2 u5") => &Fabric::ULTRASCALE_PLUS,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_are_told_by_their_names() {
        let families = [
            (
                "UltraScale+",
                "xcvu13p-flga2577-2-e XCKU15P xczu9eg-ffvb1156 xcu250-figd2104 xazu3eg",
            ),
            ("UltraScale", "xcku115-flvb2104-2-i xcvu190 xqrku060"),
            ("7-series", "xc7vx690tffg1927-2 xc7z020clg400-1 xa7a35t"),
            ("Versal", "xcvc1902-vsva2197-2MP-e-S xcvp1802 xcve2802"),
            (
                "Intel ALM",
                "10AX115N2F45E1SG 1SG280HU2F50E2VG 5CSEMA5F31C6 AGFB014R24B2E2V 10CX220Y",
            ),
            ("four-input LUT", "10M50DAF484C7G 10CL025YU256 LFE5U-85F-8BG756C MPF300TS-1FCG1152"),
        ];
        for (family, names) in families {
            for name in names.split(' ') {
                assert_eq!(Part::named(name).unwrap().fabric.name, family, "{name}");
            }
        }
        for name in ["xc3s500e", "xc2vp30", "ice40up5k", "x"] {
            assert_eq!(Part::named(name), None);
        }
    }
}
