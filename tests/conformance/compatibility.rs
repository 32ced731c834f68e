//! What users stored with a release still opens. The files in `tests/fixtures` are never rebuilt.

use crate::harness::{Place, root};

fn with_fixture(name: &str) -> Place {
    Place::with(name, std::fs::read(root().join("tests/fixtures/0.1.0").join(name)).unwrap())
}

#[test]
fn a_plugin_of_the_first_release_runs() {
    let place = with_fixture("picky.wasm");
    place.write("in", "b\na\nerror\nb\n");
    assert_eq!(place.run("picky.wasm in -r 2 --max-bad-records 1").ok(), "a\t2\nb\t4\n");
}

#[test]
fn a_record_file_of_the_first_release_opens() {
    let place = with_fixture("orders.mrr");
    assert_eq!(place.shell("mrhost cat orders.mrr --output-format jsonl").ok(), crate::formats::ORDERS);
    assert_eq!(place.run("@typed orders.mrr --output-format jsonl").ok(), crate::formats::ORDERS);
}
