//! From tokens to an [`ast::Pipeline`](Pipeline).
//!
//! Stages are cut apart at each `|` and parsed one by one, so one compile reports a mistake in
//! each of them.

mod aggregate;
mod function;
mod label;
mod number;
mod selector;
mod stage;
mod suggest;
mod tokens;
mod window;

pub use selector::scale;
pub use tokens::{has_more, one_of};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Error;

use crate::ast::{Expr, Pipeline, Stage};
use tokens::{is_punct, split};

/// `None` if it has no head.
pub fn pipeline(input: TokenStream, errors: &mut Vec<Error>) -> Option<Pipeline> {
    let tokens: Vec<_> = input.into_iter().collect();
    let tokens = match &tokens[..] {
        [open, inner @ .., close] if is_punct(open, '<') && is_punct(close, '>') => inner,
        all => all,
    };
    headed(tokens, Span::call_site(), errors)
        .map_err(|error| errors.push(error))
        .ok()
}

/// `head | stages`. If there is nothing, `blame` is where it should have been.
fn headed(tokens: &[TokenTree], blame: Span, errors: &mut Vec<Error>) -> syn::Result<Pipeline> {
    let (head, rest) = split(tokens, '|');
    let Some(first) = head.first() else {
        let span = tokens.first().map_or(blame, TokenTree::span);
        return Err(Error::new(
            span,
            "a pipeline starts with its source: `source | stage | …`",
        ));
    };
    if let [TokenTree::Ident(name), TokenTree::Group(arguments)] = head
        && let Some(help) = suggest::misplaced_head(name, arguments)
    {
        return Err(Error::new(name.span(), help));
    }
    let head = Expr {
        tokens: head.iter().cloned().collect(),
        span: first.span(),
    };
    syn::parse2::<syn::Expr>(head.tokens.clone()).map_err(|error| {
        let message = "the source must be a Rust expression, followed by `|` and a stage";
        Error::new(error.span(), message)
    })?;
    let stages = rest.map_or_else(Vec::new, |(bar, rest)| stages(rest, bar, errors));
    Ok(Pipeline { head, stages })
}

/// The argument of `union`, `connect` or a join, where `pipeline!(…)` means what is inside it.
fn inner(tokens: &[TokenTree], blame: Span, errors: &mut Vec<Error>) -> syn::Result<Pipeline> {
    let unwrapped = match tokens {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::None => group,
        [
            path @ ..,
            TokenTree::Ident(name),
            bang,
            TokenTree::Group(group),
        ] if name == "pipeline" && is_punct(bang, '!') && split(path, '|').1.is_none() => group,
        [open, rest @ .., close] if is_punct(open, '<') && is_punct(close, '>') => {
            return headed(rest, blame, errors);
        }
        _ => return headed(tokens, blame, errors),
    };
    inner(&Vec::from_iter(unwrapped.stream()), blame, errors)
}

/// `stage | stage …`, after the token `before`.
fn stages(mut tokens: &[TokenTree], mut before: Span, errors: &mut Vec<Error>) -> Vec<Stage> {
    let mut stages = Vec::new();
    loop {
        let (own, rest) = split(tokens, '|');
        stages.push(stage::stage(own, before, errors));
        match rest {
            // What follows `||`, or the `|` of a closure without its stage, is no stage.
            Some(next) if !own.is_empty() => (before, tokens) = next,
            _ => return stages,
        }
    }
}
