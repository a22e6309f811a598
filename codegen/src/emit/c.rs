//! A C header, and the Rust source of the static library that goes with it.

use super::{Design, names};
use crate::fixed::Port;
use crate::fixed::Primitive;

/// What the header gives a short name to, after `NAME_`.
const SHORT_NAMES: [&str; 8] =
    ["INPUTS", "OUTPUTS", "input", "output", "report", "predict", "encode", "self_test"];

/// Symbols carry the design's hash, so that a header cannot link with another version's library.
fn prefix(design: &Design) -> String {
    format!("{}_{}", design.name, design.hash)
}

fn integer(ports: &[Port]) -> String {
    let Primitive { bits, signed } = Primitive::holding(ports);
    format!("{}int{bits}_t", if signed { "" } else { "u" })
}

fn port_lines(kind: &str, ports: &[Port]) -> String {
    let line = |(index, Port { name, format }): (usize, &Port)| {
        let ([low, high], step, offset) = (format.ordinary(), format.step, format.offset);
        let missing = format.missing.map_or(String::new(), |code| format!(", missing {code}"));
        let name = names::quoted(name);
        format!(
            "//   {kind} {index} {name}: {low} to {high}, step {step:?}, offset {offset:?}{missing}\n"
        )
    };
    ports.iter().enumerate().map(line).collect()
}

/// The text of `NAME.h`.
pub fn header(design: &Design) -> String {
    let (name, long, program) = (design.name, prefix(design), design.program);
    let provenance: String = design.provenance.iter().map(|line| format!("// {line}\n")).collect();
    let ports = port_lines("input", &program.inputs) + &port_lines("output", &program.outputs);
    let each = |line: &dyn Fn(&str) -> String| SHORT_NAMES.map(line).concat();
    let short_names = each(&|short| format!("#define {name}_{short} {long}_{short}\n"));
    let no_short_names = each(&|short| format!("#undef {name}_{short}\n"));
    let [inputs, outputs] = [program.inputs.len(), program.outputs.len()];
    let feature = if design.takes_f32 { "float" } else { "double" };
    let [input, output] = [&program.inputs, &program.outputs].map(|ports| integer(ports));
    format!(
        r#"{provenance}//
// A code stands for offset + step * code.
{ports}
#ifndef {long}_H
#define {long}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#define {long}_INPUTS {inputs}
#define {long}_OUTPUTS {outputs}

typedef {input} {long}_input;
typedef {output} {long}_output;

typedef struct {{
    uint32_t events, mismatches, fewest_cycles, most_cycles;
}} {long}_report;

// The output codes of one event, in the same number of instructions for every event, with no
// floats. A code outside its format counts as the nearest ordinary one.
void {long}_predict(
    const {long}_input codes[{inputs}], {long}_output scores[{outputs}]);

// Rounds and saturates values to input codes, and gives 0. If a value is missing and its input has
// no code for that, it writes nothing and gives that input's number, counted from 1.
uint32_t {long}_encode(const {feature} values[{inputs}], {long}_input codes[{inputs}]);

// Replays stored events, compares every bit, and times each event. `cycles` reads a counter that
// counts up and has `counter_bits` bits.
void {long}_self_test(
    uint32_t counter_bits, uint32_t (*cycles)(void), {long}_report *report);

#ifdef __cplusplus
}}
#endif

// A file that includes two versions of this model must use the long names, which say which is meant.
#ifndef {name}_INCLUDED
#define {name}_INCLUDED
{short_names}#else
{no_short_names}#endif

#endif
"#
    )
}

/// The root of a crate that exports the header's functions from the crate `model`.
pub fn exports(design: &Design) -> String {
    let feature = if design.takes_f32 { "f32" } else { "f64" };
    include_str!("c_exports.rs").replace("FEATURE", feature).replace("PREFIX", &prefix(design))
}
