//! Numbers as people write them.

use std::any::type_name;
use std::num::{IntErrorKind, ParseIntError};
use std::ops::Range;
use std::str::FromStr;

use bytemuck::cast;
use wide::{i16x8, u8x16, u16x8};

use super::cell::{Fault, is_null};

/// The options on numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    pub(super) has_decimal_comma: bool,
    pub(super) thousands: Option<char>,
}

impl Notation {
    #[inline]
    pub(super) fn integer<N: FromStr<Err = ParseIntError>>(&self, text: &str) -> Result<N, String> {
        let plain = text.trim_ascii().parse();
        plain.or_else(|_| {
            let mut number = None;
            self.rarer_integer(text, type_name::<N>(), &mut |whole| {
                whole.parse().map(|parsed| number = Some(parsed))
            })?;
            Ok(number.expect("it has been parsed"))
        })
    }

    /// Gives `parse` the number as Rust would write it.
    #[cold]
    fn rarer_integer(
        &self,
        text: &str,
        field_type: &str,
        parse: &mut dyn FnMut(&str) -> Result<(), ParseIntError>,
    ) -> Result<(), String> {
        let plain = self.plain(text)?;
        // pandas writes `12.0` in a column that has gaps. `12.000` could be twelve thousand.
        let whole = plain
            .strip_suffix(".0")
            .or(plain.strip_suffix(".00"))
            .unwrap_or(&plain);
        parse(whole).map_err(|error| match error.kind() {
            _ if whole.parse::<i128>().is_ok() => {
                format!("it does not fit the field's type, {field_type}")
            }
            IntErrorKind::InvalidDigit if plain.parse::<f64>().is_ok_and(f64::is_finite) => {
                let mend = match plain.split_once('.') {
                    Some((_, fraction)) if fraction.len() == 3 => {
                        ", or give the source `.thousands('.')`"
                    }
                    _ => "",
                };
                format!("it is not written as a whole number; make the field an f64{mend}")
            }
            _ => not_a_number(&plain),
        })
    }

    #[inline(always)]
    pub(super) fn float<N: FromStr + Into<f64> + Copy>(&self, text: &str) -> Result<N, Fault> {
        if !self.has_decimal_comma
            && self.thousands != Some('.')
            && let Ok(number) = text.trim_ascii().parse::<N>()
            && number.into().is_finite()
        {
            return Ok(number);
        }
        Ok(self.rarer_float(text)?)
    }

    #[cold]
    fn rarer_float<N: FromStr + Into<f64> + Copy>(&self, text: &str) -> Result<N, String> {
        let plain = self.plain(text)?;
        let number = plain.parse::<N>().map_err(|_| not_a_number(&plain))?;
        if number.into().is_infinite() && plain.contains(|sign: char| sign.is_ascii_digit()) {
            return Err(format!(
                "it does not fit the field's type, {}",
                type_name::<N>()
            ));
        }
        Ok(number)
    }

    /// `text` as Rust would write it.
    fn plain(&self, text: &str) -> Result<String, String> {
        let text = text.trim().replace('−', "-");
        let point = if self.has_decimal_comma { ',' } else { '.' };
        let (whole, fraction) = match text
            .split_once(point)
            .filter(|_| self.thousands != Some(point))
        {
            Some((whole, fraction)) => (whole, format!(".{fraction}")),
            None => (&*text, String::new()),
        };
        match self.thousands.filter(|&mark| whole.contains(mark)) {
            Some(mark) => {
                let mut groups = whole.trim_start_matches(['-', '+']).split(mark);
                let is_grouped = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first != "0")
                    && groups.all(|group| group.len() == 3);
                let misplaced = || format!("{mark:?} does not stand between its thousands");
                is_grouped.then(|| whole.replace(mark, "") + &fraction).ok_or_else(misplaced)
            }
            None if self.has_decimal_comma && whole.contains('.') => {
                Err("it has a point under `.decimal_comma()`; if that marks thousands, add `.thousands('.')`".into())
            }
            None => Ok(format!("{whole}{fraction}")),
        }
    }
}

#[cold]
fn not_a_number(text: &str) -> String {
    let is_mark = |sign: char| matches!(sign, ',' | '.' | '\'' | '’' | '_') || sign.is_whitespace();
    let is_marked_number = text.replace(is_mark, "").parse::<i128>().is_ok();
    match text.chars().find(|&sign| is_mark(sign) && sign != '.') {
        _ if text.is_empty() || is_null(text) => {
            "there is no number; make the field an `Option` if it may be missing".into()
        }
        Some(',') if is_marked_number => {
            "a comma in a number is ambiguous; give the source `.decimal_comma()` \
                                          if it is the decimal point, or `.thousands(',')`"
                .into()
        }
        Some(mark) if is_marked_number => {
            format!(
                "it is no plain number; if {mark:?} marks thousands, give the source `.thousands({mark:?})`"
            )
        }
        None if is_marked_number && text.contains('.') => {
            "it is no plain number; if '.' marks thousands, give the source `.thousands('.')`"
                .into()
        }
        _ => "it is not a number".into(),
    }
}

/// The value of a part of `text` that is 1 to 16 digits. They are read all at once, with whatever
/// stands before them, so `None` may also mean that the text starts too near.
#[inline(always)]
pub(super) fn digits(text: &[u8], part: Range<usize>) -> Option<i64> {
    const LAST: [[u8; 16]; 2] = [[0; 16], [0xff; 16]];
    let window = u8x16::new(
        *text
            .get(part.end.wrapping_sub(16)..part.end)?
            .first_chunk()?,
    );
    let last_digit = part.end.wrapping_sub(part.start).wrapping_sub(1);
    let part = u8x16::new(*LAST.as_flattened()[1..].get(last_digit..)?.first_chunk()?);
    let ones = (window ^ u8x16::splat(b'0')) & part;
    if ones.saturating_add(u8x16::splat(0x80 - 10)).move_mask() != 0 {
        return None;
    }
    // Neighbours are joined into pairs, pairs into fours, and fours into eights.
    let join = |parts: i16x8, base| parts.dot(cast([[base, 1_i16]; 4]));
    let pairs = (cast::<_, u16x8>(ones) * u16x8::splat(u16::from_ne_bytes([1, 10]))) >> 8_u32;
    let fours = i16x8::from_i32x8_saturate(cast([join(cast(pairs), 100); 2]));
    let [high, low, ..] = join(fours, 10_000).to_array().map(i32::cast_unsigned);
    Some(i64::from(high) * 100_000_000 + i64::from(low))
}
