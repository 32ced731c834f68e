//! What users stored with a release still opens. The files in `tests/fixtures` are never rebuilt.

use serde_json::Value;

use crate::harness::{Place, root};

/// A place with a copy of what was stored under one version of the contract.
fn with_fixtures(contract: &str) -> Place {
    let place = Place::new();
    place.shell(&format!("cp -r '{}'/* .", root().join("tests/fixtures").join(contract).display())).ok();
    place
}

#[test]
fn a_plugin_of_the_first_release_runs() {
    let place = with_fixtures("0.1.0");
    place.write("in", "b\na\nerror\nb\n");
    assert_eq!(place.run("picky.wasm in -r 2 --max-bad-records 1").ok(), "a\t2\nb\t4\n");
}

#[test]
fn a_record_file_of_the_first_release_opens() {
    let place = with_fixtures("0.1.0");
    assert_eq!(place.shell("mrhost cat orders.mrr --output-format jsonl").ok(), crate::formats::ORDERS);
    assert_eq!(place.run("@typed orders.mrr --output-format jsonl").ok(), crate::formats::ORDERS);
}

#[test]
fn a_plugin_with_tables_runs() {
    let place = with_fixtures("0.1.1-tables");
    place.write("in.csv", "team,text,n\na,z zz,1\nb,y,2\na,zzz,3\na,x z,4\n");
    place.run("closures.wasm in.csv -o out").ok();
    assert_eq!(place.text("out/part-m-00000"), "a\t2\t4\nb\t1\t0\n");
    assert_eq!(place.text("out/_latest/part-r-00000"), "a\t4\na\t1\nb\t2\n");
}

/// The job that made the first release's work folder, report and bad records.
const JOB: &str = "picky.wasm in -r 2 --max-bad-records 1 --report new.json -o out";

fn with_first_job() -> Place {
    let place = with_fixtures("0.1.0");
    place.write("in/one", "b\na\nb\n").write("in/two", "c\nerror\na\n");
    place
}

#[test]
fn a_work_folder_of_the_first_release_is_made_again() {
    let place = with_first_job();
    let outcome = place.run(&format!("{JOB} --work-dir work"));
    assert_eq!([outcome.counter("REUSED_MAP_TASKS"), outcome.counter("BAD_RECORDS")], [0, 1]);
    assert_eq!([place.text("out/part-r-00000"), place.text("out/part-r-00001")], ["a\t4\nb\t4\nc\t1\n", ""]);
}

/// Whether `new` has every member of `old`, with a value of the same kind.
fn has_members_of(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| has_members_of(new, old)))
        }
        (Value::Array(new), Value::Array(old)) if old.iter().any(Value::is_object) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| has_members_of(new, old))
        }
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

#[test]
fn the_report_and_the_bad_records_keep_what_the_first_release_wrote() {
    let place = with_first_job();
    place.run(&format!("{JOB} --work-dir new")).ok();
    let (new, old) = (place.json("new.json"), place.json("report.json"));
    assert!(has_members_of(&new, &old), "{new:#}");
    assert_eq!((&new["version"], &new["counters"]), (&old["version"], &old["counters"]));
    assert_eq!(place.json("out/_bad-records.jsonl"), place.json("bad-records.jsonl"));
}

/// The job that made the work folder and the report of contract 0.1.1.
const PIPELINE: &str = "halving.wasm in --report new.json -o out";

fn with_pipeline() -> Place {
    let place = with_fixtures("0.1.1");
    place.write("in", "12\n0\n3\n");
    place
}

#[test]
fn a_built_pipeline_runs_and_its_report_keeps_its_members() {
    let place = with_pipeline();
    place.run(&format!("{PIPELINE} --work-dir new")).ok();
    assert_eq!(place.text("out/part-m-00000"), "0\t0\n3\t3\n12\t3\n");
    let (new, old) = (place.json("new.json"), place.json("report.json"));
    assert!(has_members_of(&new, &old), "{new:#}");
}

#[test]
fn the_kept_stages_of_an_earlier_release_are_made_again() {
    let place = with_pipeline();
    place.run(&format!("{PIPELINE} --work-dir work")).ok();
    assert_eq!(place.text("out/part-m-00000"), "0\t0\n3\t3\n12\t3\n");
    let report = place.json("new.json");
    let stages = report["stages"].as_array().unwrap().iter();
    let reused: Vec<bool> = stages.map(|stage| stage["counters"]["REUSED_MAP_TASKS"] != 0).collect();
    assert_eq!(reused, [false; 6]);
}

#[test]
fn a_built_mapper_that_folds_its_own_pairs_runs() {
    let place = with_fixtures("0.1.1");
    place.write("in", "b a b\n".repeat(10_000));
    for flags in ["", "--report r.json"] {
        let outcome = place.run(&format!("wordcount.wasm in {flags}"));
        assert_eq!(outcome.counter("MAP_OUTPUT_RECORDS"), 30_000);
        // Each pair that reaches the host has four bytes.
        assert!(outcome.counter("MAP_OUTPUT_BYTES") < 30_000, "{outcome}");
        assert_eq!(outcome.ok(), "a\t10000\nb\t20000\n");
    }
    assert_eq!(place.run("wordcount.wasm in --no-combiner").counter("MAP_OUTPUT_BYTES"), 120_000);
}

#[test]
fn a_record_file_with_the_rest_of_its_rows_opens() {
    let rows = with_fixtures("0.1.1").shell("mrhost cat rest.mrr --output-format jsonl").ok();
    let from_csv = r#"{"id":"007","text":"from a table","note":null}"#;
    let from_json = r#"{"score":1.10,"text":"from lines","tags":["a",{"b":null}]}"#;
    let from_parquet = r#"{"text":"from columns","count":3,"day":"2024-01-31"}"#;
    assert_eq!(rows.lines().collect::<Vec<_>>(), [from_csv, from_json, from_parquet]);
}

#[test]
fn a_rest_of_each_version_keeps_the_types_of_its_columns() {
    for contract in ["0.1.1", "0.1.1-columns"] {
        let place = with_fixtures(contract);
        let columns =
            place.shell("mrhost cat typed-rest.mrr --output-format parquet >out && mrhost inspect out").ok();
        for column in ["small  u8", "price  decimal<2>", "tags   list<option<i32>>"] {
            assert!(columns.contains(column), "{columns}");
        }
        let rows = place.shell("mrhost cat out --output-format jsonl").ok();
        assert_eq!(rows, TYPED_REST, "{contract}");
    }
}

const TYPED_REST: &str = concat!(
    r#"{"id":1,"small":255,"price":12.50,"tags":[1,null],"clock":"13:05:00.25","#,
    r#""key":"0a1b2c3d-0000-4000-8000-00000000abcd","nanos":"2024-01-31 13:05:00.123456789"}"#,
    "\n"
);

#[test]
fn a_built_mapper_of_columns_runs() {
    let place = with_fixtures("0.1.1-columns");
    place.shell("mrhost cat typed-rest.mrr --output-format parquet >in").ok();
    assert_eq!(place.run("sieve.wasm in --output-format jsonl").ok(), TYPED_REST);
}
