//! The kernels of a plan as Rust expressions.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use trigsmith_runtime_nostd::kernels::{self, Operator, Plain, Region, Word};

use super::tables::{Entry, Tables};
use crate::plan::{Owned, Step, Table};

pub trait Literal {
    /// An expression for it, in a scope that has `kernels`, `tables` and the type `Store`. The
    /// names of its tables start with `name`.
    fn literal(&self, name: &str, tables: &mut Tables) -> TokenStream;
}

pub fn number(value: usize) -> TokenStream {
    proc_macro2::Literal::usize_unsuffixed(value).into_token_stream()
}

impl Literal for usize {
    fn literal(&self, _: &str, _: &mut Tables) -> TokenStream {
        number(*self)
    }
}

impl Literal for bool {
    fn literal(&self, _: &str, _: &mut Tables) -> TokenStream {
        self.to_token_stream()
    }
}

impl Literal for Operator {
    fn literal(&self, _: &str, _: &mut Tables) -> TokenStream {
        let variant = format_ident!("{}", format!("{self:?}"));
        quote!(kernels::Operator::#variant)
    }
}

impl Literal for Region {
    fn literal(&self, _: &str, _: &mut Tables) -> TokenStream {
        let (start, len) = (number(self.start), number(self.len));
        quote!(kernels::Region::new(#start, #len))
    }
}

impl<T: Plain + Entry> Literal for Table<T> {
    fn literal(&self, name: &str, tables: &mut Tables) -> TokenStream {
        let table = tables.add(name, self);
        quote!(kernels::table(&tables::#table))
    }
}

/// The struct expression of a kernel. It fails to compile unless it names every field.
macro_rules! fields {
    ($value:expr, $name:expr, $tables:expr, $kernel:ident $(<$store:ident>)? { $($field:ident),* }) => {{
        let kernels::$kernel { $($field),* } = $value;
        let fields = [$((stringify!($field), $field as &dyn Literal)),*].map(|(field, value)| {
            let value = value.literal(&format!("{}_{field}", $name), $tables);
            let field = format_ident!("{field}");
            quote!(#field: #value)
        });
        quote!(kernels::$kernel $(::<$store>)? { #(#fields),* })
    }};
}

macro_rules! structs {
    ($($kernel:ident $fields:tt)*) => {$(
        impl<W: Word + Entry> Literal for kernels::$kernel<Owned<W>> {
            fn literal(&self, name: &str, tables: &mut Tables) -> TokenStream {
                fields!(self, name, tables, $kernel<Store> $fields)
            }
        }
    )*};
}

structs! {
    Encoder { plain, offset, step, low, high, reserved, biases, single }
    NarrowEncoder { reserves, scale, zero, low, high, reserved }
    Frame { lanes, input, formats, output, value_lines }
    Keys { keys, rows }
}

macro_rules! steps {
    ($($kernel:ident $(<$store:ident>)? { $($field:ident),* })*) => {
        impl<W: Word + Entry> Literal for Step<W> {
            fn literal(&self, name: &str, tables: &mut Tables) -> TokenStream {
                match self {
                    $(Step::$kernel(kernel) => fields!(kernel, name, tables, $kernel $(<$store>)? { $($field),* }),)*
                }
            }
        }
    };
}

steps! {
    Argmax { input, output }
    Binary { left, right, output, operator }
    BlockSweep<Store> { input, output, keys, groups, rows, counts, moves, leaves }
    Constant<Store> { output, lanes, elements }
    Dense<Store> { input, output, lanes, filters, origins, spans, pairs, odd, run, weights, variants, rules }
    EventSweep<Store> { input, output, keys, counts, moves, runs, leaves }
    Gather<Store> { input, output, pads, spans }
    Lookup<Store> { input, output, lanes, rules, entries }
    Pool<Store> { input, output, pixel, sums, counts, members }
    Replace<Store> { input, output, lanes, rules }
    Wrap<Store> { input, output, lanes, rules }
    Requantise<Store> { input, output, lanes, rules }
    Walk<Store> { input, output, lanes, trees, nodes, leaves }
    WideDense<Store> { input, output, lanes, filters, origins, spans, span, weights }
}
