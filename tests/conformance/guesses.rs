//! Where a file can be read in two ways, the job is right or it fails and names the flag that settles it.

use crate::harness::Place;

const JSON: &str = "--output-format jsonl";

#[test]
fn columns_that_name_no_field_are_refused() {
    let place = Place::with("in.csv", "town,who\nKiev,Al\n");
    place.shell("mrhost cat in.csv --header --output-format parquet > in.parquet").ok();
    for file in ["in.csv --header", "in.parquet"] {
        place.run(&format!("@tally {file}")).fails(&["--column", "--by-position"]);
        assert_eq!(place.run(&format!("@tally {file} --by-position")).ok(), "K\t1\nKiev\t1\n");
        assert_eq!(place.run(&format!("@tally {file} --column 'word=#2'")).ok(), "A\t1\nAl\t1\n");
    }
    place.run("@tally in.csv").fails(&["--column", "--by-position", "--no-header"]);
}

#[test]
fn columns_are_chosen_by_number() {
    let place = Place::with("edges.txt", "1 30 0.5\n");
    let counts =
        place.run("@tally edges.txt --format csv --delimiter ' ' --no-header --column 'word=#2'").ok();
    assert_eq!(counts, "3\t1\n30\t1\n");
}

#[test]
fn a_name_that_is_only_alike_fills_no_field_where_the_exact_one_exists() {
    for (exact, alike) in [("word", "_word"), ("word", "Word"), ("word", "wo_rd")] {
        let rows = format!("{{\"{alike}\":\"a\",\"{exact}\":\"b\"}}\n{{\"{alike}\":\"c\"}}\n");
        let place = Place::with("in.jsonl", rows);
        let outcome = place.run("@tally in.jsonl --max-bad-records 1");
        assert_eq!(outcome.counter("BAD_RECORDS"), 1);
        assert_eq!(outcome.ok(), "b\t2\n");
    }
}

#[test]
fn alike_names_stay_apart_in_a_row_that_is_passed_on() {
    let place = Place::with("in.jsonl", "{\"_id\":11,\"id\":1}\n{\"_id\":12}\n");
    place.shell("mrhost cat in.jsonl --output-format parquet > out.parquet").ok();
    let rows = place.shell(&format!("mrhost cat out.parquet {JSON}")).ok();
    assert_eq!(rows, "{\"_id\":11,\"id\":1}\n{\"_id\":12,\"id\":null}\n");
}

#[test]
fn cat_loses_no_first_row() {
    assert_eq!(Place::with("in.csv", "1,2\n3,4\n").shell("mrhost cat in.csv").ok(), "1\t2\n3\t4\n");
}

#[test]
fn cat_puts_the_columns_of_all_files_in_one_order() {
    let place = Place::with("in/a.csv", "name,age\nAda,31\n");
    place.write("in/b.csv", "age,name\n54,Bo\n");
    assert_eq!(place.shell("mrhost cat in").ok(), "Ada\t31\nBo\t54\n");
}

#[test]
fn partitions_lose_no_row_and_no_empty_text() {
    let rows = "{\"id\":1,\"kind\":\"a\"}\n{\"id\":1,\"kind\":\"a\"}\n{\"id\":2,\"kind\":\"\"}\n";
    let place = Place::with("in.jsonl", rows);
    for format in ["csv", "jsonl", "parquet"] {
        for by in ["id", "kind"] {
            let out = format!("{by}.{format}");
            place.run(&format!("@sieve in.jsonl --partition-by {by} -o {out}")).ok();
            let kinds = place.run(&format!("@tally {out} --column word=kind")).ok();
            assert_eq!(kinds, "\t2\na\t4\n", "{out}");
        }
    }
    let place = Place::with("in.jsonl", "{\"text\":\"a\",\"kind\":\"b\"}\n");
    place.run("@dedup in.jsonl --partition-by text,kind -o out.parquet").fails(&["--partition-by"]);
}
