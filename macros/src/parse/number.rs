//! Durations, counts and fractions.

use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::{Error, Lit, LitInt, Result, Token};

use super::suggest;
use super::tokens::{braced, expected, expression, is_at_end, peek_word};
use crate::ast::{Count, Duration, Expr, Length};

const SECOND: i64 = 1_000_000_000;
pub const DAY: i64 = 86_400 * SECOND;
const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3_600 * SECOND),
    ("d", DAY),
    ("w", 7 * DAY),
];

/// A duration that may be zero.
pub fn duration(input: ParseStream) -> Result<Duration> {
    if input.peek(Token![-]) {
        return Err(input.error("this duration cannot be negative; remove the `-`"));
    }
    signed(input)
}

/// A duration that is not zero; `what` names it.
pub fn positive(input: ParseStream, what: &str) -> Result<Duration> {
    let duration = duration(input)?;
    if let Length::Nanos(0) = duration.length {
        let message = format!("{what} is zero; give it a positive duration, such as `5s`");
        return Err(Error::new(duration.span, message));
    }
    Ok(duration)
}

/// A duration that may have a sign.
pub fn signed(input: ParseStream) -> Result<Duration> {
    let is_negated = input.parse::<Option<Token![-]>>()?.is_some();
    if !is_negated {
        input.parse::<Option<Token![+]>>()?;
    }
    let span = input.span();
    let length = if let Some(value) = braced(input)? {
        Length::Dynamic { value, is_negated }
    } else {
        let nanos = nanos(&literal(input)?, span, input)?;
        Length::Nanos(if is_negated { -nanos } else { nanos })
    };
    Ok(Duration { span, length })
}

/// The text of a number and its suffix.
pub fn literal(input: ParseStream) -> Result<String> {
    if is_at_end(input) {
        return Err(expected(input, "a duration, such as `5s` or `1h30m`"));
    }
    let span = input.span();
    let message = match input.parse() {
        Ok(Lit::Int(number)) => return Ok(number.to_string().replace('_', "")),
        Ok(Lit::Float(number)) => return Ok(number.to_string().replace('_', "")),
        Ok(Lit::Str(text)) => format!("a duration has no quotes: `{}`", text.value()),
        _ => "expected a duration, such as `5s`; a `Duration` known at run time goes in braces: `{…}`"
            .into(),
    };
    Err(Error::new(span, message))
}

/// The length of `500ms`, `1h30m` or `1.5s`. `after` is what follows it.
fn nanos(text: &str, span: Span, after: ParseStream) -> Result<i64> {
    let fail = |message: String| Error::new(span, message);
    let too_long = || fail("this duration is too long: the limit is 292 years".into());
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let (mut left, mut total) = (text, 0_i64);
    while !left.is_empty() {
        let (number, rest) = left.split_at(left.find(|c| !is_numeric(c)).unwrap_or(left.len()));
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let Some(&(_, scale)) = UNITS.iter().find(|(known, _)| *known == unit) else {
            return Err(fail(bad_unit(text, number, unit, after)));
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 = [whole, fraction].concat().parse().map_err(|_| too_long())?;
        let scaled = digits.checked_mul(scale.into()).ok_or_else(too_long)?;
        let divisor = 10_i128.saturating_pow(fraction.len() as u32);
        if scaled % divisor != 0 {
            return Err(fail("a duration is a whole number of nanoseconds".into()));
        }
        total = i64::try_from(scaled / divisor)
            .ok()
            .and_then(|part| total.checked_add(part))
            .ok_or_else(too_long)?;
        left = rest;
    }
    Ok(total)
}

fn bad_unit(text: &str, number: &str, unit: &str, after: ParseStream) -> String {
    let spaced = peek_word(after).and_then(|word| suggest::unit(&word.to_string()));
    match (unit, spaced, suggest::unit(unit)) {
        ("", Some(meant), _) => format!("write the unit right after the number: `{text}{meant}`"),
        ("", None, _) => format!("this duration has no unit; write `{text}s` or `{text}ms`, say"),
        ("mo", ..) => {
            "months differ in length, so only `tumbling` takes them; use days, such as `30d`".into()
        }
        (_, _, Some(meant)) => format!("unknown unit `{unit}`; write `{number}{meant}`"),
        _ => format!(
            "unknown unit `{unit}`; expected {}",
            suggest::list(&UNITS.map(|(unit, _)| unit))
        ),
    }
}

/// A count that may be zero.
pub fn count(input: ParseStream) -> Result<Count> {
    if let Some(value) = braced(input)? {
        return Ok(Count::Dynamic(value));
    }
    let fork = input.fork();
    let is_alone =
        |rest: ParseStream| is_at_end(rest) || peek_word(rest).is_some_and(|word| word == "every");
    match fork.parse::<LitInt>() {
        Ok(number) if is_alone(&fork) => {
            input.parse::<LitInt>()?;
            let is_integer = number.suffix().is_empty() || number.suffix().starts_with(['i', 'u']);
            let count = number
                .base10_parse()
                .ok()
                .filter(|_| is_integer && number.suffix() != "us");
            count.map(Count::Literal).ok_or_else(|| {
                Error::new(number.span(), "expected a number of records, such as `100`")
            })
        }
        _ => Ok(Count::Dynamic(expression(input, "a number of records")?.0)),
    }
}

/// A count that is not zero.
pub fn positive_count(input: ParseStream) -> Result<Count> {
    let span = input.span();
    match count(input)? {
        Count::Literal(0) => Err(Error::new(span, "this count is zero; give it at least 1")),
        count => Ok(count),
    }
}

/// A number from 0 to 1, or an expression.
pub fn fraction(input: ParseStream) -> Result<Expr> {
    let (value, parsed) = expression(input, "a fraction, such as `0.5`")?;
    let literal = value
        .tokens
        .to_string()
        .replace(' ', "")
        .parse::<f64>()
        .ok();
    match literal.filter(|_| matches!(parsed, Some(syn::Expr::Lit(_) | syn::Expr::Unary(_)))) {
        None => Ok(value),
        Some(fraction) if (0.0..=1.0).contains(&fraction) => {
            let tokens = quote::quote!(#fraction);
            Ok(Expr { tokens, ..value })
        }
        Some(_) => Err(Error::new(
            value.span,
            "a quantile is from 0 to 1; the 95th percentile is `0.95`",
        )),
    }
}
