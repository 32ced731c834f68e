//! Honest work runs when it just fits a limit, and one step less stops it.

use crate::harness::{Place, plugin, prose};
use crate::loading::patched;

/// Checks that `job` gives `expected` with `flag` at `least`, and fails by that flag with one less.
#[track_caller]
fn just_fits(place: &Place, job: &str, flag: &str, least: usize, expected: &str) {
    assert_eq!(place.run(&format!("{job} {flag} {least}")).ok(), expected);
    place.run(&format!("{job} {flag} {}", least - 1)).fails(&[flag]);
}

#[test]
fn plugin_memory() {
    let module = r#"(module (memory (export "memory") 1) (func (export "_start") (drop (memory.grow (i32.const 99)))))"#;
    let place = Place::with("grows.wasm", wat::parse_str(module).unwrap());
    let run = |bytes| {
        place.stream(&format!(
            "-mapper grows.wasm -D stream.minRecWrittenToEnableSkip_=0 --plugin-memory {bytes} <<<a"
        ))
    };
    assert_eq!(run(100 << 16).ok(), "");
    run((100 << 16) - 1).fails(&["--plugin-memory"]);
}

#[test]
fn max_time() {
    // The job lasts as long as its input stays open.
    let job =
        |most| Place::new().shell(&format!("(echo a; sleep 2) | mrhost run @wordcount --max-time {most}"));
    assert_eq!(job(170).ok(), "a\t1\n");
    job(1).fails(&["--max-time"]);
}

#[test]
fn max_record_size() {
    let line = format!("{}\n", "x".repeat(100_000));
    just_fits(&Place::with("in", &line), "@sort in", "--max-record-size", 100_000, &line);
}

#[test]
fn max_plugin_size() {
    let size = plugin("wordcount").metadata().unwrap().len() as usize;
    just_fits(&Place::with("in", "a\n"), "@wordcount in", "--max-plugin-size", size, "a\t1\n");
}

#[test]
fn max_log() {
    let place = Place::with("in", "log one\nlog two\n");
    let log = |most| place.run(&format!("@picky in --max-log {most}")).says(0, &["log one"]).messages;
    assert!(log(16).contains("log two") && !log(16).contains("--max-log"));
    assert!(log(15).contains("--max-log"));
}

#[test]
fn max_counters() {
    let place = Place::with("in", "a\n");
    just_fits(&place, "@picky in", "--max-counters", 1, "a\t1\n");
}

#[test]
fn max_output_files() {
    let place = Place::with("in", "into a\ninto b\ninto c\n");
    just_fits(&place, "@picky in -o out --overwrite", "--max-output-files", 3, "");
    assert_eq!(place.names("out").len(), 5);
}

#[test]
fn what_a_plugin_declares() {
    let describing = |input: &str, reducers: u32| {
        let inputs = format!(r#"[{{"type":{input},"key":"text","value":"u8"}}]"#);
        let json = format!(r#"{{"format":1,"reducers":{reducers},"inputs":{inputs}}}"#);
        Place::with("job.wasm", patched("<PATCH>", &json))
    };
    just_fits(&describing(r#""text""#, 7), "job.wasm", "--max-reducers", 7, "");
    let nested = describing(r#"{"list":{"list":{"list":"u8"}}}"#, 1);
    just_fits(&nested, "job.wasm --format jsonl", "--max-type-depth", 4, "");
}

#[test]
fn a_job_runs_in_little_address_space() {
    let place = Place::with("in", prose(1, 100_000));
    let job = "mrhost run @picky in -r 3 --threads 16 --split-size 100K";
    assert_eq!(place.shell(&format!("ulimit -v 3000000; {job}")).ok(), place.shell(job).ok());

    // Its memory has to move many times, and its bounds still hold.
    let rogue = |flags| place.shell(&format!("ulimit -v 3000000; mrhost run @rogue <<<a {flags}"));
    rogue("-D mapper=allocate --plugin-memory 100M").fails(&["--plugin-memory"]);
    rogue("-D mapper=out-of-bounds").fails(&["out of bounds"]);
}

#[test]
fn a_job_on_yarn_stays_within_the_virtual_memory_of_a_small_container() {
    let place = Place::with("in", prose(1, 10_000));
    place.write("peak", "#!/bin/sh\ncat >/dev/null; awk '/VmPeak/ { print $2 }' /proc/$PPID/status\n");
    let job =
        "mrhost stream -input in -mapper @command -reducer peak --unsandboxed --threads 2 --memory 512M";
    let peak = place.shell(&format!("CONTAINER_ID=container_1_0001_01_000002 {job}")).ok();
    assert!(peak.trim().parse::<u64>().unwrap() < 1 << 20, "{peak} KiB");
}

#[test]
fn a_flipped_bit_in_the_compile_cache_is_survived() {
    let place = Place::with("in", "a b a\n");
    let run = || assert_eq!(place.shell("XDG_CACHE_HOME=$PWD/cache mrhost run @rogue in").ok(), "a b a\t1\n");
    run();
    let folder = "cache/mrhost/compiled-2";
    let [name] = &place.names(folder)[..] else { panic!("the cache must have one entry") };
    let entry = format!("{folder}/{name}");
    let whole = place.bytes(&entry);
    for at in [0, whole.len() / 4, whole.len() / 2, whole.len() - 1] {
        let mut damaged = whole.clone();
        damaged[at] ^= 4;
        place.write(&entry, damaged);
        run();
        assert!(place.bytes(&entry) == whole, "the entry was not made again after a flip at {at}");
    }
}
