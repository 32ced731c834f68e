//! One plugin reads and writes every format, and damage is never a shorter result.

use crate::harness::{Place, gzip, prose};

pub const ORDERS: &str = concat!(
    r#"{"id":-1,"name":"a \"b\",\nc","price":12345678901234567890.05,"day":"1969-12-31","at":"2024-01-31 10:00:00.5","paid":true,"#,
    r#""weight":1.0E-7,"tags":["x",""],"stock":{"k":1},"place":{"city":"Oslo","floor":null}}"#,
    "\n",
    r#"{"id":2,"name":"","price":-0.10,"day":"2024-02-29","at":null,"paid":null,"weight":null,"tags":[],"stock":{},"place":null}"#,
    "\n",
);

#[test]
fn every_typed_format_and_codec_round_trips() {
    let place = Place::with("in.jsonl", ORDERS.repeat(3000));
    for format in ["csv", "tsv", "jsonl", "parquet", "records"] {
        for codec in ["none", "gzip", "zstd", "bzip2"]
            .into_iter()
            .filter(|&codec| (format, codec) != ("parquet", "bzip2"))
        {
            place
                .run(&format!(
                    "@typed in.jsonl -o out --overwrite --output-format {format} --compress {codec}"
                ))
                .ok();
            assert!(
                place.run("@typed out --output-format jsonl --split-size 50K").ok() == ORDERS.repeat(3000),
                "{format} {codec}"
            );
        }
        let piped = format!(
            "mrhost run @typed in.jsonl --output-format {format} | mrhost run @typed --format {format} --output-format jsonl"
        );
        assert!(place.shell(&piped).ok() == ORDERS.repeat(3000), "{format}");
    }
}

#[test]
fn the_suffix_of_the_output_chooses_its_format() {
    let place = Place::with("in", "a a\n");
    place.run("@wordcount in -o out.CSV.gz").ok();
    assert_eq!(place.shell("gzip -dc out.CSV.gz/part-r-00000.csv.gz").ok(), "key,value\na,2\n");
}

#[test]
fn cat_prints_record_files() {
    let place = Place::with("in", "b a b\n");
    place.run("@wordcount in -r 2 -o out.mrr").ok();
    assert_eq!(place.shell("mrhost cat out.mrr").ok(), "a\t1\nb\t2\n");
    place.shell("mrhost cat in --format records").fails(&["not a record file"]);
    place.run("@emp-sort out.mrr").refused(&["types do not fit"]);
    let mut newer = place.bytes("out.mrr/part-r-00000.mrr");
    newer[8] = 3;
    place.write("newer.mrr", newer).shell("mrhost cat newer.mrr").fails(&["version 3", "upgrade"]);
}

#[test]
fn a_damaged_or_truncated_file_is_an_error() {
    let (place, mut random) = (Place::with("in", prose(1, 3000)), fastrand::Rng::with_seed(6));
    let whole = place.run("@wordcount in --then @top -D n=9999").ok();
    for (suffix, format) in [
        ("tsv.gz", "tsv.gz"),
        ("tsv.zst", "tsv.zst"),
        ("tsv.bz2", "tsv.bz2"),
        ("mrr", "records"),
        ("seq", "sequence.gz"),
        ("parquet", "parquet"),
    ] {
        place.run(&format!("@wordcount in --output-format {format} >good")).ok();
        let (good, name) = (place.bytes("good"), format!("bad.{suffix}"));
        assert!(place.write(&name, &good).run(&format!("@top {name} -D n=9999")).ok() == whole, "{format}");
        for round in 0..16 {
            let (mut bad, at) = (good.clone(), random.usize(200..good.len()));
            if round % 2 == 0 {
                bad.truncate(at)
            } else {
                bad[at] ^= 1 << random.u8(..8)
            }
            let outcome = place.write(&name, bad).run(&format!("@top {name} -D n=9999"));
            // Parquet's pages need have no checksum.
            if outcome.code != Some(0) || (round % 2 == 0 || suffix != "parquet") && outcome.out != whole {
                outcome.fails(&[&name]);
            }
        }
    }
}

#[test]
fn all_members_of_a_compressed_file_are_read() {
    let place = Place::with("in.gz", [gzip("a\n"), gzip("b\n")].concat());
    assert_eq!(place.run("@sort in.gz").ok(), "a\nb\n");
    assert_eq!(place.run("@sort --format gz <in.gz").ok(), "a\nb\n");
}

#[test]
fn an_endless_line_is_refused() {
    let place = Place::with("in.gz", gzip(vec![b'a'; 1 << 20]).repeat(5000));
    for job in
        ["@wordcount in.gz", "@emp-sort in.gz", "@wordcount --format gz <in.gz", "@sort in.gz --format whole"]
    {
        place.run(&format!("{job} --memory 32M")).fails(&["larger than 16M", "--max-record-size"]);
    }
}

#[test]
fn invalid_text_is_a_bad_record_unless_its_encoding_is_named() {
    let place = Place::with("in", b"ok\ncaf\xe9\n");
    place.run("@wordcount in").fails(&["in, line 2", "--encoding"]);
    assert_eq!(place.run("@wordcount in --encoding windows-1252").ok(), "café\t1\nok\t1\n");
    let replaced = place.run("@wordcount in --replace-invalid");
    assert_eq!((replaced.counter("REPLACED_RECORDS"), &*replaced.out), (1, "caf\u{fffd}\t1\nok\t1\n"));
    place.run("@sort in -o out").ok();
    assert_eq!(place.bytes("out/part-r-00000"), b"caf\xe9\nok\n");
    assert_eq!(place.write("in", b"\xd6\xd0\xce\xc4").run("@wordcount in --encoding GBK").ok(), "中文\t1\n");
}

#[test]
fn records_can_be_whole_files_or_of_fixed_length() {
    let place = Place::with("in", "cd\nab\n");
    assert_eq!(place.run("@sort in --format whole").counter("MAP_INPUT_RECORDS"), 1);
    assert_eq!(
        place.run("@sort in --format fixed:2 --split-size 1 --output-format fixed:2").ok(),
        "\nab\ncd"
    );
    place.run("@sort in --format fixed:4").fails(&["middle of a record"]);
}

#[test]
fn json_goes_by_name_and_its_faults_by_line() {
    let place = Place::with(
        "in.jsonl",
        "{\"Note\":\"n\",\"more\":[1],\"NAME\":\"a\"}\n\n{\"NAME\":\"b\"}\n{\"name\n",
    );
    place.run("@echo in.jsonl").fails(&["line 3", "`Note` is missing"]);
    assert_eq!(place.run("@echo in.jsonl --max-bad-records 2").ok(), "a\tn\n");
    place.write("in.jsonl", "[".repeat(100_000)).run("@typed in.jsonl").fails(&["line 1"]);
}

#[test]
fn a_record_file_whose_index_lies_past_its_end_is_damaged() {
    let place = Place::with("in", "a b\n");
    place.run("@wordcount in --output-format records >good").ok();
    let mut bytes = place.bytes("good");
    let (trailer, past) = (bytes.len() - 16, bytes.len() as u64 - 4);
    bytes[trailer..trailer + 8].copy_from_slice(&past.to_le_bytes());
    place.write("bad.mrr", bytes).run("@top bad.mrr").fails(&["damaged"]);
    place.run("@top --format records <bad.mrr").fails(&["damaged"]);
}
