//! Numbers: `1234.5`, `1,234.50`, `1.234,50`, `1 234`, `($12.00)`, `1.2E7`.

use std::fmt::Display;
use std::str::FromStr;

use super::Spelling;
use crate::input::DecimalMark;
use mrhost_base::types::{Scalar, Type};

pub fn parse(text: &str, of: &Type, spelling: Spelling) -> Result<Scalar<'static>, String> {
    let plain = plain(text, of.integer().is_some(), spelling)?;
    match *of {
        Type::F32 => float(&plain, of, spelling).map(Scalar::F32),
        Type::F64 => float(&plain, of, spelling).map(Scalar::F64),
        Type::Decimal(scale) => units(&plain, scale, of).map(|units| Scalar::Decimal(units, scale)),
        _ => Scalar::integer(of, units(&plain, 0, of)?).ok_or_else(|| format!("is out of range for {of}")),
    }
}

/// A fraction is rounded to the nearest float, as its writer meant. An integer must stay the same one.
fn float<F: FromStr + Display + Into<f64> + Copy>(
    plain: &str,
    of: &Type,
    spelling: Spelling,
) -> Result<F, String> {
    let number: F = plain.parse().map_err(|_| "is not a number")?;
    let digits = plain.trim_start_matches(['-', '0']);
    if !number.into().is_finite() && plain.contains(|digit: char| digit.is_ascii_digit()) {
        return Err(format!("is out of range for {of}"));
    }
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_kept = || {
        [format!("{number:.0}"), number.to_string()].iter().any(|text| text.trim_start_matches('-') == digits)
    };
    if is_integer && !spelling.allows_rounding && !is_kept() {
        return Err(format!("is an integer that {of} cannot hold; --allow-rounding takes the nearest"));
    }
    Ok(number)
}

/// The number as a program would write it: no currency or grouping, and a point.
fn plain(text: &str, whole: bool, spelling: Spelling) -> Result<String, String> {
    let ornament = |character: char| character.is_whitespace() || "$€£¥₹".contains(character);
    // A spreadsheet's accounting format shows zero as `$ -`.
    if text.trim_matches(ornament) == "-" && text.trim() != "-" {
        return Ok("0".into());
    }
    let mut text = text.trim_matches(ornament);
    let mut sign = "";
    if let Some(rest) = text.strip_prefix(['-', '−']).or_else(|| text.strip_prefix('(')?.strip_suffix(')'))
    {
        (sign, text) = ("-", rest.trim_matches(ornament));
    } else if let Some(rest) = text.strip_prefix('+') {
        text = rest;
    }
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let mark = match (spelling.decimal_mark, digits.rfind(['.', ','])) {
        (Some(DecimalMark::Comma), _) => ',',
        (Some(DecimalMark::Point), _) | (None, None) => '.',
        (None, Some(at)) if !exponent.is_empty() => char::from(digits.as_bytes()[at]),
        (None, Some(at)) => decimal_mark(digits, at, whole, spelling.continental)?,
    };
    let (integer, fraction) =
        digits.split_once(mark).map_or((digits, None), |(integer, fraction)| (integer, Some(fraction)));
    let groups: Vec<&str> =
        integer.split(|c: char| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace()).collect();
    // The last group has three digits. Those before it have three, or two as in India.
    let grouped = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    if !grouped || integer.starts_with(['-', '+']) {
        return Err("is not a number".into());
    }
    Ok(format!(
        "{sign}{}{}{}{exponent}",
        groups.concat(),
        if fraction.is_some() { "." } else { "" },
        fraction.unwrap_or("")
    ))
}

/// Which character is the decimal mark of `digits`, whose last point or comma is at `at`.
fn decimal_mark(digits: &str, at: usize, whole: bool, continental: bool) -> Result<char, String> {
    let (before, after) = (&digits[..at], &digits[at + 1..]);
    let (last, other) = if digits[at..].starts_with('.') { ('.', ',') } else { (',', '.') };
    if before.contains(last) {
        return Ok(other);
    }
    let could_group = after.len() == 3
        && (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && !before.contains(other);
    match (could_group, last, continental) {
        (false, ..) => Ok(last),
        (true, ',', false) if whole => Ok('.'),
        (true, '.', false) if !whole => Ok('.'),
        (true, '.', true) if whole && after != "000" => Ok(','),
        _ => Err("is ambiguous: its mark may part thousands or decimals; settle that with --decimal-mark point or comma".into()),
    }
}

/// The exact number of units, with `scale` digits after the point.
pub fn units(plain: &str, scale: u8, of: &Type) -> Result<i128, String> {
    let (negative, plain) = plain.strip_prefix('-').map_or((false, plain), |rest| (true, rest));
    let (digits, exponent) = plain.split_once(['e', 'E']).unwrap_or((plain, "0"));
    let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [integer, fraction].concat();
    let (Ok(exponent), true) =
        (exponent.parse::<i32>(), !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    else {
        return Err("is not a number".into());
    };
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let shift = i64::from(scale) + i64::from(exponent) + (digits.len() - significant.len()) as i64
        - fraction.len() as i64;
    if shift < 0 {
        return Err(format!("has more digits after the point than {of} holds"));
    }
    let units = significant
        .parse::<i128>()
        .ok()
        .and_then(|units| units.checked_mul(10i128.checked_pow(shift.try_into().ok()?)?));
    let units =
        units.filter(|&units| units < 10i128.pow(38)).ok_or_else(|| format!("is out of range for {of}"))?;
    Ok(if negative { -units } else { units })
}
