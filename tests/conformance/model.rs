//! The rest of Hadoop's programming model.

use crate::harness::{Place, prose};

#[test]
fn a_secondary_key_orders_a_groups_values_and_plays_no_part_in_partitioning() {
    let line = |time: &str| format!("c - - [01/Mar/2024:{time}:00 +0000] \"GET / HTTP/1.1\" 200 5\n");
    let place = Place::with("log", ["12:00", "10:20", "10:00"].map(line).concat());
    let visits =
        "c\t2024-03-01 10:00:00\t2024-03-01 10:20:00\t2\nc\t2024-03-01 12:00:00\t2024-03-01 12:00:00\t1\n";
    for flags in ["", "-r 7", "-r 3 --total-order"] {
        let outcome = place.run(&format!("@sessionize log --split-size 1 {flags}"));
        assert_eq!((outcome.counter("REDUCE_INPUT_GROUPS"), &*outcome.out), (1, visits));
    }
}

#[test]
fn total_order_is_balanced_as_far_as_skew_allows() {
    let place = Place::with("in", prose(1, 30_000) + &"w5 heavy\n".repeat(30_000));
    place.run("@sort in -r 5 --total-order --split-size 100K -o out").ok();
    let parts: Vec<String> = place.contents("out").into_values().skip(1).collect();
    assert!(parts.concat().lines().is_sorted());
    for part in parts.iter().filter(|part| !part.contains("heavy")) {
        assert!((3000..12_000).contains(&part.lines().count()), "{}", part.lines().count());
    }
    place.run("@emp-partition in --total-order").refused(&["--total-order", "partitioner"]);
}

#[test]
fn each_named_input_has_its_own_flags() {
    let place = Place::with("e", "1,Zoë,Clerk,,2020-01-01,5,,10\n2,Al,Clerk,,2020-01-01,5,,99\n");
    place.write("d", b"10|Caf\xe9|Paris\n");
    assert_eq!(
        place.run("@emp-join --input dept=d --delimiter '|' --encoding latin1 --input emp=e").ok(),
        "Café\tZoë\n"
    );
    place.run("@emp-join e").refused(&["--input emp=PATH --input dept=PATH"]);
    place.run("@emp-join --input emp=e --input dpt=d").refused(&["did you mean `dept`"]);
}

#[test]
fn a_plugin_sees_only_the_side_files_that_it_is_given() {
    let place = Place::with("in", "The cat\n");
    place.write("stop-words", "the");
    assert_eq!(place.run("@inverted-index in --file stop-words=stop-words").ok(), "cat\t[\"in\"]\n");
    place.run("@inverted-index in").fails(&["--file stop-words=PATH"]);
    place.run("@inverted-index in --file stop-words=missing").refused(&["missing"]);
}

#[test]
fn named_outputs_lie_beside_the_parts_and_their_names_are_checked() {
    let place = Place::with("in", "into b\nplain\ninto a\n");
    place.run("@picky in -o out").ok();
    assert_eq!(place.names("out"), ["_SUCCESS", "a-r-00000", "b-r-00000", "part-r-00000"]);
    assert_eq!(place.text("out/a-r-00000"), "into a\t3\n");
    _ = place.run("@picky in").says(2, &["-o DIR"]);
    place.write("in", "to x\n").run("@picky in -r 0 -o mapped").ok();
    assert_eq!(place.text("mapped/x-m-00000"), "to x\t1\n");
    for name in ["../x", "a/b", "_SUCCESS", ".hidden", "part", "a b", &"n".repeat(200)] {
        place.write("in", format!("into {name}")).run("@picky in -o bad").fails(&["cannot name an output"]);
    }
}

#[test]
fn a_chain_passes_typed_records_and_only_its_last_stage_commits() {
    let place = Place::with("in", "b\ta b\ta c\n");
    let outcome = place
        .run("@grep in -r 3 -D 'pattern=b\\ta|c' --then @top -r 2 -D n=1 -o out")
        .says(0, &["stage 1", "stage 2"]);
    assert_eq!(
        (outcome.counter("MAP_INPUT_RECORDS"), place.names("out").len(), place.leftovers().len()),
        (2, 3, 0)
    );
    assert_eq!(place.run("@grep in -D 'pattern=b\\ta|c' --then @top -D n=1").ok(), "b\ta\t2\n");
    place.run("@wordcount missing --then @emp-sort").refused(&[
        "types do not fit",
        "wordcount.wasm",
        "emp-sort.wasm",
    ]);
}

#[test]
fn a_stage_repeats_so_many_times_or_until_a_counter_is_zero() {
    let place =
        Place::with("in.jsonl", "{\"page\":\"a\",\"links\":[\"b\"]}\n{\"page\":\"b\",\"links\":[\"b\"]}\n");
    let rounds = |flags: &str| {
        let outcome = place.run(&format!("@pagerank in.jsonl --report r.json {flags}")).ok();
        assert!(outcome.starts_with("a\t0.15\t[\"b\"]\nb\t1.84999999999"), "{outcome}");
        // A round is three stages.
        place.json("r.json")["stages"].as_array().unwrap().len() / 3
    };
    assert_eq!(rounds("--repeat 5"), 5);
    assert_eq!(rounds("--until-zero moved"), 2);
    assert_eq!(rounds("--until-zero moved --repeat 2"), 2);
    place.run("@emp-dept-total missing --repeat 2").refused(&["types do not fit"]);
}

#[test]
fn parameters_are_checked_before_the_job_starts() {
    let place = Place::new();
    place.run("@grep missing").refused(&["needs -D pattern=VALUE"]);
    place.run("@grep missing -D patern=x").refused(&["did you mean `pattern`"]);
    place.run("@sessionize missing -D gaps=1").refused(&["did you mean `gap`"]);
    place.run("@top missing -D n=ten").refused(&["n=ten", "integer"]);
}

#[test]
fn a_mapper_can_ask_for_its_file_and_offset() {
    let place = Place::with("in.csv", "a,b\r\ncc,d\n");
    assert_eq!(place.run("@echo in.csv -D places=true --split-size 2").ok(), "a\tin.csv:0\ncc\tin.csv:5\n");
}
