//! The generated module that runs the plan.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use trigsmith_runtime_nostd::kernels::{BYTES, Word};

use super::literal::{Literal, number};
use super::tables::{Entry, Tables};
use crate::fixed::Program;
use crate::plan::{Plan, Schedules, Steps};

/// More scratch memory than this is kept off the stack.
const MAX_STACK_BYTES: usize = 96 << 10;
/// Off the stack there is a copy for each of this many threads, as far as the next limit allows.
const MAX_COPIES: usize = 64;
const MAX_SHELF_BYTES: usize = 256 << 20;
/// A longer schedule shares one function among steps of a kind, so that it builds quickly.
const MAX_INLINED_STEPS: usize = 12;

pub fn items(program: &Program, tables: &mut Tables) -> TokenStream {
    match Plan::new(program) {
        Plan::Narrow(schedules) => module(&schedules, tables),
        Plan::Wide(schedules) => module(&schedules, tables),
    }
}

fn module<W: Word + Entry>(schedules: &Schedules<W>, tables: &mut Tables) -> TokenStream {
    let word = format_ident!("{}", W::NUMBER);
    let event = schedule("Event", &schedules.event, tables);
    let block = schedules.block.as_ref().map(|block| schedule("Block", block, tables));
    let blocked = schedules.block.as_ref().map(|block| {
        let lanes = number(block.frame.lanes);
        quote! {
            let blocked = kernels::in_blocks(codes.len().min(scores.len()), #lanes);
            let (first, codes) = codes.split_at(blocked.min(codes.len()));
            let (results, scores) = scores.split_at_mut(blocked.min(scores.len()));
            kernels::predict(LEVEL, &Block, first.as_flattened(), results.as_flattened_mut());
        }
    });
    quote! {
        //! The model as steps over the kernels, for one event and for a block of events.

        use super::kernels::{self, Step as _};
        use super::{INPUTS, Input, OUTPUTS, Output, tables};

        /// The fastest instruction set that may be used, where the processor has it.
        const LEVEL: kernels::Level = kernels::Level::named(option_env!("TRIGSMITH_ISA"));

        type Word = #word;
        type Store = kernels::Static<Word>;

        #[inline]
        pub fn predict(codes: &[Input; INPUTS]) -> [Output; OUTPUTS] {
            let mut scores = [0; OUTPUTS];
            kernels::predict_one(LEVEL, &Event, codes, &mut scores);
            scores
        }

        pub fn predict_batch(codes: &[[Input; INPUTS]], scores: &mut [[Output; OUTPUTS]]) {
            #blocked
            for (scores, codes) in scores.iter_mut().zip(codes) {
                *scores = predict(codes);
            }
        }

        #event
        #block
    }
}

fn schedule<W: Word + Entry>(name: &str, steps: &Steps<W>, tables: &mut Tables) -> TokenStream {
    let (prefix, name) = (name.to_lowercase(), format_ident!("{name}"));
    let frame = steps.frame.literal(&prefix, tables);
    let scratch = scratch(steps.lines);
    let method = if steps.steps.len() <= MAX_INLINED_STEPS { quote!(run) } else { quote!(call) };
    let calls = steps.steps.iter().enumerate().map(|(index, step)| {
        let step = step.literal(&format!("{prefix}_{index}"), tables);
        quote!(let step = const { #step }; step.#method(isa, memory)?;)
    });
    let unused = steps.steps.is_empty().then(|| quote!(#[allow(unused_variables)]));
    quote! {
        struct #name;

        impl kernels::Schedule for #name {
            type Store = Store;

            #[inline(always)]
            fn frame(&self) -> &kernels::Frame<Store> {
                &const { #frame }
            }

            #[inline(always)]
            fn scratch(&self) -> impl core::ops::DerefMut<Target = [kernels::Line]> {
                #scratch
            }

            #unused
            #[inline(always)]
            fn steps<I: kernels::Isa>(&self, isa: I, memory: &mut kernels::Memory<Word>) -> Option<()> {
                #(#calls)*
                Some(())
            }
        }
    }
}

fn scratch(lines: usize) -> TokenStream {
    let (bytes, lines) = (lines * BYTES, number(lines));
    if bytes <= MAX_STACK_BYTES {
        return quote!(kernels::Stack::<#lines>::ZERO);
    }
    let copies = number((MAX_SHELF_BYTES / bytes).clamp(1, MAX_COPIES));
    quote! {
        static SHELF: kernels::Shelf<#lines, #copies> = kernels::Shelf::full();
        SHELF.borrow()
    }
}
