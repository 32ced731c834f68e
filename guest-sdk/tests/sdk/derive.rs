//! The forms that `#[derive(Record)]` takes.

use mrhost_sdk::prelude::*;
use serde_json::json;

use crate::encodings::{self, description};

#[test]
fn fields_are_named_for_their_columns() {
    #[derive(Record)]
    struct Row<'text> {
        r#type: &'text str,
        #[record(name = "Say \"hi\"\n", default = 300)]
        greeting: u16,
    }
    let fields = json!([
        {"name": "type", "type": "text"},
        {"name": "Say \"hi\"\n", "type": "u16", "default": [0xac, 2]},
    ]);
    assert_eq!(description::<Row>(), json!({"struct": {"name": "Row", "fields": fields}}));
}

#[test]
fn a_wrapped_text_is_not_bare() {
    #[derive(Record)]
    struct Name<'a>(&'a str);
    let fields = json!([{"name": "0", "type": "text"}]);
    assert_eq!(description::<Name>(), json!({"struct": {"name": "Name", "fields": fields}}));
    assert_eq!(encodings::value(&Name("a")), b"\x01a");
}

#[test]
fn a_struct_without_fields_takes_no_bytes() {
    #[derive(Record, Clone, Debug)]
    struct Nothing;
    assert_eq!(encodings::key(&Nothing), b"");
    encodings::assert_round_trip(&[Nothing, Nothing]);
}

#[test]
fn variants_are_numbered_by_position() {
    #[derive(Record)]
    enum Status {
        Missing = 404,
        Found = 200,
    }
    assert_eq!([Status::Missing, Status::Found].map(|status| encodings::value(&status)), [[0], [1]]);
}

#[test]
fn a_variant_can_descend() {
    #[derive(Record, Clone, Debug)]
    enum Score {
        Points(#[record(descending)] u8),
    }
    assert_eq!(encodings::key(&Score::Points(1)), [0, 0, 0, 0, 0xfe]);
    assert_eq!(
        description::<Score>()["enum"]["variants"][0]["type"]["struct"]["fields"][0]["descending"],
        true
    );
    encodings::assert_round_trip(&[Score::Points(1)]);
}

#[test]
fn the_names_of_fields_do_not_clash_with_the_macro() {
    #[derive(Record, Clone, Debug)]
    struct Awkward {
        key: u8,
        default: u8,
        #[record(secondary)]
        length: u8,
    }
    encodings::assert_round_trip(&[Awkward { key: 1, default: 2, length: 3 }]);
    assert_eq!(Awkward::group_length(&mut [1, 2, 3]), Ok(2));
}
