//! Gives the main text of each HTML page in a web archive, with its address.
//!
//!     mrhost run extract 'crawl/*.warc.gz' -o pages

mod charset;
#[path = "../../corpus.rs"]
mod corpus;
mod main_text;
mod outline;
mod tags;

use corpus::{REJECTS, Verdicts};
use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Capture<'a> {
    #[record(default = "response")]
    warc_type: &'a str,
    record_id: Option<&'a str>,
    target_uri: Option<&'a str>,
    date: Option<&'a str>,
    content_type: Option<&'a str>,
    http_status: Option<u16>,
    http_content_type: Option<&'a str>,
    body: Option<&'a [u8]>,
    rest: Rest,
}

#[derive(Record)]
struct Page<'a> {
    id: Option<&'a str>,
    url: Option<&'a str>,
    date: Option<&'a str>,
    text: &'a str,
    rest: Rest,
}

#[derive(Record)]
struct Rejected<'a> {
    id: Option<&'a str>,
    url: Option<&'a str>,
    date: Option<&'a str>,
    rest: Rest,
    reject_reason: &'a str,
}

fn extract(job: &Pipeline) {
    let pages = job.input().map::<extract_text>().map_only();
    pages.output();
    pages.named_output(REJECTS).map::<explain>().named(REJECTS).map_only().output_as(REJECTS);
}

export!(pipeline: extract);

#[mapper(reusable, input_format = "warc", output_format = "jsonl")]
fn extract_text(capture: Capture, out: &mut Output<(), Page>, #[state] verdicts: &Verdicts) {
    // These are notes on the crawl, and hold no document.
    if matches!(capture.warc_type, "request" | "metadata" | "revisit") {
        return;
    }
    let text = text_of(&capture);
    let page = Page {
        id: capture.record_id,
        url: capture.target_uri,
        date: capture.date,
        text: "",
        rest: capture.rest,
    };
    match text {
        Ok(text) => {
            verdicts.count_kept();
            out.emit((), Page { text: &text, ..page });
        }
        Err(reason) => {
            verdicts.count_dropped(reason);
            if let Some(text) = verdicts.with_reason(reason, "") {
                out.emit_to(REJECTS, (), Page { text: &text, ..page });
            }
        }
    }
}

/// The main text, or the reason why there is none.
fn text_of(capture: &Capture) -> Result<String, &'static str> {
    if capture.http_status.is_some_and(|status| !(200..300).contains(&status)) {
        return Err("http_status");
    }
    let body = capture.body.ok_or("damaged_body")?;
    let content_type =
        if capture.http_status.is_some() { capture.http_content_type } else { capture.content_type };
    if !is_html(content_type, body) {
        return Err("not_html");
    }
    let (html, has_errors) = charset::decode(body, content_type);
    let text = main_text::of(&outline::of(&html));
    // A crawler may have cut the page within a character.
    let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
    if has_errors && text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("invalid_text");
    }
    if text.is_empty() { Err("no_text") } else { Ok(text.into()) }
}

fn is_html(content_type: Option<&str>, body: &[u8]) -> bool {
    match content_type {
        Some(declared) => {
            let essence = declared.split([';', ',']).next().unwrap_or_default().trim();
            ["text/html", "application/xhtml+xml"].iter().any(|html| essence.eq_ignore_ascii_case(html))
        }
        None => body[..body.len().min(1024)]
            .windows(5)
            .any(|five| five.eq_ignore_ascii_case(b"<html") || five.eq_ignore_ascii_case(b"<!doc")),
    }
}

#[mapper(output_format = "jsonl")]
fn explain(Page { id, url, date, text, rest }: Page, out: &mut Output<(), Rejected>) {
    out.emit((), Rejected { id, url, date, rest, reject_reason: corpus::reason_and_text(text).0 });
}

#[cfg(test)]
mod tests;
