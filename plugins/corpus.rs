//! What the steps that clean a corpus share: the document, their counters, and the output of what they drop.
//!
//! A step's last role calls `keep` or `reject`. A role's outputs all have one type, so a reject leaves it with the
//! reason on a line before its text, and one more stage makes that a column.
#![allow(dead_code, reason = "a step with columns of its own has no use for `Document`")]

use mrhost_sdk::prelude::*;

const STEP: &str = env!("CARGO_PKG_NAME");
/// The named output of the rejects. It has the step's name, so that those of a chain stay apart.
pub const REJECTS: &str = concat!("rejects-", env!("CARGO_PKG_NAME"));

#[derive(Record)]
pub struct Document<'a> {
    pub text: &'a str,
    pub rest: Rest,
}

#[derive(Record)]
struct Rejected<'a> {
    text: &'a str,
    rest: Rest,
    reject_reason: &'a str,
}

/// Counts documents, and knows whether the rejects are wanted.
pub struct Verdicts {
    keeps_rejects: bool,
}

impl Setup for Verdicts {
    const PARAMETERS: &[Parameter] =
        &[Parameter::bool("rejects", "write what is dropped, with the reason, to an output of its own")
            .default("false")];

    fn setup() -> Result<Self> {
        Ok(Self { keeps_rejects: task::parameter("rejects")? })
    }
}

impl Verdicts {
    pub fn count_kept(&self) {
        task::count(concat!(env!("CARGO_PKG_NAME"), " kept"), 1);
    }

    pub fn count_dropped(&self, reason: &str) {
        task::count(&format!("{STEP} dropped: {reason}"), 1);
    }

    /// The text of a reject with its reason, if rejects are wanted.
    pub fn with_reason(&self, reason: &str, text: &str) -> Option<String> {
        self.keeps_rejects.then(|| format!("{reason}\n{text}"))
    }

    pub fn keep(&self, document: Document, out: &mut Output<(), Document>) {
        self.count_kept();
        out.emit((), document);
    }

    pub fn reject(&self, reason: &str, document: Document, out: &mut Output<(), Document>) {
        self.count_dropped(reason);
        if let Some(text) = self.with_reason(reason, document.text) {
            out.emit_to(REJECTS, (), Document { text: &text, rest: document.rest });
        }
    }
}

/// Undoes [`Verdicts::with_reason`].
pub fn reason_and_text(joined: &str) -> (&str, &str) {
    joined.split_once('\n').expect("a reject has a reason")
}

/// Makes the documents that a stage kept the main output, and its rejects another.
pub fn output(judged: &Dataset<(), Document<'static>>) {
    judged.output();
    judged.named_output(REJECTS).map::<explain>().named(REJECTS).map_only().output_as(REJECTS);
}

#[mapper(output_format = "jsonl")]
fn explain(document: Document, out: &mut Output<(), Rejected>) {
    let (reject_reason, text) = reason_and_text(document.text);
    out.emit((), Rejected { text, rest: document.rest, reject_reason });
}

/// Runs a step on texts. Gives those that it keeps, and the reason and text of each reject.
#[cfg(test)]
pub fn run<T: AsRef<str>>(
    job: mrhost_sdk::testing::Job,
    step: fn(&Pipeline),
    texts: &[T],
) -> (Vec<String>, Vec<(String, String)>) {
    let documents = texts.iter().map(|text| Document { text: text.as_ref(), rest: Rest::default() });
    let outcome = job.parameter("rejects", true).input(documents).pipeline(step).unwrap();
    let kept = outcome.pairs::<(), (String, Rest)>();
    assert_eq!(outcome.counter(&format!("{STEP} kept")), kept.len() as i64);
    let rejects = outcome.named::<(), (String, Rest, String)>(REJECTS);
    (
        kept.into_iter().map(|((), (text, _))| text).collect(),
        rejects.into_iter().map(|((), (text, _, reason))| (reason, text)).collect(),
    )
}
