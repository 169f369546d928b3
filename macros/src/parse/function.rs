//! Closures, and expressions that name a function.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Error, Pat, Result, ReturnType, Token, Type};

use super::tokens::{expression, is_at_end, remaining};
use crate::ast::{Closure, Function, Parameter};
use crate::closure::borrows;

pub fn is_at_closure(input: ParseStream) -> bool {
    input.peek(Token![|]) || input.peek(Token![move]) || input.peek(Token![async])
}

/// A function that `stage` calls with `parameters`.
pub fn function(input: ParseStream, stage: &str, parameters: &[&str]) -> Result<Function> {
    any_function(input, parameters).and_then(|function| function.taking(stage, parameters))
}

/// A function with any number of parameters. One that is not a closure is taken to have `usual`.
pub fn any_function(input: ParseStream, usual: &[&str]) -> Result<Function> {
    if is_at_closure(input) {
        return closure(input).map(Function::Closure);
    }
    refuse_lambda(input)?;
    let what = format!("a function, or a closure `|{}| …`", usual.join(", "));
    let (callee, parsed) = expression(input, &what)?;
    if let Some(syn::Expr::Binary(_) | syn::Expr::Lit(_) | syn::Expr::Tuple(_)) = parsed {
        let message = format!("expected {what}, and this is a value");
        return Err(Error::new_spanned(callee.tokens, message));
    }
    let arity = usual.len();
    Ok(Function::Named { callee, arity })
}

/// Refuses Java's `r -> …` and Scala's `r => …`.
pub fn refuse_lambda(input: ParseStream) -> Result<()> {
    let parameters = match &remaining(input)[..] {
        _ if !(input.peek2(Token![->]) || input.peek2(Token![=>])) => return Ok(()),
        [TokenTree::Group(several), ..] => several.stream().to_string(),
        [one, ..] => one.to_string(),
        [] => return Ok(()),
    };
    Err(input.error(format!("a closure is written `|{parameters}| …`")))
}

impl Function {
    /// Refuses a closure that `stage` cannot call with `parameters`.
    pub fn taking(self, stage: &str, parameters: &[&str]) -> Result<Self> {
        match self {
            Self::Named { callee, .. } => Ok(Self::Named {
                callee,
                arity: parameters.len(),
            }),
            Self::Closure(closure) if closure.parameters.len() != parameters.len() => {
                let message = format!(
                    "this closure takes {}, but `{stage}` gives it {}: `|{}| …`",
                    arguments(closure.parameters.len()),
                    parameters.len(),
                    parameters.join(", "),
                );
                Err(Error::new(closure.span, message))
            }
            closure @ Self::Closure(_) => Ok(closure),
        }
    }
}

fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

fn closure(input: ParseStream) -> Result<Closure> {
    if input.peek(Token![async]) {
        return Err(input.error("a stage cannot await: use a closure without `async`"));
    }
    let capture = input.parse::<Option<Token![move]>>()?.into_token_stream();
    let span = input.parse::<Token![|]>()?.span;
    let mut parameters = Vec::new();
    while !input.peek(Token![|]) {
        parameters.push(parameter(input)?);
        if !input.peek(Token![|]) {
            input.parse::<Token![,]>()?;
        }
    }
    input.parse::<Token![|]>()?;
    let output: ReturnType = input.parse()?;
    if is_at_end(input) {
        return Err(Error::new(span, "this closure has no body"));
    }
    let (body, parsed) = expression(input, "the closure's body")?;
    let borrows = match &output {
        ReturnType::Type(_, output) => matches!(&**output, Type::Reference(reference)
            if reference.lifetime.as_ref().is_none_or(|lifetime| lifetime.ident != "static")),
        ReturnType::Default => {
            let is_body =
                |parameter: &Parameter| parameter.pattern.to_string() == body.tokens.to_string();
            parsed.as_ref().is_some_and(borrows) || parameters.iter().any(is_body)
        }
    };
    Ok(Closure {
        span,
        capture,
        parameters,
        output: output.into_token_stream(),
        body: parsed.map_or(body.tokens, ToTokens::into_token_stream),
        borrows,
    })
}

fn parameter(input: ParseStream) -> Result<Parameter> {
    let span = input.span();
    let pattern = Pat::parse_single(input)?.into_token_stream();
    let annotation = match input.parse::<Option<Token![:]>>()? {
        Some(_) => Some(input.parse::<Type>()?.into_token_stream()),
        None => None,
    };
    Ok(Parameter {
        span,
        pattern,
        annotation,
    })
}
