//! The user's functions and selectors, as closures.
//!
//! A closure that is given to a witness has just the signature that its stage needs, whatever the
//! user wrote. So a wrong type is one plain mismatch inside it, and arguments are coerced as in
//! any call.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use super::variable;
use crate::ast::{Closure, Expr, Field, Function, Gap, Selector};

pub fn closure(function: &Function) -> TokenStream {
    adapt(function, &TokenStream::new())
}

/// As [`closure`], for one that may be `FnMut`.
pub fn mutable_closure(function: &Function) -> TokenStream {
    adapt(function, &at!(function.span()=> mut))
}

fn adapt(function: &Function, mutability: &TokenStream) -> TokenStream {
    match function {
        Function::Closure(closure) => inline(closure),
        Function::Named {
            callee: Expr { tokens, span },
            arity,
        } => {
            let arguments =
                Vec::from_iter((0..*arity).map(|index| variable("argument", index, *span)));
            let tokens = made(tokens, *span);
            at!(*span=> { let #mutability function = #tokens; move |#(#arguments),*| function(#(#arguments),*) })
        }
    }
}

/// `f()` is right if `f` makes a function. If `f` itself was meant, rustc would report both the
/// missing argument and that the result is no function.
fn made(callee: &TokenStream, span: Span) -> TokenStream {
    match syn::parse2(callee.clone()) {
        Ok(syn::ExprCall { func, args, .. })
            if args.is_empty() && matches!(*func, syn::Expr::Path(_)) =>
        {
            at!(span=> { let maker = &#func; __fuseline::need::Maker::check(__fuseline::Ty::of(maker).called()).pass(maker)() })
        }
        _ => callee.clone(),
    }
}

fn inline(
    Closure {
        span,
        capture,
        parameters,
        output,
        body,
        ..
    }: &Closure,
) -> TokenStream {
    let mut bindings = Vec::new();
    let patterns = Vec::from_iter(parameters.iter().enumerate().map(|(index, parameter)| {
        let pattern = &parameter.pattern;
        let Some(annotation) = &parameter.annotation else {
            return pattern.clone();
        };
        let argument = variable("argument", index, parameter.span);
        bindings.push(at!(parameter.span=> let #pattern: #annotation = #argument;));
        quote!(#argument)
    }));
    if bindings.is_empty() {
        quote::quote_spanned!(*span=> #capture |#(#patterns),*| #output #body)
    } else {
        let body = unblocked(body);
        at!(*span=> #capture |#(#patterns),*| #output { #(#bindings)* #body })
    }
}

/// What is inside a body that is a block.
fn unblocked(body: &TokenStream) -> TokenStream {
    match &Vec::from_iter(body.clone())[..] {
        [proc_macro2::TokenTree::Group(block)]
            if block.delimiter() == proc_macro2::Delimiter::Brace =>
        {
            block.stream()
        }
        _ => body.clone(),
    }
}

/// `record.a.b`, where `record` is a variable.
pub fn place(field: &Field) -> TokenStream {
    within(&at!(field.span=> record), field)
}

/// `(*record).a.b`. Closures on `T`, `&T` and `&mut T` then name the field on one type, so rustc
/// reports a missing one once.
pub fn place_behind_reference(field: &Field) -> TokenStream {
    within(&at!(field.span=> (*record)), field)
}

fn within(record: &TokenStream, Field { span, path, gap }: &Field) -> TokenStream {
    let gap = gap.as_ref().map(|gap| match gap {
        Gap::AfterDot(dot) => quote!(#dot),
        // Any record has this method, and rustc says no more of what is indexed by an error.
        Gap::Blank(error) => {
            let error = error.to_compile_error();
            at!(*span=> .to_owned()[#error])
        }
    });
    at!(*span=> #record #(.#path)* #gap)
}

/// Statements that bind `select` to a `Lending` or a `Giving` closure on `&T`. `ty` is a witness
/// of `T`.
pub fn selection(selector: &Selector, ty: &TokenStream) -> TokenStream {
    let span = selector.span();
    let (lends, closure) = match selector {
        Selector::Fields(fields) => {
            let places = Vec::from_iter(fields.iter().map(place));
            match &places[..] {
                [place] => (true, at!(span=> |record| &#place)),
                places => (
                    false,
                    at!(span=> |record| (#(::core::clone::Clone::clone(&#places),)*)),
                ),
            }
        }
        Selector::Function(Function::Closure(closure)) => (closure.borrows, inline(closure)),
        // Only its type tells. The first closure is never called.
        Selector::Function(Function::Named {
            callee: Expr { tokens, .. },
            ..
        }) => {
            let tokens = made(tokens, span);
            return at! {span=>
                let function = #tokens;
                let access = #ty.probe(|record| __fuseline::Ty::of(&function(record)).access());
                let select = access.bind(#ty, move |record| function(record));
            };
        }
    };
    let access = if lends {
        at!(span=> Lends)
    } else {
        at!(span=> Gives)
    };
    at!(span=> let select = __fuseline::#access.bind(#ty, #closure);)
}
