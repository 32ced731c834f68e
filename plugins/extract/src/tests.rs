use super::*;

const ONE: &str = "The library of the town will stay open until ten on weekdays from next month.";
const TWO: &str = "Upstairs there will be eighty more seats, and new lamps for every one of them.";

fn response<'a>(content_type: Option<&'a str>, body: &'a [u8]) -> Capture<'a> {
    Capture {
        warc_type: "response",
        record_id: None,
        target_uri: Some("http://example.org/"),
        date: None,
        content_type: Some("application/http; msgtype=response"),
        http_status: Some(200),
        http_content_type: content_type,
        body: Some(body),
        rest: Rest::default(),
    }
}

fn text(html: &str) -> String {
    text_of(&response(Some("text/html"), html.as_bytes())).unwrap_or_default()
}

#[test]
fn what_surrounds_the_content_is_left_out() {
    let links = "<ul><li><a href=/a>The first other page</a><li><a href=/b>The second other page</a></ul>";
    let content = format!("<h1>News<a href=#news>¶</a></h1><p>{ONE}<p>{TWO}");
    let pages = [
        format!(
            "<title>Site</title><nav>Go to</nav><div>{content}</div><footer>All rights reserved</footer>"
        ),
        format!("<div>Welcome{links}</div><div>{content}{links}</div><div>Since 1999{links}</div>"),
        format!("<p>Welcome<main>{content}<div class='post share-bar'>Share this</div></main>"),
        format!("<div class=has-sidebar><form>{content}</form></div><div id=comments><p>{ONE} {TWO}</div>"),
        format!(
            "<body style='display: none'>{content}<script>if (a<b) c('</p>')</script><p hidden>x<p style='DISPLAY: none'>y"
        ),
    ];
    for page in pages {
        assert_eq!(text(&page), format!("News\n{ONE}\n{TWO}"), "{page}");
    }
}

#[test]
fn text_keeps_its_layout() {
    let html = "<p>a  <b>b</b>c\n&amp;&nbsp;d<br>e<ul><li><p>one<li>two</ul><table><tr><td>1<td>2<tr><td>3</table><pre>\nif a:\n  b\n</pre>";
    assert_eq!(text(html), "a bc & d\ne\n- one\n- two\n1 | 2\n3\nif a:\n  b");
}

#[test]
fn a_page_is_decoded_by_what_it_declares() {
    let cases: [(Option<&str>, &[u8], &str); 7] = [
        (Some("Text/HTML; Charset=\"ISO-8859-1\""), b"<meta charset=utf-8>caf\xe9", "café"),
        (Some("text/html"), b"<!-- <meta charset=koi8-r> --><META CHARSET='windows-1251'>\xe4\xe0", "да"),
        (None, b"<html><meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'>\x93\xfa", "日"),
        (Some("text/html; charset=latin1"), b"\xef\xbb\xbfcaf\xc3\xa9", "café"),
        (Some("text/html"), b"<meta charset=utf-16>caf\xc3\xa9", "café"),
        (Some("text/html"), b"<!-- \xff -->caf\xc3\xa9", "café"),
        (Some("text/html"), b"cut caf\xc3", "cut caf"),
    ];
    for (content_type, body, expected) in cases {
        assert_eq!(text_of(&response(content_type, body)).as_deref(), Ok(expected));
    }
}

#[test]
fn each_reject_has_its_reason() -> Result<()> {
    let html = |body| response(Some("text/html"), body);
    let captures = [
        Capture { warc_type: "request", ..html(b"") },
        Capture { http_status: Some(404), ..html(b"Not found") },
        Capture { body: None, ..html(b"") },
        response(Some("image/png"), b"<html>"),
        html(b"caf\xe9 au lait"),
        html(b"<script>run()</script>"),
        html(b"kept"),
    ];
    let outcome =
        mrhost_sdk::testing::Job::new().parameter("rejects", true).input(captures).pipeline(extract)?;
    let rejects =
        outcome.named::<(), (Option<String>, Option<String>, Option<String>, Rest, String)>(REJECTS);
    let reasons: Vec<String> = rejects.into_iter().map(|((), row)| row.4).collect();
    assert_eq!(reasons, ["http_status", "damaged_body", "not_html", "invalid_text", "no_text"]);
    assert_eq!(outcome.counter("extract kept"), 1);
    Ok(())
}

#[test]
fn tags_in_any_order_and_to_any_depth_lose_no_plain_prose() {
    assert_eq!(text(&format!("{}{}{ONE}", "<div>".repeat(20_000), "</span>".repeat(2000))), ONE);
    let tags = ["p", "div", "li", "ul", "td", "tr", "table", "b", "br", "h1", "dd"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut soup = || -> String {
            let tag = |_| format!("<{}{}>", ["", "/"][random.usize(..2)], tags[random.usize(..tags.len())]);
            (0..8).map(tag).collect()
        };
        let html = format!("{}{ONE}{}{TWO}{}", soup(), soup(), soup());
        let found = text(&html);
        assert!(found.contains(ONE) && found.contains(TWO), "{html}");
    }
}
