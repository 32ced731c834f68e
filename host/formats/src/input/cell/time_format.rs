//! Dates and timestamps as `--time-format` describes them.

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;

use super::iso::{DAY, days_since_1970};
use crate::input::TimeFormat;

/// The microseconds of the years 1 to 9999.
const YEARS: std::ops::Range<i64> = -62_135_596_800_000_000..253_402_300_800_000_000;

/// A day and time on some clock, and that clock's offset from UTC, both in microseconds.
pub struct Moment {
    pub local: i64,
    pub offset: i64,
    /// Whether it had nanoseconds besides.
    pub is_cut: bool,
}

/// Reads `text`; none if it is not in this format at all.
pub fn read(text: &str, format: &TimeFormat) -> Option<Result<Moment, String>> {
    let places = match format {
        TimeFormat::Pattern(pattern) => return by_pattern(text, pattern).map(Ok),
        TimeFormat::EpochSeconds => 6,
        TimeFormat::EpochMillis => 3,
        TimeFormat::EpochMicros => 0,
    };
    let (local, is_cut) = since_epoch(text, places)?;
    let local = i64::try_from(local).ok().filter(|local| YEARS.contains(local));
    let outside = || "lies outside the years 1 to 9999; is the unit of --time-format right?".into();
    Some(local.map(|local| Moment { local, offset: 0, is_cut }).ok_or_else(outside))
}

/// Microseconds, of a number that has them `places` digits after its point, and whether more was cut. The last digits
/// of a number that a float could have printed are only noise.
fn since_epoch(text: &str, places: u32) -> Option<(i128, bool)> {
    if let Ok(whole) = text.parse::<i64>() {
        return Some((i128::from(whole) * 10i128.pow(places), false));
    }
    const FINER: u32 = 12;
    const FLOAT_DIGITS: usize = 17;
    let units =
        super::number::units(text, (places + FINER) as u8, &mrhost_base::types::Type::Timestamp).ok()?;
    let is_cut =
        units % 10i128.pow(FINER) != 0 && text.bytes().filter(u8::is_ascii_digit).count() > FLOAT_DIGITS;
    Some((units.div_euclid(10i128.pow(FINER)), is_cut))
}

fn by_pattern(text: &str, pattern: &str) -> Option<Moment> {
    let parts = BrokenDownTime::parse(pattern, text).ok()?;
    let is_cut = parts.subsec_nanosecond().is_some_and(|nanoseconds| nanoseconds % 1000 != 0);
    if let Some(timestamp) = parts.timestamp() {
        return Some(Moment { local: timestamp.as_microsecond(), offset: 0, is_cut });
    }
    // A zone that has only a name would be taken for UTC.
    if parts.iana_time_zone().is_some() && parts.offset().is_none() {
        return None;
    }
    let day = i64::from(days_since_1970(parts.to_date().ok()?));
    let time = parts.to_time().ok()?.duration_since(Time::midnight()).as_micros() as i64;
    let offset = parts.offset().map_or(0, |offset| i64::from(offset.seconds()) * 1_000_000);
    Some(Moment { local: day * DAY + time, offset, is_cut })
}
