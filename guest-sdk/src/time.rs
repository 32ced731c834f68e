//! Dates and timestamps.

use std::fmt::{Display, Formatter};

use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

use crate::record::scalar;
use crate::{Context, Error, Result};

const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

/// A day of the Gregorian calendar. It prints and parses as `2024-02-29`.
///
/// ```
/// # use mrhost_sdk::{Date, Timestamp};
/// let leap = Date::new(2024, 2, 29).unwrap();
/// assert_eq!(Timestamp::new(leap, 23, 0, 1).unwrap().to_string(), "2024-02-29 23:00:01");
/// assert_eq!(Date { days: leap.days + 1 }.year_month_day(), (2024, 3, 1));
/// assert_eq!("2024-02-29".parse().ok(), Some(leap));
/// assert_eq!("2024-02-29 23:00:01".parse().ok(), Timestamp::new(leap, 23, 0, 1));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date {
    /// Days since 1970-01-01.
    pub days: i32,
}

/// An instant in UTC. It prints and parses as `2024-02-29 23:00:01`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    /// Microseconds since 1970-01-01 00:00:00 UTC.
    pub microseconds: i64,
}

scalar!(Date, "date", |date, out| out.signed(date.days.into(), 4), |input| Date {
    days: input.signed(4)? as i32
});
scalar!(Timestamp, "timestamp", |time, out| out.signed(time.microseconds, 8), |input| Timestamp {
    microseconds: input.signed(8)?
});

impl Date {
    /// That day, if there is one.
    pub fn new(year: i32, month: u32, day: u32) -> Option<Self> {
        NaiveDate::from_ymd_opt(year, month, day).map(|date| Self { days: date.to_epoch_days() })
    }

    /// The year, the month from 1 and the day from 1. Panics some 260,000 years from now.
    pub fn year_month_day(self) -> (i32, u32, u32) {
        let date = NaiveDate::from_epoch_days(self.days).expect("the date is out of range");
        (date.year(), date.month(), date.day())
    }
}

impl Timestamp {
    /// That time of that day, if there is one.
    pub fn new(date: Date, hour: u32, minute: u32, second: u32) -> Option<Self> {
        let time = NaiveDate::from_epoch_days(date.days)?.and_hms_opt(hour, minute, second)?;
        Some(Self { microseconds: time.and_utc().timestamp_micros() })
    }

    /// The day in UTC.
    pub fn date(self) -> Date {
        Date { days: self.microseconds.div_euclid(MICROSECONDS_A_DAY) as i32 }
    }

    /// Whole seconds since 1970-01-01 00:00:00 UTC.
    pub fn seconds(self) -> i64 {
        self.microseconds.div_euclid(1_000_000)
    }
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let date: NaiveDate = text.parse().ok().context("it is not a date such as 2024-02-29")?;
        Ok(Self { days: date.to_epoch_days() })
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok();
        let time = time.context("it is not a time such as 2024-02-29 23:00:01")?;
        Ok(Self { microseconds: time.and_utc().timestamp_micros() })
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        NaiveDate::from_epoch_days(self.days).ok_or(std::fmt::Error)?.fmt(f)
    }
}

impl Display for Timestamp {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        DateTime::from_timestamp_micros(self.microseconds).ok_or(std::fmt::Error)?.naive_utc().fmt(f)
    }
}
