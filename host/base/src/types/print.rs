//! Prints numbers and times as text output shows them.

use std::io::Write;

use mrhost_wire::{Buffer, Decoded, Malformed};

const OUT_OF_RANGE: Malformed = Malformed("a date lies outside the years -9999 to 9999");
/// The days of the years 1 to 9999.
const FOUR_DIGIT_YEARS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;
const DAY: i64 = 86_400_000_000;

#[inline(always)]
pub fn integer(number: impl itoa::Integer, out: &mut Buffer) {
    out.put(itoa::Buffer::new().format(number).as_bytes());
}

pub fn decimal(units: i128, scale: u8, out: &mut Buffer) {
    let mut room = itoa::Buffer::new();
    let digits = match u64::try_from(units.unsigned_abs()) {
        Ok(small) => room.format(small).as_bytes(),
        Err(_) => room.format(units.unsigned_abs()).as_bytes(),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    out.put_first([b'-'], (units < 0).into());
    out.put(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        (fraction.len()..scale.into()).for_each(|_| out.push(b'0'));
        out.put(fraction);
    }
}

/// Prints as Java's `Double.toString`, and so as Hadoop: the shortest digits, with an exponent outside 0.001 to 10⁷.
pub fn float(number: impl zmij::Float + Into<f64> + Copy, out: &mut Buffer) {
    let size: f64 = number.into();
    let mut room = zmij::Buffer::new();
    if size.is_infinite() {
        out.put(if size < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if size.is_nan() || size == 0.0 || (1e-3..1e7).contains(&size.abs()) {
        out.put(room.format(number).as_bytes());
    } else {
        out.put_first([b'-'], (size < 0.0).into());
        scientific(room.format(number).trim_start_matches('-'), out);
    }
}

/// Spells a number above zero, such as `1200.0` or `1.2e-9`, with one digit before the point.
fn scientific(text: &str, out: &mut Buffer) {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let point = digits.find('.').unwrap_or(digits.len()) as i32;
    let from_first = digits.trim_start_matches(['0', '.']);
    let first = (digits.len() - from_first.len()) as i32;
    let significant = from_first.trim_end_matches(['0', '.']).as_bytes();
    out.put(&[significant[0], b'.']);
    significant[1..].split(|&byte| byte == b'.').for_each(|digits| out.put(digits));
    out.put(if significant.len() == 1 { b"0E" } else { b"E" });
    integer(exponent.parse().unwrap_or(0) + point - first - i32::from(first < point), out);
}

fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

pub fn date(days: i64, out: &mut Buffer) -> Decoded<()> {
    if !FOUR_DIGIT_YEARS.contains(&days) {
        let hours = 24 * i64::from(i32::try_from(days).map_err(|_| OUT_OF_RANGE)?);
        let date = jiff::civil::date(1970, 1, 1).checked_add(jiff::SignedDuration::from_hours(hours));
        return date.ok().and_then(|date| write!(out, "{date}").ok()).ok_or(OUT_OF_RANGE);
    }
    // Neri and Schneider's calendar, whose years start in March of the year 0.
    let quarters = 4 * (days + 719_468) as u32 + 3;
    let of_century = (quarters % 146_097) | 3;
    let of_year = of_century % 1461 / 4;
    let in_next_year = u32::from(of_year >= 306);
    let year = 100 * (quarters / 146_097) + of_century / 1461 + in_next_year;
    let [a, b] = two_digits(year / 100);
    let [c, d] = two_digits(year % 100);
    let [e, f] = two_digits((5 * of_year + 461) / 153 - 12 * in_next_year);
    let [g, h] = two_digits((5 * of_year + 461) % 153 / 5 + 1);
    out.put_first([a, b, c, d, b'-', e, f, b'-', g, h], 10);
    Ok(())
}

pub fn timestamp(microseconds: i64, out: &mut Buffer) -> Decoded<()> {
    date(microseconds.div_euclid(DAY), out)?;
    out.push(b' ');
    time_of_day(microseconds.rem_euclid(DAY) as u64 * 1000, out);
    Ok(())
}

/// Prints so many nanoseconds after midnight, up to `24:00:00`.
pub fn time_of_day(nanoseconds: u64, out: &mut Buffer) {
    let seconds = (nanoseconds / 1_000_000_000) as u32;
    let [a, b] = two_digits(seconds / 3600);
    let [c, d] = two_digits(seconds / 60 % 60);
    let [e, f] = two_digits(seconds % 60);
    out.put_first([a, b, b':', c, d, b':', e, f], 8);
    if let fraction @ 1.. = nanoseconds % 1_000_000_000 {
        // The leading 1 keeps the fraction's own zeros.
        let mut room = itoa::Buffer::new();
        out.push(b'.');
        out.put(room.format(1_000_000_000 + fraction)[1..].trim_end_matches('0').as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(print: impl FnOnce(&mut Buffer)) -> String {
        let mut out = Buffer::new();
        print(&mut out);
        String::from_utf8(out.to_vec()).unwrap()
    }

    #[test]
    fn floats_read_back_and_have_javas_form() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let number: f64 =
                format!("{}e{}", random.i64(..) >> random.u32(..64), random.i32(-40..40)).parse().unwrap();
            let text = printed(|out| float(number, out));
            assert_eq!(text.parse::<f64>().unwrap(), number);
            if let Some((digits, exponent)) = text.trim_start_matches('-').split_once('E') {
                assert!(digits.find('.') == Some(1) && digits.len() > 2, "{text}");
                assert!(format!("{number:E}").ends_with(&format!("E{exponent}")), "{text}");
            }
            let short = number as f32;
            assert_eq!(printed(|out| float(short, out)).parse::<f32>().unwrap(), short);
        }
    }

    #[test]
    fn timestamps_are_those_of_the_calendar() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let step = 10i64.pow(random.u32(..8));
            let microseconds = random.i64(-4_000_000 * DAY..2_900_000 * DAY) / step * step;
            let time = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0)
                + jiff::SignedDuration::from_micros(microseconds);
            assert_eq!(
                printed(|out| timestamp(microseconds, out).unwrap()),
                format!("{} {}", time.date(), time.time())
            );
        }
    }
}
