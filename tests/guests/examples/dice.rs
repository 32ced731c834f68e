//! Shows where its reducer's instances begin: by random numbers, and by the order of a hash map.

use std::collections::HashMap;

use mrhost_sdk::prelude::*;
use wasip2::random::random::get_random_u64;

#[mapper]
fn first_word(line: &str, out: &mut Output<&str, String>) {
    out.emit(line.split(' ').next().unwrap_or_default(), format!("{:x}", get_random_u64()));
}

#[combiner]
fn first(_kept: &mut String, _later: String) {}

/// Gives the mapper's number, its own, and some letters in a hash map's order.
#[reducer]
fn roll(word: &str, mut numbers: Group<String>, out: &mut Output<&str, String>) {
    // Where the first hash map's seed is allocated then depends on the size of the batch.
    let _held: Vec<Box<u8>> = std::hint::black_box((0..40).map(Box::new).collect());
    let letters: HashMap<char, ()> = ('a'..='f').map(|letter| (letter, ())).collect();
    let letters: String = letters.into_keys().collect();
    out.emit(word, format!("{} {:x} {letters}", numbers.next().unwrap_or_default(), get_random_u64()));
}

export!(mapper: first_word, combiner: first, reducer: roll);
