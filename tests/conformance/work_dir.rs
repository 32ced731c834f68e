//! Finished map output is reused, and never changes a result.

use crate::harness::{Place, prose};

/// Runs a job with and without the work folder, and returns how many tasks it reused.
#[track_caller]
fn reused(place: &Place, job: &str) -> u64 {
    let (kept, clean) = (place.run(&format!("{job} --work-dir work")), place.run(job));
    assert!(kept.counter("MAP_INPUT_RECORDS") == clean.counter("MAP_INPUT_RECORDS") && kept.out == clean.out);
    kept.counter("REUSED_MAP_TASKS")
}

fn place() -> Place {
    let place = Place::with("in/a", prose(1, 50));
    place.write("in/c", prose(2, 50));
    place
}

#[test]
fn only_new_and_changed_files_are_mapped() {
    let place = place();
    assert_eq!([reused(&place, "@concat in"), reused(&place, "@concat in")], [0, 2]);
    assert_eq!(reused(place.write("in/b", prose(3, 50)), "@concat in"), 2);
    assert_eq!(reused(place.write("in/a", prose(1, 50).replace('w', "v")), "@concat in"), 2);
}

#[test]
fn all_that_decides_map_output_is_in_the_key() {
    let place = place();
    place.write("one", "w1").write("two", "w2");
    let changes = [
        ("@grep in -D pattern=a", "@grep in -D pattern=b"),
        ("@wordcount in", "@wordcount in -r 2"),
        ("@wordcount in -r 2", "@wordcount in -r 2 --total-order"),
        ("@wordcount in", "@wordcount in --no-combiner"),
        ("@wordcount in", "@wordcount in --encoding utf-16le --replace-invalid"),
        ("@wordcount in", "@concat in"),
        ("@inverted-index in --file stop-words=one", "@inverted-index in --file stop-words=two"),
    ];
    for (before, after) in changes {
        assert_eq!(
            [reused(&place, before), reused(&place, after), reused(&place, after)],
            [0, 0, 2],
            "{after}"
        );
        place.remove("work");
    }
}

#[test]
fn a_damaged_entry_is_made_again() {
    let (place, mut random) = (place(), fastrand::Rng::with_seed(4));
    reused(&place, "@concat in");
    for job in 1..=12 {
        let entry = format!("work/job-{job}/{}", place.names(&format!("work/job-{job}"))[0]);
        let (mut bytes, at) = (place.bytes(&entry), random.usize(..place.bytes(&entry).len()));
        if job % 2 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 4
        }
        assert_eq!(reused(place.write(&entry, bytes), "@concat in"), 1);
    }
}

#[test]
fn nothing_is_kept_that_was_made_with_a_changed_side_file() {
    let (place, job) = (
        Place::with("stop", "the\n"),
        "@inverted-index - --file stop-words=stop --work-dir work --split-size 8",
    );
    let mut running = place.start(&format!("mrhost run {job}"));
    running.send(&"the cat\n".repeat(10_000));
    crate::harness::wait_until(|| {
        place.path("work/job-1").read_dir().is_ok_and(|mut entries| entries.next().is_some())
    });
    place.write("stop", "cat\n");
    running.wait().fails(&["stop changed"]);
    let again =
        place.write("stop", "the\n").shell(&format!("yes the cat | head -n 200 | mrhost run {job} || true"));
    assert_eq!(again.ok(), "cat\t[\"-\"]\n");
}

#[test]
fn bad_records_of_a_kept_task_still_count() {
    let place = Place::with("in", "fine\nerror\n");
    reused(&place, "@picky in --max-bad-records 1");
    place.run("@picky in --work-dir work").fails(&["in, line 2"]);
}

#[test]
fn the_folder_holds_three_jobs_at_most_and_nothing_else() {
    let place = place();
    (0..6).for_each(|number| _ = reused(&place, &format!("@grep in -D pattern={number}")));
    assert_eq!(place.names("work"), ["job-4", "job-5", "job-6", "mrhost-work-1"]);
    place.run("@wordcount in --work-dir in").refused(&["other files"]);
}

#[test]
fn another_build_of_mrhost_reuses_nothing() {
    let place = place();
    reused(&place, "@concat in");
    let other =
        "cp \"$(command -v mrhost)\" other && echo >> other && ./other run @concat in --work-dir work";
    assert_eq!(place.shell(other).counter("REUSED_MAP_TASKS"), 0);
    assert_eq!(reused(&place, "@concat in"), 2);
}

#[test]
fn a_loop_keeps_its_first_and_latest_rounds_and_resumes_there() {
    let input = prose(1, 20_000) + "to side\n";
    let place = Place::with("in", &input);
    let reused_rounds = |rounds: usize| {
        place
            .run(&format!(
                "@rounds in -r 0 --repeat {rounds} --work-dir work --report r.json -o out --overwrite"
            ))
            .ok();
        assert!(place.text("out/part-m-00000") == input);
        assert_eq!(
            place.text("out/rounds-m-00000"),
            (1..=rounds).map(|n| format!("{n}\n")).collect::<String>()
        );
        let stages = place.json("r.json")["stages"].as_array().unwrap().clone();
        stages.iter().filter(|stage| stage["counters"]["REUSED_MAP_TASKS"] != 0).count()
    };
    assert_eq!(reused_rounds(20), 0);
    let kept: usize =
        place.names("work/job-1").iter().map(|name| place.bytes(&format!("work/job-1/{name}")).len()).sum();
    assert!(kept < 4 * input.len(), "{kept}");
    assert_eq!([reused_rounds(25), reused_rounds(10)], [20, 1]);
}
