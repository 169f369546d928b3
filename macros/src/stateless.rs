//! The stateless stages that take one function. Each entry is all that the compiler knows of one.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

pub struct Stateless {
    pub name: &'static str,
    /// Its closure's parameters. Stages of one name are told apart by their number.
    pub parameters: &'static [&'static str],
    /// The method of the runtime's `Ty` that gives the closure its signature.
    pub witness: &'static str,
    /// Whether it gives records that it was given, and no others.
    pub keeps_records: bool,
    /// Whether its code leaves a `Result<_, Reject>` in `record`.
    pub rejects: bool,
    /// How many records it gives for each.
    pub gives: Gives,
    pub fuse: fn(&Slot) -> Fused,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    One,
    /// The record itself, if the function says so.
    OneIfTrue,
    Any,
}

/// A stage's place in a fused body, where `record` and `meta` are in scope.
pub struct Slot {
    /// The variable that holds its function.
    pub function: Ident,
    /// The variable that holds its scratch.
    pub scratch: Ident,
    /// The types of the records that it takes and gives.
    pub input: TokenStream,
    pub output: TokenStream,
    /// The statements of the stages after it.
    pub rest: TokenStream,
}

/// A stage's part of a fused body.
pub struct Fused {
    /// The bound on its function.
    pub bound: TokenStream,
    /// The type of a buffer that it uses again.
    pub scratch: Option<TokenStream>,
    pub code: TokenStream,
}

impl Fused {
    pub fn new(bound: TokenStream, code: TokenStream) -> Self {
        Self {
            bound,
            scratch: None,
            code,
        }
    }
}

#[rustfmt::skip]
pub static MAP: Stateless = Stateless {
    name: "map",
    parameters: &["record"],
    witness: "map",
    keeps_records: false,
    rejects: false,
    gives: Gives::One,
    fuse: |Slot { function, input, output, rest, .. }| Fused::new(
        quote!(Fn(#input) -> #output),
        quote!(let record = #function(record); #rest),
    ),
};

#[rustfmt::skip]
pub static STAGES: &[&Stateless] = &[
    &MAP,
    &Stateless {
        name: "filter",
        parameters: &["record"],
        witness: "filter",
        keeps_records: true,
        rejects: false,
        gives: Gives::OneIfTrue,
        fuse: |Slot { function, input, rest, .. }| Fused::new(
            quote!(Fn(&#input) -> bool),
            quote!(if #function(&record) { #rest }),
        ),
    },
    &Stateless {
        name: "inspect",
        parameters: &["record"],
        witness: "inspect",
        keeps_records: true,
        rejects: false,
        gives: Gives::One,
        fuse: |Slot { function, input, rest, .. }| Fused::new(
            quote!(Fn(&#input)),
            quote!(#function(&record); #rest),
        ),
    },
    &Stateless {
        name: "filter_map",
        parameters: &["record"],
        witness: "filter_map",
        keeps_records: false,
        rejects: false,
        gives: Gives::Any,
        fuse: |Slot { function, input, output, rest, .. }| Fused::new(
            quote!(Fn(#input) -> Option<#output>),
            quote!(if let Some(record) = #function(record) { #rest }),
        ),
    },
    &Stateless {
        name: "try_map",
        parameters: &["record"],
        witness: "try_map",
        keeps_records: false,
        rejects: true,
        gives: Gives::Any,
        fuse: |Slot { function, scratch, input, output, rest }| Fused {
            bound: quote!(Attempt<#input, Out = #output>),
            scratch: Some(quote!(Vec<u8>)),
            code: quote!(let record = #function.attempt(record, meta.raw, #scratch); #rest),
        },
    },
    &Stateless {
        name: "flat_map",
        parameters: &["record"],
        witness: "flat_map",
        keeps_records: false,
        rejects: false,
        gives: Gives::Any,
        fuse: |Slot { function, input, output, rest, .. }| Fused::new(
            quote!(Expand<#input, Out = #output>),
            quote!(for record in #function.expand(record) { #rest }),
        ),
    },
    &Stateless {
        name: "flat_map",
        parameters: &["record", "out"],
        witness: "flat_map_into",
        keeps_records: false,
        rejects: false,
        gives: Gives::Any,
        fuse: |Slot { function, input, output, rest, .. }| Fused::new(
            quote!(Emit<#input, Out = #output>),
            quote!(#function.emit(record, |record| { #rest Ok(()) })?;),
        ),
    },
];
