//! An output folder appears whole or not at all.

use crate::harness::{Place, Running, root, wait_until};

/// A job that has made its temporary folder, and waits for the rest of its input.
fn waiting(place: &Place, flags: &str) -> Running {
    let before = place.leftovers().len();
    let mut job = place.start(&format!("exec mrhost run @wordcount -o out {flags}"));
    job.send("a\n");
    wait_until(|| place.leftovers().len() > before);
    job
}

#[test]
fn an_existing_output_is_refused() {
    let place = Place::with("in", "a\n");
    std::fs::create_dir(place.path("out")).unwrap();
    place.run("@wordcount in -o out").refused(&["out already exists", "--append", "--overwrite-partitions"]);
}

#[test]
fn overwrite_replaces_an_earlier_jobs_output_only_on_success() {
    let place = Place::with("in", "a\nerror\n");
    place.run("@wordcount in -o out -r 3").ok();
    let earlier = place.contents("out");
    place.run("@picky in -o out --overwrite").fails(&["line 2"]);
    assert_eq!(place.contents("out"), earlier);
    place.run("@sort in -o out --overwrite").ok();
    assert_eq!(
        (place.names("out"), place.leftovers()),
        (vec!["_SUCCESS".into(), "part-r-00000".into()], vec![])
    );
}

#[test]
fn overwrite_spares_inputs_and_other_files() {
    let place = Place::with("in", "a\n");
    place.run("@wordcount in -o out").ok();
    place.run("@wordcount ./out/../out -o out --overwrite").refused(&["holds the input"]);
    place
        .write("out/sales-m-202401.csv", "mine")
        .run("@wordcount in -o out --overwrite")
        .refused(&["sales-m"]);
    std::fs::remove_file(place.path("out/sales-m-202401.csv")).unwrap();
    place.write("out/notes.txt", "mine").run("@wordcount in -o out --overwrite").refused(&["notes.txt"]);
    place.run("@wordcount in -o in --overwrite").refused(&["in"]);
    place.run("@wordcount -o . --overwrite <in").refused(&["will not replace"]);
    assert_eq!((place.text("out/notes.txt"), place.text("in")), ("mine".into(), "a\n".into()));
}

#[test]
fn overwrite_keeps_the_permissions_of_folders_also_while_it_runs() {
    let place = Place::with("in", "a\n");
    let mode = |name: &str| place.shell(&format!("stat -c %a {name}")).ok();
    place.run("@wordcount in -o out --partition-by key").ok();
    for (old, meanwhile) in [("700", "700"), ("2750", "2710")] {
        place.shell(&format!("chmod {old} out && chmod 710 out/key=a")).ok();
        let job = waiting(&place, "--overwrite --partition-by key");
        wait_until(|| mode(&place.leftovers()[0]).trim() == meanwhile);
        job.wait().ok();
        assert_eq!([mode("out").trim(), mode("out/key=a").trim()], [old, "710"]);
    }
}

#[test]
fn of_two_jobs_with_one_output_one_wins_whole() {
    let place = Place::new();
    let (slow, mut quick) = (waiting(&place, "-r 2"), waiting(&place, ""));
    assert!(!place.path("out").exists());
    quick.send("b\n");
    quick.wait().ok();
    slow.wait().refused(&["already exists"]);
    assert_eq!((place.names("out").len(), place.text("out/part-r-00000")), (2, "a\t1\nb\t1\n".into()));
}

#[test]
fn signals_clean_up() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let place = Place::new();
        let job = waiting(&place, "");
        job.signal(signal);
        _ = job.wait_with_input_open().says(code, &["cancelled"]);
        assert_eq!((place.names(""), place.leftovers()), (vec!["tmp".into()], vec![]));
    }
}

#[test]
fn the_next_job_removes_what_a_killed_one_left() {
    let place = Place::with("in", "a\n");
    let job = waiting(&place, "");
    job.signal("KILL");
    assert_eq!((job.wait_with_input_open().code, place.leftovers().len()), (None, 1));
    place.run("@wordcount in -o out").ok();
    assert_eq!(place.leftovers(), [""; 0]);
}

#[test]
fn an_input_that_changes_fails_the_job() {
    let place = Place::with("in", "a\n");
    let job = waiting(&place, "- in");
    place.write("in", "a\nb\n");
    job.wait().fails(&["in changed while the job was reading it"]);
    assert!(!place.path("out").exists());
}

#[test]
fn a_full_device_is_a_clear_error() {
    Place::with("in", "a\n").run("@wordcount in >/dev/full").fails(&["cannot write", "No space left"]);
}

#[test]
fn a_kill_at_any_step_of_growing_leaves_the_old_table_or_the_new() {
    let place = Place::with("old", "a b b\n");
    place.write("new", "c d d d\n").write("none", "");
    place
        .shell(&format!(
            "cc -shared -fPIC -o kill.so '{}' -ldl",
            root().join("tests/conformance/kill.c").display()
        ))
        .ok();
    let flags = "-o out --partition-by value";
    let old = "a\nb\n";
    for (mode, new) in [("--append", "a\nb\nc\nd\n"), ("--overwrite-partitions", "b\nc\nd\n")] {
        let mut refusals = 0;
        for step in 1.. {
            place.run(&format!("@wordcount old {flags} --overwrite")).ok();
            let job = format!(
                "exec env KILL_AT={step} LD_PRELOAD=./kill.so mrhost run @wordcount new {flags} {mode}"
            );
            let has_ended = place.shell(&job).code == Some(0);
            let seen = place.run("@sort out");
            let is_refused = seen.messages.contains("in the middle of a commit");
            refusals += usize::from(is_refused);
            place.run(&format!("@wordcount none {flags} --append")).ok();
            let rows = place.run("@sort out").ok();
            assert!(
                if is_refused { rows == old } else { seen.out == rows && [old, new].contains(&&*rows) },
                "{step}"
            );
            assert!(place.names("out").iter().all(|name| name == "_SUCCESS" || name.starts_with("value=")));
            if has_ended {
                assert_eq!(rows, new);
                break;
            }
        }
        assert!(refusals >= 3);
    }
}

#[test]
fn a_job_that_appends_keeps_the_old_bad_records_and_follows_the_old_rows() {
    let place = Place::new();
    for word in ["b", "a"] {
        place.write("in", format!("{word}\nerror\n"));
        _ = place.run("@picky in -o out --append --max-bad-records 1").says(0, &["_bad-records_2"]);
    }
    assert_eq!(place.names("out").len(), 5);
    assert_eq!(place.shell("cut -f1 out/part-r-*").ok(), "b\na\n");
    place.run("@picky in -o out --overwrite-partitions").refused(&["needs --partition-by"]);
    place.run("@picky in -o out --append --overwrite").refused(&["cannot be used with"]);
}
