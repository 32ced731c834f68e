//! The rules, with their published limits. A word is what lies between spaces.

use mrhost_sdk::prelude::*;

use crate::repetition::{self, Repeats, Runs};

/// The name of a rule, and whether a text breaks it.
type Rule = (&'static str, fn(&Text) -> bool);

const RULES: [Rule; 23] = [
    ("too_few_words", |text| text.real_words < 50),
    ("too_many_words", |text| text.real_words > 100_000),
    ("short_words", |text| share(text.real_characters, text.real_words) < 3.0),
    ("long_words", |text| share(text.real_characters, text.real_words) > 10.0),
    ("hashes", |text| share(text.all.matches('#').count(), text.words.len()) > 0.1),
    ("ellipses", |text| {
        share(text.all.matches("...").count() + text.all.matches('…').count(), text.words.len()) > 0.1
    }),
    ("bullet_lines", |text| {
        text.share_of_lines(|line| line.starts_with(['•', '‣', '◦', '▪', '-', '*'])) > 0.9
    }),
    ("ellipsis_lines", |text| text.share_of_lines(|line| line.ends_with("...") || line.ends_with('…')) > 0.3),
    ("few_letters", |text| share(text.words_with_letters(), text.words.len()) < 0.8),
    ("stop_words", |text| !text.has_two_stop_words()),
    ("repeated_paragraphs", |text| text.paragraphs.share() > 0.3),
    ("repeated_paragraph_text", |text| text.share_of(text.paragraphs.characters) > 0.2),
    ("repeated_lines", |text| text.lines.share() > 0.3),
    ("repeated_line_text", |text| text.share_of(text.lines.characters) > 0.2),
    ("top_2_gram", |text| text.share_of(text.runs.in_commonest(2)) > 0.2),
    ("top_3_gram", |text| text.share_of(text.runs.in_commonest(3)) > 0.18),
    ("top_4_gram", |text| text.share_of(text.runs.in_commonest(4)) > 0.16),
    ("repeated_5_grams", |text| text.share_of(text.runs.in_repeats(5)) > 0.15),
    ("repeated_6_grams", |text| text.share_of(text.runs.in_repeats(6)) > 0.14),
    ("repeated_7_grams", |text| text.share_of(text.runs.in_repeats(7)) > 0.13),
    ("repeated_8_grams", |text| text.share_of(text.runs.in_repeats(8)) > 0.12),
    ("repeated_9_grams", |text| text.share_of(text.runs.in_repeats(9)) > 0.11),
    ("repeated_10_grams", |text| text.share_of(text.runs.in_repeats(10)) > 0.1),
];

pub struct Rules {
    chosen: Vec<Rule>,
    stop_words: Vec<String>,
}

impl Setup for Rules {
    const PARAMETERS: &[Parameter] = &[
        Parameter::text("skip", "the rules to leave out, such as stop_words,hashes").default(""),
        Parameter::text("stop_words", "the words of which a document must have two")
            .default("the,be,to,of,and,that,have,with"),
    ];

    fn setup() -> Result<Self> {
        let skipped = list("skip")?;
        let names = RULES.map(|(name, _)| name);
        if let Some(unknown) = skipped.iter().find(|name| !names.contains(&name.as_str())) {
            bail!("-D skip: `{unknown}` is none of the rules {}", names.join(" "));
        }
        let chosen =
            RULES.into_iter().filter(|(name, _)| skipped.iter().all(|other| other != name)).collect();
        Ok(Self { chosen, stop_words: list("stop_words")? })
    }
}

fn list(parameter: &str) -> Result<Vec<String>> {
    let items: String = task::parameter(parameter)?;
    Ok(items.split(',').map(|item| item.trim().to_lowercase()).filter(|item| !item.is_empty()).collect())
}

impl Rules {
    pub fn first_broken(&self, text: &str) -> Option<&'static str> {
        let text = Text::new(text, &self.stop_words);
        self.chosen.iter().find(|(_, is_broken)| is_broken(&text)).map(|(name, _)| *name)
    }
}

/// What the rules look at.
struct Text<'t> {
    all: &'t str,
    characters: usize,
    words: Vec<&'t str>,
    /// How many words have a letter or digit, and their characters less the punctuation around them.
    real_words: usize,
    real_characters: usize,
    stop_words: &'t [String],
    paragraphs: Repeats,
    lines: Repeats,
    runs: Runs,
}

impl<'t> Text<'t> {
    fn new(all: &'t str, stop_words: &'t [String]) -> Self {
        let words: Vec<&str> = all.split_whitespace().collect();
        let (mut real_words, mut real_characters) = (0, 0);
        for word in words.iter().map(|word| bare(word)).filter(|word| !word.is_empty()) {
            real_words += 1;
            real_characters += word.chars().count();
        }
        let (lines, paragraphs) = repetition::lines_and_paragraphs(all);
        let runs = Runs::new(&words);
        Self {
            all,
            characters: all.chars().count(),
            words,
            real_words,
            real_characters,
            stop_words,
            paragraphs,
            lines,
            runs,
        }
    }

    fn share_of(&self, characters: usize) -> f64 {
        share(characters, self.characters)
    }

    /// Blank lines do not count.
    fn share_of_lines(&self, is_counted: fn(&str) -> bool) -> f64 {
        share(self.all.lines().filter(|line| is_counted(line.trim())).count(), self.lines.all)
    }

    fn words_with_letters(&self) -> usize {
        self.words.iter().filter(|word| word.contains(char::is_alphabetic)).count()
    }

    fn has_two_stop_words(&self) -> bool {
        let mut found = self.words.iter().filter_map(|word| {
            let word = bare(word).to_lowercase();
            self.stop_words.iter().position(|stop_word| *stop_word == word)
        });
        found.next().is_some_and(|first| found.any(|other| other != first))
    }
}

fn bare(word: &str) -> &str {
    word.trim_matches(|character: char| !character.is_alphanumeric())
}

/// Of nothing it is NaN, which breaks no rule.
pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole as f64
}
