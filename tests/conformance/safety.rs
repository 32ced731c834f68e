//! A slip in a command line does not cost the user a file.

use crate::harness::{Place, plugin};

#[test]
fn overwrite_with_no_input_leaves_the_old_output() {
    let place = Place::with("in", "a\n");
    place.write("empty/_SUCCESS", "").write("blank", "").run("@sort in -o out").ok();
    for input in ["< /dev/null", "- < blank", "empty"] {
        place.run(&format!("@sort -o out --overwrite {input}")).refused(&["no input", "--overwrite"]);
        assert_eq!(place.text("out/part-r-00000"), "a\n");
    }
    place.shell("echo b | mrhost run @sort -o out --overwrite").ok();
    assert_eq!(place.text("out/part-r-00000"), "b\n");
    place.run("@sort blank -o out --overwrite").ok();
    assert_eq!(place.text("out/part-r-00000"), "");
}

#[test]
fn a_report_never_replaces_what_the_job_reads() {
    let place = Place::with("in/a.json", "{}\n");
    place.write("text", "a\n").write("job.html", std::fs::read(plugin("sort")).unwrap());
    place.shell("ln -s in/a.json link.json").ok();
    let jobs = [
        "@sort in/a.json --report in/a.json",
        "@sort in --report in/a.json",
        "@sort 'in/*' --report link.json",
        "@sort --report in/a.json < in/a.json",
        "@sort text --file words=in/a.json --report in/a.json",
        "missing.wasm in --report in/a.json",
        "@sort text --then job.html --report job.html",
    ];
    for job in jobs {
        place.run(job).refused(&["would overwrite"]);
    }
    assert_eq!(place.text("in/a.json"), "{}\n");
    assert!(place.bytes("job.html").starts_with(b"\0asm"));
}
