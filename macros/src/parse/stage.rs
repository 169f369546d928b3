//! One stage.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, Result, Token};

use super::function::{any_function, function};
use super::tokens::{
    comma_before, expected, expression, has_more, is_at_end, is_punct, one_of, remaining,
};
use super::{aggregate, label, number, selector, suggest, window};
use crate::ast::{
    Expr, Fate, Function, Kind, Merge, Process, Reduction, Selector, Setting, Sink, Stage,
};
use crate::stateless::STAGES;

/// Parses the arguments of the stage with this name.
type Arguments = fn(ParseStream, &Ident, &mut Vec<Error>) -> Result<Kind>;

/// What a stage means without parentheses.
#[derive(Clone, Copy)]
enum Bare {
    /// What it means with empty ones.
    Empty,
    /// Its argument is the function of its own name.
    Eponymous,
    /// Nothing; it is written like this.
    Needs(&'static str),
}

use Bare::{Empty, Eponymous, Needs};

/// Every stage but the [stateless](STAGES) ones and the [`WRITERS`].
#[rustfmt::skip]
const GRAMMAR: &[(&str, Bare, Arguments)] = &[
    ("project", Needs("field, …"), |input, _, _| project(input)),
    ("take", Needs("100"), |input, _, _| number::count(input).map(Kind::Take)),
    ("event_time", Empty, |input, _, _| selector::event_time(input)),
    ("processing_time", Empty, |_, _, _| Ok(Kind::ProcessingTime)),
    ("sort_by_time", Empty, |_, _, _| Ok(Kind::SortByTime)),
    ("tee", Needs("stage | sink"), |input, _, errors| branch(input, errors).map(Kind::Tee)),
    ("divert", Needs("|record| …, sink"), divert),
    ("union", Needs("other"), |input, _, errors| merge(input, Merge::Union, errors)),
    ("connect", Needs("other"), |input, _, errors| merge(input, Merge::Connect, errors)),
    ("key_by", Needs("field"), |input, _, _| selector::key_by(input)),
    ("window", Needs("tumbling 5s"), |input, _, _| window::window(input).map(Kind::Window)),
    ("window_all", Needs("tumbling 5s"), |input, _, _| window::window(input).map(Kind::WindowAll)),
    ("allowed_lateness", Needs("1m"), |input, _, _| number::duration(input).map(Kind::AllowedLateness)),
    ("evict", Needs("count 100"), |input, _, _| window::evict(input)),
    ("trigger", Needs("every 1s"), |input, _, _| window::trigger(input)),
    ("reduce", Eponymous, |input, _, _| reduction(function(input, "reduce", &["a", "b"]).map(Reduction::Reduce))),
    ("sum", Needs("field"), |input, name, _| into_field(input, name, "Sum")),
    ("min", Needs("field"), |input, name, _| into_field(input, name, "Min")),
    ("max", Needs("field"), |input, name, _| into_field(input, name, "Max")),
    ("min_by", Needs("field"), |input, name, _| pick(input, name, "MinAt")),
    ("max_by", Needs("field"), |input, name, _| pick(input, name, "MaxAt")),
    ("aggregate", Needs("Avg(field)"), |input, _, _| aggregate::aggregate(input)),
    ("process", Eponymous, |input, _, _| process(input)),
    ("join", Needs("other | key_by(field), tumbling 5s"), window::join),
    ("left_join", Needs("other | key_by(field), tumbling 5s"), window::join),
    ("outer_join", Needs("other | key_by(field), tumbling 5s"), window::join),
    ("co_group", Needs("other | key_by(field), tumbling 5s, |key, window, left, right, out| …"), window::join),
    ("on_error", Needs("skip"), |input, _, errors| fate(input, "skip", errors).map(Kind::OnError)),
    ("on_late", Needs("drop"), |input, _, errors| fate(input, "drop", errors).map(Kind::OnLate)),
    ("print", Empty, |_, _, _| Ok(Kind::Sink(Sink::Print))),
    ("for_each", Eponymous, |input, _, _| function(input, "for_each", &["record"]).map(|each| Kind::Sink(Sink::ForEach(each)))),
    ("sink", Eponymous, |input, _, _| expression(input, "a `Sink`").map(|(sink, _)| Kind::Sink(Sink::Custom(sink)))),
];

/// The sinks that are functions in `fuseline::sink`, and what each needs of its records.
const WRITERS: &[(&str, Option<&str>)] = &[
    ("write_csv", Some("Serializable")),
    ("write_jsonl", Some("Serializable")),
    ("write_lines", Some("Displayable")),
    ("write_parquet", Some("Serializable")),
    ("write_kafka", None),
];

pub fn names() -> Vec<&'static str> {
    let stateless = STAGES.iter().map(|stage| stage.name);
    let others = GRAMMAR.iter().map(|(name, ..)| *name);
    stateless
        .chain(others)
        .chain(WRITERS.iter().map(|(name, _)| *name))
        .collect()
}

/// The stage made of `tokens`, which follow the token `before`.
pub fn stage(tokens: &[TokenTree], before: Span, errors: &mut Vec<Error>) -> Stage {
    let (name, kind) = match tokens {
        [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::None => {
            let tokens: Vec<_> = group.stream().into_iter().chain(rest.to_vec()).collect();
            return stage(&tokens, before, errors);
        }
        [TokenTree::Ident(name), rest @ ..] => (name.clone(), kind(name, rest, errors)),
        _ => {
            let span = tokens.first().map_or(before, TokenTree::span);
            let message = match tokens {
                [arrow, ..] if is_punct(arrow, '>') => {
                    "stages are joined by `|` alone; remove this"
                }
                [] => "expected a stage after this `|`, such as `map(|record| …)` or `print`",
                _ => "expected a stage, such as `map(|record| …)` or `print`",
            };
            (Ident::new("_", span), Err(Error::new(span, message)))
        }
    };
    let kind = kind.unwrap_or_else(|error| {
        errors.push(error);
        Kind::Invalid(None)
    });
    Stage {
        name,
        label: label::label(tokens),
        kind,
    }
}

fn kind(name: &Ident, rest: &[TokenTree], errors: &mut Vec<Error>) -> Result<Kind> {
    if let Some(&(_, need)) = WRITERS.iter().find(|(writer, _)| name == writer) {
        return writer(name, rest).map(|call| Kind::Sink(Sink::Provided(call, need)));
    }
    let (bare, parse): (Bare, Arguments) = match GRAMMAR.iter().find(|(known, ..)| name == known) {
        Some(&(_, bare, parse)) => (bare, parse),
        None if STAGES.iter().any(|stage| name == stage.name) => (Eponymous, stateless),
        None => return Err(suggest::unknown(name, "stage", &names())),
    };
    let written = match rest {
        [] => None,
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => Some(group),
        [TokenTree::Group(group), next, ..] if group.delimiter() == Delimiter::Parenthesis => {
            return Err(after_stage(next));
        }
        [next, ..] if matches!(bare, Empty) || is_punct(next, '.') => {
            return Err(after_stage(next));
        }
        [next, ..] => {
            let message = format!("a stage's arguments go in parentheses: `{name}(…)`");
            return Err(Error::new(next.span(), message));
        }
    };
    let arguments = match (written, bare) {
        (_, Needs(usage)) if written.is_none_or(|group| group.stream().is_empty()) => {
            let message = format!("`{name}` needs an argument, as in `{name}({usage})`");
            let error = Error::new(name.span(), message);
            return match written {
                Some(group) if name == "key_by" => Ok(selector::blank_key(group.span(), error)),
                _ => Err(error),
            };
        }
        (Some(group), _) => group.clone(),
        (None, Eponymous) => parenthesized(name.to_token_stream(), name.span()),
        (None, _) => parenthesized(TokenStream::new(), name.span()),
    };
    // Parsing the group, not its contents, puts an error at their end under the `)`.
    let parser = |input: ParseStream| {
        let inside;
        syn::parenthesized!(inside in input);
        let kind = parse(&inside, name, errors)?;
        if !is_at_end(&inside) {
            return Err(expected(&inside, "`,` or `)` before this"));
        } else if has_more(&inside)? {
            return Err(inside.error(format!("`{name}` takes nothing more; remove this")));
        }
        Ok(kind)
    };
    parser.parse2(arguments.into_token_stream())
}

fn parenthesized(tokens: TokenStream, span: Span) -> Group {
    let mut group = Group::new(Delimiter::Parenthesis, tokens);
    group.set_span(span);
    group
}

fn after_stage(next: &TokenTree) -> Error {
    let message = if is_punct(next, '.') {
        "stages are joined by `|`; methods such as `.collect()` go after the whole `pipeline!(…)`"
    } else {
        "expected `|` between stages, and nothing after the last"
    };
    Error::new(next.span(), message)
}

fn writer(name: &Ident, rest: &[TokenTree]) -> Result<Expr> {
    let span = name.span();
    let is_called = rest.first().is_some_and(|next| !is_punct(next, '.'));
    if !is_called {
        let message = format!("`{name}` needs to know where to write: `{name}(…)`");
        return Err(Error::new(span, message));
    }
    let tokens = quote_spanned!(span=> #name #(#rest)*);
    let whole = |input: ParseStream| {
        input.parse::<syn::Expr>()?;
        remaining(input)
            .first()
            .map_or(Ok(()), |next| Err(after_stage(next)))
    };
    whole.parse2(tokens.clone())?;
    Ok(Expr { tokens, span })
}

fn stateless(input: ParseStream, name: &Ident, _: &mut Vec<Error>) -> Result<Kind> {
    let forms: Vec<_> = STAGES.iter().filter(|stage| name == stage.name).collect();
    let function = any_function(input, forms[0].parameters)?;
    let fits = |count| matches!(&function, Function::Closure(closure) if closure.parameters.len() == count);
    let form = forms
        .iter()
        .find(|form| fits(form.parameters.len()))
        .unwrap_or(&forms[0]);
    let mut function = function.taking(form.name, form.parameters)?;
    if let (true, Function::Closure(closure)) = (form.rejects, &mut function) {
        closure.box_errors();
    }
    Ok(Kind::Stateless(form, function))
}

fn project(input: ParseStream) -> Result<Kind> {
    match selector::selector(input, "project", 0)? {
        Selector::Fields(fields) => Ok(Kind::Project(fields)),
        Selector::Function(function) => Err(Error::new(
            function.span(),
            "`project` takes fields; for a function, use `map`",
        )),
    }
}

fn reduction(reduction: Result<Reduction>) -> Result<Kind> {
    reduction.map(Kind::Reduction)
}

fn into_field(input: ParseStream, name: &Ident, aggregate: &'static str) -> Result<Kind> {
    match selector::selector(input, &name.to_string(), 0)? {
        Selector::Fields(mut fields) if fields.len() == 1 => {
            reduction(Ok(Reduction::IntoField(aggregate, fields.remove(0))))
        }
        other => {
            let message = format!(
                "`{name}` stores its result in one field of the record; for anything else, use `aggregate({aggregate}(…))`"
            );
            Err(Error::new(other.span(), message))
        }
    }
}

fn pick(input: ParseStream, name: &Ident, aggregate: &'static str) -> Result<Kind> {
    let selector = selector::selector(input, &name.to_string(), 0);
    reduction(selector.map(|selector| Reduction::Pick(aggregate, selector)))
}

/// What its function's parameters are depends on the stage before it.
fn process(input: ParseStream) -> Result<Kind> {
    let function = any_function(input, &["key", "state", "record", "ctx"])?;
    let mut on_timer = None;
    if has_more(input)? {
        if super::function::is_at_closure(input) {
            return Err(expected(input, "`on_timer` before this closure"));
        }
        let keyword = one_of(input, "option", &["on_timer"])?;
        input.parse::<Option<Token![:]>>()?;
        let value = if input.is_empty() {
            let callee = Expr {
                tokens: keyword.to_token_stream(),
                span: keyword.span(),
            };
            Function::Named { callee, arity: 4 }
        } else {
            self::function(input, "on_timer", &["key", "state", "time", "ctx"])?
        };
        on_timer = Some(Setting { keyword, value });
    }
    Ok(Kind::Process(Process { function, on_timer }))
}

/// Takes the rest of `input`, without a last comma.
fn rest(input: ParseStream) -> Result<Vec<TokenTree>> {
    let mut tokens = Vec::from_iter(input.parse::<TokenStream>()?);
    tokens.pop_if(|last| is_punct(last, ','));
    Ok(tokens)
}

fn branch(input: ParseStream, errors: &mut Vec<Error>) -> Result<Vec<Stage>> {
    if super::function::is_at_closure(input) {
        return Err(expected(
            input,
            "a branch; to call this closure, write `for_each(|record| …)`",
        ));
    }
    let span = input.span();
    Ok(super::stages(&rest(input)?, span, errors))
}

fn divert(input: ParseStream, _: &Ident, errors: &mut Vec<Error>) -> Result<Kind> {
    let predicate = function(input, "divert", &["record"])?;
    comma_before(input, "a branch for the matching records, such as `print`")?;
    Ok(Kind::Divert(predicate, branch(input, errors)?))
}

fn merge(input: ParseStream, merge: Merge, errors: &mut Vec<Error>) -> Result<Kind> {
    let span = input.span();
    let other = super::inner(&super::tokens::argument(input)?, span, errors)?;
    if has_more(input)? {
        return Err(input.error("one stage merges one pipeline; repeat the stage for each"));
    }
    Ok(Kind::Merge(merge, other))
}

/// `word`, which counts and discards, or a branch.
fn fate(input: ParseStream, word: &str, errors: &mut Vec<Error>) -> Result<Fate> {
    if let [TokenTree::Ident(only)] = &rest(&input.fork())?[..]
        && !names().iter().any(|stage| only == stage)
    {
        if only != word {
            let message =
                format!("expected `{word}`, or a branch such as `write_jsonl(\"rest.jsonl\")`");
            return Err(Error::new(only.span(), message));
        }
        return rest(input).map(|_| Fate::Count);
    }
    branch(input, errors).map(Fate::Branch)
}
