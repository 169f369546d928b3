//! Numbers as people write them.

use std::any::type_name;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use super::cell::{Fault, null_spelling};

/// The options on numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    pub(super) has_decimal_comma: bool,
    pub(super) thousands: Option<char>,
}

impl Notation {
    #[inline(always)]
    pub(super) fn integer<N: TryFrom<i64> + FromStr<Err = ParseIntError>>(
        &self,
        text: &str,
    ) -> Result<N, Fault> {
        let plain = match text.as_bytes() {
            [b'-', rest @ ..] => digits(rest).map(|number| -number),
            all => digits(all),
        };
        match plain.map(N::try_from) {
            Some(Ok(number)) => Ok(number),
            _ => Ok(self.rarer_integer(text)?),
        }
    }

    #[cold]
    fn rarer_integer<N: FromStr<Err = ParseIntError>>(&self, text: &str) -> Result<N, String> {
        let plain = self.plain(text)?;
        // pandas writes `12.0` in a column that has gaps. `12.000` could be twelve thousand.
        let whole = plain
            .strip_suffix(".0")
            .or(plain.strip_suffix(".00"))
            .unwrap_or(&plain);
        whole
            .parse()
            .map_err(|error: ParseIntError| match error.kind() {
                _ if whole.parse::<i128>().is_ok() => {
                    format!("it does not fit the field's type, {}", type_name::<N>())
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
            && let Ok(number) = text.parse::<N>()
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
        _ if text.is_empty() || null_spelling(text).is_some() => {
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

/// The value of 1 to 16 digits. Overlapping loads stand in for a loop, whose end is mispredicted.
#[inline(always)]
fn digits(text: &[u8]) -> Option<i64> {
    let len = text.len();
    let word = match len {
        1..=3 => {
            let byte = |at: usize| u64::from(text[at]) << (8 * at);
            byte(0) | byte(len / 2) | byte(len - 1)
        }
        4..=8 => {
            let four = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
            four(text.first_chunk()?) | four(text.last_chunk()?) << (8 * (len - 4))
        }
        9..=16 => {
            let high = word_value(u64::from_le_bytes(*text.first_chunk()?), len - 8)?;
            return Some(
                high * 100_000_000 + word_value(u64::from_le_bytes(*text.last_chunk()?), 8)?,
            );
        }
        _ => return None,
    };
    word_value(word, len)
}

/// The value of the first `len` bytes of `word`, if they are digits. Neighbours are joined into
/// pairs, pairs into fours and fours into the whole.
#[inline(always)]
fn word_value(word: u64, len: usize) -> Option<i64> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let ones = (word ^ (EACH * b'0' as u64)) << (8 * (8 - len));
    if (ones | ones.wrapping_add(EACH * 6)) & (EACH * 0xf0) != 0 {
        return None;
    }
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs * 100 + (pairs >> 16);
    Some((fours & 0xffff) as i64 * 10_000 + (fours >> 32 & 0xffff) as i64)
}
