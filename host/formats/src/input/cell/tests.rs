use mrhost_wire::{Buffer, ValueDecoder};

use super::*;
use mrhost_base::types::write_cell;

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

#[test]
fn a_time_format_gives_a_pattern_or_a_unit() {
    let check_format = |of, format: &str, cases: &[(&str, &str)]| {
        let format = format.parse().unwrap();
        check(of, Spelling { time_format: Some(&format), ..PLAIN }, cases);
    };
    let moment = "2024-01-31 13:05:00";
    check(Type::Timestamp, PLAIN, &[("1706706300", "!epoch-seconds"), ("1706706300000", "!epoch-millis")]);
    check_format(
        Type::Timestamp,
        "epoch-seconds",
        &[
            ("1706706300", moment),
            ("1.7067063E9", moment),
            ("1706706300.2500001", "2024-01-31 13:05:00.25"),
            ("-1", "1969-12-31 23:59:59"),
            ("1706706300000", "!unit"),
            ("2024-01-31T13:05Z", moment),
        ],
    );
    check_format(Type::Timestamp, "epoch-millis", &[("1706706300000", moment), ("soon", "!--time-format")]);
    check_format(Type::Timestamp, "epoch-micros", &[("1706706300000000", moment)]);
    check_format(
        Type::Date,
        "epoch-millis",
        &[("1706659200000", "2024-01-31"), ("1706706300000", "!time of day")],
    );
    check_format(Type::Timestamp, "%Y%m%d%H%M%S%z", &[("20240131140500+0100", moment)]);
    check_format(Type::Timestamp, "%s", &[("1706706300", moment)]);
    check_format(
        Type::Timestamp,
        "%d/%m/%Y",
        &[("01/02/2024", "2024-02-01 00:00:00"), ("01/31/2024", "!--time-format")],
    );
    check_format(Type::Date, "%Y-%j", &[("2024-031", "2024-01-31")]);
    assert!("yyyy-MM-dd".parse::<TimeFormat>().is_err());
    assert!("%H:%M".parse::<TimeFormat>().is_err());
}

/// A number, date or time that is often valid, and often just not.
fn nearly_plain(random: &mut fastrand::Rng) -> String {
    let shapes = [
        "9",
        "-99",
        "999",
        "99999",
        "-9.9",
        "9.99",
        "99.999",
        "9,999",
        "-999,9",
        ".99",
        "9999999.99",
        "9999999999",
        "-999999999999999999",
        "9999999999999999999",
        "9.9999999999999999",
        "9.9e9",
        "-0",
        "true",
        "f",
        "2099-09-19",
        "1999-02-29T19:59:59",
        "2099-19-09 29:09:69.999Z",
        "0099-09-09T09:09:09.999999999-09:39",
        "2024-01-31 09:09:09+09",
    ];
    let shape = random.choice(shapes).unwrap();
    let spell = |character| match character {
        _ if random.u8(..40) == 0 => random.choice("-+.,:e0 /é".chars().collect::<Vec<_>>()).unwrap(),
        '9' => random.digit(10),
        other => other,
    };
    shape.chars().map(spell).collect()
}

#[test]
fn plain_spellings_read_as_the_general_path_reads_them() {
    let mut random = fastrand::Rng::with_seed(3);
    let integers =
        [Type::I8, Type::U8, Type::I16, Type::U32, Type::I64, Type::U64, Type::Option(Type::I32.into())];
    let decimals = [0, 1, 3, 18, 30].map(Type::Decimal);
    let others = [Type::F32, Type::F64, Type::Bool, Type::Date, Type::Timestamp, Type::Text];
    let comma = Spelling { decimal_mark: Some(DecimalMark::Comma), ..PLAIN };
    for of in integers.iter().chain(&decimals).chain(&others) {
        let mut read = 0;
        for _ in 0..5000 {
            let spelling = random.choice([PLAIN, SEMICOLONS, Spelling::MACHINE, comma]).unwrap();
            let text = nearly_plain(&mut random);
            let onward = format!("{text}{}", &"12.45678"[random.usize(..=8)..]);
            let mut plain = Buffer::new();
            let mut general = Buffer::new();
            if PlainReader::new(of, spelling).read(onward.as_bytes(), text.len(), &mut plain) {
                assert_eq!(parse(&text, of, spelling, &mut general), Ok(()), "{text} as {of}, {spelling:?}");
                read += 1;
            }
            assert_eq!(plain[..], general[..], "{text} as {of}, {spelling:?}");
        }
        assert!(read > 50 || *of == Type::Decimal(30), "{of}");
    }
}
