//! `--strict` makes every warning a failure that leaves no output.

use crate::harness::Place;

/// Jobs that succeed with a warning, and words of that warning.
const WARNED: [(&str, &str); 2] =
    [("@picky bad --max-bad-records 1", "no errors, please"), ("@picky loud --max-log 8", "the log is cut")];

fn place() -> Place {
    let place = Place::with("in", "b\na\n");
    place.write("bad", "fine\nerror\n").write("loud", "log one\nlog two\nlog three\n");
    place
}

#[test]
fn a_warning_fails_the_job_and_nothing_is_written() {
    let place = place();
    for (job, warning) in WARNED {
        assert_ne!(place.run(job).says(0, &["warning: ", warning]).out, "");
        assert_eq!(place.run(&format!("{job} --strict")).says(1, &[warning, "--strict"]).out, "");
        place.run(&format!("{job} --strict -o out")).fails(&[warning, "--strict"]);
        assert!(!place.path("out").exists() && place.leftovers().is_empty(), "{job}");
    }
}

#[test]
fn a_warning_while_the_output_is_written_leaves_none_of_it() {
    let place = Place::with(
        "in.csv",
        format!("empno,ename,job,mgr,hiredate,sal,comm,deptno\n{}", "1,\"A\nB\",X,,2020-01-01,1,,10\n"),
    );
    assert_ne!(place.run("@emp-by-id in.csv").says(0, &["line break"]).out, "");
    assert_eq!(place.run("@emp-by-id in.csv --strict").says(1, &["line break"]).out, "");
}

#[test]
fn a_job_with_no_warning_is_unchanged() {
    let place = place();
    assert_eq!(place.run("@sort in --strict").ok(), "a\nb\n");
    place.run("@sort in --strict -o out").ok();
    assert_eq!(place.text("out/part-r-00000"), "a\nb\n");
}

#[test]
fn kept_work_does_not_hide_a_warning() {
    let place = place();
    place.run("@picky bad --max-bad-records 1 --work-dir work").ok();
    place.run("@picky bad --max-bad-records 1 --work-dir work --strict").fails(&["no errors, please"]);
}
