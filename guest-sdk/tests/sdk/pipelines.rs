//! The pipeline builder, through the native driver and the graph that it gives the host.

use std::collections::BTreeMap;

use mrhost_sdk::__private::Graph;
use mrhost_sdk::prelude::*;
use mrhost_sdk::testing::Job;
use serde_json::{Value, json};

#[mapper]
fn by_initial(word: &str, out: &mut Output<&str, &str>) {
    out.emit(&word[..1], word);
}

#[mapper]
fn lengths(word: &str, out: &mut Output<&str, i64>) {
    task::count("words", 1);
    out.emit(&word[..1], word.len() as i64);
}

#[combiner]
fn add(total: &mut i64, next: i64) {
    *total += next;
}

#[reducer]
fn list(initial: &str, values: Group<Either<Either<String, i64>, String>>, out: &mut Output<&str, String>) {
    out.emit(initial, format!("{:?}", values.collect::<Vec<_>>()));
}

#[test]
fn joins_nest_and_keep_their_sides_in_order() -> Result<()> {
    let output = Job::new().input(["ab", "b", "abc"]).named_input("more", ["az"]).pipeline(|job| {
        let totals = job.input().map::<lengths>().combine::<add>().sort();
        let words = job.named_input("more").map::<by_initial>();
        words.join(totals.pairs()).join(job.input().map::<by_initial>()).reduce::<list>().output();
        totals.output_as("totals");
    })?;
    let expected = [
        ("a".into(), r#"[Left(Left("az")), Left(Right(5)), Right("ab"), Right("abc")]"#.into()),
        ("b".into(), r#"[Left(Right(1)), Right("b")]"#.into()),
    ];
    assert_eq!(output.pairs::<String, String>(), expected);
    assert_eq!(output.named::<String, i64>("totals"), [("a".into(), 5), ("b".into(), 1)]);
    Ok(())
}

#[mapper]
fn look_up(
    (initial, word): (&str, &str),
    out: &mut Output<&str, (i64, i64)>,
    #[side] totals: &BTreeMap<String, i64>,
    #[side] words: i64,
) {
    out.emit(word, (totals[initial], words));
}

#[test]
fn a_mapper_takes_a_dataset_and_a_counter_as_side_data() -> Result<()> {
    let output = Job::new().input(["b", "ab", "abc"]).pipeline(|job| {
        let totals = job.input().map::<lengths>().combine::<add>().sort();
        let words = job.input().map::<by_initial>().map_only();
        words.map_with::<look_up>((&totals, &totals.counter("words"))).map_only().output();
    })?;
    assert_eq!(
        output.pairs::<String, (i64, i64)>(),
        [("b".into(), (1, 3)), ("ab".into(), (5, 3)), ("abc".into(), (5, 3))]
    );
    Ok(())
}

#[mapper]
fn halve(number: i64, out: &mut Output<(), i64>) {
    log!("{number} in round {}", task::round());
    task::count("large", i64::from(number > 1));
    out.emit((), number / 2);
}

fn halving(most_rounds: u32) -> impl Fn(&Pipeline) {
    move |job| {
        let start = job.input().map::<halve>().named("start").map_only();
        start.repeat_until_zero("large", most_rounds, |numbers| numbers.map::<halve>().map_only()).output();
    }
}

#[test]
fn a_loop_ends_with_the_first_round_that_counts_nothing() -> Result<()> {
    let job = Job::new().input([8i64]);
    let output = job.pipeline(halving(3))?;
    assert_eq!(output.log(), ["8 in round 1", "4 in round 1", "2 in round 2", "1 in round 3"]);
    assert_eq!((output.pairs::<(), i64>(), output.counter("large")), (vec![((), 0)], 3));
    let error = job.pipeline(halving(2)).err().unwrap();
    assert_eq!(error.to_string(), "the counter `large` is not zero after 2 rounds");
    Ok(())
}

#[test]
fn the_graph_names_stages_loops_and_outputs() {
    let graph: Value = serde_json::from_str(&Graph::of(halving(3)).describe()).unwrap();
    let stage = |name, read| {
        json!({"name": name, "reads": [read], "mapper": true, "combiner": false, "partitioner": false,
               "reducer": false, "reducers": null, "total_order": false, "files": []})
    };
    let expected = json!({
        "format": 1,
        "defaults": [],
        "steps": [],
        "stages": [stage("start", json!({"input": ""})), stage("halve", json!({"loop": 0}))],
        "loops": [{"first": "halve", "last": "halve", "start": {"stage": "start"}, "next": {"stage": "halve"},
                   "until_zero": "large", "most_rounds": 3}],
        "outputs": [{"name": "", "dataset": {"loop": 0}}],
    });
    assert_eq!(graph, expected);
}

#[test]
fn a_missing_or_mistyped_input_is_named() {
    let error = |job: Job| format!("{:#}", job.pipeline(halving(3)).err().unwrap());
    assert_eq!(error(Job::new()), "in stage `start`: the job needs `input(…)`");
    assert_eq!(
        error(Job::new().input(["8"])),
        "in stage `start`: `input(…)` gives records of text, and the mapper takes i64"
    );
}

#[test]
#[should_panic(expected = "the pipeline has no output")]
fn a_pipeline_needs_an_output() {
    Graph::of(|job| _ = job.input().map::<halve>().map_only());
}
