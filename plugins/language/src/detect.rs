//! Finds the language of a text with `whatlang`.

use std::borrow::Cow;

use whatlang::Lang;

/// A long text is judged by so many pieces of so many bytes, spread evenly.
const PIECES: usize = 8;
const PIECE: usize = 256;

/// The language, and a confidence from 0 to 1.
///
/// Text in any script has Latin names and code in it. The library goes by the script with the most characters, and is
/// as sure as if there were no other. So the script that says more is judged alone, and its share scales the confidence.
pub fn detect(text: &str) -> Option<(Lang, f64)> {
    let sample = sample(text);
    let letters = sample.chars().filter(|character| character.is_alphabetic());
    let latin = letters.clone().filter(|&letter| is_latin(letter)).count();
    // A character of Chinese, Japanese or Korean says as much as three letters.
    let weight = |letter| if letter >= '\u{2e80}' { 3 } else { 1 };
    let other: usize = letters.filter(|&letter| !is_latin(letter)).map(weight).sum();
    let is_left_out = |character: char| character.is_alphabetic() && is_latin(character) != (latin >= other);
    let found = whatlang::detect(&sample.replace(is_left_out, " "))?;
    let share = latin.max(other) as f64 / (latin + other).max(1) as f64;
    Some((found.lang(), found.confidence() * share))
}

fn is_latin(letter: char) -> bool {
    matches!(letter, '\0'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}')
}

fn sample(text: &str) -> Cow<'_, str> {
    if text.len() <= PIECES * PIECE {
        return text.into();
    }
    let piece = |index: usize| {
        let start = text.len() / PIECES * index;
        &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + PIECE)]
    };
    (0..PIECES).map(piece).collect::<Vec<_>>().join(" ").into()
}
