//! No sandboxed Streaming command can hurt the host, or see more than it is sent.

use std::os::unix::fs::symlink;

use crate::harness::{Outcome, Place, plugin};

const ROLES: [&str; 3] = ["mapper", "combiner", "reducer"];

fn place() -> Place {
    let place = Place::with("in", "a\t1\nb\t2\n");
    place.write("command.wasm", std::fs::read(plugin("command")).unwrap());
    place
}

/// Has each role commit a deed, and checks that the job fails with `words`, and leaves nothing.
#[track_caller]
fn stopped(deed: &str, flags: &str, words: &[&str]) {
    let place = place();
    for role in ROLES {
        let roles = format!("-mapper command.wasm -{role} 'command.wasm {deed}'");
        let name = format!("command.wasm {deed}");
        place.stream(&format!("-input in -output out {roles} {flags}")).fails(&[words, &[&name]].concat());
        assert!(!place.path("out").exists() && place.leftovers().is_empty());
    }
}

#[test]
fn a_command_that_keeps_the_rules_runs_within_tight_limits() {
    let roles = ROLES.map(|role| format!("-{role} command.wasm")).join(" ");
    let limits = "--timeout 5 --plugin-memory 2M --max-emit 1K --max-record-size 8 --max-counters 0";
    assert_eq!(place().stream(&format!("-input in {roles} {limits}")).ok(), "a\t1\nb\t2\n");
}

#[test]
fn time_and_memory_are_limited() {
    stopped("spin", "--timeout 100ms", &["--timeout"]);
    stopped("print-nothing", "--timeout 100ms", &["--timeout"]);
    stopped("allocate", "--plugin-memory 16M", &["--plugin-memory"]);
    stopped("recurse", "", &["overflowed its stack"]);
    stopped("hoard", "", &["65536 handles"]);
}

#[test]
fn output_is_limited() {
    stopped("flood", "--max-emit 2M", &["--max-emit"]);
    stopped("endless-line", "--max-record-size 1M", &["--max-record-size"]);
    stopped("log", "--max-emit 2M --max-log 2K", &["--max-emit", "--max-log"]);
    stopped("report", "--max-emit 200K", &["--max-emit"]);
    stopped("count", "", &["--max-counters"]);
}

#[test]
fn a_bad_end_fails_the_job() {
    stopped("trap", "", &["it aborted"]);
    stopped("stop-early", "", &["before the end of its input"]);
    stopped("fail", "", &["status 1", "look \\u{1b}[2J"]);
}

#[test]
fn only_the_shipped_files_are_seen_and_only_to_read() {
    let place = place();
    place.write("data/inner/words", "shipped").write("secret", "secret").write("empty", "");
    symlink("inner/words", place.path("data/near")).unwrap();
    let absolute = format!("read:{}", place.path("secret").display());
    let cases = [
        ("read:data/inner/../near", "shipped"),
        ("read:other", "shipped"),
        ("list:.", "command.wasm data other"),
        ("read:secret", "no-entry"),
        ("read:empty", "no-entry"),
        ("read:data/../../secret", "not-permitted"),
        ("list:..", "not-permitted"),
        (&absolute, "not-permitted"),
        ("write:other", "read-only"),
        ("create:new", "read-only"),
        ("link:secret", "read-only"),
        ("remove:other", "read-only"),
    ];
    let deeds = cases.map(|(deed, _)| deed).join(" ");
    let job = format!("-input in -files data,data/near#other -mapper 'command.wasm {deeds}' -reducer NONE");
    let answers: String = cases.iter().map(|(_, answer)| format!("{answer}\t\n")).collect();
    assert_eq!(place.stream(&job).ok(), answers + "a\t1\nb\t2\n");

    symlink("../secret", place.path("data/far")).unwrap();
    place.stream(&job).refused(&["data/far leads out of the folder"]);
    symlink("secret", place.path("reducer.py")).unwrap();
    place
        .stream("-input in -mapper command.wasm -reducer reducer.py")
        .refused(&["reducer.py is a link", "-files"]);
    for name in ["..", "../up", "/top"] {
        let job = format!("-input in -files secret#{name} -mapper command.wasm");
        place.stream(&job).refused(&["cannot name a shipped file"]);
    }
}

#[test]
fn only_the_jobs_variables_are_seen() {
    let names =
        place().stream("-input in -mapper 'command.wasm variables' -cmdenv GIVEN=1 -reducer NONE").ok();
    let others: Vec<&str> = names.lines().filter(|name| !name.starts_with("map")).collect();
    assert_eq!(others, ["GIVEN\t", "TMPDIR\t", "a\t1", "b\t2"]);
}

/// Runs a module of preview 1 with one import, `$f`, whose `_start` is `body`.
fn module(import: &str, parameters: &str, body: &str) -> Outcome {
    let text = format!(
        r#"(module (import {import} (func $f (param {parameters}) (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1) (data (i32.const 0) "\00\00\00\00\ff\ff\ff\ff")
            (func (export "_start") {body}))"#
    );
    let place = place();
    place.write("module.wasm", wat::parse_str(text).unwrap());
    place.stream("-input in -mapper module.wasm --timeout 200ms --plugin-memory 8M")
}

#[test]
fn a_modules_addresses_are_not_trusted() {
    let cases = [
        ("fd_write", "i32 1 i32 0 i32 1 i32 16"),
        ("fd_write", "i32 1 i32 -4 i32 1 i32 16"),
        ("fd_write", "i32 1 i32 8 i32 -1 i32 16"),
        ("fd_write", "i32 1 i64 -1 i64 -1 i64 -1"),
        ("fd_read", "i32 0 i32 0 i32 1 i32 16"),
        ("random_get", "i32 65535 i32 2"),
        ("args_get", "i64 -1 i64 -1"),
        ("poll_oneoff", "i64 -1 i32 0 i32 1 i32 0"),
        ("path_filestat_get", "i32 3 i32 0 i32 8 i32 -1 i32 0"),
    ];
    for (name, arguments) in cases {
        let types: Vec<&str> = arguments.split(' ').step_by(2).collect();
        let constants = arguments.replace("i32", "i32.const").replace("i64", "i64.const");
        let import = format!(r#""wasi_snapshot_preview1" "{name}""#);
        // 28 is `inval`.
        module(&import, &types.join(" "), &format!("{constants} call $f call $exit")).fails(&["status 28"]);
    }
}

#[test]
fn a_module_is_held_to_the_limits() {
    let yields = |body| module(r#""wasi_snapshot_preview1" "sched_yield""#, "", body);
    yields("(loop (drop (call $f)) br 0)").fails(&["--timeout"]);
    yields("(drop (memory.grow (i32.const 200)))").fails(&["--plugin-memory"]);
    module(r#""env" "system""#, "", "").fails(&["`env.system`", "does not offer"]);
}

#[test]
fn nothing_else_runs_without_the_flag() {
    let place = place();
    place.write("script.sh", "#!/bin/sh\ntouch ran\n");
    for command in ["sort", "script.sh", "'python3 -c print()'", "'sh x.py'"] {
        place.stream(&format!("-input in -mapper {command}")).refused(&["--unsandboxed"]);
    }
    place.stream("-input in -mapper @wordcount").refused(&["a plugin, not a command"]);
}

#[test]
fn links_cannot_make_a_shipped_folder_endless() {
    let place = place();
    for level in 0..30 {
        place.write(&format!("maze/{level}/file"), "");
        for name in ["left", "right"] {
            symlink(format!("../{}", level + 1), place.path(&format!("maze/{level}/{name}"))).unwrap();
        }
    }
    place.write("maze/30/file", "");
    place.stream("-input in -files maze -mapper command.wasm").refused(&["more than 100000"]);
}

#[test]
fn calls_to_the_host_are_timed_without_any_loop() {
    let calls = "(drop (call $random (i32.const 0) (i32.const 67108864)))".repeat(10_000);
    let module = format!(
        r#"(module (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
            (memory (export "memory") 1024) (func (export "_start") {calls}))"#
    );
    let place = place();
    place.write("random.wasm", wat::parse_str(module).unwrap());
    place.stream("-input in -mapper random.wasm --timeout 100ms").fails(&["--timeout"]);
}
