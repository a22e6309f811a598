//! Prints a plan as a `no_std` crate with no dependencies, or as a module for a build script.

mod api;
mod host;
mod literal;
mod primitive;
mod tables;

use proc_macro2::TokenStream;
use quote::quote;
use trigsmith_runtime_nostd::KERNEL_SOURCES;

pub use self::primitive::Primitive;
use self::tables::Tables;
use super::{Design, File};

/// The crate, under `rust/`.
pub fn files(design: &Design) -> Vec<File> {
    let docs = api::crate_docs(design);
    let has_capitals = design.name.contains(|c: char| c.is_ascii_uppercase());
    let naming = has_capitals.then(|| quote!(#![allow(non_snake_case)]));
    let root = quote!(#(#![doc = #docs])* #![no_std] #naming);
    let placed = |file: File| File::new(format!("rust/src/{}", file.path), file.bytes);
    let sources = sources(design, "lib.rs", root).into_iter().map(placed);
    sources.chain([File::new("rust/Cargo.toml", manifest(design))]).collect()
}

/// The same code as a module. Write the files to a folder, and `include!` its `mod.rs`.
pub fn module(design: &Design) -> Vec<File> {
    sources(design, "mod.rs", TokenStream::new())
}

fn sources(design: &Design, root: &str, attributes: TokenStream) -> Vec<File> {
    let mut tables = Tables::default();
    let api = api::items(design, &mut tables);
    let host = host::items(design.program, &mut tables);
    let (tables, binaries) = tables.finish();
    let texts = [
        (root.to_owned(), print(quote!(#attributes #api))),
        ("host.rs".into(), print(host)),
        ("tables.rs".into(), tables),
    ];
    let kernels =
        KERNEL_SOURCES.iter().map(|(name, text)| (format!("kernels/{name}"), text.to_string()));
    let header = comment(design, "//");
    let sources = texts
        .into_iter()
        .chain(kernels)
        .map(|(path, text)| File::new(path, header.clone() + &text));
    sources.chain(binaries).collect()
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
