//! The host trusts a pipeline's graph no more than any other description.

use serde_json::{Value, json};

use crate::harness::{Outcome, Place};
use crate::loading::patched_guest;

fn stage(name: &str, read: Value) -> Value {
    json!({"name": name, "mapper": true, "reads": [read]})
}

fn first() -> Value {
    stage("a", json!({"input": ""}))
}

fn output(of: &str) -> Value {
    json!([{"dataset": {"stage": of}}])
}

/// Runs a graph on an input that does not exist, so that whatever else fails does so before any data is read.
fn run_on(input: &str, graph: Value) -> Outcome {
    place_of(graph).write("in", "a\n").run(&format!("job.wasm {input}"))
}

fn place_of(mut graph: Value) -> Place {
    graph["format"] = json!(1);
    Place::with("job.wasm", patched_guest("graph", "<PATCH>", &graph.to_string()))
}

fn refusal(graph: Value) -> Outcome {
    run_on("missing", graph)
}

fn with_loop(changes: Value) -> Value {
    let mut around = json!({
        "first": "b", "last": "b", "start": {"stage": "a"}, "next": {"stage": "b"}, "until_zero": "n", "most_rounds": 10_000,
    });
    around.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({"stages": [first(), stage("b", json!({"loop": 0}))], "loops": [around], "outputs": output("b")})
}

fn chain(length: usize) -> Value {
    let later =
        (1..length).map(|number| stage(&number.to_string(), json!({"stage": (number - 1).to_string()})));
    let stages: Vec<Value> = [stage("0", json!({"input": ""}))].into_iter().chain(later).collect();
    json!({"stages": stages, "outputs": output(&(length - 1).to_string())})
}

#[test]
fn a_graph_at_the_limits_runs() {
    run_on("in", chain(256)).ok();
    run_on("in", with_loop(json!({}))).ok();
}

#[test]
fn its_size_and_rounds_are_bounded() {
    refusal(chain(257)).fails(&["257 stages"]);
    refusal(with_loop(json!({"most_rounds": 10_001}))).fails(&["10001 rounds"]);
    refusal(json!({"stages": [first()], "outputs": []})).fails(&["0 outputs"]);
}

#[test]
fn it_has_no_cycle_and_no_loose_edge() {
    let cycle = [stage("a", json!({"stage": "b"})), stage("b", json!({"stage": "a"}))];
    run_on("", json!({"stages": cycle, "outputs": output("b")})).fails(&["stage `b` before"]);
    refusal(json!({"stages": [first()], "outputs": output("nobody")})).fails(&["stage `nobody`"]);
    refusal(json!({"stages": [first(), first()], "outputs": output("a")}))
        .fails(&["two stages are called `a`"]);
    refusal(with_loop(json!({"start": {"loop": 0}}))).fails(&["starts from itself"]);
    refusal(with_loop(json!({"next": {"stage": "a"}}))).fails(&["one of its stages"]);
    refusal(with_loop(json!({"first": "b", "last": "a"}))).fails(&["cannot nest"]);
}

#[test]
fn its_types_must_fit() {
    let stages = [first(), stage("dates", json!({"stage": "a"}))];
    refusal(json!({"stages": stages, "outputs": output("dates")})).refused(&[
        "do not fit",
        "stage `a`",
        "stage `dates`",
    ]);
}

#[test]
fn its_names_stay_names() {
    let outputs = json!([{"name": "../up", "dataset": {"stage": "a"}}]);
    refusal(json!({"stages": [first()], "outputs": outputs})).fails(&["cannot name an output"]);
    let stages = [stage("\x1b[2J", json!({"input": ""}))];
    refusal(json!({"stages": stages, "outputs": output("\x1b[2J")})).fails(&["cannot name a stage"]);
}

#[test]
fn a_repeated_pipeline_is_the_same_as_a_chain_of_it() {
    let both = json!({"name": "both", "mapper": true, "reads": [{"input": ""}, {"input": ""}]});
    let place = place_of(json!({"stages": [both], "outputs": output("both")}));
    let chained = place.write("in", "a\nb\nc\n").run("job.wasm in --then job.wasm").ok();
    assert_eq!(chained, "a\nb\nc\n".repeat(4));
    assert_eq!(place.run("job.wasm in --repeat 2").ok(), chained);
}

#[test]
fn what_a_pipeline_sets_aside_in_any_round_is_in_a_folder() {
    let declared = json!([{"dataset": {"stage": "sift"}}, {"name": "rejects", "dataset": {"stage": "sift", "output": "aside"}}]);
    for (outputs, folder) in [(declared, "_rejects"), (output("sift"), "_aside")] {
        let place = place_of(json!({"stages": [stage("sift", json!({"input": ""}))], "outputs": outputs}));
        place.write("in", "1\n2\n3\n4\n5\n").run("job.wasm in -o once").ok();
        assert_eq!(place.names("once"), ["_SUCCESS", folder, "part-m-00000"]);
        for out in ["first", "resumed"] {
            place.run(&format!("job.wasm in -o {out} --repeat 4 --work-dir work")).ok();
            assert_eq!(place.text(&format!("{out}/part-m-00000")), "5\n");
            assert_eq!(place.text(&format!("{out}/{folder}/part-m-00000")), "1\n2\n3\n4\n");
        }
    }
}

#[test]
fn a_stage_needs_no_mapper() {
    let union = json!({"name": "union", "reads": [{"stage": "a"}, {"stage": "a"}], "reducers": 1});
    assert_eq!(run_on("in", json!({"stages": [first(), union], "outputs": output("union")})).ok(), "a\na\n");
    let untyped = json!({"name": "a", "reads": [{"input": ""}]});
    refusal(json!({"stages": [untyped, stage("b", json!({"stage": "a"}))], "outputs": output("b")}))
        .fails(&["needs a mapper"]);
}

#[test]
fn a_misspelt_counter_is_an_error_and_an_absent_one_is_zero() {
    let with_counter = |name: &str| {
        let mut reader = stage("b", json!({"stage": "a"}));
        reader["files"] = json!([{"name": "total", "stage": "a", "counter": name}]);
        json!({"stages": [first(), reader], "outputs": output("b")})
    };
    run_on("in", with_counter("errors")).ok();
    run_on("in", with_counter("line")).fails(&["`line`", "`lines`"]);
    run_on("in", with_loop(json!({"until_zero": "line"}))).fails(&["`line`", "`lines`"]);
}

#[test]
fn max_emit_bounds_all_that_a_job_holds() {
    let copies: Vec<Value> =
        (0..64).map(|n| json!({"name": n.to_string(), "dataset": {"stage": "a"}})).collect();
    let stages: Vec<Value> = (0..20).map(|n| stage(&n.to_string(), json!({"input": ""}))).collect();
    let each: Vec<Value> = (0..20).map(|n| json!({"stage": n.to_string()})).collect();
    let mut held = json!({"stages": stages, "outputs": output("last")});
    held["stages"].as_array_mut().unwrap().push(json!({"name": "last", "reads": each}));
    let run = |graph: Value, flags: &str| {
        let input = format!("{}\n", "x".repeat(999)).repeat(100);
        place_of(graph).write("in", input).run(&format!("job.wasm in -o out --max-emit 1M {flags}"))
    };
    run(json!({"stages": [first()], "outputs": copies}), "").fails(&["--max-emit"]);
    run(held, "").fails(&["--max-emit"]);
    run(chain(20), "--work-dir work").fails(&["--max-emit"]);
    run(chain(1), "--repeat 100 --work-dir work").ok();
}
