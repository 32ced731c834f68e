use arrow_schema::{DataType, Field as Column};
use mrhost_wire::{Buffer, Encoder, ValueDecoder, ValueEncoder};

use super::{RestBuilder, Typed};
use crate::types::{Field, Type, write_json, write_text};

/// A struct of text fields, and a rest for each field of that name.
fn row_type(names: &[&str]) -> Type {
    let field = |name: &&str| Field::new(*name, if *name == "rest" { Type::Rest } else { Type::Text });
    Type::Struct { name: "Row".into(), fields: names.iter().map(field).collect() }
}

/// A row whose text fields hold their names in capitals.
fn row(names: &[&str], fill: impl Fn(&mut RestBuilder)) -> Buffer {
    let mut out = Buffer::new();
    for name in names {
        if *name == "rest" {
            let mut rest = RestBuilder::default();
            fill(&mut rest);
            rest.finish(&mut out);
        } else {
            ValueEncoder(&mut out).bytes(name.to_uppercase().as_bytes());
        }
    }
    out
}

fn json(names: &[&str], fill: impl Fn(&mut RestBuilder)) -> Option<String> {
    let mut out = Buffer::new();
    write_json(&row_type(names), &mut ValueDecoder(&row(names, fill)), &mut out).ok()?;
    Some(String::from_utf8(out.to_vec()).unwrap())
}

#[test]
fn fields_return_to_the_order_of_the_input() {
    let fill = |rest: &mut RestBuilder| {
        rest.json("n", b"[1.10,\n  123456789012345678901234567890]");
        rest.declared("b", "b");
        rest.cell("c", None);
        rest.declared("dropped", "dropped");
        rest.declared("a", "a");
        rest.typed(&Typed::new("t", &Type::List(Type::U8.into())), &[2, 7, 8]).unwrap();
    };
    let names = ["key", "a", "b", "added", "rest"];
    let expected = r#"{"key":"KEY","n":[1.10,123456789012345678901234567890],"b":"B","c":null,"a":"A","t":[7,8],"added":"ADDED"}"#;
    assert_eq!(json(&names, fill).unwrap(), expected);

    let mut out = Buffer::new();
    write_text(&row_type(&names), &mut ValueDecoder(&row(&names, fill)), &mut out).unwrap();
    assert_eq!(&out[..], b"KEY\t[1.10,123456789012345678901234567890]\tB\t\tA\t[7,8]\tADDED\t");
}

#[test]
fn no_field_is_lost_to_another_of_its_name() {
    let fill = |rest: &mut RestBuilder| rest.cell("a", Some("x"));
    assert_eq!(json(&["rest", "a", "rest"], fill).unwrap(), r#"{"a_2":"x","a_3":"x","a":"A"}"#);
}

#[test]
fn a_forged_rest_cannot_break_out_of_its_value() {
    assert_eq!(json(&["rest"], |rest| rest.json("a", b"1}\n{\"b\":2")), None);
    assert_eq!(json(&["rest"], |rest| rest.column(&Type::Text.column("a"))), None);
    let nothing = Column::new_struct("item", Vec::<Column>::new(), false);
    let huge = Column::new("a", DataType::FixedSizeBinary(i32::MAX), true);
    for column in [Column::new_list("a", nothing, false), huge] {
        let fill = |rest: &mut RestBuilder| {
            rest.column(&column);
            rest.value(&[0]);
        };
        assert_eq!(json(&["rest"], fill), None);
    }
}

#[test]
fn a_rest_is_only_a_field_of_a_struct() {
    assert!(row_type(&["a", "rest"]).validate(16).is_ok());
    for of in [Type::Rest, Type::Option(Type::Rest.into()), Type::Tuple(vec![Type::Rest])] {
        assert!(of.validate(16).unwrap_err().to_string().contains("field of a struct"));
    }
}
