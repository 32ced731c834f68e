//! A service can embed the host.

use crate::harness::{Place, root};

#[test]
fn jobs_run_side_by_side_and_one_is_cancelled() {
    let place = Place::with("one", "a b\n");
    place.write("two", "a\na\n").write("bad", b"\xff");
    let said = place
        .shell(&format!(
            "'{}' @wordcount one two bad",
            root().join("target/release/examples/service").display()
        ))
        .ok();
    assert!(
        said.starts_with(
            "one: 1 records in, 8 bytes out\ntwo: 2 records in, 4 bytes out\nbad: your fault (Input)"
        ),
        "{said}"
    );
    assert!(said.ends_with("upload: cancelled\n"), "{said}");
}
