//! Holds the SDK to the golden vectors.

use std::collections::BTreeMap;

use mrhost_sdk::prelude::*;
use serde_json::Value;

use crate::encodings::{self, Owned};

#[derive(Record, Clone, Debug)]
struct Ranked {
    #[record(descending)]
    count: i64,
    text: String,
}

#[derive(Record, Clone, Debug)]
struct Reversed {
    #[record(descending)]
    inner: Ranked,
}

#[derive(Record, Clone, Debug)]
struct Visit {
    #[record(default = "-".into())]
    client: String,
    #[record(secondary, descending, default)]
    page: Option<u8>,
}

#[derive(Record, Clone, Debug)]
enum Shape {
    Point,
    Label(String),
    Rectangle { width: u8, height: u8 },
}

/// The vectors that are still to be checked.
struct Vectors(Vec<Value>);

impl Vectors {
    #[track_caller]
    fn check<T: Owned>(&mut self, name: &str, record: T) {
        let vector = self.0.remove(self.0.iter().position(|vector| vector["name"] == name).expect(name));
        let hex =
            |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
        assert_eq!(encodings::description::<T>(), vector["type"], "{name}");
        assert_eq!(hex(encodings::key(&record)), vector["key_hex"], "{name}");
        assert_eq!(hex(encodings::value(&record)), vector["value_hex"], "{name}");
        encodings::assert_round_trip(&[record]);
    }
}

#[test]
fn every_vector_is_reproduced() {
    let file: Value = serde_json::from_str(include_str!("vectors.json")).unwrap();
    let mut vectors = Vectors(file["vectors"].as_array().unwrap().clone());
    numbers(&mut vectors);
    times(&mut vectors);
    strings(&mut vectors);
    compounds(&mut vectors);
    assert!(vectors.0.is_empty(), "not checked: {:?}", vectors.0);
}

fn numbers(vectors: &mut Vectors) {
    vectors.check("false", false);
    vectors.check("true", true);
    vectors.check("u8 max", u8::MAX);
    vectors.check("i8 min", i8::MIN);
    vectors.check("i8 minus one", -1i8);
    vectors.check("i8 max", i8::MAX);
    vectors.check("u16 one byte", 127u16);
    vectors.check("u16 two bytes", 128u16);
    vectors.check("u16 max", u16::MAX);
    vectors.check("i16 min", i16::MIN);
    vectors.check("i16 max", i16::MAX);
    vectors.check("u32 max", u32::MAX);
    vectors.check("i32 min", i32::MIN);
    vectors.check("i32 one", 1i32);
    vectors.check("u64 zero", 0u64);
    vectors.check("u64 max", u64::MAX);
    vectors.check("i64 zero", 0i64);
    vectors.check("i64 minus one", -1i64);
    vectors.check("i64 one byte", -64i64);
    vectors.check("i64 two bytes", 64i64);
    vectors.check("i64 min", i64::MIN);
    vectors.check("i64 max", i64::MAX);
    vectors.check("f32 positive", 1.5f32);
    vectors.check("f32 negative", -1.5f32);
    vectors.check("f32 nan", f32::from_bits(0x7fc0_0000));
    vectors.check("f64 zero", 0.0);
    vectors.check("f64 minus zero", -0.0);
    vectors.check("f64 least positive", 5e-324);
    vectors.check("f64 negative", -2.0);
    vectors.check("f64 infinity", f64::INFINITY);
    vectors.check("f64 minus infinity", f64::NEG_INFINITY);
    vectors.check("f64 negative nan", f64::from_bits(0xfff8 << 48));
    vectors.check("decimal", Decimal::<2> { units: 1999 });
    vectors.check("decimal negative", Decimal::<2> { units: -1 });
    vectors.check("decimal wide", Decimal::<38> { units: (1 << 126) + 1 });
}

fn times(vectors: &mut Vectors) {
    vectors.check("date epoch", Date::new(1970, 1, 1).unwrap());
    vectors.check("date before epoch", Date::new(1969, 12, 31).unwrap());
    vectors.check("date leap day", Date::new(2024, 2, 29).unwrap());
    vectors.check("timestamp", Timestamp::new(Date::default(), 0, 0, 1).unwrap());
    vectors.check("timestamp before epoch", Timestamp { microseconds: -1 });
}

fn strings(vectors: &mut Vectors) {
    vectors.check("bare text empty", String::new());
    vectors.check("bare text", String::from("a\0é😀"));
    vectors.check("bare bytes", vec![0u8, 1, 255]);
    vectors.check("text empty", (String::new(),));
    vectors.check("text escaped", (String::from("\0\x01\x02é"),));
    vectors.check("text long", ("a".repeat(128),));
    vectors.check("bytes escaped", (vec![1u8, 0, 1, 1, 2, 255],));
}

fn compounds(vectors: &mut Vectors) {
    vectors.check("unit", ());
    vectors.check("option none", None::<String>);
    vectors.check("option some", Some(String::from("a")));
    vectors.check("list empty", Vec::<i16>::new());
    vectors.check("list", vec![1i16, -1]);
    vectors.check("list nested", vec![vec![], vec![String::new(), "a".into()]]);
    vectors.check("map", BTreeMap::from([(1i8, String::from("a")), (-1, "b".into())]));
    vectors.check("tuple", (String::from("a"), (), true));
    vectors.check("struct descending", Ranked { count: 300, text: "ab".into() });
    vectors.check("struct descending twice", Reversed { inner: Ranked { count: 300, text: "\0".into() } });
    vectors.check("struct secondary and default", Visit { client: "a".into(), page: Some(7) });
    vectors.check("enum unit", Shape::Point);
    vectors.check("enum text", Shape::Label("a".into()));
    vectors.check("enum struct", Shape::Rectangle { width: 2, height: 200 });
}
