//! Cutting token streams apart, where `syn` would take `|` for an operator.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::parse::discouraged::Speculative;
use syn::{Error, Ident, Result, Token, token};

use super::suggest;
use crate::ast::{Expr, Setting};

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// The tokens before the first `separator` that is outside `::<…>`; and it and those after it.
pub fn split(
    tokens: &[TokenTree],
    separator: char,
) -> (&[TokenTree], Option<(Span, &[TokenTree])>) {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let follows = |character| index > 0 && is_punct(&tokens[index - 1], character);
        if is_punct(token, '<') && (depth > 0 || follows(':')) {
            depth += 1;
        } else if is_punct(token, '>') && !follows('-') {
            depth = depth.saturating_sub(1);
        } else if is_punct(token, separator) && depth == 0 {
            return (&tokens[..index], Some((token.span(), &tokens[index + 1..])));
        }
    }
    (tokens, None)
}

/// What is left of `input`, without taking it.
pub fn remaining(input: ParseStream) -> Vec<TokenTree> {
    input.cursor().token_stream().into_iter().collect()
}

/// Takes the tokens up to the next comma.
pub fn argument(input: ParseStream) -> Result<Vec<TokenTree>> {
    let length = split(&remaining(input), ',').0.len();
    (0..length).map(|_| input.parse()).collect()
}

/// Takes an expression. A half-typed one is passed on for rustc to report, and for an editor to
/// complete.
pub fn expression(input: ParseStream, what: &str) -> Result<(Expr, Option<syn::Expr>)> {
    if is_at_end(input) {
        return Err(expected(input, what));
    }
    let (span, fork) = (input.span(), input.fork());
    let (tokens, parsed) = match fork.parse::<syn::Expr>() {
        Ok(parsed) => {
            input.advance_to(&fork);
            (without_braces(&parsed), Some(parsed))
        }
        Err(_) => (input.parse()?, None),
    };
    Ok((Expr { tokens, span }, parsed))
}

/// The braces of `{expr}` belong to the language; rustc would call them unnecessary.
fn without_braces(expression: &syn::Expr) -> TokenStream {
    match expression {
        syn::Expr::Block(block) if block.label.is_none() => match &block.block.stmts[..] {
            [syn::Stmt::Expr(only, None)] => only.to_token_stream(),
            _ => block.to_token_stream(),
        },
        other => other.to_token_stream(),
    }
}

/// Takes `{expr}`, if that is next.
pub fn braced(input: ParseStream) -> Result<Option<Expr>> {
    if !input.peek(token::Brace) {
        return Ok(None);
    }
    let group = input.step(|cursor| {
        let (inside, span, rest) = cursor.group(Delimiter::Brace).ok_or(cursor.error(""))?;
        let mut group = proc_macro2::Group::new(Delimiter::Brace, inside.token_stream());
        group.set_span(span.join());
        Ok((group, rest))
    })?;
    let span = group.span();
    if group.stream().is_empty() {
        return Err(Error::new(span, "expected an expression inside `{…}`"));
    }
    let tokens = group.into_token_stream();
    let tokens = syn::parse2(tokens.clone()).map_or(tokens, |block| without_braces(&block));
    Ok(Some(Expr { tokens, span }))
}

pub fn is_at_end(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

pub fn expected(input: ParseStream, what: &str) -> Error {
    Error::new(input.span(), format!("expected {what}"))
}

/// Takes the comma before an argument that must be there.
pub fn comma_before(input: ParseStream, what: &str) -> Result<()> {
    match input.parse::<Token![,]>() {
        Ok(_) => Ok(()),
        Err(_) => Err(expected(input, &format!("`,` and then {what}"))),
    }
}

/// Takes a comma, if another argument follows it.
pub fn has_more(input: ParseStream) -> Result<bool> {
    Ok(input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty())
}

/// The word that is next, without taking it.
pub fn peek_word(input: ParseStream) -> Option<Ident> {
    input.fork().call(Ident::parse_any).ok()
}

/// Takes `word`, if that is next.
pub fn eat(input: ParseStream, word: &str) -> Option<Ident> {
    peek_word(input).filter(|next| next == word)?;
    input.call(Ident::parse_any).ok()
}

/// Takes one of `words`, which are the kinds of `what`.
pub fn one_of(input: ParseStream, what: &str, words: &[&str]) -> Result<Ident> {
    match peek_word(input) {
        Some(word) if words.iter().any(|known| word == known) => input.call(Ident::parse_any),
        Some(word) => Err(suggest::unknown(&word, what, words)),
        None => Err(expected(input, &suggest::list(words))),
    }
}

/// Whether a word and a value are next. A word alone is a field, even if it is `ttl`.
pub fn is_at_option(input: ParseStream) -> bool {
    let fork = input.fork();
    fork.parse::<Ident>().is_ok()
        && !is_at_end(&fork)
        && ![
            fork.peek(Token![.]),
            fork.peek(Token![in]),
            fork.peek(Token![::]),
        ]
        .contains(&true)
        && !fork.peek(token::Paren)
}

/// Takes an option's value into `slot`.
pub fn set<T>(
    slot: &mut Option<Setting<T>>,
    keyword: Ident,
    input: ParseStream,
    value: impl FnOnce(ParseStream) -> Result<T>,
) -> Result<()> {
    if slot.is_some() {
        let message = format!("`{keyword}` is given twice; remove one");
        return Err(Error::new(keyword.span(), message));
    }
    if input.peek(Token![=]) || input.peek(Token![:]) {
        let message = format!("an option's value follows a space: `{keyword} …`");
        return Err(input.error(message));
    }
    let value = value(input)?;
    *slot = Some(Setting { keyword, value });
    Ok(())
}
