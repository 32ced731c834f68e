use mrhost_sdk::testing::Job;

use super::*;

#[test]
fn it_agrees_with_counting_each_line() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = || (0..random.usize(1..6)).map(|_| format!("line {}\n", random.u8(..100))).collect();
    let documents: Vec<Vec<String>> = (0..300).map(|_| lines()).collect();
    let is_rare = |line: &&String| documents.iter().filter(|lines| lines.contains(line)).count() < 10;
    let left = documents.iter().map(|lines| lines.iter().filter(is_rare).cloned().collect::<String>());
    let expected: Vec<String> = left.filter(|text| !text.is_empty()).collect();
    assert!((100..300).contains(&expected.len()));
    let texts: Vec<String> = documents.iter().map(|lines| lines.concat()).collect();
    assert_eq!(corpus::run(Job::new(), dedup_lines, &texts).0, expected);
}

#[test]
fn layout_stays_and_what_goes_is_reported() {
    let texts = ["Menu\none\n\n}\nagain\nagain", "  Menu \r\ntwo\r\n\r\n}\r\n", "Menu\n\n", ""];
    let (kept, rejects) = corpus::run(Job::new().parameter("documents", 2), dedup_lines, &texts);
    assert_eq!(kept, ["one\n\n}\nagain\nagain", "two\r\n\r\n}\r\n", ""]);
    let expected = [("common_text", "Menu\n"), ("common_text", "  Menu \r\n"), ("nothing_left", "Menu\n\n")];
    assert_eq!(rejects, expected.map(|(reason, text)| (reason.into(), text.into())));
}

#[test]
fn a_paragraph_goes_only_if_all_of_it_is_common() {
    let texts = ["a\nb\n\na\nc\n", "d\r\n\r\na\r\nb"];
    let job = Job::new().parameter("documents", 2).parameter("unit", "paragraphs");
    assert_eq!(corpus::run(job, dedup_lines, &texts).0, ["a\nc\n", "d\r\n\r\n"]);
}
