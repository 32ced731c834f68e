//! A bad record is reported with its place, or skipped as if it had never been there.

use crate::harness::Place;

#[test]
fn a_failing_mapper_is_reported_with_file_line_and_record() {
    for (bad, words) in
        [("error 1", "no errors, please"), ("panic 1", "picky.rs:"), ("abort 1", "it aborted")]
    {
        let place = Place::with("in.txt", format!("{}{bad}\nlast\n", "fine\r\n".repeat(30_000)));
        for (input, name) in [("in.txt", "in.txt"), ("<in.txt", "-")] {
            let at = format!("{name}, line 30001");
            place.run(&format!("@picky {input} --split-size 50K")).fails(&[
                &at,
                words,
                bad,
                "mapper of",
                "picky.wasm",
                "--max-bad-records",
            ]);
        }
    }
}

#[test]
fn skipping_equals_an_input_without_those_records_also_for_a_mapper_with_state() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines: Vec<String> =
            (0..random.usize(..20_000)).map(|number| format!("line {}\n", number % 100)).collect();
        let place = Place::with("clean", lines.concat());
        for kind in ["error", "panic", "abort", "error", "panic"] {
            lines.insert(random.usize(..=lines.len()), format!("{kind}\n"));
        }
        place.write("dirty", lines.concat());
        let flags = random.choice(["", "-r 0", "-r 3"]).unwrap();
        let clean = place.run(&format!("@picky clean {flags}"));
        for input in ["dirty", "<dirty"] {
            let dirty = place.run(&format!("@picky {input} {flags} --max-bad-records 5"));
            for name in ["lines", "MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS"] {
                assert_eq!(dirty.counter(name), clean.counter(name), "{name}, seed {seed}");
            }
            assert!(dirty.counter("BAD_RECORDS") == 5 && dirty.out == clean.out, "seed {seed}");
        }
    }
}

#[test]
fn the_limit_is_for_the_whole_job() {
    let place = Place::new();
    (0..3).for_each(|number| _ = place.write(&format!("in/{number}"), "fine\nerror\n"));
    place
        .run("@picky in --split-size 4 --max-bad-records 2")
        .fails(&["one more bad record than --max-bad-records 2"]);
    assert_eq!(place.run("@picky in --split-size 4 --max-bad-records 3").ok(), "fine\t3\n");
}

#[test]
fn skipped_records_are_saved_beside_the_output() {
    let place = Place::with("in", b"fine\npanic here\nnot \xff text\n");
    place.run("@picky in -o out --max-bad-records 9").ok();
    let saved: Vec<serde_json::Value> =
        place.text("out/_bad-records.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let places: Vec<_> =
        saved.iter().map(|bad| format!("{} {} {}", bad["file"], bad["line"], bad["record"])).collect();
    assert_eq!(places, [r#""in" 2 "panic here""#, "\"in\" 3 \"not \u{fffd} text\""]);
    assert_eq!(saved[1]["record_base64"], "bm90IP8gdGV4dA==");
}
