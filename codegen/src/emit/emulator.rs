//! The emulator that CMS loads as a shared library. It wraps the HLS C++.

use minijinja::context;
use trigsmith_hls_templates::EMULATOR;

use super::{Design, File, circuit, names};
use crate::fixed::Port;

/// `hls/NAME_emulator.cpp`.
pub(super) fn file(design: &Design) -> File {
    let &Design { name, program, hash, provenance, .. } = design;
    let facts = context! {
        name, hash,
        space => names::namespace(name),
        provenance => provenance.to_vec(),
        markers => Vec::from_iter(program.missing_markers().iter().map(|x| format!("{x:?}"))),
        inputs => Vec::from_iter(program.inputs.iter().map(format)),
        outputs => Vec::from_iter(program.outputs.iter().map(format)),
    };
    File::new(format!("hls/{name}_emulator.cpp"), circuit::render(EMULATOR, &facts))
}

fn format(Port { format, .. }: &Port) -> minijinja::Value {
    let [low, high] = format.ordinary();
    let rounding = serde_json::to_value(format.rounding).unwrap_or_default();
    context! {
        low, high,
        is_float => format.resolves_in_f32().to_string(),
        divides_floats => format.single_precision.to_string(),
        offset => format!("{:?}", format.offset),
        step => format!("{:?}", format.step),
        rounding => rounding.as_str(),
        missing => format.missing.map_or("std::nullopt".into(), |code| code.to_string()),
    }
}
