//! The compiler behind Fuseline's `pipeline!`, and `#[derive(Event)]`. Depend on `fuseline`,
//! which re-exports and documents both.
//!
//! Four passes hand plain data to each other:
//!
//! | pass | gives | decides |
//! | --- | --- | --- |
//! | `parse` | an `ast::Pipeline` | what each stage says, by itself |
//! | `check` | a `flow::Flow` | that the stages fit together, and where time comes from |
//! | `plan` | a `plan::Plan` | what is fused, and which operator runs each keyed stage |
//! | `emit` | Rust | nothing: what depends on types is left to `fuseline::__private` |
//!
//! After a mistake, the stages before it still go through every pass, so that an editor knows
//! their types.

#![allow(
    clippy::large_enum_variant,
    reason = "a pipeline has a few dozen nodes"
)]

mod ast;
mod check;
mod closure;
mod derive;
mod emit;
mod flow;
mod parse;
mod plan;
mod stateless;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;

// Documented where `fuseline` re-exports it, so that its examples can run.
#[allow(missing_docs)]
#[proc_macro]
pub fn pipeline(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    compile(input.into(), &emit::Runtime::locate()).into()
}

#[allow(missing_docs)]
#[proc_macro_derive(Event, attributes(event))]
pub fn derive_event(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::expand(&input, &emit::Runtime::locate()).into()
}

fn compile(input: TokenStream, runtime: &emit::Runtime) -> TokenStream {
    let mut errors = Vec::new();
    let pipeline = parse::pipeline(input, &mut errors);
    let plan = pipeline.map(|pipeline| plan::plan(check::check(pipeline, &mut errors)));
    emit::emit(plan.as_ref(), &errors, runtime)
}
