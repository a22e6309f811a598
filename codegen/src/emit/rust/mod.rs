//! Prints a plan as a `no_std` crate with no dependencies, or as a module for a build script.

mod api;
mod host;
mod literal;
mod mcu;
mod tables;

use proc_macro2::TokenStream;
use quote::quote;
use trigsmith_runtime_nostd::KERNEL_SOURCES;

use self::mcu::Routines;
use self::tables::Tables;
use super::{Design, File};
use crate::mcu::{Core, Optimize};

/// The crate, under `rust/`.
pub fn files(design: &Design, optimize: Optimize) -> Vec<File> {
    let docs = api::crate_docs(design);
    let has_capitals = design.name.contains(|c: char| c.is_ascii_uppercase());
    let naming = has_capitals.then(|| quote!(#![allow(non_snake_case)]));
    let root = quote!(#(#![doc = #docs])* #![no_std] #naming);
    let placed = |file: File| File::new(format!("rust/src/{}", file.path), file.bytes);
    let sources = sources(design, "lib.rs", root, &Routines::for_crate(design, optimize));
    let script = comment(design, "//") + &print(mcu::build_script());
    let others =
        [File::new("rust/Cargo.toml", manifest(design)), File::new("rust/build.rs", script)];
    sources.into_iter().map(placed).chain(others).collect()
}

/// The same code as a module, for one core or else portable. Write the files to a folder, and
/// `include!` its `mod.rs`.
pub fn module(design: &Design, core: Option<Core>, optimize: Optimize) -> Vec<File> {
    sources(
        design,
        "mod.rs",
        TokenStream::new(),
        &Routines::for_cores(design, core.as_slice(), optimize),
    )
}

fn sources(design: &Design, root: &str, attributes: TokenStream, routines: &Routines) -> Vec<File> {
    let mut tables = Tables::default();
    let api = api::items(design, &mut tables, routines);
    let host = host::items(design.program, &mut tables);
    let (tables, binaries) = tables.finish();
    let (self_test, events) = mcu::self_test(design);
    let texts = [
        (root.to_owned(), print(quote!(#attributes #api))),
        ("host.rs".into(), print(host)),
        ("tables.rs".into(), tables),
        ("self_test.rs".into(), print(self_test) + &events),
    ];
    let assembled = routines.are_used().map(|_| ("mcu.rs".into(), print(routines.module())));
    let kernels =
        KERNEL_SOURCES.iter().map(|(name, text)| (format!("kernels/{name}"), text.to_string()));
    let header = comment(design, "//");
    let sources = texts
        .into_iter()
        .chain(assembled)
        .chain(kernels)
        .map(|(path, text)| File::new(path, header.clone() + &text));
    sources.chain(binaries).chain(routines.assembly(&header)).collect()
}

fn comment(design: &Design, marker: &str) -> String {
    design.provenance.iter().map(|line| format!("{marker} {line}\n")).chain(["\n".into()]).collect()
}

fn manifest(design: &Design) -> String {
    let (header, name, hash) = (comment(design, "#"), design.name, design.hash);
    let rust = env!("CARGO_PKG_RUST_VERSION");
    format!(
        "{header}[package]\nname = \"{name}\"\nversion = \"0.1.0+{hash}\"\n\
         edition = \"2024\"\nrust-version = \"{rust}\"\npublish = false\n"
    )
}

/// Formats a file, with a blank line after each item that has a body or documentation.
fn print(tokens: TokenStream) -> String {
    let mut file: syn::File = syn::parse2(tokens).expect("the emitter writes valid Rust");
    let items = std::mem::take(&mut file.items);
    let alone = |item| {
        prettyplease::unparse(&syn::File { attrs: vec![], items: vec![item], ..file.clone() })
    };
    let parts = [prettyplease::unparse(&file)].into_iter().chain(items.into_iter().map(alone));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}
