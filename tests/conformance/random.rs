//! Random numbers and the order of hash maps follow from the input, and from nothing else.

use std::collections::HashSet;

use crate::harness::Place;

/// The numbers that the mapper and the reducer of `dice` drew.
fn numbers(output: &str) -> Vec<&str> {
    output.lines().flat_map(|line| line.split(['\t', ' ']).skip(1).take(2)).collect()
}

#[test]
fn another_file_of_the_same_name_and_size_gets_other_numbers() {
    let place = Place::new();
    for job in
        ["run @dice in", "run @dice in --work-dir work", "run @dice < in", "run @rounds in --then @dice"]
    {
        let roll = |content| place.write("in", content).shell(&format!("mrhost {job}")).ok();
        let [monday, tuesday, again] = ["key 1\n", "key 2\n", "key 1\n"].map(roll);
        assert_eq!(monday, again, "{job}");
        let distinct: HashSet<&str> = numbers(&monday).into_iter().chain(numbers(&tuesday)).collect();
        assert_eq!(distinct.len(), 4, "{job}");
    }
}

#[test]
fn a_reducer_gives_the_same_whatever_the_threads_and_the_memory() {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |_| format!("{:0200x} rest\n", random.u64(..));
    let place = Place::with("in", (0..80_000).map(line).collect::<String>());
    for reducers in ["", "-r 2", "-r 2 --total-order"] {
        let job = format!("@dice in --split-size 3M {reducers}");
        let alone = place.run(&format!("{job} --threads 1")).ok();
        assert_eq!(numbers(&alone).into_iter().collect::<HashSet<_>>().len(), 160_000);
        for flags in
            ["--threads 4", "--threads 2 --memory 32M", "--work-dir work --report r.json", "--work-dir work"]
        {
            assert!(place.run(&format!("{job} {flags}")).ok() == alone, "{reducers} {flags}");
        }
    }
}

#[test]
fn the_order_of_a_hash_map_does_not_show_how_much_was_combined() {
    let place = Place::with("in", "a\nb\nc\n".repeat(500));
    assert_eq!(place.run("@dice in").ok(), place.run("@dice in --no-combiner").ok());
}
