//! `mrhost check` finds the classic mistakes, and no others.

use crate::harness::{Outcome, Place, prose};

fn mistaken(how: &str, flags: &str) -> Outcome {
    Place::with_samples()
        .shell(&format!("mrhost check @mistakes emp.csv --mapper @emp-dept-total -D how={how} {flags}"))
}

/// How many values the example has.
fn values(outcome: &Outcome) -> usize {
    outcome
        .messages
        .lines()
        .filter_map(|line| line.trim().strip_prefix("values: "))
        .map(|values| values.split(", ").count())
        .sum()
}

#[test]
fn an_averaging_combiner_is_caught_with_three_values() {
    assert_eq!(
        values(&mistaken("average", "").says(1, &["when its combiner runs", "key: ", "never run: ("])),
        3
    );
    mistaken("average", "--no-combiner").ok();
}

#[test]
fn a_counting_combiner_is_caught_with_two_values() {
    assert_eq!(values(&mistaken("count", "").says(1, &["when its combiner runs", ", 2)", ", 1)"])), 2);
}

#[test]
fn a_false_claim_to_be_stateless_is_caught() {
    assert_eq!(values(&mistaken("rank", "--no-combiner").says(1, &["declared stateless"])), 2);
}

#[test]
fn a_mapper_whose_state_shows_is_caught_with_two_records() {
    let outcome = Place::with("in", prose(1, 500))
        .shell("mrhost check @picky in")
        .says(1, &["where its input is split"]);
    assert_eq!(outcome.messages.matches("record: in, line").count(), 2, "{outcome}");
}

#[test]
fn every_example_passes() {
    let place = Place::with_samples();
    let request = |second: usize| {
        format!(
            "192.0.2.{} - - [0{}/Mar/2024:10:00:{second:02} +0000] \"GET /{} HTTP/1.1\" 200 5\n",
            second % 3,
            1 + second % 2,
            second % 7
        )
    };
    let page = |page: usize| {
        format!("{{\"page\":\"{page}\",\"rank\":1,\"links\":[\"{}\",\"{}\",\"0\"]}}\n", page / 2, page / 3)
    };
    place.write("text", prose(1, 2000)).write("log", (0..60).map(request).collect::<String>());
    place
        .write("pages.jsonl", (0..50).map(page).collect::<String>() + "{\"page\":\"end\"}\n")
        .write("stop", "w1");
    place.shell("mrhost run @teragen -D rows=300 -o rows && mrhost run @terasort rows -o sorted").ok();
    let jobs = [
        "@wordcount text",
        "@wordcount <text",
        "@sort text",
        "@emp-by-id emp.csv",
        "@emp-sort emp.csv",
        "@emp-partition emp.csv",
        "@emp-dept-total emp.csv",
        "@emp-dept-average emp.csv",
        "@emp-join --input emp=emp.csv --input dept=dept.csv",
        "@sessionize log",
        "@daily-top-urls log",
        "@inverted-index text --file stop-words=stop",
        "@grep text -D pattern=w.. --then @top",
        "@pagerank pages.jsonl",
        "@teragen -D rows=300",
        "@terasort rows",
        "@teravalidate sorted",
    ];
    for job in jobs {
        let outcome = place.shell(&format!("mrhost check {job}")).says(0, &["ok: "]);
        assert!(!outcome.messages.contains("warning"), "{outcome}");
    }
}

#[test]
fn no_input_is_no_pass() {
    Place::with("in", "").shell("mrhost check @wordcount in").refused(&["no records"]);
}
