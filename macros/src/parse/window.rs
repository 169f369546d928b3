//! Windows, their policies, and joins.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Error, Ident, Result, Token};

use super::function::{function, is_at_closure};
use super::number::{DAY, literal, positive, positive_count, signed};
use super::selector::zone;
use super::tokens::{
    argument, braced, comma_before, eat, expected, has_more, is_at_end, one_of, peek_word,
    remaining, set, split,
};
use crate::ast::{
    Duration, Evict, Interval, Join, JoinKind, Kind, Length, Period, Setting, TimeWindow, Trigger,
    When, Window, WindowKind,
};

const KINDS: &[&str] = &["tumbling", "sliding", "session", "count", "global"];
const SIZE: &str = "the window's size";

pub fn window(input: ParseStream) -> Result<Window> {
    if input.peek(syn::Lit) || input.peek(syn::token::Brace) {
        return Err(input.error("say which kind of window: `tumbling 5s`, `sliding 1m every 10s`, `session 30s` or `count 100`"));
    }
    let word = one_of(input, "window", KINDS)?;
    if input.peek(syn::token::Paren) {
        return Err(input.error(format!("write `{word} …` without parentheses")));
    }
    let kind = match word.to_string().as_str() {
        "tumbling" => WindowKind::Timed(tumbling(input)?),
        "sliding" => {
            let size = positive(input, SIZE)?;
            eat(input, "every")
                .ok_or_else(|| expected(input, "`every`, as in `sliding 1m every 10s`"))?;
            let slide = positive(input, "the slide")?;
            let offset = option(input, "offset", signed)?.map(|offset| offset.value);
            WindowKind::Timed(TimeWindow::Sliding {
                size,
                slide,
                offset,
            })
        }
        "session" if is_at_closure(input) => WindowKind::Timed(TimeWindow::SessionBy(function(
            input,
            "session",
            &["record"],
        )?)),
        "session" => WindowKind::Timed(TimeWindow::Session(positive(input, "the session's gap")?)),
        "count" => {
            let size = positive_count(input)?;
            match eat(input, "every") {
                Some(_) => WindowKind::SlidingCount {
                    size,
                    slide: positive_count(input)?,
                },
                None => {
                    let timeout = option(input, "timeout", |input| positive(input, "`timeout`"))?;
                    WindowKind::Count { size, timeout }
                }
            }
        }
        _ => WindowKind::Global,
    };
    refuse_leftovers(input)?;
    Ok(Window {
        span: word.span(),
        kind,
    })
}

fn tumbling(input: ParseStream) -> Result<TimeWindow> {
    let text = literal(&input.fork()).unwrap_or_default();
    let count_of = |unit| {
        text.strip_suffix(unit)?
            .parse::<u16>()
            .ok()
            .filter(|&count| count > 0)
    };
    let weeks = count_of("w").map(|count| Period::Weeks(count.into()));
    if let Some(period) = weeks.or(count_of("mo").map(|count| Period::Months(count.into()))) {
        literal(input)?;
        let zone = option(input, "zone", zone)?.map(|zone| zone.value);
        return Ok(TimeWindow::Calendar { period, zone });
    }
    let size = positive(input, SIZE)?;
    let Some(zone) = option(input, "zone", zone)? else {
        let offset = option(input, "offset", signed)?.map(|offset| offset.value);
        return Ok(TimeWindow::Tumbling { size, offset });
    };
    let period = match size.length {
        Length::Nanos(nanos) if nanos % DAY == 0 => Period::Days(nanos / DAY),
        Length::Nanos(_) => {
            let message =
                "`zone` is for whole days, weeks and months; shift shorter windows with `offset`";
            return Err(Error::new(zone.keyword.span(), message));
        }
        Length::Dynamic { value, .. } => Period::Dynamic(value),
    };
    Ok(TimeWindow::Calendar {
        period,
        zone: Some(zone.value),
    })
}

/// The word after the next comma.
fn next_option(input: ParseStream) -> Option<Ident> {
    let fork = input.fork();
    fork.parse::<Token![,]>().ok()?;
    peek_word(&fork).filter(|_| super::tokens::is_at_option(&fork))
}

/// Takes `, name value`, if that is next.
fn option<T>(
    input: ParseStream,
    name: &str,
    value: impl Fn(ParseStream) -> Result<T>,
) -> Result<Option<Setting<T>>> {
    let mut setting = None;
    while next_option(input).is_some_and(|word| word == name) {
        input.parse::<Token![,]>()?;
        set(&mut setting, input.parse()?, input, &value)?;
    }
    Ok(setting)
}

/// Explains an option that the window before it does not take.
fn refuse_leftovers(input: ParseStream) -> Result<()> {
    const OPTIONS: &[&str] = &["offset", "zone", "timeout"];
    if let Some(word) = peek_word(input) {
        if word == "every" {
            return Err(input.error("only `sliding` and `count` windows take `every`"));
        } else if OPTIONS.iter().any(|option| word == option) {
            return Err(input.error(format!("put a comma before `{word}`")));
        }
    }
    let Some(word) = next_option(input) else {
        return Ok(());
    };
    let message = match word.to_string().as_str() {
        "offset" => {
            "`offset` has no effect here: it shifts `sliding` windows, and `tumbling` ones that do not follow a calendar"
        }
        "zone" => {
            "`zone` has no effect here: it is for `tumbling` days, weeks and months without an `offset`"
        }
        "timeout" => "`timeout` has no effect here: it is for `count` windows without `every`",
        "max_delay" | "idle" | "max_jump" => "this is an option of `event_time`; move it there",
        _ => return Err(super::suggest::unknown(&word, "option", OPTIONS)),
    };
    Err(Error::new(word.span(), message))
}

pub fn evict(input: ParseStream) -> Result<Kind> {
    Ok(Kind::Evict(
        if one_of(input, "evictor", &["count", "older"])? == "count" {
            Evict::Count(positive_count(input)?)
        } else {
            Evict::Older(positive(input, "the age")?)
        },
    ))
}

pub fn trigger(input: ParseStream) -> Result<Kind> {
    let when = match braced(input)? {
        Some(custom) => When::Custom(custom),
        None => match one_of(input, "trigger", &["every", "count", "watermark"])?
            .to_string()
            .as_str()
        {
            "every" => When::Every(positive(input, "the trigger's interval")?),
            "count" => When::Count(positive_count(input)?, None),
            _ => When::Watermark,
        },
    };
    let purges = has_more(input)? && one_of(input, "option", &["purge"]).map(|_| true)?;
    Ok(Kind::Trigger(Trigger { when, purges }))
}

/// The arguments of `join`, `left_join`, `outer_join` or `co_group`.
pub fn join(input: ParseStream, name: &Ident, errors: &mut Vec<Error>) -> Result<Kind> {
    if starts_with_window(input) {
        return Ok(Kind::Join(None, pairing(input, name)?));
    }
    let other = Some(super::inner(&argument(input)?, input.span(), errors)?);
    match comma_before(input, "a window, such as `tumbling 5s`").and_then(|()| pairing(input, name))
    {
        Ok(join) => Ok(Kind::Join(other, join)),
        Err(error) => {
            errors.push(error);
            input.parse::<TokenStream>()?;
            Ok(Kind::Invalid(other))
        }
    }
}

/// What follows the second input.
fn pairing(input: ParseStream, name: &Ident) -> Result<Join> {
    let kind = match name.to_string().as_str() {
        "join" => JoinKind::Inner,
        "left_join" => JoinKind::Left,
        _ => JoinKind::Outer,
    };
    Ok(match eat(input, "between") {
        Some(word) if kind == JoinKind::Outer => {
            let message =
                format!("`{name}` takes a window; only `join` and `left_join` take `between`");
            return Err(Error::new(word.span(), message));
        }
        Some(_) => Join::Interval(interval(input)?, kind),
        None if name == "co_group" => {
            let window = window(input)?;
            comma_before(input, "`|key, window, left, right, out| …`")?;
            let parameters = ["key", "window", "left", "right", "out"];
            Join::CoGroup(window, function(input, "co_group", &parameters)?)
        }
        None => Join::Windowed(window(input)?, kind),
    })
}

/// A source may be a variable called `session` or `count`, but then `key_by` follows it.
fn starts_with_window(input: ParseStream) -> bool {
    let is_key_by = |token: &TokenTree| matches!(token, TokenTree::Ident(name) if name == "key_by");
    peek_word(input).is_some_and(|word| word == "between" || KINDS.iter().any(|kind| word == kind))
        && !split(&remaining(input), ',').0.iter().any(is_key_by)
}

/// `-1m..=5m`, or `-1m..5m` without its end.
fn interval(input: ParseStream) -> Result<Interval> {
    let lower = signed(input)?;
    let is_inclusive = input.parse::<Option<Token![..=]>>()?.is_some();
    if !is_inclusive && input.parse::<Token![..]>().is_err() || is_at_end(input) {
        return Err(expected(
            input,
            "a range with both ends, as in `between -1m..=5m`",
        ));
    }
    let upper = signed(input)?;
    if let (
        Duration {
            length: Length::Nanos(from),
            span,
        },
        Length::Nanos(to),
    ) = (&lower, &upper.length)
        && (from > to || (from == to && !is_inclusive))
    {
        return Err(Error::new(
            *span,
            "this range is empty; put the lower bound first",
        ));
    }
    Ok(Interval {
        lower,
        upper,
        is_inclusive,
    })
}
