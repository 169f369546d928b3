//! The arguments of `aggregate`.

use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Error, Ident, Path, Result, Token, parenthesized, token};

use super::function::function;
use super::number::{fraction, positive_count};
use super::selector::selector;
use super::suggest;
use super::tokens::{braced, comma_before, expected, has_more};
use crate::ast::{Aggregate, Aggregates, Argument, Expr, Kind, Reduction};

const NAMING: &str = "an aggregate is named like a struct's field: `aggregate(mean: Avg(field))`";

pub fn aggregate(input: ParseStream) -> Result<Kind> {
    let fork = input.fork();
    let aggregates = if is_at_name(input) {
        Aggregates::Named(None, named(input)?)
    } else if fork.parse::<Path>().is_ok() && fork.peek(token::Brace) {
        let path = input.parse()?;
        let fields;
        syn::braced!(fields in input);
        if !is_at_name(&fields) {
            let what =
                "`name: Aggregate`; an aggregate that has fields goes in braces: `{Mine { … }}`";
            return Err(expected(&fields, what));
        }
        let columns = named(&fields).map_err(|error| misfilled(error, &path))?;
        fields.parse::<Option<Token![,]>>()?;
        Aggregates::Named(Some(path), columns)
    } else {
        Aggregates::One(one(input)?)
    };
    let mut finish = None;
    if has_more(input)? {
        if is_at_name(input)
            || input
                .fork()
                .parse::<Ident>()
                .is_ok_and(|name| is_capitalized(&name))
                && !input.peek2(Token![::])
        {
            return Err(input.error(
                "each of several aggregates needs a name: `aggregate(n: Count, hi: Max(field))`",
            ));
        }
        finish = Some(function(
            input,
            "aggregate",
            &["key", "window", "value", "out"],
        )?);
    }
    Ok(Kind::Reduction(Reduction::Aggregate(aggregates, finish)))
}

fn misfilled(mut error: Error, path: &Path) -> Error {
    if error.to_string().starts_with("expected an aggregate") {
        let name = path.to_token_stream();
        let message = format!(
            "{error}; if `{name}` is itself the aggregate, put it in braces: `{{{name} {{ … }}}}`"
        );
        error = Error::new(error.span(), message);
    }
    error
}

fn is_at_name(input: ParseStream) -> bool {
    input.peek(Ident) && input.peek2(Token![:]) && !input.peek2(Token![::])
}

fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// `n: Count, hi: Max(vc)`.
fn named(input: ParseStream) -> Result<Vec<(Ident, Aggregate)>> {
    let mut columns: Vec<(Ident, Aggregate)> = Vec::new();
    loop {
        let name: Ident = input.parse()?;
        if columns.iter().any(|(earlier, _)| *earlier == name) {
            let message = format!("two aggregates are called `{name}`; rename one");
            return Err(Error::new(name.span(), message));
        }
        input.parse::<Token![:]>()?;
        columns.push((name, one(input)?));
        let fork = input.fork();
        if !(has_more(&fork)? && is_at_name(&fork)) {
            return Ok(columns);
        }
        input.parse::<Token![,]>()?;
    }
}

/// `Avg`, `Avg(vc)`, `Quantile(vc, 0.5)` or `{expr}`.
fn one(input: ParseStream) -> Result<Aggregate> {
    if input.peek(Ident) && input.peek2(Token![=]) {
        return Err(input.error(NAMING));
    }
    let aggregate = unnamed(input)?;
    if input.peek(Token![as]) {
        return Err(input.error(NAMING));
    }
    Ok(aggregate)
}

fn unnamed(input: ParseStream) -> Result<Aggregate> {
    let span = input.span();
    let (value, name) = match braced(input)? {
        Some(value) => (value, String::new()),
        None => path(input)?,
    };
    let mut aggregate = Aggregate {
        name: name.clone(),
        value,
        selector: None,
        argument: None,
    };
    if !input.peek(token::Paren) {
        return Ok(aggregate);
    }
    let arguments;
    parenthesized!(arguments in input);
    if arguments.is_empty() || arguments.peek(Token![*]) {
        return Err(Error::new(
            span,
            format!("write `{name}` alone, or with a field: `{name}(field)`"),
        ));
    }
    if name == "Percentile"
        && arguments.peek(Ident)
        && arguments.peek2(Token![,])
        && arguments.peek3(syn::Lit)
    {
        let message = "a percentile is written as a fraction: `Quantile(field, 0.95)`";
        return Err(Error::new(span, message));
    }
    let has_argument = matches!(name.as_str(), "Quantile" | "TopN");
    aggregate.selector = Some(selector(&arguments, &name, has_argument.into())?);
    if name == "Quantile" {
        comma_before(&arguments, "a fraction, as in `Quantile(field, 0.5)`")?;
        aggregate.argument = Some(Argument::Fraction(fraction(&arguments)?));
    } else if has_argument {
        comma_before(&arguments, "a count, as in `TopN(field, 3)`")?;
        aggregate.argument = Some(Argument::Count(positive_count(&arguments)?));
    }
    if has_more(&arguments)? || !arguments.is_empty() {
        return Err(arguments.error(format!("`{name}` takes nothing more")));
    }
    Ok(aggregate)
}

/// The path of a unit struct, and its last name.
fn path(input: ParseStream) -> Result<(Expr, String)> {
    let span = input.span();
    let what = "an aggregate, such as `Count` or `Avg(field)`";
    let path = input
        .parse::<syn::ExprPath>()
        .map_err(|_| Error::new(span, format!("expected {what}")))?;
    let name = path.path.segments.last().map(|last| last.ident.clone());
    let name = name.ok_or_else(|| expected(input, what))?;
    if !is_capitalized(&name) {
        let help = match suggest::aggregate(&name).filter(|_| path.path.get_ident().is_some()) {
            Some(meant) => format!("write `{meant}`"),
            None => "an expression that makes one goes in braces: `{…}`".into(),
        };
        return Err(Error::new(span, format!("expected {what}; {help}")));
    }
    let tokens = path.into_token_stream();
    Ok((Expr { tokens, span }, name.to_string()))
}
