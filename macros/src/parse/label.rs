//! A stage as `.explain()` shows it.

use proc_macro2::{Delimiter, TokenTree};

use super::tokens::{is_punct, split};

/// The stage as written, with `…` from its first closure or inner pipeline on. Spacing is made
/// anew, as a label must not change with the source's layout.
pub fn label(tokens: &[TokenTree]) -> String {
    let mut text = String::new();
    write(tokens, &mut text);
    text
}

fn write(tokens: &[TokenTree], text: &mut String) {
    let mut rest = Some(tokens);
    while let Some(tokens) = rest.filter(|tokens| !tokens.is_empty()) {
        let (argument, after) = split(tokens, ',');
        rest = after.map(|(_, after)| after);
        let bars = argument.iter().filter(|token| is_punct(token, '|')).count();
        let is_closure = argument.iter().take(2).any(|token| is_punct(token, '|'))
            && !argument.iter().any(|token| token.to_string() == "key_by");
        if is_closure {
            return text.push('…');
        }
        match bars {
            0 => argument.iter().for_each(|token| write_token(token, text)),
            _ => text.push('…'),
        }
        if rest.is_some_and(|rest| !rest.is_empty()) {
            text.push_str(", ");
        }
    }
}

fn write_token(token: &TokenTree, text: &mut String) {
    let is_after_word =
        text.ends_with(|last: char| last.is_alphanumeric() || "_\")}".contains(last));
    let is_after_name = text.ends_with(':') && !text.ends_with("::");
    let wants_space = match token {
        TokenTree::Group(group) => matches!(group.delimiter(), Delimiter::Brace),
        TokenTree::Punct(punct) => punct.as_char() == '-',
        TokenTree::Ident(_) | TokenTree::Literal(_) => true,
    };
    if wants_space && (is_after_word || is_after_name) {
        text.push(' ');
    }
    let TokenTree::Group(group) = token else {
        return text.push_str(&token.to_string());
    };
    let (open, close) = match group.delimiter() {
        Delimiter::Parenthesis => ("(", ")"),
        Delimiter::Brace => ("{", "}"),
        Delimiter::Bracket => ("[", "]"),
        Delimiter::None => ("", ""),
    };
    text.push_str(open);
    write(&Vec::from_iter(group.stream()), text);
    text.push_str(close);
}
