//! Reads `2024-01-31` and `2024-01-31T13:05:07.25+01:00`, whose digits have fixed places.

use jiff::civil::Date;

/// In microseconds.
pub const DAY: i64 = 86_400_000_000;

#[inline]
pub fn days_since_1970(date: Date) -> i32 {
    (date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() / 86_400) as i32
}

/// Days since 1970.
#[inline]
pub fn plain_date(text: &[u8; 10]) -> Option<i32> {
    let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = *text else { return None };
    let year = 100 * two_digits(y1, y2)? + two_digits(y3, y4)?;
    let date = Date::new(year as i16, two_digits(m1, m2)? as i8, two_digits(d1, d2)? as i8);
    date.ok().map(days_since_1970)
}

/// Microseconds since 1970 in UTC.
pub fn plain_timestamp(text: &[u8]) -> Option<i64> {
    let (date, time) = text.split_first_chunk()?;
    let midnight = i64::from(plain_date(date)?) * DAY;
    let [b'T' | b' ', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = *time else {
        return time.is_empty().then_some(midnight);
    };
    let second = two_digits(s1, s2).filter(|&second| second < 60)?;
    let (fraction, zone) = fraction(rest)?;
    let offset = match *zone {
        [] | [b'Z'] => 0,
        [b'+', h1, h2, b':', m1, m2] => minutes([h1, h2, m1, m2])?,
        [b'-', h1, h2, b':', m1, m2] => -minutes([h1, h2, m1, m2])?,
        [b'+', h1, h2] => minutes([h1, h2, b'0', b'0'])?,
        _ => return None,
    };
    let seconds = 60 * (minutes([h1, h2, m1, m2])? - offset) + second;
    Some(midnight + 1_000_000 * seconds + fraction)
}

/// The microseconds with which `text` starts, if it does, and what follows them.
#[inline(always)]
fn fraction(text: &[u8]) -> Option<(i64, &[u8])> {
    let Some(digits) = text.strip_prefix(b".") else { return Some((0, text)) };
    let count = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digit = |place: usize| digits[..count].get(place).map_or(0, |digit| i64::from(digit - b'0'));
    let microseconds = (0..6).fold(0, |sum, place| 10 * sum + digit(place));
    let is_exact = (6..count).all(|place| digit(place) == 0);
    ((1..=9).contains(&count) && is_exact).then_some((microseconds, &digits[count..]))
}

/// The minutes in `HHMM`.
#[inline(always)]
fn minutes([h1, h2, m1, m2]: [u8; 4]) -> Option<i64> {
    let hours = two_digits(h1, h2)?;
    let minutes = two_digits(m1, m2)?;
    (hours < 24 && minutes < 60).then_some(60 * hours + minutes)
}

#[inline(always)]
fn two_digits(tens: u8, ones: u8) -> Option<i64> {
    (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| i64::from(10 * (tens - b'0') + (ones - b'0')))
}
