//! Lists the files that each word occurs in, less the words of a side file. A word is a run of letters and
//! digits, in lower case.
//!
//!     mrhost run inverted-index.wasm books/ --file stop-words=stop-words.txt

use std::collections::HashSet;

use mrhost_sdk::prelude::*;

fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|term| !term.is_empty())
        .map(str::to_lowercase)
}

#[derive(Record)]
struct Posting<'a> {
    word: &'a str,
    #[record(secondary)]
    file: &'a str,
}

struct Terms {
    stop_words: HashSet<String>,
    file: String,
}

impl Setup for Terms {
    fn setup() -> Result<Self> {
        let stop_words = terms(&std::io::read_to_string(task::side_file("stop-words")?)?).collect();
        Ok(Self { stop_words, file: task::input_file().unwrap_or_default() })
    }
}

impl Mapper for Terms {
    type Input<'a> = &'a str;
    type Key<'a> = Posting<'a>;
    type Value<'a> = &'a str;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        for word in terms(line).filter(|word| !self.stop_words.contains(word)) {
            out.emit(Posting { word: &word, file: &self.file }, &self.file);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Index;

impl Reducer for Index {
    type Key<'a> = Posting<'a>;
    type Value<'a> = &'a str;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = Vec<String>;
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Posting, mut files: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let mut distinct: Vec<String> = Vec::new();
        while let Some(file) = files.next_borrowed() {
            if distinct.last().is_none_or(|last| last != file) {
                distinct.push(file.into());
            }
        }
        out.emit(key.word, distinct);
        Ok(())
    }
}

export!(mapper: Terms, reducer: Index);
