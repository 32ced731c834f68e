use mrhost_wire::{Buffer, ValueDecoder};

use super::*;
use crate::types::write_cell;

const PLAIN: Spelling = Spelling { decimal_mark: None, ..Spelling::MACHINE };
const SEMICOLONS: Spelling = Spelling { continental: true, ..PLAIN };

/// Checks pairs of a cell and what it prints as, or after `!` a part of the complaint.
#[track_caller]
fn check(of: Type, spelling: Spelling, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let (mut value, mut shown) = (Buffer::new(), Buffer::new());
        match (parse(text, &of, spelling, &mut value), expected.strip_prefix('!')) {
            (Err(complaint), Some(part)) => assert!(complaint.contains(part), "{text}: {complaint}"),
            (outcome, _) => {
                assert_eq!(outcome, Ok(()), "{text}");
                write_cell(&of, &mut ValueDecoder(&value), &mut shown).unwrap();
                assert_eq!(String::from_utf8_lossy(&shown), *expected, "{text}");
            }
        }
    }
}

#[test]
fn decimals_read_in_their_usual_spellings() {
    let same = [
        "1234.5",
        "1,234.50",
        "1.234,50",
        "1 234,5",
        "1'234.50",
        "$1,234.50",
        "1.234,50 €",
        "1.2345E3",
        "+1234.500",
    ];
    check(Type::Decimal(2), PLAIN, &same.map(|text| (text, "1234.50")));
    check(
        Type::Decimal(2),
        PLAIN,
        &[
            ("(12.00)", "-12.00"),
            (" $-   ", "0.00"),
            ("−.5", "-0.50"),
            ("12,34,567", "1234567.00"),
            ("0,50", "0.50"),
        ],
    );
    check(
        Type::Decimal(2),
        PLAIN,
        &[
            ("1.005", "!more digits"),
            ("1,23,4", "!not a number"),
            ("--1", "!not a number"),
            ("1e99", "!range"),
        ],
    );
}

#[test]
fn an_ambiguous_number_names_its_flag() {
    check(Type::Decimal(3), PLAIN, &[("1,234", "!--decimal-mark"), ("1.234", "1.234"), ("0,234", "0.234")]);
    check(
        Type::F64,
        SEMICOLONS,
        &[("1,234", "!--decimal-mark"), ("1.234", "!--decimal-mark"), ("1,5", "1.5")],
    );
    check(
        Type::F64,
        Spelling { decimal_mark: Some(DecimalMark::Comma), ..PLAIN },
        &[("1.234", "1234.0"), ("1,234", "1.234"), ("1.5", "!not a")],
    );
    check(
        Type::I64,
        PLAIN,
        &[("1,234", "1234"), ("1.000", "!--decimal-mark"), ("800.00", "800"), ("1.5", "!more digits")],
    );
    check(Type::I64, SEMICOLONS, &[("1.234", "1234"), ("1,000", "!--decimal-mark")]);
}

#[test]
fn numbers_keep_to_their_range() {
    check(Type::U8, PLAIN, &[("255", "255"), ("256", "!range"), ("-1", "!range")]);
    check(
        Type::I64,
        PLAIN,
        &[("-9223372036854775808", "-9223372036854775808"), ("9223372036854775808", "!range")],
    );
    check(Type::F32, PLAIN, &[("1e50", "!range"), ("-Infinity", "-Infinity"), ("NaN", "NaN")]);
}

#[test]
fn dates_read_in_their_usual_spellings() {
    let same = [
        "2024-01-31",
        "2024/1/31",
        "20240131",
        "31/01/2024",
        "1/31/2024",
        "31.1.2024",
        "31-JAN-24",
        "Wed, January 31st, 2024",
    ];
    check(Type::Date, PLAIN, &same.map(|text| (text, "2024-01-31")));
    check(
        Type::Date,
        PLAIN,
        &[
            ("2024-01-31 00:00:00", "2024-01-31"),
            ("2024-01-31 10:00", "!time of day"),
            ("2023-02-29", "!not a date"),
        ],
    );
    check(
        Type::Date,
        PLAIN,
        &[
            ("01/02/2024", "!--date-order"),
            ("02/02/2024", "2024-02-02"),
            ("01.02.2024", "2024-02-01"),
            ("1 Aug 1969", "1969-08-01"),
        ],
    );
    check(
        Type::Date,
        Spelling { date_order: Some(DateOrder::Mdy), ..PLAIN },
        &[("01/02/24", "2024-01-02"), ("31/01/2024", "!not a date")],
    );
}

#[test]
fn timestamps_are_in_utc() {
    let same = [
        "2024-01-31T13:05:00Z",
        "2024-01-31 14:05+01",
        "1/31/2024 1:05 PM",
        "31/Jan/2024:07:35:00 -0530",
        "2024-01-31 13:05:00.000 UTC",
    ];
    check(Type::Timestamp, PLAIN, &same.map(|text| (text, "2024-01-31 13:05:00")));
    check(
        Type::Timestamp,
        PLAIN,
        &[("1969-12-31 12:00:00.25 AM", "1969-12-31 00:00:00.25"), ("2024-01-31 13:05 CET", "!time of day")],
    );
}
