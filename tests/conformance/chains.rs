//! Stages that flags put together: `--then`, `--repeat` and `--until-zero`.

use crate::harness::{Outcome, Place, prose};

#[test]
fn the_named_outputs_of_every_round_are_kept() {
    let place = Place::with("in", "to side\nmain\n");
    place.run("@rounds in -r 0 --repeat 3 -o out").ok();
    assert_eq!(place.text("out/rounds-m-00000"), "1\n2\n3\n");
    assert_eq!(place.text("out/part-m-00000"), "to side\nmain\n");
}

#[test]
fn random_numbers_differ_in_every_stage_and_round_and_not_from_run_to_run() {
    let place = Place::with("in", "a\n");
    let logged = |flags: &str| {
        place.run(&format!("@rounds in -r 0 -D dice=true {flags} --report r.json")).ok();
        place.json("r.json")["log"].as_array().unwrap().clone()
    };
    let alone = logged("");
    let rounds = logged("--repeat 3 --then @rounds -r 0 --then @rounds -r 0");
    assert_eq!((rounds.len(), &rounds[0]), (5, &alone[0]));
    assert!((1..5).all(|later| !rounds[..later].contains(&rounds[later])), "{rounds:?}");
    assert_eq!(rounds, logged("--repeat 3 --then @rounds -r 0 --then @rounds -r 0"));
}

/// Runs a job with a temporary folder in which no file can be made, so that it fails if it spills.
fn without_disk(place: &Place, job: &str) -> Outcome {
    place.run(&format!("{job} --temp-dir /proc"))
}

#[test]
fn data_between_stages_may_be_larger_than_the_memory() {
    let input = prose(1, 300_000).replace(' ', &"-".repeat(150));
    let place = Place::with("in", &input);
    // No stage shuffles, so only the 50 MB between the rounds can spill.
    let job = "@rounds in -r 0 --repeat 2 --split-size 1M";
    assert!(place.run(&format!("{job} --memory 32M")).ok() == input);
    assert_eq!(place.leftovers(), [""; 0]);
    assert!(without_disk(&place, &format!("{job} --memory 256M")).ok() == input);
    without_disk(&place, &format!("{job} --memory 32M")).fails(&["/proc"]);
}

#[test]
fn a_map_only_stage_with_one_reader_is_never_whole() {
    let input = prose(1, 300_000).replace(' ', &"-".repeat(150));
    let place = Place::with("in", &input);
    let job =
        "@rounds in -r 0 --then @rounds -r 0 --then @rounds -r 0 --split-size 1M --memory 32M --threads 1";
    assert!(without_disk(&place, job).ok() == input);
}

#[test]
fn a_stage_that_is_fed_gives_what_it_would_of_the_whole_dataset() {
    let mut random = fastrand::Rng::with_seed(1);
    let place = Place::new();
    for file in 0..12 {
        let bad = if file % 5 == 0 { "error\n" } else { "" };
        place.write(&format!("in/{file:02}"), prose(file, random.usize(..400)) + bad);
    }
    // A work folder keeps the dataset of every stage.
    let run = |chain: &str, name: &str, flags: &str| {
        let job =
            format!("@rounds in -r 0 {chain} --split-size 2K --max-bad-records 3 --report r.json -o {name}");
        place.run(&format!("{job} {flags}")).ok();
        let stages = place.json("r.json")["stages"].as_array().unwrap().clone();
        let counters: Vec<_> = stages.iter().map(|stage| stage["counters"].clone()).collect();
        let contents = place.contents(name);
        place.remove(name);
        (contents, counters)
    };
    for chain in
        ["--then @picky -r 0", "--then @rounds -r 0 --then @picky -r 3 --no-combiner", "--then @dice"]
    {
        let whole = run(chain, "whole", "--work-dir work");
        place.remove("work");
        for threads in [1, 4] {
            assert!(run(chain, "fed", &format!("--threads {threads}")) == whole, "{chain} on {threads}");
        }
    }
}

#[test]
fn of_stages_that_run_together_the_one_that_fails_is_named() {
    let place = Place::with("in", "error\n");
    let late = place.run("@rounds in -r 0 --then @picky").says(1, &["picky.wasm"]);
    assert!(!late.messages.lines().last().unwrap().contains("rounds.wasm"), "{late}");
    let early = place.run("@rounds in -r 0 -D failing=1 --then @sort").says(1, &["round 1 fails"]);
    assert!(!early.messages.lines().last().unwrap().contains("sort.wasm"), "{early}");
}

#[test]
fn a_loop_of_flags_must_settle() {
    let place = Place::with("in", "b\na\n");
    let job = "@sort in --until-zero MAP_INPUT_RECORDS -o out";
    place.run(&format!("{job} --repeat 2")).fails(&["has not settled", "still 2 after 2 rounds", "--repeat"]);
    place.run(&format!("{job} --repeat 1")).fails(&["has not settled"]);
    place.run("@sort in --until-zero nothing -o out").refused(&["did not count `nothing`"]);
    assert!(!place.path("out").exists());
}

#[test]
fn a_failure_names_its_stage_and_round() {
    let place = Place::with("in", "a\n");
    place.run("@rounds in -r 0 --repeat 3 -D failing=2").fails(&[
        "round 2 fails",
        "in round 2 of",
        "rounds.wasm",
    ]);
}

#[test]
fn a_finished_stage_is_taken_from_the_work_folder() {
    let place = Place::with("in", "b a b\n");
    let job = "@wordcount in --then @top --work-dir work --report r.json";
    let first = place.run(job).ok();
    assert_eq!(place.run(job).ok(), first);
    let stage = &place.json("r.json")["stages"][0];
    assert_eq!(stage["counters"]["REUSED_MAP_TASKS"], 1);
    assert_eq!(stage["counters"]["REDUCE_OUTPUT_RECORDS"], 2);
    assert_eq!(stage["tasks"].as_array().unwrap().len(), 0);
}
