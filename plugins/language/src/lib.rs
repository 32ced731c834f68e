//! Gives each document its language and a confidence, and can keep only some languages.
//!
//!     mrhost run language corpus/ -D languages=eng,deu -D confidence=0.65 -o kept

#[path = "../../corpus.rs"]
mod corpus;
mod detect;

use std::str::FromStr;

use corpus::{Document, REJECTS, Verdicts};
use mrhost_sdk::prelude::*;
use whatlang::Lang;

/// ISO 639-3's code for a text whose language is not known.
const UNDETERMINED: &str = "und";

#[derive(Record)]
struct Labelled<'a> {
    text: &'a str,
    rest: Rest,
    language: &'a str,
    language_confidence: f64,
}

#[derive(Record)]
struct Rejected<'a> {
    text: &'a str,
    rest: Rest,
    language: &'a str,
    language_confidence: f64,
    reject_reason: &'a str,
}

fn language(job: &Pipeline) {
    let labelled = job.input().map::<detect_language>().map_only();
    labelled.output();
    labelled.named_output(REJECTS).map::<explain>().named(REJECTS).map_only().output_as(REJECTS);
}

export!(pipeline: language);

/// The languages to keep; none stands for all.
struct Wanted(Option<Vec<Lang>>);

impl FromStr for Wanted {
    type Err = mrhost_sdk::Error;

    fn from_str(codes: &str) -> Result<Self> {
        let parse = |code: &str| {
            Lang::from_code(code.trim()).with_context(|| {
                let mut known: Vec<&str> = Lang::all().iter().map(Lang::code).collect();
                known.sort_unstable();
                format!("`{code}` is none of the codes {}", known.join(" "))
            })
        };
        Ok(Self(if codes == "all" {
            None
        } else {
            Some(codes.split(',').map(parse).collect::<Result<_>>()?)
        }))
    }
}

#[mapper(reusable, output_format = "jsonl")]
fn detect_language(
    Document { text, rest }: Document,
    out: &mut Output<(), Labelled>,
    #[parameter(help = "the languages to keep, such as eng,deu", default = "all")] languages: &Wanted,
    #[parameter(help = "the least confidence to keep, from 0 to 1", default = 0.0)] confidence: f64,
    #[state] verdicts: &Verdicts,
) -> Result<()> {
    ensure!((0.0..=1.0).contains(&confidence), "-D confidence={confidence}: it must be from 0 to 1");
    let found = detect::detect(text);
    let labelled = Labelled {
        text,
        rest,
        language: found.map_or(UNDETERMINED, |(language, _)| language.code()),
        language_confidence: found.map_or(0.0, |(_, confidence)| confidence),
    };
    let is_wanted = languages
        .0
        .as_ref()
        .is_none_or(|wanted| found.is_some_and(|(language, _)| wanted.contains(&language)));
    if is_wanted && labelled.language_confidence >= confidence {
        verdicts.count_kept();
        out.emit((), labelled);
        return Ok(());
    }
    let reason = if is_wanted { "low_confidence" } else { "other_language" };
    verdicts.count_dropped(reason);
    if let Some(text) = verdicts.with_reason(reason, text) {
        out.emit_to(REJECTS, (), Labelled { text: &text, ..labelled });
    }
    Ok(())
}

#[mapper(output_format = "jsonl")]
fn explain(Labelled { text, rest, language, language_confidence }: Labelled, out: &mut Output<(), Rejected>) {
    let (reject_reason, text) = corpus::reason_and_text(text);
    out.emit((), Rejected { text, rest, language, language_confidence, reject_reason });
}

#[cfg(test)]
mod tests;
