//! What a closure's tokens tell of its types, so that the user need not write them.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Stmt};

use crate::ast::{Closure, Function};

/// Methods whose result is as plainly borrowed as one that starts with `&`.
const LENDING_METHODS: &[&str] = &["as_str", "as_slice", "as_bytes", "as_path", "trim"];

/// Whether `body` looks like a reference into its closure's argument.
pub fn borrows(body: &Expr) -> bool {
    any_result(body, &|result| match result {
        Expr::Reference(_) => true,
        Expr::MethodCall(call) => LENDING_METHODS.iter().any(|name| call.method == name),
        _ => false,
    })
}

/// Methods that give a part of their text, or of what the one before gave.
const VIEWING_METHODS: &[&str] = &[
    "as_bytes",
    "as_str",
    "expect",
    "get",
    "last",
    "lines",
    "next",
    "nth",
    "rsplit",
    "split",
    "split_once",
    "split_whitespace",
    "strip_prefix",
    "strip_suffix",
    "trim",
    "trim_end",
    "trim_start",
    "unwrap",
    "unwrap_or",
    "unwrap_or_default",
];

/// A part of a closure's result that points into a field of its argument.
pub struct Loan {
    pub span: Span,
    /// `record.field`.
    pub field: Expr,
    /// It is a method's result, which borrows if the field is a `String`.
    pub is_view: bool,
}

fn loan(result: &Expr, record: &str) -> Option<Loan> {
    let (mut field, is_view) = match result {
        Expr::Tuple(tuple) => return tuple.elems.iter().find_map(|part| loan(part, record)),
        Expr::Struct(made) => return made.fields.iter().find_map(|part| loan(&part.expr, record)),
        Expr::Reference(reference) => match &*reference.expr {
            Expr::Index(part) => (&*part.expr, true),
            whole => (whole, false),
        },
        Expr::MethodCall(_) => (result, true),
        _ => return None,
    };
    while let Expr::MethodCall(call) = field
        && is_view
        && VIEWING_METHODS.iter().any(|name| call.method == name)
    {
        field = &call.receiver;
    }
    let is_in_record =
        matches!(field, Expr::Field(field) if field.base.to_token_stream().to_string() == record);
    is_in_record.then(|| Loan {
        span: result.span(),
        field: field.clone(),
        is_view,
    })
}

/// Whether `test` holds for one of the expressions that `body` may end in.
fn any_result(body: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
    let ends_so = |block: &syn::Block| matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if any_result(last, test));
    match body {
        Expr::Paren(inner) => any_result(&inner.expr, test),
        Expr::Group(inner) => any_result(&inner.expr, test),
        Expr::Block(block) => ends_so(&block.block),
        Expr::If(choice) => {
            let otherwise = choice.else_branch.as_ref();
            ends_so(&choice.then_branch)
                || otherwise.is_some_and(|(_, last)| any_result(last, test))
        }
        Expr::Match(choice) => choice.arms.iter().any(|arm| any_result(&arm.body, test)),
        other => test(other),
    }
}

/// Whether `result` is `Ok(…)` or `Err(….into())`, which go with any type of error.
fn fits_any_error(result: &Expr) -> bool {
    let Expr::Call(call) = result else {
        return false;
    };
    match call.func.to_token_stream().to_string().as_str() {
        "Ok" => true,
        "Err" => matches!(call.args.first(), Some(Expr::MethodCall(call)) if call.method == "into"),
        _ => false,
    }
}

/// Whether a `return` in `tokens`, or a macro that hides one, may fix the type of the error.
fn returns_an_error(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => returns_an_error(group.stream()),
        TokenTree::Ident(word) if word == "return" => {
            let result = tokens[index + 1..].iter().take(2).cloned().collect();
            !syn::parse2(result).is_ok_and(|result| fits_any_error(&result))
        }
        TokenTree::Ident(word) => word == "bail" || word == "ensure",
        _ => false,
    })
}

impl Closure {
    /// Makes `|r| r.id` mean `|r| &r.id`, as a selector cannot move a field out of its record.
    pub fn lend_field(&mut self) {
        let Ok(mut body @ Expr::Field(_)) = syn::parse2(self.body.clone()) else {
            return;
        };
        while let Expr::Field(field) = body {
            body = *field.base;
        }
        let root = body.into_token_stream().to_string();
        if self.output.is_empty() && self.parameters[0].pattern.to_string() == root {
            let field = &self.body;
            self.body = quote_spanned!(self.span=> &#field);
            self.borrows = true;
        }
    }

    /// What makes a key borrow from its record, unless it is all one reference, which is made owned.
    pub fn loan(&self) -> Option<Loan> {
        let body = syn::parse2(self.body.clone())
            .ok()
            .filter(|_| !self.borrows)?;
        loan(&body, &self.parameters[0].pattern.to_string())
    }

    /// Gives `|line| Ok(line.parse::<u8>()?)` a type of error, which nothing in it names.
    pub fn box_errors(&mut self) {
        let is_open = |body| {
            any_result(&body, &fits_any_error)
                && !any_result(&body, &|result| !fits_any_error(result))
        };
        if self.output.is_empty()
            && syn::parse2(self.body.clone()).is_ok_and(is_open)
            && !returns_an_error(self.body.clone())
        {
            let span = proc_macro2::Span::mixed_site().located_at(self.span);
            self.output = quote_spanned!(span=> -> __fuseline::Attempted<_>);
            if !matches!(syn::parse2(self.body.clone()), Ok(Expr::Block(_))) {
                let body = &self.body;
                self.body = quote_spanned!(span=> { #body });
            }
        }
    }
}

impl Function {
    /// Whether nothing can tell the type of its parameter at `index`: that is `_`, or a name that
    /// starts so and is not used.
    pub fn ignores(&self, index: usize) -> bool {
        let Self::Closure(Closure {
            parameters, body, ..
        }) = self
        else {
            return false;
        };
        let name = parameters[index].pattern.to_string();
        let is_apart = |character: char| !character.is_alphanumeric() && character != '_';
        let is_used = name != "_" && body.to_string().split(is_apart).any(|word| word == name);
        parameters[index].annotation.is_none() && name.starts_with('_') && !is_used
    }

    /// Gives its parameter at `index` the type `ty`, if it [ignores](Self::ignores) that.
    pub fn settle(&mut self, index: usize, ty: TokenStream) {
        if self.ignores(index)
            && let Self::Closure(closure) = self
        {
            closure.parameters[index].annotation = Some(ty);
        }
    }
}
