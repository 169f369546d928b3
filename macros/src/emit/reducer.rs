//! What folds a key's records, or a window's. `records` is the witness of their type.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Path};

use super::function::{closure, place_behind_reference, selection};
use super::keyed::require_whole;
use super::{count, hidden, variable};
use crate::ast::{Aggregate, Aggregates, Argument, Expr, Reduction, Selector};

pub fn reducer(reduction: &Reduction, span: Span) -> TokenStream {
    let whole = require_whole(span);
    let own = at! {span=>
        #whole
        let (own, owned) = records.own();
        let (own, owned, records) = __fuseline::need::Cloneable::check(owned).pass((own, owned, records));
    };

    match reduction {
        Reduction::Reduce(function) => {
            let function = closure(function);
            at!(span=> { #own owned.reduce(own, #function) })
        }
        Reduction::IntoField(aggregate, field) => {
            let place = place_behind_reference(field);
            let select = at!(field.span=> let select = __fuseline::Lends.bind(records, move |record| { let record = owned.peek(record); &#place }););
            let column = provided(aggregate, select, field.span);
            at!(span=> { #own let column = #column; owned.into_field(own, column, |record| &mut #place) })
        }
        Reduction::Pick(aggregate, selector) => {
            let column = provided(aggregate, select(selector), selector.span());
            at!(span=> { #own __fuseline::Pick::new(own, #column) })
        }
        Reduction::Aggregate(Aggregates::One(one), _) => {
            aggregation(&aggregate(one), &at!(span=> |value| value), span)
        }
        Reduction::Aggregate(Aggregates::Named(path, named), _) => {
            let names = Vec::from_iter(named.iter().map(|(name, _)| name));
            let values = Vec::from_iter(
                named
                    .iter()
                    .enumerate()
                    .map(|(index, (_, aggregate))| variable("value", index, aggregate.value.span)),
            );
            let nest = |rest, first| at!(span=> (#first, #rest));
            let columns = named
                .iter()
                .rev()
                .map(|(_, one)| aggregate(one))
                .reduce(nest)
                .unwrap_or_default();
            let pattern = values.iter().rev().map(|value| quote!(#value)).reduce(nest);
            let (definition, path) = match path {
                Some(path) => (None, path.clone()),
                None => (
                    Some(definition(&names)),
                    Path::from(format_ident!("Aggregates")),
                ),
            };
            aggregation(
                &columns,
                &at!(span=> { #definition |#pattern| #path { #(#names: #values),* } }),
                span,
            )
        }
    }
}

fn select(selector: &Selector) -> TokenStream {
    selection(selector, &at!(selector.span()=> records))
}

fn aggregation(columns: &TokenStream, shape: &TokenStream, span: Span) -> TokenStream {
    at!(span=> {
        let reducer = __fuseline::Aggregation::new(records.phantom(), #columns, #shape);
        __fuseline::need::Carried::check(records.with(&reducer)).pass(reducer)
    })
}

fn aggregate(
    Aggregate {
        value,
        selector,
        argument,
        name,
    }: &Aggregate,
) -> TokenStream {
    let (span, tokens) = (
        value.span,
        if name.is_empty() {
            value.tokens.clone()
        } else {
            defined(value)
        },
    );
    let value = match argument {
        Some(Argument::Count(size)) => {
            let size = count(size, span);
            at!(span=> #tokens.with(#size))
        }
        Some(Argument::Fraction(Expr {
            tokens: fraction, ..
        })) => at!(span=> #tokens.with(#fraction)),
        None => tokens,
    };
    let is_own =
        selector.is_none() && !name.is_empty() && !Aggregate::BUILT_IN.contains(&name.as_str());
    let need = if is_own {
        at!(span=> OwnAggregate)
    } else {
        at!(span=> Aggregate)
    };
    let draft = draft(&value, selector.as_ref().map(select), span);
    match name.as_str() {
        "Sum" => column(&at!(span=> #draft.settle()), &need, span),
        _ => column(&draft, &need, span),
    }
}

/// Other libraries' aggregates, after the need whose error says what to write for them.
const FOREIGN: &[(&str, &[&str])] = &[
    ("OwnMedian", &["Median"]),
    ("OwnMean", &["Average", "Mean"]),
    ("OwnDistinct", &["Distinct", "DistinctCount", "Unique"]),
];

/// The user may have an aggregate of a foreign name. `let Median;` is then a pattern, and else declares
/// a variable whose type is still open.
fn defined(Expr { tokens, span }: &Expr) -> TokenStream {
    let name = tokens.to_string();
    let Some((need, _)) = FOREIGN.iter().find(|(_, names)| names.contains(&&*name)) else {
        return tokens.clone();
    };
    let need = hidden(need, *span);
    at!(*span=> { let #tokens; __fuseline::need::#need::check(__fuseline::Ty::of(&#tokens).definition()).pass(#tokens) })
}

/// The column of an aggregate that the runtime provides for a reduction.
fn provided(name: &str, select: TokenStream, span: Span) -> TokenStream {
    let name = hidden(name, span);
    let draft = draft(&at!(span=> __fuseline::#name), Some(select), span);
    column(&draft, &at!(span=> Aggregate), span)
}

/// `select` binds the variable of that name, if there is a selector.
fn draft(aggregate: &TokenStream, select: Option<TokenStream>, span: Span) -> TokenStream {
    match select {
        Some(select) => at!(span=> { #select select.draft(#aggregate) }.carry().adapt()),
        None => {
            at!(span=> __fuseline::Draft::new(records.phantom(), #aggregate).bare().carry().adapt())
        }
    }
}

fn column(draft: &TokenStream, need: &TokenStream, span: Span) -> TokenStream {
    at!(span=> {
        let column = #draft.specialize().column();
        __fuseline::need::#need::check(__fuseline::Ty::of(&column).and(records)).pass(column)
    })
}

/// The struct that named aggregates make.
fn definition(names: &[&Ident]) -> TokenStream {
    let types = Vec::from_iter((0..names.len()).map(|index| format_ident!("T{index}")));
    let format =
        Vec::from_iter(names.iter().map(|name| format!("{}={{:?}}", name.unraw()))).join(" ");
    quote! {
        use __fuseline::body::{Deserialize, Serialize, fmt};

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(crate = "__fuseline::body::serde")]
        struct Aggregates<#(#types),*> {
            #(pub #names: #types,)*
        }

        impl<#(#types: fmt::Debug),*> fmt::Display for Aggregates<#(#types),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                ::core::write!(f, #format, #(self.#names),*)
            }
        }
    }
}
