//! A small record or file that stands for a huge one is refused, or read in pieces.

use std::io::Write;

use serde_json::{Value, json};

use crate::harness::Place;
use crate::loading::patched;

/// A place with a mapper that emits the bytes of each record as a key, and describes itself as `input` says.
fn describing(mut input: Value) -> Place {
    input["value"] = json!("u8");
    let description = json!({"format": 1, "inputs": [input], "reducers": 0});
    Place::with("job.wasm", patched("<PATCH>", &description.to_string()))
}

fn emitting(key: Value) -> Place {
    describing(json!({"type": "bytes", "key": key, "input_format": "whole"}))
}

fn with_field(name: &str, of: &str, default: Value) -> Value {
    json!({"struct": {"name": "S", "fields": [{"name": name, "type": of, "default": default}]}})
}

#[test]
fn a_map_is_no_key_of_a_map() {
    emitting(json!({"map": [{"list": {"map": ["text", "u8"]}}, "u8"]}))
        .run("job.wasm")
        .fails(&["holds another map"]);
}

#[test]
fn names_and_nulls_in_a_list_count_against_the_size_of_a_record() {
    let list = [b"\x01\x00".repeat(40_000), vec![0]].concat();
    for item in
        [with_field(&"n".repeat(2000), "u8", Value::Null), json!({"option": {"tuple": vec!["i64"; 500]}})]
    {
        for format in ["text", "csv", "jsonl", "parquet", "sequence"] {
            let place = emitting(json!({"list": item}));
            let job = format!("job.wasm in --max-record-size 1M --output-format {format}");
            place.write("in", &list).run(&job).fails(&["when written", "--max-record-size"]);
        }
    }
}

#[test]
fn names_count_as_emitted() {
    let place = describing(json!({"type": "bytes", "key": with_field(&"n".repeat(2000), "u8", Value::Null)}));
    place.write("in", "a\n".repeat(2000));
    assert_eq!(place.run("job.wasm in --max-emit 1M").ok(), "97\t1\n".repeat(2000));
    place.run("job.wasm in --max-emit 1M --output-format jsonl").fails(&["--max-emit"]);
}

#[test]
fn defaults_count_against_the_size_of_a_record() {
    // A length of 1,500, and as many bytes.
    let item = with_field("a", "bytes", json!([vec![0xdc, 0x0b], vec![0; 1500]].concat()));
    let entries: Vec<String> = (0..20_000).map(|key| format!(r#""{key}":{{}}"#)).collect();
    for (of, text) in [
        (json!({"list": item}), format!("[{}{{}}]", "{},".repeat(100_000))),
        (json!({"map": ["text", item]}), format!("{{{}}}", entries.join(","))),
        (item, "{}\n".repeat(100_000)),
    ] {
        let place = describing(json!({"type": of, "key": "bytes"}));
        place
            .write("in.jsonl", text)
            .run("job.wasm in.jsonl --max-record-size 1M")
            .fails(&["--max-record-size"]);
    }
}

#[test]
fn a_block_of_millions_of_empty_records_is_refused() {
    let sized = |bytes: &[u8]| match bytes.len() {
        length @ ..128 => [&[length as u8], bytes].concat(),
        length => [&[0x8e][..], &(length as u16).to_be_bytes(), bytes].concat(),
    };
    let deflated = |bytes: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        sized(&encoder.finish().unwrap())
    };
    let class = |name: &str| sized(format!("org.apache.hadoop.io.{name}").as_bytes());
    let header = [
        &b"SEQ\x06"[..],
        &class("NullWritable").repeat(2),
        b"\x01\x01",
        &class("compress.DefaultCodec"),
        &[0; 20],
    ];
    let buffers = [deflated(&vec![0; 0x40_0000]), deflated(&[])].concat().repeat(2);
    let block = [&[0xff; 4][..], &[0; 16], &[0x8d, 0x40, 0, 0], &buffers];
    let place = Place::with("in.seq", [header.concat(), block.concat()].concat());
    place.run("@wordcount in.seq --max-record-size 8M").fails(&["in.seq", "--max-record-size"]);
}

#[test]
fn a_deep_parquet_schema_is_refused() {
    // A version and a list of 16,386 elements: a root, groups of one child each, and a leaf.
    let (root, group) =
        (b"\x15\x02\x19\xfc\x82\x80\x01\x48\x01r\x15\x02\x00", b"\x35\x00\x18\x01g\x15\x02\x00");
    let footer =
        [&root[..], &group.repeat(1 << 14), b"\x15\x02\x25\x00\x18\x01x\x00\x16\x00\x19\x0c\x00"].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    Place::with("in.parquet", file).run("@sort in.parquet").fails(&["in.parquet", "200 deep"]);
}

#[test]
fn a_parquet_dictionary_is_read_in_pieces() {
    let place = Place::with("in", format!("{}\n", "a".repeat(50_000)).repeat(1000));
    place.run("@sort in -o rows.parquet").ok();
    let outcome = place.run("@wordcount rows.parquet --max-record-size 1M");
    assert_eq!(outcome.ok(), format!("{}\t1000\n", "a".repeat(50_000)));
}
