//! Records that are not single lines are the same at every split size, from a stream, and compressed.

use crate::harness::{Place, gzip};

/// The values that a job prints as JSON Lines.
pub fn values(place: &Place, job: &str) -> Vec<String> {
    let value =
        |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["value"].as_str().unwrap().into();
    place.run(&format!("{job} --output-format jsonl")).ok().lines().map(value).collect()
}

#[track_caller]
fn assert_records(content: impl AsRef<[u8]>, flags: &str, expected: &[impl AsRef<str>]) {
    let place = Place::with("in", &content);
    place.write("in.gz", gzip(&content));
    let expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
    let size = content.as_ref().len();
    let [fine, coarse] = [size / 200 + 1, size / 5 + 1].map(|size| format!("--split-size {size}"));
    for input in ["in", &format!("in {fine}"), &format!("in {coarse}"), "in.gz", &format!("{fine} <in")] {
        assert!(values(&place, &format!("@numbered {input} {flags}")) == expected, "{input} {flags}");
    }
}

#[test]
fn so_many_lines_make_a_record() {
    // A line of qualities can start with `@` too, so only counting finds the reads.
    let reads: Vec<String> =
        (0..9000).map(|read| format!("@read{read}\nACGT\n+\n@{}", "I".repeat(read % 9))).collect();
    assert_records(reads.join("\n") + "\n", "--format lines:4", &reads);
    assert_records("\u{feff}a\r\nb\r\nc\rd", "--format lines:2", &["a\nb", "c\nd"]);
    assert_records("a\n\n\n\nb\nc\n\n", "--format lines:2", &["a\n", "\n", "b\nc"]);
}

#[test]
fn a_short_last_record_is_a_bad_one() {
    let place = Place::with("in", "a\nb\nc\nd\ne\n");
    place.run("@numbered in --format lines:3").fails(&["in, line 4", "only 2 of its 3 lines"]);
    place.run("@numbered in --format lines:3 --max-bad-records 1 --split-size 1 -o out").ok();
    assert_eq!(place.json("out/_bad-records.jsonl")["record"], "d\ne");
    assert_eq!(place.text("out/part-m-00000"), "1\ta\nb\nc\n");
}

#[test]
fn a_record_begins_at_each_matching_line() {
    let entries: Vec<String> = (0..4000)
        .map(|entry| format!("2024-01-31 event {entry}{}", "\n\tat 2024-frame".repeat(entry % 7)))
        .collect();
    assert_records(entries.join("\n") + "\n", r"--record-start '^\d{4}-'", &entries);
    assert_records("above\r\n>a\r\nAC\r\n\r\n>b", "--record-start '^>'", &["above", ">a\nAC\n", ">b"]);
    assert_records("\u{feff}a:\n1\nb:\n", "--record-start ':$'", &["a:\n1", "b:"]);
}

#[test]
fn any_bytes_can_part_records() {
    assert_records("a\nb\x1e\x1ec\x1e", r"--record-delimiter '\x1e'", &["a\nb", "", "c"]);
    assert_records("a\0b", r"--record-delimiter '\0'", &["a", "b"]);
    assert_records("\u{feff}é</p>è</p", "--record-delimiter '</p>'", &["é", "è</p"]);
    assert_records("1\n\n\n2\n\n\n\n3\n", r"--record-delimiter '\n\n'", &["1", "\n2", "", "3\n"]);
    assert_records("1ababa2abaaba3", "--record-delimiter aba", &["1", "ba2", "", "3"]);
    assert_records("-".repeat(200_001), "--record-delimiter --", &[vec![""; 100_000], vec!["-"]].concat());
}

#[test]
fn a_delimiter_that_misses_a_files_line_breaks_is_refused() {
    let place = Place::with("in", "a\r\n\r\nb\r\n");
    place.run(r"@numbered in --record-delimiter '\n\n'").fails(&[r"--record-delimiter '\r\n\r\n'"]);
}

#[test]
fn each_kind_of_record_can_be_as_large_as_the_limit_and_no_larger() {
    let place = Place::new();
    for (flags, end) in
        [("--format lines:2", "\n"), ("--record-start '^>'", "\n"), ("--record-delimiter ';;'", ";;")]
    {
        let job = format!("@wordcount in {flags} --max-record-size 100K");
        let record = |size: usize| format!(">{}\nb{end}", " ".repeat(size - 3));
        assert_eq!(place.write("in", record(100 << 10).repeat(3)).run(&job).counter("MAP_INPUT_RECORDS"), 3);
        place.write("in", record(3) + &record((100 << 10) + 1) + &record(3));
        place.run(&job).fails(&["larger than 100K", "--max-record-size"]);
    }
}

#[test]
fn flags_for_records_that_make_no_sense_are_refused() {
    let place = Place::with("in", "a\n");
    place.run("@numbered in --format lines:0").refused(&["as in lines:4"]);
    place.run("@numbered in --record-start '('").refused(&["unclosed group"]);
    place.run("@numbered in --record-delimiter ''").refused(&["from 1 to 1024 bytes"]);
    place.run(r"@numbered in --record-delimiter '\q'").refused(&["the escapes are"]);
    place.run("@numbered in --record-start a --record-delimiter b").refused(&["only one of"]);
    place.run("@numbered in --record-start a --format csv").refused(&["only one of"]);
    place.run("@echo in --record-start a").refused(&["as text or bytes"]);
    place.run("@numbered in --output-format warc").refused(&["of input only"]);
}

fn warc_record(kind: &str, number: usize, content: &str) -> String {
    format!(
        "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: http://example.org/{number}\r\n\
         content-length: {}\r\n\r\n{content}\r\n\r\n",
        content.len()
    )
}

#[test]
fn a_web_archive_gives_the_content_of_each_record() {
    let mut pages: Vec<String> = (0..3000).map(|page| "é\r\n\r\n".repeat(page % 20)).collect();
    pages[5] = warc_record("response", 0, "an archive in an archive").repeat(2000);
    let mut records = vec![warc_record("warcinfo", 0, "software: test")];
    records.extend(pages.iter().enumerate().map(|(number, page)| warc_record("conversion", number, page)));
    assert_records(records.concat(), "--format warc", &pages);

    // Common Crawl makes each record a member of its own.
    let place = Place::with("a.warc.wet.gz", records.iter().flat_map(gzip).collect::<Vec<u8>>());
    assert!(values(&place, "@numbered a.warc.wet.gz") == pages);
}

#[test]
fn a_struct_gets_the_headers_of_a_web_archive_by_name() {
    let place = Place::with("a.warc", warc_record("warcinfo", 0, "") + &warc_record("response", 1, "hello"));
    for name in ["target_uri", "WARC-Target-URI"] {
        let job = format!("@echo a.warc --column name={name} --column note=content");
        assert_eq!(place.run(&job).ok(), "http://example.org/1\thello\n");
    }
    place.run("@echo a.warc").fails(&["no header for `name`", "WARC-Target-URI", "--column name="]);
}

#[test]
fn a_damaged_or_truncated_web_archive_is_an_error() {
    let good = warc_record("response", 1, "hello");
    let place = Place::new();
    for length in [3, 20, good.len() - 7, good.len() - 3] {
        place.write("a.warc", good.clone() + &good[..length]);
        place.run("@numbered a.warc").fails(&[&format!("a.warc, offset {}", good.len()), "truncated"]);
    }
    place
        .write("a.warc", good.replace(": 5", ": 4"))
        .run("@numbered a.warc")
        .fails(&["where its Content-Length says"]);
    place
        .write("a.warc", good.replace(": 5", ": -"))
        .run("@numbered a.warc")
        .fails(&["no valid Content-Length"]);
    place.write("a.warc", "some text\n").run("@numbered a.warc").fails(&["does not start with `WARC/`"]);
}

#[test]
fn what_is_invalid_in_its_encoding_is_a_bad_record() {
    let units = [0xfeff, 0x61, 0x0a, 0x62, 0xd800, 0x63, 0x0a, 0xfffd, 0x0a];
    let place = Place::with("in", units.map(u16::to_le_bytes).concat());
    for job in ["@wordcount in", "@sort in", "@sort <in"] {
        place.run(job).fails(&["line 2", "not valid UTF-16LE", "--replace-invalid"]);
    }
    let replaced = place.run("@sort in --replace-invalid");
    assert_eq!((replaced.counter("REPLACED_RECORDS"), &*replaced.out), (1, "a\nb\u{fffd}c\n\u{fffd}\n"));
    place
        .write("in", b"a\n\x81\n")
        .run("@wordcount in --encoding shift_jis")
        .fails(&["line 2", "not valid Shift_JIS"]);
}

#[test]
fn a_pattern_that_matches_no_line_gets_a_warning() {
    let place = Place::with("in", "a\nb\n");
    place.run("@numbered in --record-start '^>' --split-size 1 --strict").fails(&["in: no line matches"]);
    place.shell("cat in | mrhost run @numbered --record-start '^>' --strict").fails(&["no line matches"]);
    for pattern in ["a", "b"] {
        for splits in ["", "--split-size 1"] {
            let job = format!("@numbered --record-start {pattern} {splits} --output-format jsonl --strict");
            place.run(&format!("{job} in")).ok();
            place.shell(&format!("cat in | mrhost run {job}")).ok();
        }
    }
}
