//! Dates and timestamps: `2024-01-31`, `31/01/2024`, `31.01.2024`, `Jan 31, 2024`, `31-JAN-24 1:05 PM +01:00`.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use regex::bytes::Regex;

use super::Spelling;
use super::iso::{DAY, days_since_1970, plain_date};
use super::time_format::{self, Moment};
use crate::input::{DateOrder, Input, TimeFormat};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Days since 1970. A time of day may follow only if it is midnight.
pub fn date(text: &str, spelling: Spelling) -> Result<i32, String> {
    let local = moment(text, spelling)?.local;
    if local % DAY != 0 {
        return Err("has a time of day, and the field is a date".into());
    }
    Ok((local / DAY) as i32)
}

/// Microseconds since 1970 in UTC, which is also the zone of a time that names none.
pub fn timestamp(text: &str, spelling: Spelling) -> Result<i64, String> {
    let moment = moment(text, spelling)?;
    if moment.is_cut && !spelling.allows_rounding {
        return Err(
            "has nanoseconds, and a timestamp holds microseconds; take it as text, or use --allow-rounding"
                .into(),
        );
    }
    Ok(moment.local - moment.offset)
}

/// Whether `text` has a time of day with a zone.
pub fn has_zone(text: &[u8]) -> bool {
    static ZONED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\d:\d\d([.,]\d+)? *([ap]m *)?(z|utc|gmt|[+-]\d)").expect("it is valid")
    });
    ZONED.is_match(text)
}

/// Tells the census whether the timestamps of a text file, which starts with `head`, have zones.
pub fn note_zones(head: &[u8], input: &Input) {
    if input.has_timestamps() {
        let is_by_format = match &input.options.time_format {
            Some(TimeFormat::Pattern(pattern)) => pattern.contains(['z', 's']),
            other => other.is_some(),
        };
        input.census.note_timestamps(is_by_format || has_zone(head));
    }
}

fn moment(text: &str, spelling: Spelling) -> Result<Moment, String> {
    let Some(format) = spelling.time_format else {
        return usual_moment(text, spelling.date_order).map_err(|why| match text.parse::<f64>() {
            Ok(number) if number.is_finite() => {
                format!("is a bare number; if it counts from 1970, use --time-format {}", likely_unit(number))
            }
            _ => why,
        });
    };
    // Other columns of the file may be in ISO 8601, which cannot be misread.
    let is_iso = text.as_bytes().first_chunk().and_then(plain_date).is_some();
    match time_format::read(text, format) {
        Some(moment) => moment,
        None if is_iso => usual_moment(text, None),
        None => Err("is not in the form that --time-format gives".into()),
    }
}

/// The unit in which `number` is a time before the year 5000.
fn likely_unit(number: f64) -> &'static str {
    match number.abs() {
        ..1e11 => "epoch-seconds",
        ..1e14 => "epoch-millis",
        _ => "epoch-micros",
    }
}

fn usual_moment(text: &str, order: Option<DateOrder>) -> Result<Moment, String> {
    let Some(colon) = text.find(':') else {
        return Ok(Moment { local: i64::from(day(text, order)?) * DAY, offset: 0, is_cut: false });
    };
    // In a web server's log, a colon also parts the year from the hour.
    let digits = text[..colon].bytes().rev().take_while(u8::is_ascii_digit).count();
    let (date, time) =
        if digits == 4 { (&text[..colon], &text[colon + 1..]) } else { text.split_at(colon - digits) };
    let days = day(date.trim_end().trim_end_matches('T'), order)?;
    let (time, offset) = clock(&time.to_ascii_lowercase()).ok_or("has no valid time of day")?;
    Ok(Moment { local: i64::from(days) * DAY + time / 1000, offset, is_cut: time % 1000 != 0 })
}

fn day(text: &str, order: Option<DateOrder>) -> Result<i32, String> {
    let lower = text.to_lowercase();
    let named =
        |names: &[&str], word: &str| names.iter().position(|name| word.len() >= 3 && name.starts_with(word));
    let (mut numbers, mut month) = (Vec::new(), None);
    for word in
        lower.split(|character: char| " ,./-年月日".contains(character)).filter(|word| !word.is_empty())
    {
        let digits =
            ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            numbers.push(digits);
        } else if let (None, Some(index)) = (month, named(&MONTHS, word)) {
            month = Some(index as i8 + 1);
        } else if named(&WEEKDAYS, word).is_none() {
            return Err("is not a date".into());
        }
    }
    let make = |year: &str, month: Option<i8>, day: &str| {
        // Two digits mean 1969 to 2068, as in POSIX.
        let year = match (year.parse().ok()?, year.len()) {
            (year, 4) => year,
            (year @ 69.., 2) => year + 1900,
            (year, 2) => year + 2000,
            _ => return None,
        };
        Date::new(year, month?, day.parse().ok()?).ok()
    };
    let number = |text: &str| text.parse().ok();
    let date = match (&numbers[..], month) {
        ([all], None) if all.len() == 8 => make(&all[..4], number(&all[4..6]), &all[6..]),
        ([year, day], Some(_)) if year.len() == 4 || order == Some(DateOrder::Ymd) => make(year, month, day),
        ([day, year], Some(_)) => make(year, month, day),
        ([year, month, day], None) if year.len() == 4 => make(year, number(month), day),
        ([first, second, third], None) => {
            let readings = [
                (DateOrder::Dmy, make(third, number(second), first)),
                (DateOrder::Mdy, make(third, number(first), second)),
                (DateOrder::Ymd, make(first, number(second), third)),
            ];
            // Dates with points are written day first everywhere.
            let order = order.or((text.contains('.') && third.len() == 4).then_some(DateOrder::Dmy));
            let mut dates = readings
                .into_iter()
                .filter(|(reading, _)| order.is_none_or(|order| order == *reading))
                .filter_map(|(_, date)| date);
            let date = dates.next();
            if dates.any(|other| Some(other) != date) {
                return Err("is an ambiguous date; settle it with --date-order dmy, mdy or ymd".into());
            }
            date
        }
        _ => None,
    };
    let wrong = if order.is_some() { "is not a date in the order of --date-order" } else { "is not a date" };
    Ok(days_since_1970(date.ok_or(wrong)?))
}

/// The time of day in nanoseconds, and the zone's offset in microseconds.
fn clock(text: &str) -> Option<(i64, i64)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let (mut hour, minutes) =
        digits.split_once(':').and_then(|(hour, rest)| Some((hour.parse::<u8>().ok()?, rest)))?;
    let mut rest = rest.trim_start();
    for (half, added) in [("am", 0), ("pm", 12)] {
        if let Some(zone) = rest.strip_prefix(half) {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + added)?;
            rest = zone.trim_start();
        }
    }
    let time: Time = format!("{hour:02}:{minutes}").parse().ok()?;
    let zone =
        ["utc", "gmt", "z"].iter().find_map(|name| rest.strip_prefix(name)).unwrap_or(rest).replace(':', "");
    let minutes = match (zone.len(), zone.parse::<i64>()) {
        (0, _) => 0,
        _ if !zone.starts_with(['+', '-']) => return None,
        (2 | 3, Ok(hours @ -23..=23)) => 60 * hours,
        (5, Ok(both @ -2359..=2359)) if (both % 100).abs() < 60 => both / 100 * 60 + both % 100,
        _ => return None,
    };
    Some((time.duration_since(Time::midnight()).as_nanos() as i64, minutes * 60_000_000))
}
