//! `--partition-by` writes folders named `column=value`.

use std::collections::BTreeSet;

use crate::harness::Place;

const NOTES: &str = "name,note\nAda,x\nBo,y\nCy,x\n";

/// Each file below `folder`, with its text.
fn tree(place: &Place, folder: &str) -> Vec<String> {
    let files = place.shell(&format!("cd {folder} && find . -type f -printf '%P\\n' | LC_ALL=C sort")).ok();
    files.lines().map(|file| format!("{file}: {}", place.text(&format!("{folder}/{file}")))).collect()
}

#[test]
fn rows_go_to_their_folders_in_order_and_without_the_column() {
    let place = Place::with("in.csv", NOTES);
    let outcome = place.run("@echo in.csv -o out.csv --partition-by note --strict");
    assert_eq!(outcome.counter("MAP_OUTPUT_RECORDS"), 3);
    assert_eq!(
        tree(&place, "out.csv"),
        ["_SUCCESS: ", "note=x/part-m-00000.csv: name\nAda\nCy\n", "note=y/part-m-00000.csv: name\nBo\n"]
    );
}

#[test]
fn a_reducers_key_or_value_makes_folders() {
    let place = Place::with("in", "a b a c\n");
    let outcome = place.run("@wordcount in -o out -r 2 --partition-by value");
    assert_eq!(outcome.counter("REDUCE_OUTPUT_RECORDS"), 3);
    assert_eq!(
        tree(&place, "out"),
        ["_SUCCESS: ", "value=1/part-r-00000: c\n", "value=1/part-r-00001: b\n", "value=2/part-r-00000: a\n"]
    );
    place.write("in", "a\n").run("@wordcount in -o out --partition-by key --overwrite").ok();
    assert_eq!(tree(&place, "out"), ["_SUCCESS: ", "key=a/part-r-00000: 1\n"]);
}

#[test]
fn every_format_reads_back_whole() {
    let place = Place::with(
        "in.csv",
        "id,name,price,day,at,paid\n1,a/b,1.50,2024-01-31,2024-01-31 13:05:00.25,true\n2,b,-2,1969-12-31,,\n",
    );
    let expected = place.run("@typed in.csv --output-format jsonl").ok();
    for format in ["csv", "csv.gz", "jsonl", "parquet", "mrr"] {
        let columns = "--partition-by name,price --partition-by day,at,paid";
        place.run(&format!("@typed in.csv -o out.{format} {columns}")).ok();
        assert_eq!(place.names(&format!("out.{format}/name=b/price=-2.00")), ["day=1969-12-31"]);
        assert_eq!(place.run(&format!("@typed out.{format} --output-format jsonl")).ok(), expected);
    }
}

#[test]
fn a_value_is_data_and_stays_in_its_folder() {
    let notes = [
        "../x",
        "..",
        "/abs",
        "a=b",
        "100%",
        "%2F",
        "_x",
        ".x",
        "a\nb",
        "\0",
        "é *?",
        "NULL",
        "__HIVE_DEFAULT_PARTITION__",
    ];
    let rows: String =
        notes.iter().map(|note| serde_json::json!({"name": "n", "note": note}).to_string() + "\n").collect();
    let place = Place::with("in.jsonl", &rows);
    place.run("@echo in.jsonl -o deep/out.jsonl --partition-by note").ok();
    assert_eq!(
        (place.names(""), place.names("deep")),
        (vec!["deep".into(), "in.jsonl".into(), "tmp".into()], vec!["out.jsonl".to_owned()])
    );
    assert_eq!(place.names("deep/out.jsonl/note=..%2Fx"), ["part-m-00000.jsonl"]);
    let read = place.run("@echo deep/out.jsonl --output-format jsonl").ok();
    assert_eq!(read.lines().collect::<BTreeSet<_>>(), rows.lines().collect());
}

#[test]
fn empty_text_has_a_folder_of_its_own() {
    let place = Place::with("in.csv", "name,note\nAda,\n");
    place.run("@echo in.csv -o out.csv --partition-by note").ok();
    assert_eq!(place.names("out.csv"), ["_SUCCESS", "note="]);
    assert_eq!(place.run("@echo out.csv").ok(), "Ada\t\n");
}

#[test]
fn named_outputs_are_partitioned_too() {
    let place = Place::with("in", "a\ninto x\n");
    place.run("@picky in -o out --partition-by key").ok();
    assert_eq!(tree(&place, "out"), ["_SUCCESS: ", "key=a/part-r-00000: 1\n", "key=into x/x-r-00000: 2\n"]);
}

#[test]
fn the_last_stage_or_round_alone_is_partitioned() {
    let place = Place::with("in", "a b a\n");
    place.run("@wordcount in --then @top -o top --partition-by key").ok();
    assert_eq!(place.names("top"), ["_SUCCESS", "key=a", "key=b"]);
    place.write("pages.jsonl", "{\"page\":\"a\",\"links\":[\"b\"]}\n{\"page\":\"b\"}\n");
    place.run("@pagerank pages.jsonl --until-zero moved -o ranks.jsonl --partition-by page").ok();
    assert_eq!(place.names("ranks.jsonl"), ["_SUCCESS", "page=a", "page=b"]);
}

#[test]
fn thousands_of_values_need_few_descriptors() {
    let rows: String = (0..12_000).map(|row| format!("{row},{}\n", row % 3000)).collect();
    let place = Place::with("in.csv", format!("name,note\n{rows}"));
    let job = "@echo in.csv -o out.parquet --partition-by note --memory 32M --max-output-files 3000";
    place.shell(&format!("ulimit -n 128 && mrhost run {job}")).ok();
    assert_eq!(place.names("out.parquet").len(), 3001);
    let read = place.shell("ulimit -n 128 && mrhost run @echo out.parquet -r 1 -o back.csv");
    assert_eq!(read.counter("MAP_INPUT_RECORDS"), 12_000);
    assert_eq!(place.run("@echo out.parquet/note=7").ok(), "7\t7\n3007\t7\n6007\t7\n9007\t7\n");
}

#[test]
fn a_failure_leaves_the_earlier_output_whole() {
    let place = Place::with("in.csv", NOTES);
    let job = "@echo in.csv -o out --partition-by note --overwrite";
    place.run(job).ok();
    let earlier = tree(&place, "out");
    place.run(&format!("{job} --max-output-files 1")).fails(&[
        "more than 1 files",
        "each task writes one",
        "--max-output-files",
    ]);
    place
        .write("in.csv", format!("{NOTES}Di,{}\n", "z".repeat(251)))
        .run(job)
        .fails(&["too long for a folder"]);
    assert_eq!((tree(&place, "out"), place.leftovers()), (earlier, vec![]));
    place.write("in.csv", format!("{NOTES}Di,{}\n", "z".repeat(250))).run(job).ok();
    place.write("out/note=x/mine.txt", "").run(job).refused(&["note=x/mine.txt", "no job wrote"]);
}

#[test]
fn a_wrong_call_is_refused() {
    let place = Place::with("in.csv", NOTES);
    place.run("@echo in.csv --partition-by note").refused(&["--partition-by", "-o"]);
    place.run("@echo in.csv -o out --partition-by city").refused(&["no such column", "name, note"]);
    place.run("@echo in.csv -o out --partition-by note,NOTE").refused(&["twice"]);
    place.run("@echo in.csv -o out --partition-by note,name").refused(&["must leave a column"]);
    place.run("@typed in.csv -o out --partition-by tags").refused(&["`tags` is list<text>"]);
    assert_eq!(place.names(""), ["in.csv", "tmp"]);
}
