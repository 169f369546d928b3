//! How a cell is written.

use jiff::fmt::temporal::DateTimePrinter;

use crate::Timestamp;
use crate::row::Cell;

#[derive(Clone)]
pub(super) struct Spelling {
    pub(super) delimiter: u8,
    pub(super) is_verbatim: bool,
}

impl Spelling {
    #[inline(always)]
    pub(super) fn write(&self, cell: Cell<'_>, out: &mut Vec<u8>) {
        match cell {
            Cell::Null => {}
            Cell::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Cell::Int(value) => write_integer(value, out),
            Cell::UInt(value) => write_integer(value, out),
            Cell::F32(value) => write_float(value, out),
            Cell::F64(value) => write_float(value, out),
            Cell::Text(text) => self.write_text(text.as_bytes(), out),
            Cell::Bytes(bytes) => self.write_text(bytes, out),
            Cell::Time(time) => write_time(time, out),
        }
    }

    fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_special = |byte: u8| {
            (byte == self.delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r')
        };
        let needs_quotes = text
            .iter()
            .fold(false, |found, &byte| found | is_special(byte));
        out.extend(needs_quotes.then_some(b'"'));
        out.extend((!self.is_verbatim && is_formula(text)).then_some(b'\''));
        if !needs_quotes {
            return out.extend_from_slice(text);
        }
        let mut start = 0;
        for quote in memchr::memchr_iter(b'"', text) {
            // The quote also starts the next stretch, and so is doubled.
            out.extend_from_slice(&text[start..=quote]);
            start = quote;
        }
        out.extend_from_slice(&text[start..]);
        out.push(b'"');
    }
}

#[inline(never)]
fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[inline(never)]
fn write_float(value: impl zmij::Float, out: &mut Vec<u8>) {
    out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

fn write_time(time: Timestamp, out: &mut Vec<u8>) {
    DateTimePrinter::new()
        .print_timestamp(&time.into(), out)
        .expect("a Vec takes any text");
}

/// Whether a spreadsheet would compute with `text`. After `+`, `-` or `@` that takes a call, an
/// operator or a reference, which handles, phone numbers and list items do not have.
#[inline]
fn is_formula(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'=', _, ..] => true,
        [sign @ (b'+' | b'-' | b'@'), rest @ ..] => computes(*sign, rest),
        _ => false,
    }
}

fn computes(sign: u8, rest: &[u8]) -> bool {
    if str::from_utf8(rest).is_ok_and(|rest| rest.parse::<f64>().is_ok()) {
        return false;
    }
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let has_words = rest
        .iter()
        .any(|byte| is_word(byte) && !byte.is_ascii_digit());
    let calls_or_links = rest.windows(2).any(|pair| match pair {
        [before, b'('] => has_words && (is_word(before) || sign != b'@'),
        [b'!', after] => is_word(after) || *after == b'$',
        _ => false,
    });
    let operators: &[u8] = if sign == b'@' { b"|=" } else { b"|=+*^&" };
    calls_or_links
        || rest.iter().any(|byte| operators.contains(byte))
        || (sign != b'@' && is_reference(rest))
}

/// Whether `text` starts with a cell such as `A1` or `$B$2`.
fn is_reference(text: &[u8]) -> bool {
    let first = text
        .trim_ascii_start()
        .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'$')
        .next();
    let first: Vec<_> = first
        .unwrap_or_default()
        .iter()
        .filter(|&&byte| byte != b'$')
        .collect();
    let letters = first
        .iter()
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    (1..=3).contains(&letters)
        && letters < first.len()
        && first[letters..].iter().all(|byte| byte.is_ascii_digit())
}
