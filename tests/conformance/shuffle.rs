//! The shuffle equals a model in memory, whatever the splits, budget, threads and reducers.

use std::collections::BTreeMap;

use crate::harness::Place;

/// What `concat` must print.
fn model(lines: &[(String, String)], reducers: u32) -> String {
    let mut groups = BTreeMap::<(u32, &str), Vec<&str>>::new();
    for (key, value) in lines {
        let hash =
            key.bytes().fold(1i32, |hash, byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
        groups.entry(((hash & i32::MAX) as u32 % reducers, key)).or_default().push(value);
    }
    groups.iter().map(|((_, key), values)| format!("{key}\t{}\n", values.join(","))).collect()
}

/// Keys that tie in their first bytes, end at every length, and hold the bytes that padding is made of.
fn lines(random: &mut fastrand::Rng, count: usize) -> Vec<(String, String)> {
    let stems = ["", "\0", "a", "é", "0123456789", "0123456789ab\0", &"long".repeat(40)];
    let distinct = random.choice([3, 300, count]).unwrap().max(1);
    let line = |number: usize| {
        let tail = if random.u8(..8) == 0 { String::new() } else { random.usize(..distinct).to_string() };
        (format!("{}{tail}", random.choice(stems).unwrap()), number.to_string())
    };
    (0..count).map(line).collect()
}

fn write(lines: &[(String, String)]) -> Place {
    Place::with("in", lines.iter().map(|(key, value)| format!("{key} {value}\n")).collect::<String>())
}

#[test]
fn small_jobs_equal_the_model() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.choice([0, 1, 50, 3000]).unwrap();
        let (lines, reducers) = (lines(&mut random, count), random.choice([1, 2, 7, 300]).unwrap());
        let flags = format!(
            "{} -r {reducers} --threads {} --split-size {} --memory {} {}",
            random.choice(["in", "<in"]).unwrap(),
            random.u8(1..=5),
            random.usize(1..=20 * count + 1),
            random.choice(["32M", "1G"]).unwrap(),
            random.choice(["", "--no-combiner"]).unwrap(),
        );
        assert!(
            write(&lines).run(&format!("@concat {flags}")).ok() == model(&lines, reducers),
            "seed {seed}: {flags}"
        );
    }
}

#[test]
fn jobs_that_spill_and_merge_in_several_passes_equal_the_model() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (lines, reducers) = (lines(&mut random, 900_000), random.choice([1, 1, 5]).unwrap());
        let (place, expected) = (write(&lines), model(&lines, reducers));
        let job = format!("@concat in -r {reducers} --threads {} --memory 32M", 1 + seed % 3);
        // That makes 800 runs, and a merge in so little memory takes at most 250.
        let outcome = place.run(&format!("{job} --no-combiner --split-size 40K"));
        assert!(outcome.counter("SPILLED_RECORDS") > 0, "seed {seed} did not spill: {outcome}");
        assert!(outcome.out == expected, "seed {seed}");
        assert!(place.run(&job).ok() == expected, "seed {seed}");
    }
}

#[test]
fn partitions_shared_among_threads_equal_those_of_one() {
    let mut random = fastrand::Rng::with_seed(9);
    let lines = lines(&mut random, 300_000);
    let (place, mut sorted) =
        (write(&lines), lines.iter().map(|(key, value)| format!("{key} {value}")).collect::<Vec<_>>());
    sorted.sort();
    let counted = place.run("@wordcount in --threads 1 --no-combiner").ok();
    for flags in ["--threads 4", "--threads 3 --memory 32M", "-r 3 --total-order"] {
        assert!(place.run(&format!("@sort in {flags}")).ok() == sorted.join("\n") + "\n", "{flags}");
        assert!(place.run(&format!("@wordcount in {flags}")).ok() == counted, "{flags}");
    }
}

#[test]
fn a_reducer_with_state_gets_each_pair_once_and_in_order_from_several_merging_threads() {
    let mut random = fastrand::Rng::with_seed(3);
    // Each of the two common keys is more than may wait for the reducer.
    let line = |number: usize| {
        let key = [30_000, 60_000, random.u32(..100_000)][random.usize(..3)];
        (format!("{key:05}"), format!("{number:0100}"))
    };
    let lines: Vec<_> = (0..300_000).map(line).collect();
    let place = write(&lines);
    for (reducers, flags) in [(1, "--threads 2"), (1, "--threads 5"), (2, "--threads 5"), (1, "--memory 64M")]
    {
        let outcome = place.run(&format!("@concat in --no-combiner --split-size 3M -r {reducers} {flags}"));
        let expected = model(&lines, reducers);
        assert_eq!(outcome.counter("REDUCE_INPUT_RECORDS"), 300_000, "{flags}");
        assert_eq!(outcome.counter("REDUCE_INPUT_GROUPS"), expected.lines().count() as u64, "{flags}");
        assert!(outcome.ok() == expected, "{flags}");
    }
}

#[test]
fn a_reducer_that_fails_stops_the_threads_that_merge_for_it() {
    let later: String = (0..200_000).map(|number| format!("z{number:0100}\n")).collect();
    Place::with("in", later + "reducer\n")
        .run("@picky in --threads 4")
        .fails(&["no such key", "key: reducer"]);
}
