//! The dialects of CSV and JSON that other programs write. `echo` takes `name` and `note`.

use crate::harness::{Outcome, Place};

const ROWS: &str = "Ada\tOslo\nBo\tRome\n";

fn echo(name: &str, content: impl AsRef<[u8]>, flags: &str) -> Outcome {
    Place::with(name, content).run(&format!("@echo {name} {flags}"))
}

/// Checks the rows of a file, whole, cut small, and piped.
#[track_caller]
fn reads(format: &str, content: &str, flags: &str, rows: &str) {
    let place = Place::with("in", content);
    for input in ["in", "in --split-size 7", "<in --split-size 7"] {
        let outcome = place.run(&format!("@echo {input} --format {format} {flags}"));
        assert!(!outcome.messages.contains("warning"), "{outcome}");
        assert_eq!(outcome.ok(), rows, "{input}: {content:.200}");
    }
}

#[test]
fn a_delimiter_is_any_text_or_an_escape() {
    reads("csv", "Ada::Oslo\nBo::Rome\n", "--delimiter ::", ROWS);
    reads("csv", "a:b::\"c::d\"\n", "--delimiter ::", "a:b\tc::d\n");
    reads("csv", "Ada¦Oslo\nBo¦Rome\n", "--delimiter ¦", ROWS);
    let hive = "Ada\x01Oslo\nBo\x01Rome\n";
    reads("csv", hive, r"--delimiter '\001'", ROWS);
    echo("000000_0", hive, "--format csv").fails(&[r"--delimiter '\001'"]);
    echo("in.csv", "", r"--delimiter '\n'").refused(&["line break"]);
    echo("in.csv", "", "--delimiter '\"'").refused(&["--quote"]);
}

#[test]
fn a_backslash_can_protect_quotes() {
    let content = "name,note\n\"say \\\"hi\\\", Bo\",\"C:\\\\\"\n";
    reads("csv", content, r"--escape '\'", "say \"hi\", Bo\tC:\\\n");
    echo("in.csv", content, "").fails(&["line 2", r"--escape '\'"]);
    reads("csv", "a\\,b,c\\\\\n", r"--quote none --escape '\'", "a,b\tc\\\n");
}

#[test]
fn quotes_can_be_other_or_none() {
    reads("csv", "'a,''b',\"c\n", "--quote \"'\"", "a,'b\t\"c\n");
    let leading = "name\tnote\n\"Big\" Ada\tOslo\nBo\tRome\n";
    reads("tsv", leading, "--quote none", "\"Big\" Ada\tOslo\nBo\tRome\n");
    echo("in.tsv", leading, "").fails(&["line 2", "--quote none"]);
}

#[test]
fn a_stray_quote_swallows_no_row_unnoticed() {
    let content = "name\tnote\n\"Ada\tOslo\nBo\tRome\nCy\"\tLima\n";
    echo("in.tsv", content, "").fails(&["line 2", "--quote none"]);
    reads("tsv", content, "--quote none", "\"Ada\tOslo\nBo\tRome\nCy\"\tLima\n");
    echo("in.csv", "name,note,unread\nAda,Oslo,\"x\nBo,Rome,y\n", "").fails(&[
        "line 2",
        "never closed",
        "--quote none",
    ]);
}

#[test]
fn comments_are_skipped_with_their_quotes() {
    let content = "#Version: 1.0\n#Fields:\t\"name note\tx\nAda\tOslo\n#\t\"\nBo\tRome\n#";
    reads("tsv", content, "--comment '#'", ROWS);
    echo("in.tsv", "#Version: 1.0\nAda\tOslo\n", "").fails(&["line 1", "--comment '#'"]);
}

#[test]
fn a_marker_for_no_value_suggests_its_flag() {
    let place = Place::with("in.csv", "id,name,price,day,weight\n1,a,1,2024-01-31,\\N\n");
    place.run("@typed in.csv").fails(&["(weight)", r"--null '\N'"]);
    assert_eq!(place.run(r"@typed in.csv --null '\N'").ok(), "1\ta\t1.00\t2024-01-31\t\t\t\t[]\t{}\t\n");
}

#[test]
fn a_time_format_reads_numbers_and_patterns() {
    let place =
        Place::with("in.jsonl", r#"{"id":1,"name":"a","price":1,"day":"2024-01-31","at":1706706300000}"#);
    place.write("in.csv", "id,name,price,day,at\n1,a,1,2024-01-31,31|01|24 1305\n");
    place.run("@typed in.jsonl").fails(&["`1706706300000`", "--time-format epoch-millis"]);
    for job in ["in.jsonl --time-format epoch-millis", "in.csv --time-format '%d|%m|%y %H%M'"] {
        assert!(place.run(&format!("@typed {job}")).ok().contains("\t2024-01-31\t2024-01-31 13:05:00\t"));
    }
    place.run("@typed in.csv --time-format yyyy-MM-dd").refused(&["strftime"]);
}

#[test]
fn json_records_may_lie_in_any_way() {
    let ada = r#"{"name":"Ada","note":"Oslo","score":NaN,"more":["]}\"",-Infinity]}"#;
    let bo = r#"{"note":"Rome","name":"Bo"}"#;
    let spread = "{\r\n  \"name\": \"Bo\",\r\n  \"note\": \"Rome\"\r\n}";
    for content in [
        format!("[{ada},{bo}]"),
        format!("\u{feff} [\n{ada},\n{spread}\n]\n"),
        format!("[{ada}]\n[]\n[{bo}]\n"),
        format!("{ada}{bo}"),
        format!("{ada} {bo}\n"),
        format!("{ada}\n{spread}\n"),
        "[\"Ada\",\"Oslo\"]\n[\"Bo\",\"Rome\"]\n".into(),
    ] {
        reads("jsonl", &content, "", ROWS);
    }
    reads("jsonl", "[]", "", "");
    assert_eq!(echo("events.log", format!("{ada}\n{bo}\n"), "").ok(), ROWS);
    echo("in.csv", format!("{bo}\n"), "").fails(&["--format jsonl"]);
}

#[test]
fn json_on_one_line_may_be_larger_than_a_record() {
    let records = vec![r#"{"name":"Ada","note":"Oslo"}"#; 20_000];
    for content in [format!("[{}]", records.join(",")), records.concat()] {
        assert!(echo("in.json", content, "--max-record-size 100K").ok() == "Ada\tOslo\n".repeat(20_000));
    }
}

#[test]
fn an_array_that_is_cut_short_is_an_error() {
    let content = "[\n{\"name\":\"Ada\",\"note\":\"Oslo\"},\n{\"name\":\"Cy\"},\n{\"name\":\"Bo\",\"note\":\"Rome\"}\n]";
    echo("in.json", content, "").fails(&["line 3", "`note` is missing"]);
    assert_eq!(echo("in.json", content, "--max-bad-records 1").ok(), ROWS);
    for cut in [1, 2, 10] {
        let place = Place::with("in.json", &content[..content.len() - cut]);
        for input in ["in.json", "--format jsonl <in.json"] {
            place.run(&format!("@echo {input} --max-bad-records 9")).fails(&["ends inside its array"]);
        }
    }
}

#[test]
fn json_of_columns_is_refused() {
    for content in [
        r#"{"name":{"0":"Ada","1":"Bo"},"note":{"0":"Oslo","1":"Rome"}}"#,
        r#"{"name":["Ada","Bo"],"note":["Oslo","Rome"]}"#,
    ] {
        echo("in.json", content, "").fails(&["holds columns, not records", "orient=\"records\""]);
    }
}

#[test]
fn a_lone_surrogate_is_a_bad_record_that_can_be_repaired() {
    let content = r#"{"name":"Ada \ud83d \ud83d\ude00 \\ud83d","note":"Oslo"}"#;
    echo("in.jsonl", content, "").fails(&["line 1", "lone surrogate", "--replace-invalid"]);
    let outcome = echo("in.jsonl", content, "--replace-invalid");
    assert_eq!(outcome.counter("REPLACED_RECORDS"), 1);
    assert_eq!(outcome.ok(), "Ada \u{fffd} 😀 \\ud83d\tOslo\n");
    reads("jsonl", r#"{"name":"Ada","unread":["\udc00"],"note":"Oslo"}"#, "", "Ada\tOslo\n");
}
