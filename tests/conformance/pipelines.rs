//! A plugin's graph of stages, from the command line.

use crate::harness::Place;

const NUMBERS: &str = "12\n0\n3\n";
const RESULT: &str = "0\t0\n3\t3\n12\t3\n";

fn place() -> Place {
    Place::with("in", NUMBERS)
}

/// The name and round of each stage in a report.
fn rounds(report: &serde_json::Value) -> Vec<String> {
    let stages = report["stages"].as_array().unwrap().iter();
    stages.map(|stage| format!("{} {}", stage["name"].as_str().unwrap(), stage["round"])).collect()
}

#[test]
fn it_writes_each_of_its_outputs() {
    let place = place();
    place.run("@halving in -o out --report job.json").ok();
    assert_eq!(place.names("out"), ["_SUCCESS", "_first", "part-m-00000"]);
    assert_eq!(place.text("out/part-m-00000"), RESULT);
    assert_eq!(place.text("out/_first/part-r-00000"), "0\t0\n3\t3\n12\t12\n");
    assert_eq!(place.run("@sort out").ok(), "0\t0\n12\t3\n3\t3\n");
    assert_eq!(place.run("@sort out/_first").ok(), "0\t0\n12\t12\n3\t3\n");
    assert_eq!(
        rounds(&place.json("job.json")),
        ["parse 1", "halve 1", "halve 2", "halve 3", "halve 4", "finish 1"]
    );
    place.write("in", "1\n").run("@halving in -o out --overwrite").ok();
    assert_eq!(place.text("out/_first/part-r-00000"), "1\t1\n");
    place.run("@halving in").refused(&["`first`", "-o DIR"]);
}

#[test]
fn standard_input_can_have_several_readers() {
    let place = place();
    place.shell("cat in | mrhost run @halving - -o out").ok();
    assert_eq!(place.text("out/part-m-00000"), RESULT);
    assert_eq!(place.leftovers(), [""; 0]);
}

#[test]
fn a_loop_that_does_not_settle_fails_the_job() {
    let place = Place::with("in", "31\n");
    place.run("@halving in -o inside").ok();
    place.write("in", "32\n").run("@halving in -o out").fails(&["has not settled", "`halved`", "5 rounds"]);
    assert!(!place.path("out").exists());
}

#[test]
fn a_failure_names_its_stage_and_the_job_resumes_there() {
    let place = place();
    let job = "@halving in -o out --work-dir work --report job.json";
    place.run(&format!("{job} -D refuse=3")).fails(&["finish", "3 is refused"]);
    place.run(job).ok();
    assert_eq!(place.text("out/part-m-00000"), RESULT);
    let report = place.json("job.json");
    let stages = report["stages"].as_array().unwrap().iter();
    let reused: Vec<bool> = stages.map(|stage| stage["counters"]["REUSED_MAP_TASKS"] != 0).collect();
    assert_eq!(reused, [true, true, true, true, true, false]);
}

#[test]
fn a_damaged_stage_is_made_again() {
    let place = place();
    place.run("@halving in -o first --work-dir work").ok();
    for name in place.names("work/job-1") {
        let entry = format!("work/job-1/{name}");
        let mut bytes = place.bytes(&entry);
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        place.write(&entry, bytes);
    }
    _ = place.run("@halving in -o second --work-dir work").says(0, &["damaged"]);
    place.shell("diff -r first second").ok();
}

#[test]
fn inspect_and_check_cover_every_stage() {
    let place = place();
    let graph = place.shell("mrhost inspect @halving").ok();
    for part in ["parse", "repeats halve until `halved` is zero", "the counter `numbers` of parse", "first"] {
        assert!(graph.contains(part), "no `{part}` in {graph}");
    }
    place.shell("mrhost check @halving in").ok();
    place.shell("mrhost check @halving in -D refuse=12").fails(&["finish", "12 is refused"]);
}

#[test]
fn a_reusable_mapper_is_set_up_once_for_each_task() {
    let place = Place::with("table", "");
    for file in 0..80 {
        place.write(&format!("in/{file:02}"), format!("line {file:02}\n"));
    }
    let line = |file: usize| format!("line {file:02}\tin/{file:02}\t{file}\n");
    let set_ups = || place.json("job.json")["log"].as_array().unwrap().len();
    let job = "@lookup in --file table=table --report job.json";
    assert_eq!(place.run(&format!("{job} -r 1")).ok(), (0..80).map(line).collect::<String>());
    assert_eq!(set_ups(), 1);

    place.run(&format!("{job} -o out")).ok();
    (0..80).for_each(|file| assert_eq!(place.text(&format!("out/part-m-{file:05}")), line(file)));
    assert_eq!(set_ups(), 8);
}

#[test]
fn kept_output_follows_the_number_of_its_file() {
    let place = Place::with("in/b", "x\n");
    let job = "@lookup in --work-dir work";
    assert_eq!(place.run(job).ok(), "x\tin/b\t0\n");
    assert_eq!(place.write("in/a", "y\n").run(job).ok(), "y\tin/a\t0\nx\tin/b\t1\n");
}
