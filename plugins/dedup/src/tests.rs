use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;
use mrhost_sdk::testing::Job;

use super::*;

/// A text of distinct words. Two such texts share as many shingles as their ranges overlap, less four.
fn text(words: Range<u32>) -> String {
    words.map(|word| format!("w{word} ")).collect()
}

fn random_words(random: &mut Rng, count: usize) -> Vec<String> {
    (0..count).map(|_| format!("w{}", random.u32(..))).collect()
}

fn kept<T: AsRef<str>>(texts: &[T]) -> Vec<String> {
    corpus::run(Job::new(), dedup, texts).0
}

/// The share of their runs of five words that two texts have in common, worked out in full.
fn likeness(one: &[String], other: &[String]) -> f64 {
    let [one, other] = [one, other].map(|words| words.windows(5).collect::<HashSet<_>>());
    one.intersection(&other).count() as f64 / one.union(&other).count() as f64
}

/// The share of pairs that are found. Each starts with `boilerplate`, and is edited until its likeness is in `range`.
fn share_found(job: Job, boilerplate: &[String], range: Range<f64>) -> f64 {
    const PAIRS: usize = 500;
    let mut random = Rng::with_seed(1);
    let (mut originals, mut copies) = (Vec::new(), Vec::new());
    while copies.len() < PAIRS {
        let length = random.usize(60..140);
        let original = [boilerplate, &random_words(&mut random, length)].concat();
        let mut copy = original.clone();
        let mut alike = 1.0;
        while alike >= range.end {
            copy[random.usize(..original.len())] = format!("edit{}", random.u32(..));
            alike = likeness(&original, &copy);
        }
        if range.contains(&alike) {
            originals.push(original.join(" "));
            copies.push(copy.join(" "));
        }
    }
    let (kept, rejects) = corpus::run(job, dedup, &[&originals[..], &copies].concat());
    assert!(kept[..PAIRS] == originals, "an original was dropped");
    rejects.len() as f64 / PAIRS as f64
}

#[test]
fn pairs_that_are_nine_tenths_alike_are_found() {
    let found = share_found(Job::new(), &[], 0.9..0.92);
    assert!(found >= 0.99, "{found}");
}

#[test]
fn they_are_also_found_among_documents_that_share_boilerplate() {
    let found = share_found(Job::new(), &random_words(&mut Rng::with_seed(2), 140), 0.9..0.92);
    assert!(found >= 0.99, "{found}");
}

#[test]
fn pairs_that_are_under_six_tenths_alike_are_kept() {
    assert_eq!(share_found(Job::new(), &[], 0.55..0.6), 0.0);
}

#[test]
fn the_threshold_moves_the_line() {
    let found = share_found(Job::new().parameter("threshold", 0.5), &[], 0.65..0.7);
    assert!(found >= 0.99, "{found}");
    assert_eq!(share_found(Job::new().parameter("threshold", 1), &[], 0.85..0.92), 0.0);
}

#[test]
fn boilerplate_does_not_chain_different_documents() {
    let mut random = Rng::with_seed(1);
    let boilerplate = random_words(&mut random, 78);
    let documents: Vec<_> =
        (0..2000).map(|_| [&boilerplate[..], &random_words(&mut random, 25)].concat()).collect();
    assert!((0.59..0.6).contains(&likeness(&documents[0], &documents[1])));
    let texts: Vec<_> = documents.iter().map(|words| words.join(" ")).collect();
    let count = kept(&texts).len();
    assert!(count >= 1990, "{count}");
}

#[test]
fn a_chain_of_near_duplicates_is_one_cluster() {
    let mut texts: Vec<String> = (0..60).map(|step| text(4 * step..4 * step + 200)).collect();
    Rng::with_seed(1).shuffle(&mut texts);
    texts.push(text(1000..1200));
    assert_eq!(kept(&texts), [texts[0].as_str(), &texts[60]]);
}

#[test]
fn short_texts_are_duplicates_only_if_their_words_are_equal() {
    assert_eq!(
        kept(&["b a", "", "a b", "a", " b\na", " ", "a", "!", "?"]),
        ["b a", "", "a b", "a", "!", "?"]
    );
}

#[test]
fn case_forms_and_spaces_make_no_difference() {
    let texts = [
        "die straße zum café ist frei",
        "DIE STRASSE ZUM CAFÉ IST FREI",
        "die\u{a0}straße\u{3000}zum cafe\u{301}\r\nist ｆｒｅｉ",
        "\u{feff}die stra\u{ad}ße zum café ist frei",
    ];
    let (kept, rejects) = corpus::run(Job::new(), dedup, &texts);
    assert_eq!(kept, texts[..1]);
    assert_eq!(
        rejects,
        texts[1..].iter().map(|&text| ("near_duplicate".into(), text.into())).collect::<Vec<_>>()
    );
}

#[test]
fn scripts_without_spaces_are_compared_by_their_characters() {
    let mut random = Rng::with_seed(1);
    for script in ['一'..='龥', 'ぁ'..='ゖ', 'ก'..='ฮ'] {
        let [one, other] =
            [(); 2].map(|()| (0..200).map(|_| random.char(script.clone())).collect::<String>());
        let mut edited = one.clone();
        edited.insert(300, *script.start());
        assert_eq!(kept(&[&one, &edited, &other]), [one, other]);
    }
}

#[test]
fn shingles_of_one_word_ignore_the_order() {
    let texts = ["a b c d e f", "f e d c b a"];
    assert_eq!(kept(&texts), texts);
    assert_eq!(corpus::run(Job::new().parameter("shingle", 1), dedup, &texts).0, texts[..1]);
}
