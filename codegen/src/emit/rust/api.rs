//! What the users of a generated crate see.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::literal::{Literal, number};
use super::mcu::Routines;
use super::tables::Tables;
use crate::emit::{Design, names};
use crate::fixed::Port;
use crate::fixed::Primitive;
use crate::plan::{encoder, narrow_encoder};

/// The most ports that the documentation lists. `ports.toml` has them all.
const MAX_LISTED: usize = 200;

/// The lines of the crate's documentation.
pub fn crate_docs(design: &Design) -> Vec<String> {
    let opening = [
        &format!("The model `{}` in fixed point.", design.name),
        "",
        "[`encode`] turns values into input codes, [`predict`] and [`predict_batch`] turn those into",
        "output codes, and [`decode`] turns those into scores. A code stands for `offset + step * code`.",
    ];
    let tables = [("input", &design.program.inputs), ("output", &design.program.outputs)];
    let tables = tables.into_iter().flat_map(|(kind, ports)| port_table(kind, ports));
    let lines = opening.into_iter().map(String::from).chain(tables);
    lines.map(|line| format!(" {line}").trim_end().into()).collect()
}

fn port_table(kind: &str, ports: &[Port]) -> Vec<String> {
    let heading = format!("| {kind} | name | codes | step | offset | missing |");
    let mut lines = vec![String::new(), heading, "|--:|---|--:|--:|--:|--:|".into()];
    for (index, Port { name, format }) in ports.iter().enumerate().take(MAX_LISTED) {
        let ([low, high], step, offset) = (format.ordinary(), format.step, format.offset);
        let (name, missing) =
            (names::quoted(name), format.missing.map_or("none".into(), |code| code.to_string()));
        lines.push(format!(
            "| {index} | `{name}` | {low} to {high} | {step:?} | {offset:?} | {missing} |"
        ));
    }
    if ports.len() > MAX_LISTED {
        lines.extend([String::new(), format!("`ports.toml` lists all {} {kind}s.", ports.len())]);
    }
    lines
}

/// The items of the root module.
pub fn items(design: &Design, tables: &mut Tables, routines: &Routines) -> TokenStream {
    let (ports, codec) = (ports(design), codec(design, tables));
    let modules = routines.modules();
    quote! {
        #modules
        #[allow(dead_code, unused_imports)]
        mod kernels;
        mod self_test;
        #[allow(dead_code, clippy::approx_constant)]
        mod tables;

        pub use self::self_test::{SelfTest, self_test};

        #ports
        #codec

        /// The output codes of one event. A code outside its format counts as the nearest ordinary one.
        ///
        /// It uses no floats, does not allocate and cannot panic.
        #[inline]
        #[must_use]
        pub fn predict(codes: &[Input; INPUTS]) -> [Output; OUTPUTS] {
            self::engine::predict(codes)
        }

        /// [`predict`] for many events, and faster. It stops at the end of the shorter slice.
        pub fn predict_batch(codes: &[[Input; INPUTS]], scores: &mut [[Output; OUTPUTS]]) {
            if cfg!(target_os = "none") {
                for (scores, codes) in scores.iter_mut().zip(codes) {
                    *scores = predict(codes);
                }
            } else {
                self::engine::predict_batch(codes, scores);
            }
        }
    }
}

fn ports(design: &Design) -> TokenStream {
    let (program, hash) = (design.program, design.hash);
    let sides = [&program.inputs, &program.outputs];
    let [inputs, outputs] = sides.map(|ports| number(ports.len()));
    let [input, output] = sides.map(|ports| format_ident!("{}", Primitive::holding(ports).name()));
    let names = program.inputs.iter().map(|port| &port.name);
    quote! {
        /// Tells this version of the model from any other.
        pub const HASH: &str = #hash;
        /// The number of inputs.
        pub const INPUTS: usize = #inputs;
        /// The number of outputs.
        pub const OUTPUTS: usize = #outputs;
        /// The inputs' names, in order.
        pub static INPUT_NAMES: [&str; INPUTS] = [#(#names),*];
        /// An input code.
        pub type Input = #input;
        /// An output code.
        pub type Output = #output;
    }
}

fn codec(design: &Design, tables: &mut Tables) -> TokenStream {
    let (program, is_single) = (design.program, design.takes_f32);
    let encoder = match narrow_encoder(&program.inputs).filter(|_| is_single) {
        Some(narrow) => narrow.literal("input", tables),
        None => encoder(&program.inputs, 1).literal("input", tables),
    };
    let feature = if is_single { quote!(f32) } else { quote!(f64) };
    let markers = program.missing_markers().into_iter().filter_map(|marker| match is_single {
        true => (f64::from(marker as f32) == marker).then(|| u64::from((marker as f32).to_bits())),
        false => Some(marker.to_bits()),
    });
    let markers: Vec<_> = markers.map(proc_macro2::Literal::u64_unsuffixed).collect();
    let marked = (!markers.is_empty()).then(|| {
        quote!(let values = &values.map(|x| if #(x == Feature::from_bits(#markers))||* { Feature::NAN } else { x });)
    });
    let received = (!is_single).then(|| {
        let resolves = program.inputs.iter().map(|port| u8::from(port.format.resolves_in_f32()));
        let table = tables.add("input_is_f32", &Vec::from_iter(resolves));
        quote! {
            let is_f32: &[u8] = kernels::table(&tables::#table);
            let values: &[Feature; INPUTS] = &core::array::from_fn(|i| if is_f32[i] == 1 { (values[i] as f32).into() } else { values[i] });
        }
    });
    let also =
        program.missing_marker.map_or(String::new(), |marker| format!(", and so is {marker:?}"));
    let summary = format!(
        " Rounds and saturates one event's values to input codes. NaN is a missing value{also}."
    );
    let scale = |port: &Port| [port.format.offset, port.format.step];
    let scales =
        tables.add("output_scales", &Vec::from_iter(design.program.outputs.iter().map(scale)));
    quote! {
        /// A value before it is encoded: `f32`, unless that cannot tell the codes of some input apart.
        pub type Feature = #feature;

        /// A value was missing, and its input reserves no code for that.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct MissingInput {
            /// The first such input, counted from 0.
            pub input: usize,
        }

        impl core::fmt::Display for MissingInput {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "input {} is missing, and its format has no code for that", self.input)
            }
        }

        impl core::error::Error for MissingInput {}

        #[doc = #summary]
        ///
        /// # Errors
        /// If a value is missing, and its input has no code for that.
        #[inline(always)]
        pub fn encode(values: &[Feature; INPUTS]) -> Result<[Input; INPUTS], MissingInput> {
            type Store = kernels::Static<i32>;
            let encoder = &const { #encoder };
            #marked
            #received
            let mut codes = [0; INPUTS];
            if encoder.encode(values, &mut codes) {
                Ok(codes)
            } else {
                Err(MissingInput { input: encoder.first_without_code(values) })
            }
        }

        /// The scores that output codes stand for.
        #[must_use]
        pub fn decode(codes: &[Output; OUTPUTS]) -> [f64; OUTPUTS] {
            let scales: &[[f64; 2]] = kernels::table(&tables::#scales);
            core::array::from_fn(|output| scales[output][0] + scales[output][1] * Into::<i64>::into(codes[output]) as f64)
        }
    }
}
